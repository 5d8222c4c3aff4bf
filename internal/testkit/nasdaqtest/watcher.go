package nasdaqtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
	"github.com/tickd/tickd/market"
)

// A Watcher is a subscriber that checks each object: a trade must be the next unless a gap came first, and
// a book or quote that can be acted on must be the exchange's at its time.
type Watcher struct {
	t      testing.TB
	nasdaq *Nasdaq

	mu     sync.Mutex
	views  map[string]*view
	seen   map[string]int
	breach error
}

// A view is what is held of one stream.
type view struct {
	truth   *truth
	channel string
	state   market.State
	// levels are nil while there is no value, and last is the object that changed them.
	levels *[2]map[int64]int64
	last   market.Message
	// next is the index of the trade that is due, unless it may skip.
	next    int
	maySkip bool
	history []string
}

// Watch subscribes to all of a feed.
func (n *Nasdaq) Watch(t testing.TB, d *daemontest.Daemon, feed string) *Watcher {
	t.Helper()
	w := &Watcher{t: t, nasdaq: n, views: map[string]*view{}, seen: map[string]int{}}
	subscriber := d.Subscribe(feed + ":*:*")
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := subscriber.Read(); err == nil; m, err = subscriber.Read() {
			w.take(m)
		}
	})
	t.Cleanup(func() {
		_ = subscriber.Socket.Close() // which ends the read
		if reading.Wait(); w.breach != nil && !t.Failed() {
			t.Error(w.breach)
		}
	})
	return w
}

func (w *Watcher) take(m market.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nasdaq.mu.Lock()
	defer w.nasdaq.mu.Unlock()
	parts := strings.SplitN(m.Stream, ":", 3)
	if len(parts) < 3 || w.nasdaq.truths[parts[2]] == nil || w.breach != nil {
		return
	}
	v := w.views[m.Stream]
	if v == nil {
		v = &view{truth: w.nasdaq.truths[parts[2]], channel: parts[1], maySkip: true}
		w.views[m.Stream] = v
	}
	w.seen[m.Type]++
	for _, word := range append(m.Flags, string(m.State), m.Reason) {
		w.seen[word]++
	}
	v.history = append(v.history[max(0, len(v.history)-15):], fmt.Sprint(daemontest.Word(m), " ", m.Flags, m.Reason))
	if err := v.take(m, w.nasdaq); err != nil {
		w.breach = v.explain(m.Stream, err)
	}
}

func (v *view) explain(stream string, err error) error {
	return fmt.Errorf("%s: %w; its last objects:\n  %s", stream, err, strings.Join(v.history, "\n  "))
}

func units(price market.Decimal) int64 { return int64(math.Round(price.Float64() * 1e4)) }

func (v *view) take(m market.Message, n *Nasdaq) error {
	switch m.Type {
	case "reset":
		v.levels, v.state, v.maySkip, v.next = nil, "", true, 0
	case "gap":
		v.maySkip = true
	case "trade", "cancel":
		return v.takeTrade(m)
	case "status":
		if v.state = m.State; v.state == market.Stale || v.state == market.Waiting || v.state == market.Removed {
			v.levels = nil
		}
		v.maySkip = v.maySkip || v.state == market.Removed
	case "quote":
		m.Snapshot, m.Bids, m.Asks = true, []market.Level{{Price: m.Bid, Size: m.BidSize}}, []market.Level{{Price: m.Ask, Size: m.AskSize}}
		fallthrough
	case "book":
		if m.Snapshot {
			v.levels = &[2]map[int64]int64{{}, {}}
		} else if v.levels == nil {
			return errors.New("an update came where a snapshot was due")
		}
		for side, levels := range [][]market.Level{m.Bids, m.Asks} {
			for _, level := range levels {
				if v.levels[side][units(level.Price)] = int64(level.Size.Float64()); level.Size.IsZero() {
					delete(v.levels[side], units(level.Price))
				}
			}
		}
		v.last = m
	}
	if v.channel != "trades" && v.state.Actionable() && !v.holds(v.truth.at(v.last.Time), n) {
		return fmt.Errorf("it is %s with %v, which the exchange did not have at %v", v.state, v.levels, v.last.Time)
	}
	return nil
}

