package venuetest

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Network leads every address to one venue over net.Pipe, so that tests can run on fake time.
// A write there lasts until it is read, however long that takes.
type Network struct {
	arrivals chan net.Conn
	closed   chan struct{}

	mu             sync.Mutex
	unreachable    map[string]bool
	attempts       []Attempt
	open, mostOpen int
}

// An Attempt is one call of Dial.
type Attempt struct {
	Address string
	At      time.Time
}

// StartInMemory is Start with no socket. Its venue is reached by the network's Dial, and cannot
// come Up again.
func StartInMemory(t testing.TB) (*Venue, *Network) {
	n := &Network{arrivals: make(chan net.Conn), closed: make(chan struct{}), unreachable: map[string]bool{}}
	v := newVenue(t)
	v.address, v.inMemory = "venue.invalid", true
	v.serveOn(memoryListener{n})
	return v, n
}

// Dial has the signature of net.Dialer's DialContext.
func (n *Network) Dial(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	n.attempts = append(n.attempts, Attempt{address, time.Now()})
	unreachable := n.unreachable[address]
	n.mu.Unlock()
	if unreachable {
		return nil, errors.New("connection refused")
	}
	n.count(1)
	near, far := net.Pipe()
	select {
	case n.arrivals <- far:
	case <-n.closed:
		_ = far.Close() // a pipe's Close cannot fail
	}
	return countedConn{near, sync.OnceFunc(func() { n.count(-1) })}, nil
}

// SetUnreachable has dials of a host and port refused, or no longer.
func (n *Network) SetUnreachable(address string, unreachable bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unreachable[address] = unreachable
}

// Attempts returns every dial so far, refused ones included.
func (n *Network) Attempts() []Attempt {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.attempts)
}

// Sockets counts the connections that the client has yet to close, and the most there have been.
func (n *Network) Sockets() (open, most int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.open, n.mostOpen
}

func (n *Network) count(change int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.open += change
	n.mostOpen = max(n.mostOpen, n.open)
}

type countedConn struct {
	net.Conn
	uncount func()
}

func (c countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}

type memoryListener struct{ *Network }

func (memoryListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l memoryListener) Close() error {
	close(l.closed)
	return nil
}

func (l memoryListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}
