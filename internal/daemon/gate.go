package daemon

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/supervise"
)

const (
	// refusalTime is how long a refused client has to send its request and read the answer.
	refusalTime = time.Second
	// rushedRefusalTime replaces it while others are waiting to be refused.
	rushedRefusalTime = 50 * time.Millisecond
	fullMessage       = "the server has too many connections\n"
)

// A quota counts a listener's open sockets, whatever they are doing, across its restarts.
type quota struct {
	open, limit atomic.Int64
	// refusals is how many more may be open only to be refused.
	refusals int
}

// A gate refuses new connections with 503 while its quota is used up.
type gate struct {
	*net.TCPListener
	ctx      context.Context // of the listener's child in the tree
	quota    *quota
	tls      *tls.Config // or nil
	refusing []refusal   // oldest first
}

type refusal struct {
	conn  net.Conn
	since time.Time
	done  chan struct{}
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if g.quota.open.Load() < g.quota.limit.Load() {
			g.quota.open.Add(1)
			return &countedConn{TCPConn: conn, quota: g.quota}, nil
		}
		g.refuse(conn)
	}
}

func (g *gate) refuse(conn net.Conn) {
	if len(g.refusing) >= g.quota.refusals {
		oldest := g.refusing[0]
		_ = oldest.conn.SetDeadline(oldest.since.Add(rushedRefusalTime)) // fails if it is over already
		<-oldest.done
		g.refusing = g.refusing[1:]
	}
	r := refusal{conn, time.Now(), make(chan struct{})}
	g.refusing = append(g.refusing, r)
	_ = conn.SetDeadline(r.since.Add(refusalTime)) // the read reports a closed socket
	supervise.Go(g.ctx, func(context.Context) error {
		defer close(r.done)
		defer r.conn.Close()
		if g.tls != nil {
			conn = tls.Server(conn, g.tls)
		}
		// The request is read first, since closing over unread bytes can destroy the answer.
		if _, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))); err == nil {
			fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\nConnection: close\r\n"+
				"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", len(fullMessage), fullMessage)
		}
		return nil
	})
}

// A countedConn is still a TCPConn, so that subscribers can be written to directly.
type countedConn struct {
	*net.TCPConn
	quota  *quota
	closed atomic.Bool
}

func (c *countedConn) Close() error {
	err := c.TCPConn.Close()
	if !c.closed.Swap(true) {
		c.quota.open.Add(-1)
	}
	return err
}