func (v *view) holds(want moment, n *Nasdaq) bool {
	if v.levels == nil {
		return false
	}
	var book [2][]simulator.Level
	for side, levels := range v.levels {
		for price, shares := range levels {
			book[side] = append(book[side], simulator.Level{Price: price, Shares: shares})
		}
	}
	if v.channel == "quotes" {
		return n.hash(book) == want.top
	}
	return n.hash(book) == want.book
}

func (v *view) takeTrade(m market.Message) error {
	got := simulator.Trade{Price: units(m.Price), Shares: int64(m.Size.Float64()), Side: string(m.Side), Broken: m.Type == "cancel"}
	got.Match, _ = strconv.ParseUint(m.ID, 10, 64) // 0 matches no trade
	skipped := slices.IndexFunc(v.truth.trades[v.next:], func(want simulator.Trade) bool {
		if got.Side == "" { // an order that was never seen has none
			want.Side = ""
		}
		return got == want
	})
	switch {
	case skipped < 0:
		return fmt.Errorf("%+v came again, or never happened", got)
	case skipped > 0 && !v.maySkip:
		return fmt.Errorf("%d trades before %+v were lost with no gap", skipped, got)
	}
	v.next, v.maySkip = v.next+skipped+1, m.Snapshot
	return nil
}

// Seen counts the objects so far that had this type, flag, state or reason.
func (w *Watcher) Seen(word string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[word]
}

// Await waits for such an object.
func (w *Watcher) Await(word string) {
	w.t.Helper()
	w.await(0, func(*view) error { return nil }, word)
}

// Trades returns how many trades and cancels the exchange has had.
func (n *Nasdaq) Trades() (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, known := range n.truths {
		count += len(known.trades)
	}
	return count
}

// AwaitTruth waits until so many streams have the exchange's newest value, or a gap for it, and its state.
func (w *Watcher) AwaitTruth(streams int) {
	w.t.Helper()
	w.await(streams, func(v *view) error {
		known := v.truth
		switch {
		case known.halted != (v.state == market.Halted):
			return fmt.Errorf("it is %s, and halted at the exchange is %t", v.state, known.halted)
		case v.channel == "trades" && (v.state == market.Stale || v.next < len(known.trades) && !v.maySkip):
			return fmt.Errorf("it is %s after %d of %d trades", v.state, v.next, len(known.trades))
		case v.channel != "trades" && (len(known.moments) == 0 || !v.holds(known.moments[len(known.moments)-1], w.nasdaq)):
			return fmt.Errorf("it is %s with %v, which is not the exchange's newest", v.state, v.levels)
		case v.channel != "trades" && !known.halted && !v.state.Actionable():
			return fmt.Errorf("it is %s", v.state)
		}
		return nil
	}, "status")
}

// AwaitDistrust waits until so many streams are there, and no book or quote can be acted on.
func (w *Watcher) AwaitDistrust(streams int) {
	w.t.Helper()
	w.await(streams, func(v *view) error {
		if v.channel != "trades" && v.state.Actionable() {
			return fmt.Errorf("it is still %s", v.state)
		}
		return nil
	}, "status")
}

func (w *Watcher) await(streams int, check func(*view) error, word string) {
	w.t.Helper()
	var err error
	testkit.Within(testkit.Patience, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.nasdaq.mu.Lock()
		defer w.nasdaq.mu.Unlock()
		err = w.review(streams, check, word)
		return err == nil || w.breach != nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *Watcher) review(streams int, check func(*view) error, word string) error {
	if w.breach != nil {
		return w.breach
	}
	served := 0
	for name, v := range w.views {
		if v.state == market.Removed {
			continue
		}
		if err := check(v); err != nil {
			return v.explain(name, err)
		}
		served++
	}
	if served < streams || w.seen[word] == 0 {
		return fmt.Errorf("got %d streams and %v, want %d and %q", served, w.seen, streams, word)
	}
	return nil
}
