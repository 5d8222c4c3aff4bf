package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A call is a request in the test dialect. In that dialect a control frame is "!" and a JSON
// notice, and all else is market data.
type call struct {
	Op      string
	ID      int
	Channel market.Channel
	Symbols []string
	at      time.Time
}

type dialect struct {
	opening venue.Opening
	ping    []byte
}

func encodeCall(op string, id int, topics []venue.Topic) []byte {
	c := call{Op: op, ID: id, Channel: topics[0].Channel}
	for _, topic := range topics {
		c.Symbols = append(c.Symbols, topic.Symbol)
	}
	text, _ := json.Marshal(c)
	return text
}

func (d dialect) Open() venue.Opening                      { return d.opening }
func (d dialect) Ping() []byte                             { return d.ping }
func (dialect) Subscribe(id int, t []venue.Topic) []byte   { return encodeCall("sub", id, t) }
func (dialect) Unsubscribe(id int, t []venue.Topic) []byte { return encodeCall("unsub", id, t) }

func (dialect) Read(frame []byte) []venue.Notice {
	if string(frame) == "panic" {
		panic("a bug in the protocol")
	}
	text, isControl := bytes.CutPrefix(frame, []byte("!"))
	if !isControl {
		return nil
	}
	var notice venue.Notice
	_ = json.Unmarshal(text, &notice)
	return []venue.Notice{notice}
}

type restDialect struct{ dialect }

func (restDialect) Request(fetch venue.Fetch) (venue.Request, bool) {
	return venue.Request{Path: "/depth?symbol=" + fetch.Topic.Symbol, Weight: 250}, fetch.Kind == venue.Snapshot
}

// A fakeVenue accepts every request and sends no data, until a test sets its hooks.
type fakeVenue struct {
	// turnAway may answer an upgrade itself.
	turnAway func(http.ResponseWriter, *http.Request) bool
	onOpen   func(*peer)
	onCall   func(*peer, call)
	onREST   http.HandlerFunc

	arrivals chan net.Conn
	closed   chan struct{}

	mu       sync.Mutex
	down     map[string]bool
	dials    []dialled
	peers    []*peer
	calls    []call
	open     int
	mostOpen int
}

type dialled struct {
	address string
	at      time.Time
}

// A peer is the venue's end of one connection.
type peer struct {
	socket *websocket.Conn
	number int
	gone   chan struct{}
	turn   chan struct{} // a mutex would stop fake time
}

func (p *peer) send(text string) bool {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	return p.socket.WriteMessage(websocket.TextMessage, []byte(text)) == nil
}

func (p *peer) tell(notice venue.Notice) {
	text, _ := json.Marshal(notice)
	p.send("!" + string(text))
}

func (p *peer) accept(c call) { p.tell(venue.Notice{Kind: venue.Accepted, Request: c.ID}) }
func (p *peer) hangUp()       { _ = p.socket.NetConn().Close() }

// after does something later, unless the connection has ended by then.
func (p *peer) after(d time.Duration, do func()) {
	go func() {
		select {
		case <-time.After(d):
			do()
		case <-p.gone:
		}
	}()
}

func (p *peer) stream(every time.Duration) {
	p.after(every, func() {
		if p.send("tick") {
			p.stream(every)
		}
	})
}

func newFakeVenue() *fakeVenue {
	return &fakeVenue{onCall: (*peer).accept, arrivals: make(chan net.Conn), closed: make(chan struct{}), down: map[string]bool{}}
}

func (v *fakeVenue) Addr() net.Addr { return &net.TCPAddr{} }

func (v *fakeVenue) Close() error {
	close(v.closed)
	return nil
}

func (v *fakeVenue) Accept() (net.Conn, error) {
	select {
	case conn := <-v.arrivals:
		return conn, nil
	case <-v.closed:
		return nil, net.ErrClosed
	}
}

// A countedConn tells the venue the moment that the feed closes it.
type countedConn struct {
	net.Conn
	uncount func()
}

func (c countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}

func (v *fakeVenue) dial(_ context.Context, _, address string) (net.Conn, error) {
	v.mu.Lock()
	v.dials = append(v.dials, dialled{address, time.Now()})
	down := v.down[address]
	v.mu.Unlock()
	if down {
		return nil, errors.New("connection refused")
	}
	v.count(1)
	ours, theirs := net.Pipe()
	select {
	case v.arrivals <- theirs:
	case <-v.closed:
	}
	return countedConn{ours, sync.OnceFunc(func() { v.count(-1) })}, nil
}

func (v *fakeVenue) count(change int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.open += change
	v.mostOpen = max(v.mostOpen, v.open)
}

func (v *fakeVenue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !websocket.IsWebSocketUpgrade(r) {
		v.onREST(w, r)
		return
	}
	if v.turnAway != nil && v.turnAway(w, r) {
		return
	}
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	p := &peer{socket: socket, gone: make(chan struct{}), turn: make(chan struct{}, 1)}
	defer close(p.gone)
	defer p.hangUp()
	v.mu.Lock()
	v.peers = append(v.peers, p)
	p.number = len(v.peers)
	v.mu.Unlock()
	if v.onOpen != nil {
		v.onOpen(p)
	}
	for {
		var c call
		if socket.ReadJSON(&c) != nil {
			return
		}
		c.at = time.Now()
		v.mu.Lock()
		v.calls = append(v.calls, c)
		v.mu.Unlock()
		v.onCall(p, c)
	}
}

func (v *fakeVenue) setDown(address string, down bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.down[address] = down
}

func (v *fakeVenue) allDials() []dialled {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.dials)
}

func (v *fakeVenue) allCalls() []call {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.calls)
}

func (v *fakeVenue) newest() *peer {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.peers[len(v.peers)-1]
}

func (v *fakeVenue) sockets() (open, most int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.open, v.mostOpen
}
