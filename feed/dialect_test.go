package feed

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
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
	return venue.Request{Path: "/depth?symbol=" + fetch.Topic.Symbol, Weight: 250}, fetch.Kind == venue.Snapshot || fetch.Kind == venue.Polled
}

// A script has the mock venue speak the test dialect. It accepts every request, answers every ping
// and sends no data, until a test sets its hooks.
type script struct {
	*venuetest.Venue
	*venuetest.Network
	onOpen func(*peer)
	onCall func(*peer, call)
	onPing func(p *peer, payload string)

	mu    sync.Mutex
	peers []*peer
	calls []call
}

// A peer is one of the mock venue's connections, numbered from 1.
type peer struct {
	*venuetest.Conn
	number int
}

func newScript(t *testing.T) *script {
	s := &script{onCall: (*peer).accept, onPing: func(p *peer, payload string) { p.Pong(payload) }}
	s.Venue, s.Network = venuetest.StartInMemory(t)
	s.Drive(s.drive)
	return s
}

func ignorePing(*peer, string) {}

func (s *script) drive(conn *venuetest.Conn) {
	s.mu.Lock()
	p := &peer{conn, len(s.peers) + 1}
	s.peers = append(s.peers, p)
	s.mu.Unlock()
	if s.onOpen != nil {
		s.onOpen(p)
	}
	conn.Listen(func(text string) {
		c := call{at: time.Now()}
		if json.Unmarshal([]byte(text), &c) != nil {
			p.Drop()
			return
		}
		s.mu.Lock()
		s.calls = append(s.calls, c)
		s.mu.Unlock()
		s.onCall(p, c)
	}, func(payload string) { s.onPing(p, payload) })
}

func (p *peer) tell(notice venue.Notice) {
	text, _ := json.Marshal(notice)
	p.Send("!" + string(text))
}

func (p *peer) accept(c call) { p.tell(venue.Notice{Kind: venue.Accepted, Request: c.ID}) }

// after does something later, unless the connection has ended by then.
func (p *peer) after(d time.Duration, do func()) {
	go func() {
		select {
		case <-time.After(d):
			do()
		case <-p.Closed():
		}
	}()
}

func (p *peer) stream(every time.Duration) {
	p.after(every, func() {
		if p.Send("tick") {
			p.stream(every)
		}
	})
}

func (s *script) allCalls() []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *script) newest() *peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peers[len(s.peers)-1]
}
