// Package session is the transport of ITCH: MoldUDP64 or SoupBinTCP, with the re-request and GLIMPSE
// servers beside it. Its connections give the frames of package wire, by the rules of package sequence.
package session

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/sequence"
)

// A Memory is what one connection leaves to the next. Its zero value is ready. Only Report may be
// called while a connection uses it.
type Memory struct {
	position sequence.Position
	// usualLag is the least by which SoupBinTCP's stamps were behind our clock, if knowsLag.
	usualLag time.Duration
	knowsLag bool
	counts   sequence.Counts
	lines    lineReports
}

// Report is that of all connections so far.
func (m *Memory) Report() transport.Report {
	return transport.Report{
		Sockets: m.lines.report(), Requests: m.counts.Requests.Load(), Lost: m.counts.Lost.Load(), Snapshots: m.counts.Snapshots.Load(),
	}
}

// A Transport makes one connection at a time.
type Transport struct {
	Network        transport.Network
	Servers        venue.Servers
	User, Password string
	Memory         *Memory
}

// Dial logs in at a tcp URL. For a udp URL, it opens all of the lines.
func (t Transport) Dial(ctx context.Context, target transport.Target, observer transport.Observer) (transport.Conn, error) {
	c := newConn(ctx, t, observer)
	options := sequence.Options{Lines: 1, CanSnapshot: t.Servers.Snapshot != "", Counts: &t.Memory.counts}
	var err error
	if strings.HasPrefix(target.URL, "tcp:") {
		err = c.dialSoup(ctx, hostOf(target.URL))
	} else {
		lines := slices.Concat([]string{target.URL}, t.Servers.OtherLines)
		options.Lines, options.CanAsk = len(lines), t.Servers.Retransmit != ""
		err = c.listen(ctx, lines)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.sequencer = sequence.Open(options, t.Memory.position)
	return c, nil
}

// hostOf is for a URL that the config has checked.
func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return u.Host
}
