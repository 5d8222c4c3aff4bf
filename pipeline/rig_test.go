package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// The venue's frames are trade ids, "quote PRICE", "book PRICE" for a snapshot, "bid PRICE" for an
// update, "basis PRICE", "halt" and "resume". The rest crash a stage, or hang it until the rig wakes it.
const (
	crashParser, hangParser           = "crash parser", "hang parser"
	crashValidator, hangValidator     = "checksum 0", "checksum 1"
	crashBroadcaster, hangBroadcaster = "666", "0101"
)

const maxLag = 2 * time.Second

type decoder struct{ rig *rig }

func (d decoder) Decode(dst *event.List, text []byte, _ string) (err error) {
	word, number, _ := strings.Cut(string(text), " ")
	price, _ := market.ParseDecimal(number)
	levels := []market.Level{{Price: price, Size: price}}
	switch word {
	case "crash":
		panic("a bug in the parser")
	case "hang":
		<-d.rig.woken
		return d.Decode(dst, []byte("101"), "")
	case "checksum", "book", "bid":
		e := dst.Add(event.Book, market.Books, "X")
		if e.Snapshot, e.Checksummed = word != "bid", word == "checksum"; !price.IsZero() {
			e.Bids = levels
		}
	case "quote":
		dst.Add(event.Quote, market.Quotes, "X").Bid = levels[0]
	case "basis":
		dst.Add(event.Figures, "basis", "X").Figures = []event.Figure{{Given: true, Decimal: price}}
	case "halt":
		dst.Add(event.Halt, "", "X")
	case "resume":
		dst.Add(event.Resume, "", "X")
	default:
		id, err := strconv.ParseUint(word, 10, 64)
		if err != nil {
			return venue.ErrStray
		}
		e := dst.Add(event.Trade, market.Trades, "X")
		e.ID, e.Serial = word, event.Serial{Last: id, Count: 1}
		e.Price, _ = market.ParseDecimal("1")
	}
	return nil
}

func (r *rig) checksum(book *market.Book, scratch []byte) (uint32, []byte) {
	if book.Bids.Len() == 0 {
		panic("a bug in the validator")
	}
	<-r.woken
	return 0, scratch
}

// A faultyHub is the real one, behind a broadcaster that can crash or hang.
type faultyHub struct {
	*broadcast.Hub
	rig *rig
}

func (h faultyHub) Publish(b *record.Batch) {
	for _, r := range b.Records {
		if trade, ok := r.Body.(*record.Trade); ok && trade.ID == crashBroadcaster {
			panic("a bug in the broadcaster")
		} else if ok && trade.ID == hangBroadcaster {
			<-h.rig.woken
		}
	}
	h.Hub.Publish(b)
}

// A rig is the real pipeline and hub on fake time, with a subscriber to each stream that is asked about.
type rig struct {
	t *testing.T
	*Pipeline
	hub      *broadcast.Hub
	venue    *venue.Venue
	feeds    []string
	outboxes map[string]*broadcast.Outbox
	woken    chan struct{}
	// wake ends every hang, and stop the pipeline.
	wake, stop func()
}

// run starts a pipeline with the feeds a and b connected.
func run(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, hub: broadcast.NewHub(broadcast.Options{}), outboxes: map[string]*broadcast.Outbox{}, woken: make(chan struct{})}
		r.venue = &venue.Venue{
			Spell: venue.Unchanged, NewDecoder: func(venue.Options) venue.Decoder { return decoder{r} },
			Rules: venue.Rules{TradeIDs: venue.Consecutive, Checksum: r.checksum},
		}
		r.Pipeline, r.wake = New(faultyHub{r.hub, r}, zerolog.Nop()), sync.OnceFunc(func() { close(r.woken) })
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 2)
		go func() { done <- r.Supervisor().Serve(ctx) }()
		go func() { done <- r.Watch(ctx) }()
		r.stop = sync.OnceFunc(func() {
			r.wake()
			cancel()
			if err := errors.Join(<-done, <-done); err != nil {
				t.Errorf("the pipeline gave up: %v", err)
			}
		})
		defer r.stop()
		time.Sleep(time.Millisecond) // so that the watchdog never looks at the very moment of a step
		r.add("a")
		r.add("b")
		test(r)
	})
}

