package clients

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

const (
	book   = "x:book:A-B"
	trades = "x:trades:A-B"
	typo   = "x:trade:A-B"

	lost = "error/disconnected stale/disconnected"
)

// A conversation must end with a message of the client's.
type conversation struct {
	title string
	play  func(*testing.T, *stage)
}

// Each client has one driver for all, since a process is costly to start. The test is not parallel, so that
// the others' starting does not make a client fall behind.
func TestClientsBehaveAlike(t *testing.T) {
	eachClient(t, func(t *testing.T, d *driver) {
		for _, c := range slices.Concat(names, resuming, connecting, fallingBehind, noFalseAlarm) {
			passed := t.Run(c.title, func(t *testing.T) {
				d.t = t
				c.play(t, newStage(t, d))
				d.stop()
			})
			if !passed {
				return // the driver may be anywhere
			}
		}
	})
}

// following returns a connection on which the client has the trades up to seq 5.
func (s *stage) following(o options) *call {
	s.t.Helper()
	s.start(o)
	c := s.accept()
	c.send(subscribed(trades), status(trades, "live", 5))
	s.expect("subscribed live+")
	return c
}

var names = []conversation{
	{"an unknown name is told, and the others go on", func(_ *testing.T, s *stage) {
		s.start(options{Streams: []string{trades, typo, "y:trades:A-B"}})
		s.accept().send(refusal("forbidden", "y:trades:A-B"), refusal("unknown_stream", typo), subscribed(trades), status(trades, "live", 5), trade(6))
		s.expect("error/forbidden error/unknown_stream subscribed live+ trade6+")
	}},
	{"with no name that exists it gives up", func(t *testing.T, s *stage) {
		s.start(options{Streams: []string{typo, "y:trades:A-B"}})
		s.accept().send(refusal("forbidden", "y:trades:A-B"), refusal("unknown_stream", typo))
		got := s.expect("error/forbidden error/unknown_stream error/refused")
		equal(t, "the refusal quotes the daemon", strings.Contains(got.Text, "no such thing"), true)
	}},
	{"after a bad request it gives up", func(_ *testing.T, s *stage) {
		s.start(options{})
		s.accept().send(refusal("bad_request"))
		s.until("error/refused")
	}},
	{"a stream that the next node lacks is asked for again", func(t *testing.T, s *stage) {
		const spelled = "x:trades:a/b"
		s.following(options{Streams: []string{spelled, typo}}).hangUp(1001)
		s.expect(lost)
		c := s.accept()
		c.send(refusal("unknown_stream", spelled, typo))
		s.expect("error/unknown_stream")
		time.Sleep(2 * time.Second) // the pause, after which the next message brings the request
		c.send(`{"type":"warning"}`)
		s.expect("warning")
		equal(t, "the request", c.request(), subscription(trades, 5, spelled))
		c.send(subscribed(trades), trade(6), status(trades, "live", 6))
		s.expect("subscribed trade6 live+")
	}},
	{"a stream is found by the spelling with which it was subscribed", func(t *testing.T, s *stage) {
		const loose, renamed, preferred, common = " X:Book:a/b", "x:book:XBT/USD", "x:book:BACpM", "x:book:BACPM"
		s.start(options{Streams: []string{loose, renamed, preferred, common}})
		bids := map[string]string{book: "1", "x:book:BTC-USD": "2", preferred: "3", common: "4"}
		objects := []string{with(subscribed(book, "x:book:BTC-USD", preferred, common), `"aliases":["x:book:XBT/USD"],"canonical":["x:book:BTC-USD"]`)}
		for name, bid := range bids {
			objects = append(objects, snapshot(name, 1, bid), status(name, "live", 1))
		}
		s.accept().send(objects...)
		s.expect("subscribed" + strings.Repeat(" book1* live+", len(bids)))
		for spelling, want := range map[string]string{loose: "{true 1}", renamed: "{true 2}", preferred: "{true 3}", common: "{true 4}", "x:book:bacpm": "{false 0}", "nonsense": "{false 0}"} {
			equal(t, spelling, fmt.Sprint(s.look(spelling)), want)
		}
	}},
}

