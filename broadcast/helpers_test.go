package broadcast

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A source plays the validator for one feed. Its streams are named channel:symbol.
type source struct {
	hub   *Hub
	feed  *event.Feed
	slots map[string]int
}

// newSource returns feed x on a hub whose epochs are e1, e2 and so on.
func newSource() *source {
	epochs := 0
	return sourceOn(NewHub(Options{NewEpoch: func() string { epochs++; return "e" + strconv.Itoa(epochs) }}), "x")
}

func sourceOn(hub *Hub, name string) *source {
	return &source{hub, &event.Feed{Name: name, History: 1 << 20}, map[string]int{}}
}

func (s *source) address(name string, e event.Event) event.Event {
	channel, symbol, _ := strings.Cut(name, ":")
	if _, has := s.slots[name]; !has {
		s.slots[name] = len(s.slots)
	}
	e.Channel, e.Symbol, e.Slot = market.Channel(channel), symbol, s.slots[name]
	return e
}

func (s *source) send(name string, events ...event.Event) { s.sendAt(time.Now(), name, events...) }

func (s *source) sendAt(arrived time.Time, name string, events ...event.Event) {
	batch := event.Batch{Feed: s.feed, Arrived: arrived}
	for _, e := range events {
		batch.Events = append(batch.Events, s.address(name, e))
	}
	s.hub.Publish(batch)
}

// start makes a stream live with its first value.
func (s *source) start(name string, first event.Event) { s.send(name, waiting, first, live) }

func (s *source) change(edit func(*event.Feed)) {
	s.feed = new(*s.feed)
	edit(s.feed)
	s.hub.Publish(event.Batch{Feed: s.feed})
}

var (
	waiting = status(market.Waiting)
	live    = status(market.Live)
	stale   = status(market.Stale)
	removed = status(market.Removed)
)

func status(state market.State) event.Event { return event.Event{Kind: event.Status, State: state} }

func decimal(text string) market.Decimal {
	d, err := market.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

func trade(id int) event.Event {
	return event.Event{Kind: event.Trade, ID: strconv.Itoa(id), Price: decimal("10"), Size: decimal("1")}
}

func quote(bid string) event.Event {
	return event.Event{Kind: event.Quote, Bid: market.Level{Price: decimal(bid), Size: decimal("1")}}
}

// levels reads "price=size price=size".
func levels(text string) (list []market.Level) {
	for _, level := range strings.Fields(text) {
		price, size, _ := strings.Cut(level, "=")
		list = append(list, market.Level{Price: decimal(price), Size: decimal(size)})
	}
	return list
}

func update(bids string) event.Event { return event.Event{Kind: event.Book, Bids: levels(bids)} }

func fullBook(bids string) event.Event {
	return event.Event{Kind: event.Book, Bids: levels(bids), Snapshot: true}
}

func deepBook(depth int) event.Event {
	e := fullBook("")
	for price := range depth {
		e.Bids = append(e.Bids, market.Level{Price: decimal(strconv.Itoa(price + 1)), Size: decimal("1.23456789")})
	}
	return e
}

type client struct {
	*Outbox
	t testing.TB
}

func join(t testing.TB, s *source, options JoinOptions) client {
	c := client{s.hub.Join(options), t}
	t.Cleanup(c.Close)
	return c
}

func subscribe(t testing.TB, s *source, r Request) client {
	c := join(t, s, JoinOptions{})
	c.Subscribe(r)
	return c
}

// follow subscribes, and discards the greeting.
func follow(t testing.TB, s *source, r Request) client {
	c := subscribe(t, s, r)
	c.messages()
	return c
}

func all(streams ...string) Request { return Request{Streams: streams} }

func latest(streams ...string) Request { return Request{Streams: streams, Mode: Latest} }

func resuming(stream, epoch string, seq uint64) Request {
	return Request{Streams: []string{stream}, Resume: map[string]Position{stream: {epoch, seq}}}
}

func (c client) raw() string { return string(bytes.Join(c.Take(nil, math.MaxInt), []byte(","))) }

func (c client) messages() (messages []market.Message) {
	c.t.Helper()
	for text := c.raw(); text != ""; text = c.raw() {
		messages = append(messages, decode(c.t, text)...)
	}
	return messages
}

func decode(t testing.TB, objects string) (messages []market.Message) {
	t.Helper()
	if err := json.Unmarshal([]byte("["+objects+"]"), &messages); err != nil {
		t.Fatalf("%.500s: %v", objects, err)
	}
	return messages
}

// expect compares all that waits with a sketch of each object.
func (c client) expect(want ...string) {
	c.t.Helper()
	expectSketches(c.t, c.messages(), want...)
}

func expectSketches(t testing.TB, messages []market.Message, want ...string) {
	t.Helper()
	var got []string
	for _, m := range messages {
		got = append(got, sketch(m))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

// sketch gives, for example, "trade A 3", with a star for a snapshot, or "live A 3".
func sketch(m market.Message) string {
	symbol := m.Stream[strings.LastIndex(m.Stream, ":")+1:]
	switch m.Type {
	case "subscribed", "unsubscribed":
		return strings.Join(append([]string{m.Type}, m.Streams...), " ")
	case "error":
		return strings.Join(append([]string{m.Code}, m.Streams...), " ")
	case "reset":
		return "reset " + symbol
	case "status":
		return fmt.Sprintf("%s %s %d", m.State, symbol, m.Seq)
	}
	text := m.Type
	if m.Snapshot {
		text += "*"
	}
	text += fmt.Sprintf(" %s %d", symbol, m.Seq)
	for _, level := range m.Bids {
		text += fmt.Sprintf(" %s=%s", level.Price, level.Size)
	}
	return text
}
