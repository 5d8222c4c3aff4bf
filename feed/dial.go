package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/transport/ws"
	"github.com/tickd/tickd/internal/venue"
)

func transportFor(url string, opening venue.Opening, network transport.Network) (transport.Transport, error) {
	if opening.Transport != nil {
		return opening.Transport(network), nil
	}
	switch scheme, _, _ := strings.Cut(url, ":"); strings.ToLower(scheme) {
	case "ws", "wss":
		return ws.Transport{Network: network}, nil
	default:
		return nil, errors.New("the url's scheme is neither ws nor wss")
	}
}

func (c *connection) dial(opening venue.Opening) (transport.Conn, *ending) {
	target := transport.Target{URL: cmp.Or(opening.URL, c.secretURL), Header: opening.Header, Compression: opening.Compression}
	chosen, err := transportFor(target.URL, opening, c.feed.network)
	if err != nil {
		return nil, &ending{reason: "cannot connect: " + err.Error()}
	}
	timeout := c.feed.settings.Timeout
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	socket, err := chosen.Dial(ctx, target, c)

	refused, isRefused := errors.AsType[*transport.StatusError](err)
	login, isDenied := errors.AsType[*transport.DeniedError](err)
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return socket, nil
	case isDenied:
		return nil, &ending{reason: quoting("the venue refused the credentials", login.Reason), blame: denied}
	case isRefused && refused.Reply.StatusCode == http.StatusUnauthorized:
		return nil, &ending{reason: "the venue refused the credentials: " + holdHost(c.host, refused), blame: denied}
	case isRefused:
		return nil, &ending{reason: "cannot connect: the upgrade was answered with " + holdHost(c.host, refused)}
	case isNet && netErr.Timeout(), errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, &ending{reason: fmt.Sprintf("cannot connect: no answer in %v", timeout)}
	default:
		return nil, &ending{reason: "cannot connect: " + err.Error()}
	}
}

// holdHost leaves the host alone for as long as a refusal asks, and describes the refusal.
func holdHost(host *budget.Share, refused *transport.StatusError) string {
	if hold := host.Obey(refused.Reply); hold > 0 {
		return fmt.Sprintf("%v; leaving the host alone for %v", refused, hold.Round(time.Second))
	}
	return refused.Error()
}
