package subscriber

import (
	"net"
	"sync/atomic"

	"github.com/tickd/tickd/internal/yield"
)

// handshakesAtOnce is how many new connections may wait in the scheduler's queue ahead of market data.
const handshakesAtOnce = 8

// Listener wraps the listener that Handler is served on, below TLS if there is any, so that
// flushers can write to its sockets directly. Without it, every write takes a goroutine.
func (s *Server) Listener(l net.Listener) net.Listener { return &listener{Listener: l} }

type listener struct {
	net.Listener
	accepts atomic.Uint32
}

func (l *listener) Accept() (net.Conn, error) {
	if l.accepts.Add(1)%handshakesAtOnce == 0 {
		yield.ToNetwork()
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn}, nil
}
