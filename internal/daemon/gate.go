package daemon

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// refusalTime is how long a newcomer who is turned away has to ask, and to be told.
	refusalTime = time.Second
	// rushedRefusalTime replaces it while others are waiting to be turned away.
	rushedRefusalTime = 50 * time.Millisecond
	fullMessage       = "the server has too many connections\n"
)

// A quota counts a listener's open sockets, whatever they are doing, across its restarts.
type quota struct {
	open, limit atomic.Int64
	// refusals is how many more may be open only to be turned away.
	refusals int
}

// A gate turns newcomers away with 503 while its quota is used up.
type gate struct {
	*net.TCPListener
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
			return &counted{TCPConn: conn, quota: g.quota}, nil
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
	go func() {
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
	}()
}

// A counted is still a TCPConn, so that subscribers can be written to directly.
type counted struct {
	*net.TCPConn
	quota  *quota
	closed atomic.Bool
}

func (c *counted) Close() error {
	err := c.TCPConn.Close()
	if !c.closed.Swap(true) {
		c.quota.open.Add(-1)
	}
	return err
}
