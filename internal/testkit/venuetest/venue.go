// Package venuetest is a scriptable mock venue on a loopback socket, or in memory for tests on fake time.
//
// A method that waits gives up after Patience and fails the test, so call it from the test's own
// goroutine. The others may be called from any.
package venuetest

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// Patience is how long the mock waits for its client.
const Patience = 15 * time.Second

// A Responder returns the frames that answer a request.
type Responder func(request string) []string

// A Venue serves WebSocket upgrades on any path, and REST on the same port.
type Venue struct {
	t        testing.TB
	address  string
	inMemory bool
	running  sync.WaitGroup
	accepted inbox[*Conn]

	mu         sync.Mutex
	server     *http.Server // nil while down
	live       map[*Conn]struct{}
	dials      int
	responder  Responder
	driver     func(*Conn)
	screen     func(http.ResponseWriter, *http.Request) bool
	rest, list http.HandlerFunc
}

// Start returns a venue that accepts every upgrade and answers nothing but pings. It stops when the
// test ends.
func Start(t testing.TB) *Venue {
	t.Helper()
	v := newVenue(t)
	v.address = v.listen("127.0.0.1:0")
	return v
}

func newVenue(t testing.TB) *Venue {
	v := &Venue{t: t, live: map[*Conn]struct{}{}, rest: http.NotFound, list: http.NotFound}
	t.Cleanup(func() {
		v.Down()
		v.running.Wait()
	})
	return v
}

// URL returns the address to dial.
func (v *Venue) URL() string { return "ws://" + v.address + "/stream" }

// RESTURL returns the scheme and host for REST requests.
func (v *Venue) RESTURL() string { return "http://" + v.address }

// Respond has every later request answered by responder, such as BinanceAcks. Nil ends that.
func (v *Venue) Respond(responder Responder) { v.locked(func() { v.responder = responder }) }

// HandleREST has every request that is not an upgrade, or for a list of instruments, served by handler in place of a 404.
func (v *Venue) HandleREST(handler http.HandlerFunc) { v.locked(func() { v.rest = handler }) }

// HandleList is HandleREST for the lists.
func (v *Venue) HandleList(handler http.HandlerFunc) { v.locked(func() { v.list = handler }) }

// listPath matches where the venues keep their lists.
var listPath = regexp.MustCompile(`/(exchangeInfo|products|AssetPairs|underlying|instruments|instruments-info|get_instruments|assets|info)$`)

// Refuse answers upgrades with the status and header until Admit.
func (v *Venue) Refuse(status int, header http.Header) {
	v.Screen(func(w http.ResponseWriter, _ *http.Request) bool {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		return true
	})
}

// Screen shows each upgrade to answer, which reports whether it has refused it, until Admit.
func (v *Venue) Screen(answer func(http.ResponseWriter, *http.Request) bool) {
	v.locked(func() { v.screen = answer })
}

// Admit accepts upgrades again.
func (v *Venue) Admit() { v.Screen(nil) }

// Dials counts the upgrades asked for, refused ones included. Those tried while down are not seen.
func (v *Venue) Dials() (n int) {
	v.locked(func() { n = v.dials })
	return n
}

// Connections counts those that are open now.
func (v *Venue) Connections() (n int) {
	v.locked(func() { n = len(v.live) })
	return n
}

// Accept waits for the oldest connection not yet handed out, which may have ended since.
func (v *Venue) Accept() *Conn {
	v.t.Helper()
	c, ok := v.AcceptWithin(Patience)
	if !ok {
		v.t.Fatalf("mock venue: no connection within %v, after %d dials", Patience, v.Dials())
	}
	return c
}

// AcceptWithin is Accept with a deadline of its own, and does not fail the test.
func (v *Venue) AcceptWithin(d time.Duration) (*Conn, bool) { return v.accepted.next(d) }

// Down closes the port and drops every connection.
func (v *Venue) Down() {
	v.locked(func() {
		if v.server != nil {
			_ = v.server.Close() // nothing is to be done about it
			v.server = nil
		}
		for c := range v.live {
			c.Drop()
		}
	})
}

// Up opens the same port again after Down.
func (v *Venue) Up() {
	v.t.Helper()
	v.listen(v.address)
}

func (v *Venue) listen(address string) string {
	v.t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		v.t.Fatalf("mock venue: %v", err)
	}
	v.serveOn(listener)
	return listener.Addr().String()
}

func (v *Venue) serveOn(listener net.Listener) {
	// Close must find the listener even if Serve has not begun, or Up could follow Down too soon.
	serving := make(chan struct{})
	server := &http.Server{
		Handler:           v,
		ReadHeaderTimeout: Patience,
		BaseContext: func(net.Listener) context.Context {
			close(serving)
			return context.Background()
		},
	}
	v.locked(func() { v.server = server })
	v.running.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			v.t.Errorf("mock venue: %v", err)
		}
	})
	<-serving
}

// ServeHTTP lets a test put a server of its own, such as one with TLS, before the venue.
func (v *Venue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var rest http.HandlerFunc
	var screen func(http.ResponseWriter, *http.Request) bool
	v.locked(func() {
		if rest, screen = v.rest, v.screen; listPath.MatchString(r.URL.Path) {
			rest = v.list
		}
	})
	if !websocket.IsWebSocketUpgrade(r) {
		rest(w, r)
		return
	}
	v.locked(func() { v.dials++ })
	if screen != nil && screen(w, r) {
		return
	}
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	c := &Conn{venue: v, socket: socket, writing: make(turn, 1), closed: make(chan struct{})}
	v.locked(func() {
		if v.server == nil {
			c.Drop()
			return
		}
		v.live[c] = struct{}{}
		if driver := v.driver; driver != nil {
			v.running.Go(func() { c.drive(driver) })
			return
		}
		v.accepted.put(c)
		v.running.Go(c.read)
	})
}

func (v *Venue) locked(f func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f()
}
