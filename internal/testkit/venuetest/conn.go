package venuetest

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// A Conn is the venue's end of one connection.
type Conn struct {
	venue    *Venue
	socket   *websocket.Conn
	writing  turn
	mute     atomic.Bool
	pings    atomic.Int64
	requests inbox[string]
	closed   chan struct{}
}

// A turn is a lock that lets fake time pass while it is waited for, as a mutex does not.
type turn chan struct{}

func (t turn) Lock()   { t <- struct{}{} }
func (t turn) Unlock() { <-t }

func (c *Conn) writeDeadline() time.Time {
	if c.venue.inMemory {
		return time.Time{}
	}
	return time.Now().Add(Patience)
}

// Socket is for what the other methods cannot do, such as a broken frame.
func (c *Conn) Socket() *websocket.Conn { return c.socket }

// Send writes each frame as a text message, and reports whether all were written.
func (c *Conn) Send(frames ...string) bool {
	c.writing.Lock()
	defer c.writing.Unlock()
	for _, frame := range frames {
		if c.socket.SetWriteDeadline(c.writeDeadline()) != nil ||
			c.socket.WriteMessage(websocket.TextMessage, []byte(frame)) != nil {
			return false
		}
	}
	return true
}

// Pings counts the WebSocket pings received.
func (c *Conn) Pings() int { return int(c.pings.Load()) }

// NextRequest waits for the oldest request not yet handed out. The Responder has answered it by then.
func (c *Conn) NextRequest() string {
	c.venue.t.Helper()
	request, ok := c.requests.next(Patience)
	if !ok {
		c.venue.t.Fatalf("mock venue: no further request within %v; got %q", Patience, c.Requests())
	}
	return request
}

// Requests returns all that have been received.
func (c *Conn) Requests() []string { return c.requests.all() }

// Mute stops pongs and the Responder's answers, and leaves the socket open.
func (c *Conn) Mute() { c.mute.Store(true) }

// Drop closes the socket with no close frame.
func (c *Conn) Drop() {
	_ = c.socket.Close() // it may be closed already
}

// Closed is closed once either side has ended the connection.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

// AwaitClose waits for the connection to end.
func (c *Conn) AwaitClose() {
	c.venue.t.Helper()
	select {
	case <-c.closed:
	case <-time.After(Patience):
		c.venue.t.Fatalf("mock venue: the connection is still open after %v", Patience)
	}
}

func (c *Conn) read() {
	defer close(c.closed)
	defer c.venue.locked(func() { delete(c.venue.live, c) })
	defer c.Drop()

	pong := c.socket.PingHandler()
	c.socket.SetPingHandler(func(payload string) error {
		if c.pings.Add(1); c.mute.Load() {
			return nil
		}
		return pong(payload)
	})
	for {
		_, request, err := c.socket.ReadMessage()
		if err != nil {
			return
		}
		var responder Responder
		c.venue.locked(func() { responder = c.venue.responder })
		if responder != nil && !c.mute.Load() {
			c.Send(responder(string(request))...)
		}
		c.requests.put(string(request))
	}
}

// An inbox keeps all that is put in it, and hands each item out once. Its zero value is ready.
type inbox[T any] struct {
	mu      sync.Mutex
	items   []T
	taken   int
	arrival chan struct{}
}

func (in *inbox[T]) put(item T) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.items = append(in.items, item)
	if in.arrival != nil {
		close(in.arrival)
		in.arrival = nil
	}
}

func (in *inbox[T]) all() []T {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.items)
}

func (in *inbox[T]) next(within time.Duration) (item T, ok bool) {
	deadline := time.After(within)
	for {
		item, arrival := in.poll()
		if arrival == nil {
			return item, true
		}
		select {
		case <-arrival:
		case <-deadline:
			return item, false
		}
	}
}

// poll returns an item or, if there is none, what to wait on.
func (in *inbox[T]) poll() (item T, arrival <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.taken < len(in.items) {
		in.taken++
		return in.items[in.taken-1], nil
	}
	if in.arrival == nil {
		in.arrival = make(chan struct{})
	}
	return item, in.arrival
}
