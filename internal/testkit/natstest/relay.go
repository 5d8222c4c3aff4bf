package natstest

import (
	"net"
	"sync"
	"testing"
)

// A Relay stands between one node and its server, so that a test can break that path alone.
type Relay struct {
	Address string

	// flowing is by Way, and held for writing during a stall.
	flowing [2]sync.RWMutex
	mu      sync.Mutex
	open    []net.Conn
	severed bool
}

// A Way is one direction of a path.
type Way int

// The ways.
const (
	ToServer Way = iota
	ToNode
)

// Relay returns a new path to the server.
func (s *Server) Relay(t testing.TB) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.Sever()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.join(near, s.Address)
		}
	}()
	return r
}

func (r *Relay) join(near net.Conn, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.severed {
		if far, err := net.Dial("tcp", address); err == nil {
			r.open = append(r.open, near, far)
			go r.carry(near, far, &r.flowing[ToServer])
			go r.carry(far, near, &r.flowing[ToNode])
			return
		}
	}
	_ = near.Close()
}

func (r *Relay) carry(from, to net.Conn, flowing *sync.RWMutex) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		flowing.RLock()
		_, _ = to.Write(buffer[:n]) // the other direction finds the end
		flowing.RUnlock()
	}
}

// Sever closes the path's connections, and refuses new ones until mend is called.
func (r *Relay) Sever() (mend func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.open, r.severed = nil, true
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.severed = false
	}
}

// Stall holds back what goes those ways, or both if none is named, and delivers it late, once release is called.
func (r *Relay) Stall(ways ...Way) (release func()) {
	if len(ways) == 0 {
		ways = []Way{ToServer, ToNode}
	}
	for _, way := range ways {
		r.flowing[way].Lock()
	}
	return sync.OnceFunc(func() {
		for _, way := range ways {
			r.flowing[way].Unlock()
		}
	})
}
