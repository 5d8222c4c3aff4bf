package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/tickd/tickd/internal/transport"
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
	target := transport.Target{
		URL: cmp.Or(opening.URL, c.secretURL), Header: opening.Header, Compression: opening.Compression, OfferDeflate: opening.OfferDeflate,
	}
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
	case isRefused && c.refusesKey(target, refused):
		return nil, &ending{reason: "the venue refused the credentials: " + c.feed.describeReply(refused), blame: denied}
	case isRefused:
		return nil, &ending{reason: "cannot connect: the upgrade was answered with " + c.feed.holdHost(c.host, refused)}
	case isNet && netErr.Timeout(), errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, &ending{reason: fmt.Sprintf("cannot connect: no answer in %v", timeout)}
	default:
		return nil, &ending{reason: "cannot connect: " + err.Error()}
	}
}

// refusesKey takes a 403 to be about a key that went with the dial, unless a firewall's page says it.
func (c *connection) refusesKey(target transport.Target, refused *transport.StatusError) bool {
	sentKey := c.feed.settings.Key != "" && (target.URL != c.secretURL || len(target.Header) > 0)
	status := refused.Reply.StatusCode
	return status == http.StatusUnauthorized || status == http.StatusForbidden && sentKey && !refused.IsPage()
}
