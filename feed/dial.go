package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/transport/budget"
)

// readBufferSize lets one system call fetch a burst of frames.
const readBufferSize = 256 << 10

// dial opens the WebSocket, at the protocol's own URL if it has one. hangUp closes it at once,
// where closing through TLS could wait for the venue.
func (c *connection) dial(ownURL string) (socket *websocket.Conn, hangUp func(), end *ending) {
	network, timeout := c.feed.network, c.feed.settings.Timeout
	release := func() bool { return true }
	dialer := websocket.Dialer{
		Proxy: network.proxy, TLSClientConfig: network.tls, HandshakeTimeout: timeout, ReadBufferSize: readBufferSize,
		NetDialContext: func(ctx context.Context, kind, address string) (net.Conn, error) {
			raw, err := network.dial(ctx, kind, address)
			if err != nil {
				return nil, err
			}
			hangUp = func() { _ = raw.Close() }
			release = context.AfterFunc(c.ctx, hangUp) // the dialer ignores ctx while it awaits the upgrade
			return stamped{raw, &c.lastRead}, nil
		},
	}
	socket, reply, err := dialer.DialContext(c.ctx, cmp.Or(ownURL, c.secretURL), nil)
	release()
	if reply != nil {
		_ = reply.Body.Close()
	}

	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return socket, hangUp, nil
	case reply != nil && reply.StatusCode == http.StatusUnauthorized:
		return nil, nil, &ending{reason: "the venue refused the credentials: " + heed(c.host, reply), blame: denied}
	case reply != nil:
		return nil, nil, &ending{reason: "cannot connect: the upgrade was answered with " + heed(c.host, reply)}
	case isNet && netErr.Timeout():
		return nil, nil, &ending{reason: fmt.Sprintf("cannot connect: no answer in %v", timeout)}
	default:
		return nil, nil, &ending{reason: "cannot connect: " + err.Error()}
	}
}

// A stamped connection notes when it was last read. That is when each frame of a burst was received,
// and it costs one look at the clock for all of them.
type stamped struct {
	net.Conn
	lastRead *time.Time
}

func (s stamped) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	*s.lastRead = time.Now()
	return n, err
}

// heed holds the host if an unwelcome reply asks for that, and describes the reply.
func heed(host *budget.Share, reply *http.Response) string {
	status := fmt.Sprintf("HTTP %d", reply.StatusCode)
	if hold := host.Obey(reply); hold > 0 {
		return fmt.Sprintf("%s; leaving the host alone for %v", status, hold.Round(time.Second))
	}
	return status
}
