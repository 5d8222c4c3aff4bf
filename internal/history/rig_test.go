package history

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// zero is when fake time begins. Tests give times in seconds since then.
var zero = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) int64 { return zero.Add(time.Duration(n) * time.Second).UnixNano() }

func sleepUntil(n int) { time.Sleep(time.Until(utc(second(n)))) }

// A testDisk is a shelf whose writes can be made to hang or fail.
type testDisk struct {
	*memory
	mu      sync.Mutex
	stalled chan struct{}
	err     error
}

func (d *testDisk) Put(list string, e Entry) error {
	d.mu.Lock()
	stalled, err := d.stalled, d.err
	d.mu.Unlock()
	if stalled != nil {
		<-stalled
	}
	if err != nil {
		return err
	}
	return d.memory.Put(list, e)
}

func (d *testDisk) stall() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	stalled := make(chan struct{})
	d.stalled = stalled
	return func() { close(stalled) }
}

func (d *testDisk) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = err
}

// A rig is an archive with one stream, whose hub is played by the test.
type rig struct {
	*Archive
	t     *testing.T
	disk  *testDisk // or nil
	keep  time.Duration
	stop  func()
	feed  record.Feed
	id    market.Stream
	tap   broadcast.Tap
	seq   uint64
	epoch int
	// venueTime goes into each object, unless it is 0.
	venueTime int64
	fetch     Fetch
}

func inMemory(t *testing.T, channel market.Channel, test func(*rig)) { run(t, channel, nil, test) }

func onDisk(t *testing.T, channel market.Channel, test func(*rig)) {
	run(t, channel, &testDisk{memory: newMemory()}, test)
}

func run(t *testing.T, channel market.Channel, disk *testDisk, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, disk: disk, keep: time.Hour, feed: record.Feed{MaxLag: 10 * time.Second}, id: market.Stream{Feed: "x", Channel: channel, Symbol: "A"}}
		r.start()
		defer func() { r.stop() }()
		test(r)
	})
}

// start is a start of the daemon. stop gives the stream no last status, as a crash would not.
func (r *rig) start() {
	store := Store{Keep: r.keep, Fetch: r.fetch}
	if r.disk != nil {
		store.Shelf = r.disk
	}
	r.Archive, r.tap = New(store, zerolog.Nop()), nil
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, child := range r.Children() {
		running.Go(func() { _ = child.Service.Serve(ctx) })
	}
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.newEpoch("")
}

func (r *rig) restartAt(n int) {
	r.stop()
	sleepUntil(n)
	r.start()
}

func (r *rig) newEpoch(reason string) {
	if r.tap != nil {
		r.tap.Close(reason)
	}
	r.epoch, r.seq = r.epoch+1, 0
	if r.tap = r.Tap(&r.feed, r.id, fmt.Sprint("e", r.epoch)); r.tap != nil {
		r.status(market.Waiting)
	}
}

func (r *rig) status(state market.State) {
	r.tap.Status(record.Status{State: state}, time.Now().UnixNano())
}

func (r *rig) encode(body record.Body) []byte {
	r.seq++
	return new(codec.JSON).Append(nil, codec.NewLabel(r.id.String(), r.feed.Simulated), r.seq,
		&record.Record{Body: body, Channel: channel.Named(r.id.Channel), Time: r.venueTime, Received: time.Now().UnixNano()})
}

func (r *rig) publish(body record.Body) {
	r.tap.Object(r.encode(body))
	r.status(market.Live)
}

func whole(n int) market.Decimal { return market.NewDecimal(int64(n), 0) }

func (r *rig) trade(ids ...int) {
	for _, id := range ids {
		r.publish(tradeOf(id))
	}
}

func tradeOf(id int) record.Body {
	return &record.Trade{Kind: event.Trade, ID: fmt.Sprint(id), Price: whole(1), Size: whole(1)}
}

func quoteOf(bid int) record.Body {
	return &record.Quote{Bid: market.Level{Price: whole(bid), Size: whole(1)}}
}

// candle takes what describe gives.
func (r *rig) candle(text string) {
	var start, open, high, low, last, trades int
	if _, err := fmt.Sscanf(text, "@%d:%d/%d/%d/%d:%d", &start, &open, &high, &low, &last, &trades); err != nil {
		r.t.Fatal(err)
	}
	r.publish(&record.Candle{
		Start: second(start), Volume: whole(2 * trades), Trades: uint64(trades), Final: strings.Contains(text, "F"), Complete: strings.Contains(text, "C"),
		Prices: record.Prices{HasEnds: true, HasRange: true, Open: whole(open), High: whole(high), Low: whole(low), Close: whole(last)},
	})
}

func (r *rig) page(q Query) (messages []market.Message, next *Position) {
	r.t.Helper()
	if q.Limit == 0 {
		q.Limit = 10_000
	}
	page, err := r.Read(r.t.Context(), &r.feed, r.id, q)
	if err != nil {
		r.t.Fatal(err)
	}
	messages = make([]market.Message, len(page.Objects))
	for i, object := range page.Objects {
		if err := json.Unmarshal(object, &messages[i]); err != nil {
			r.t.Fatalf("%s: %v", object, err)
		}
	}
	return messages, page.Next
}

// describe sums objects up. A candle is its start, prices and trades, then F if final and C if complete.
func describe(messages []market.Message) string {
	since := func(at time.Time) int { return int(at.Sub(zero).Round(time.Second).Seconds()) }
	var words []string
	for _, m := range messages {
		var word string
		switch {
		case m.Type == "gap" && m.To.IsZero():
			word = fmt.Sprintf("gap(%d-)", since(m.From))
		case m.Type == "gap":
			word = fmt.Sprintf("gap(%d-%d)", since(m.From), since(m.To))
		case m.Type == "quote":
			word = "q" + m.Bid.String()
		case m.Type == "candle":
			word = fmt.Sprintf("@%d:%v/%v/%v/%v:%d", since(m.Start), m.Open, m.High, m.Low, m.Close, m.Trades)
			word += map[bool]string{true: "F"}[m.Final] + map[bool]string{true: "C"}[m.Complete]
			if m.Volume.Cmp(whole(2*int(m.Trades))) != 0 {
				word += "?" + m.Volume.String()
			}
		default:
			word = "t" + m.ID
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (r *rig) expect(want string) []market.Message {
	r.t.Helper()
	return r.expectOf(Query{}, want)
}

func (r *rig) expectOf(q Query, want string) []market.Message {
	r.t.Helper()
	messages, _ := r.page(q)
	if got := describe(messages); got != want {
		r.t.Fatalf("history of %+v = %q, want %q", q, got, want)
	}
	return messages
}
