package broadcast_test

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

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A source plays the validator for one feed. Its streams are named channel:symbol.
type source struct {
	hub   *Hub
	feed  *record.Feed
	slots map[string]int
}

// newSource returns feed x on a hub whose epochs are e1, e2 and so on.
func newSource() *source {
	epochs := 0
	return sourceOn(NewHub(Options{NewEpoch: func() string { epochs++; return "e" + strconv.Itoa(epochs) }}), "x")
}

func sourceOn(hub *Hub, name string) *source {
	return &source{hub, &record.Feed{Name: name, History: 1 << 20}, map[string]int{}}
}

func (s *source) address(name string, e record.Record) record.Record {
	kind, symbol, _ := strings.Cut(name, ":")
	if _, has := s.slots[name]; !has {
		s.slots[name] = len(s.slots)
	}
	e.Channel, e.Symbol, e.Slot = channel.Named(market.Channel(kind)), symbol, s.slots[name]
	return e
}

func (s *source) send(name string, events ...record.Record) {
	s.sendIn(record.Batch{Arrived: time.Now()}, name, events...)
}

// restate is send for a validator that has caught up.
func (s *source) restate(name string, events ...record.Record) {
	s.sendIn(record.Batch{Arrived: time.Now(), Restates: true}, name, events...)
}

func (s *source) sendIn(batch record.Batch, name string, events ...record.Record) {
	batch.Feed = s.feed
	for _, e := range events {
		batch.Records = append(batch.Records, s.address(name, e))
	}
	s.hub.Publish(&batch)
}

// start makes a stream live with its first value.
func (s *source) start(name string, first record.Record) { s.send(name, waiting, first, live) }

func (s *source) change(edit func(*record.Feed)) {
	s.feed = new(*s.feed)
	edit(s.feed)
	s.hub.Publish(&record.Batch{Feed: s.feed, Arrived: time.Now()})
}

var (
	waiting = status(market.Waiting)
	live    = status(market.Live)
	stale   = status(market.Stale)
	gap     = record.Record{Body: &record.Gap{}}
	removed = status(market.Removed)
)

func status(state market.State) record.Record {
	return record.Record{Body: &record.Status{State: state}}
}

func decimal(text string) market.Decimal {
	d, err := market.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

func trade(id int) record.Record {
	return record.Record{Body: &record.Trade{Kind: event.Trade, ID: strconv.Itoa(id), Price: decimal("10"), Size: decimal("1")}}
}

func cancel(id string) record.Record {
	return record.Record{Body: &record.Trade{Kind: event.Cancel, ID: id}}
}

func correction(replaces, id string) record.Record {
	return record.Record{Body: &record.Trade{Kind: event.Correction, Replaces: replaces, ID: id}}
}

func quote(bid string) record.Record {
	return record.Record{Body: &record.Quote{Bid: market.Level{Price: decimal(bid), Size: decimal("1")}}}
}

// levels reads "price=size price=size".
func levels(text string) (list []market.Level) {
	for _, level := range strings.Fields(text) {
		price, size, _ := strings.Cut(level, "=")
		list = append(list, market.Level{Price: decimal(price), Size: decimal(size)})
	}
	return list
}

func update(bids string) record.Record {
	return record.Record{Body: &record.Update{Bids: levels(bids)}}
}

func fullBook(bids string) record.Record { return bookOf(levels(bids)) }

func bookOf(bids []market.Level) record.Record {
	book := market.NewBook()
	book.Apply(bids, nil)
	return record.Record{Body: record.Snapshot{Book: book}}
}

func deepLevels(depth int) (bids []market.Level) {
	for price := range depth {
		bids = append(bids, market.Level{Price: decimal(strconv.Itoa(price + 1)), Size: decimal("1.23456789")})
	}
	return bids
}

func deepBook(depth int) record.Record { return bookOf(deepLevels(depth)) }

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
	return Request{Streams: []string{stream}, Resume: map[string]Position{stream: {Epoch: epoch, Seq: seq}}}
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
