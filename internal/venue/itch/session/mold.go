package session

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/udp"
	"github.com/tickd/tickd/internal/venue/itch/sequence"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

// listen opens every line, and the socket for re-requests.
func (c *conn) listen(ctx context.Context, urls []string) error {
	for i, url := range urls {
		socket, err := udp.Listen(ctx, hostOf(url), c.Servers.Interface)
		if err != nil {
			return err
		}
		c.sockets, c.lines = append(c.sockets, socket), append(c.lines, socket.Socket)
		report := c.Memory.lines.open(i, url, socket)
		c.spawn(func() { c.readMold(socket, report) })
	}
	if c.Servers.Retransmit == "" {
		return nil
	}
	var err error
	if c.asker, c.server, err = udp.Open(ctx, hostOf(c.Servers.Retransmit)); err != nil {
		return fmt.Errorf("the re-request server: %w", err)
	}
	c.sockets = append(c.sockets, c.asker)
	c.spawn(func() { c.readMold(c.asker, nil) })
	return nil
}

// readMold reads a line or, with no report, the answers to re-requests.
func (c *conn) readMold(socket *udp.Socket, report *lineReport) {
	for {
		datagram, after, err := socket.Receive()
		if err != nil {
			c.put(input{err: fmt.Errorf("connection lost: %w", err)})
			return
		}
		packet, err := wire.ParseMold(bytes.Clone(datagram))
		if err != nil {
			continue // if it was the venue's, the next number shows the loss
		}
		if report != nil {
			report.packets.Add(1)
			report.heard.Store(time.Now().UnixNano())
		}
		if !c.put(input{Arrival: sequence.Arrival{Packet: packet, After: after, Answer: report == nil}}) {
			return
		}
	}
}

func (c *conn) ask() {
	for _, request := range c.sequencer.Requests() {
		_ = c.asker.SendTo(request, c.server) // like one that is lost, it is sent again
	}
}

// lineReports outlive their sockets.
type lineReports struct {
	mu    sync.Mutex
	lines []*lineReport
}

type lineReport struct {
	packets atomic.Uint64
	heard   atomic.Int64

	shown  transport.SocketReport
	socket *udp.Socket
	// earlierDrops are those of sockets that are closed.
	earlierDrops uint64
}

func (r *lineReports) open(i int, url string, socket *udp.Socket) *lineReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i == len(r.lines) {
		r.lines = append(r.lines, &lineReport{shown: transport.SocketReport{URL: "udp://" + hostOf(url)}})
		r.lines[i].heard.Store(time.Now().UnixNano())
	}
	r.lines[i].socket = socket
	return r.lines[i]
}

func (r *lineReports) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		line.refresh()
		line.socket, line.earlierDrops = nil, line.shown.Drops
	}
}

func (r *lineReports) report() (reports []transport.SocketReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		line.refresh()
		reports = append(reports, line.shown)
	}
	return reports
}

func (l *lineReport) refresh() {
	l.shown.Packets, l.shown.HeardAt = l.packets.Load(), time.Unix(0, l.heard.Load()).UTC()
	if l.socket == nil {
		return
	}
	buffer, drops := l.socket.Usage()
	if l.shown.Buffer = buffer; l.earlierDrops+drops > l.shown.Drops {
		l.shown.Drops, l.shown.DroppedAt = l.earlierDrops+drops, time.Now().UTC()
	}
}