var resuming = []conversation{
	{"it resumes from what it handed out, and history is not actionable", func(t *testing.T, s *stage) {
		c := s.following(options{})
		equal(t, "the first request", c.opening, subscription("", 0, "*:*:*"))
		c.send(trade(6), `{"type":"auction","stream":"`+trades+`","seq":7,"price":"x"}`)
		c.hangUp(4008)
		s.expect("trade6+ auction7+ " + lost)
		c = s.accept()
		equal(t, "the second request", c.opening, subscription(trades, 7, "*:*:*"))
		c.send(subscribed(trades), trade(8), status(trades, "quiet", 8))
		s.expect("subscribed trade8 quiet+")
	}},
	{"it starts from a given position", func(t *testing.T, s *stage) {
		const spelled = "x:trades:a/b"
		s.start(options{Streams: []string{spelled}, Resume: map[string]client.Position{spelled: {Epoch: "e1", Seq: 2}}})
		c := s.accept()
		equal(t, "the first request", c.opening, subscription(spelled, 2, spelled))
		c.send(subscribed(trades), trade(3))
		c.hangUp(1001)
		s.expect("subscribed trade3 " + lost)
		c = s.accept()
		equal(t, "the second request", c.opening, subscription(trades, 3, spelled))
		c.send(status(trades, "live", 3))
		s.expect("live+")
	}},
	{"a position may be spelled otherwise than the subscription", func(t *testing.T, s *stage) {
		s.start(options{Resume: map[string]client.Position{"x:trades:a/b": {Epoch: "e1", Seq: 2}}})
		c := s.accept()
		c.send(subscribed(trades), trade(3), status(trades, "live", 3))
		c.hangUp(1001)
		s.expect("subscribed trade3 live+ " + lost)
		c = s.accept()
		equal(t, "the second request", c.opening, subscription(trades, 3, "*:*:*"))
		c.send(status(trades, "live", 3))
		s.until("live+")
	}},
	{"a position that is given for a book is not used, since the book would be empty", func(t *testing.T, s *stage) {
		s.start(options{Resume: map[string]client.Position{"x:Book:A-B": {Epoch: "e1", Seq: 2}}})
		c := s.accept()
		equal(t, "the request", c.opening, subscription("", 0, "*:*:*"))
		c.send(snapshot(book, 7, "9"), status(book, "live", 7))
		s.expect("book7* live+")
	}},
	{"a book that resumes starts with a snapshot", func(t *testing.T, s *stage) {
		s.start(options{})
		c := s.accept()
		c.send(snapshot(book, 1, "9"), status(book, "live", 1), update(book, 2, "10"))
		c.hangUp(1001)
		s.expect("book1* live+ book2+ " + lost)
		s.accept().send(update(book, 3, "11"), status(book, "live", 3))
		equal(t, "the snapshot's bids", fmt.Sprint(s.expect("book2*/disconnected").Bids), "[{10 1} {9 1}]")
		equal(t, "the best bid at the snapshot", s.look(book).Bid.String(), "10")
		s.expect("book3 live+")
	}},
	{"a reset voids the book", func(t *testing.T, s *stage) {
		s.start(options{})
		s.accept().send(snapshot(book, 1, "9"), status(book, "live", 1), reset(book))
		s.expect("book1* live+ reset")
		equal(t, "the stream", s.look(book), view{})
	}},
	{"a value whose epoch is unknown is reset", func(t *testing.T, s *stage) {
		s.start(options{})
		c := s.accept()
		c.send(with(trade(5), `"snapshot":true`))
		c.hangUp(1001)
		s.expect("trade5* error/disconnected reset/disconnected stale/disconnected")
		c = s.accept()
		equal(t, "the request", c.opening, subscription("", 0, "*:*:*"))
		c.send(status(trades, "novel", 5))
		s.expect("novel")
	}},
	{"a skipped seq is never handed out, and if it stays the stream is reset", func(t *testing.T, s *stage) {
		s.following(options{}).send(trade(7))
		s.expect(lost)
		c := s.accept()
		equal(t, "the request", c.opening, subscription(trades, 5, "*:*:*"))
		c.send(trade(7))
		s.expect("error/disconnected reset/disconnected stale/disconnected")
	}},
	{"mode latest starts afresh", func(t *testing.T, s *stage) {
		const request = `{"depth":3,"interval_ms":70,"mode":"latest","op":"subscribe","streams":["*:*:*"]}`
		c := s.following(options{Mode: client.Latest, IntervalMS: 70, Depth: 3})
		c.send(trade(9))
		c.hangUp(1001)
		s.expect("trade9+ " + lost)
		c = s.accept()
		equal(t, "the request", c.opening, request)
		c.send(trade(2), status(trades, "live", 2))
		s.expect("trade2 live+")
	}},
}

var connecting = []conversation{
	{"addresses work however they are typed, and are tried in turn", func(t *testing.T, s *stage) {
		dead := daemontest.FreeAddress(t)
		s.start(options{URLs: []string{dead, " " + s.address, "HTTP://" + s.address + "/ticks/", "ws://" + s.address + "/v1/stream?token=t"}})
		s.expect("error/disconnected")
		for _, want := range []string{"/v1/stream ", "/ticks/v1/stream ", "/v1/stream t"} {
			c := s.refuse(http.StatusServiceUnavailable)
			equal(t, "the path and token", c.dial.URL.Path+" "+c.token(), want)
			s.expect("error/disconnected")
		}
	}},
	{"silence is a disconnect", func(t *testing.T, s *stage) {
		s.following(options{TimeoutMS: 1000})
		equal(t, "the error tells of silence", strings.Contains(s.expect("error/disconnected").Text, "silent"), true)
		s.expect("stale/disconnected")
	}},
	{"what is not the protocol is a disconnect", func(_ *testing.T, s *stage) {
		s.following(options{}).send("<html>")
		s.expect(lost)
	}},
	{"a callback gives each connection a token, whatever became of the last", func(t *testing.T, s *stage) {
		c := s.following(options{Tokens: []string{"first\n", "", "second", "third"}})
		equal(t, "the first token", c.token(), "first")
		c.hangUp(4001)
		s.expect(lost)
		equal(t, "the callback's failure is told", strings.Contains(s.expect("error/disconnected").Text, "the vault is down"), true)
		equal(t, "the second token", s.refuse(http.StatusUnauthorized).token(), "second")
		s.expect("error/disconnected")
		c = s.accept()
		equal(t, "the third token", c.token(), "third")
		c.send(status(trades, "live", 5))
		s.expect("live+")
	}},
	{"when a fixed token ends, it gives up with nothing actionable", func(_ *testing.T, s *stage) {
		s.following(options{Token: "hunter2"}).hangUp(4001)
		s.expect("stale/disconnected error/refused")
	}},
	{"when a fixed token is refused, it gives up and does not quote it", func(t *testing.T, s *stage) {
		s.start(options{Token: "hunter2"})
		equal(t, "the token", s.refuse(http.StatusUnauthorized).token(), "hunter2")
		if got := s.expect("error/refused").Text; !strings.Contains(got, "401") || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want the 401 and not the token", got)
		}
	}},
}