// rigChannels are those that the rig has words for, as far as the table has them.
func rigChannels() []market.Channel {
	return slices.DeleteFunc([]market.Channel{market.Trades, market.Quotes, market.Books, "basis"}, func(c market.Channel) bool { return channel.Named(c) == nil })
}

func (r *rig) add(feed string) {
	r.feeds = append(r.feeds, feed)
	r.connect(feed)
	synctest.Wait()
	for _, c := range rigChannels() {
		name := string(c)
		o := r.hub.Join(broadcast.JoinOptions{})
		o.Subscribe(broadcast.Request{Streams: []string{feed + ":" + name + ":X"}})
		r.outboxes[feed+":"+name] = o
		r.expect(feed+":"+name, "waiting")
	}
}

func (r *rig) describe(feed string, symbols ...string) *frame.Description {
	d := &frame.Description{Name: feed, Venue: r.venue, Symbols: symbols, MaxLag: maxLag, Live: true}
	d.Channels = rigChannels()
	r.report(feed, frame.Described, frame.Detail{Description: d})
	return d
}

func (r *rig) connect(feed string) {
	d := r.describe(feed, "X")
	r.report(feed, frame.Opened, frame.Detail{})
	r.report(feed, frame.Subscribed, frame.Detail{Topics: d.Topics()})
}

func (r *rig) report(feed string, kind frame.Kind, detail frame.Detail) {
	r.Open(feed).Report(frame.Frame{Kind: kind, Conn: 1, Time: time.Now().UnixNano(), Detail: &detail})
}

func (r *rig) send(feed string, texts ...string) {
	for _, text := range texts {
		if _, err := r.Open(feed).Put(r.t.Context(), frame.Frame{Conn: 1, Time: time.Now().UnixNano(), Data: []byte(text)}); err != nil {
			r.t.Errorf("Put: %v", err)
		}
	}
}

// start makes the feed's trades, quotes and book live.
func (r *rig) start(feed string) {
	r.send(feed, "100", "quote 100", "book 100")
	r.expect(feed+":trades", "100 live")
	r.expect(feed+":quotes", "q100 live")
	r.expect(feed+":book", "book[100] live")
}

// pass lets time pass, while every feed ticks and has its pings answered.
func (r *rig) pass(span time.Duration) {
	for ; span > 0; span -= frame.TickEvery {
		time.Sleep(frame.TickEvery)
		for _, feed := range r.feeds {
			r.report(feed, frame.Pong, frame.Detail{})
			r.report(feed, frame.Tick, frame.Detail{})
		}
	}
	synctest.Wait()
}

// take returns what waits, as for a reader who is to blame if that has been long.
func take(t *testing.T, o *broadcast.Outbox) []market.Message {
	t.Helper()
	synctest.Wait()
	o.NoteFullSocket()
	return takeLate(t, o)
}

func takeLate(t *testing.T, o *broadcast.Outbox) (messages []market.Message) {
	t.Helper()
	synctest.Wait()
	text := "[" + string(bytes.Join(o.Take(nil, math.MaxInt), []byte(","))) + "]"
	if err := json.Unmarshal([]byte(text), &messages); err != nil {
		t.Fatalf("%.500s: %v", text, err)
	}
	return messages
}

// heard returns what the subscriber to feed:channel has been sent since the last call, a word an object.
func (r *rig) heard(stream string) (words []string) {
	for _, m := range take(r.t, r.outboxes[stream]) {
		switch m.Type {
		case "subscribed":
		case "status":
			words = append(words, string(m.State))
		case "trade":
			words = append(words, m.ID)
		case "gap":
			words = append(words, fmt.Sprintf("gap(%d)", m.Missed))
		case "quote":
			words = append(words, "q"+m.Bid.String())
		case "book":
			var prices []string
			for _, level := range m.Bids {
				prices = append(prices, level.Price.String())
			}
			words = append(words, map[bool]string{true: "book", false: "bid"}[m.Snapshot]+"["+strings.Join(prices, ",")+"]")
		case "basis":
			words = append(words, "m"+m.Price.String())
		default:
			words = append(words, m.Type)
		}
	}
	return words
}

func (r *rig) expect(stream, want string) {
	r.t.Helper()
	if got := strings.Join(r.heard(stream), " "); got != want {
		r.t.Errorf("%s gave %q, want %q", stream, got, want)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
