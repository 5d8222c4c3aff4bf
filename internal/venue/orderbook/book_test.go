package orderbook

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

func flushed(b *Book) string {
	var list event.List
	b.Flush(&list, 1)
	var said []string
	for _, e := range list.Events {
		switch {
		case e.Kind == event.Untrusted:
			said = append(said, "untrusted: "+e.Reason)
		case e.Snapshot:
			said = append(said, fmt.Sprint("snapshot ", e.Bids, e.Asks))
		default:
			said = append(said, fmt.Sprint("update ", e.Bids, e.Asks))
		}
	}
	return strings.Join(said, "; ")
}

func TestBookSaysWhatEachEventChanged(t *testing.T) {
	b := (&Pool{Places: 2, Limit: 8}).NewBook("X")
	for i, step := range []struct {
		do   func()
		want string
	}{
		{func() { b.Add(9, Order{Bid, 1, 1}) }, ""},
		{func() { b.Clear(); b.Add(1, Order{Bid, 1050, 5}); b.Add(2, Order{Bid, 1050, 7}) }, "snapshot [{10.5 12}] []"},
		{func() { b.Add(3, Order{Ask, 1100, 1}); b.Delete(3) }, ""},
		{func() { b.Reduce(1, 2) }, "update [{10.5 10}] []"},
		{func() { b.Replace(2, 4, 1060, 9) }, "update [{10.6 9} {10.5 3}] []"},
		{func() { b.Modify(1, Order{Ask, 1070, 4}) }, "update [{10.5 0}] [{10.7 4}]"},
		{b.Restate, "snapshot [{10.6 9}] [{10.7 4}]"},
		{func() { b.Delete(77) }, "untrusted: order 77 is not on the book"},
		{func() { b.Delete(78); b.Reduce(1, 1) }, ""},
		{func() { b.Clear(); b.Add(1, Order{Bid, 1, 1}); b.Reduce(1, 2) }, "untrusted: order 1 lost more than its size"},
		{func() { b.Clear(); b.Add(1, Order{Bid, 1, 1}); b.Add(1, Order{Bid, 1, 1}) }, "untrusted: order 1 was added twice"},
		{func() { b.Clear(); b.SetLevel(Ask, 5, 2) }, "snapshot [] [{0.05 2}]"},
		{func() { b.ClearLevels(Ask); b.SetLevel(Ask, 6, 2) }, "update [] [{0.05 0} {0.06 2}]"},
		{func() {
			for id := range uint64(8) {
				b.Add(id, Order{Bid, 1, 1})
			}
		}, "untrusted: the feed is past the limit of 8 orders and levels"},
	} {
		if step.do(); flushed(clone(t, b)) != step.want {
			t.Errorf("step %d, saved and read: got %q, want %q", i, flushed(clone(t, b)), step.want)
		}
		if got := flushed(b); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}

func clone(t *testing.T, b *Book) *Book {
	r := NewStateReader(b.Append(nil))
	read := (&Pool{Places: b.pool.Places}).ReadBook(r)
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	return read
}

func TestUpdatesAddUpToTheOrdersThatAreLeft(t *testing.T) {
	random, pool := rand.New(rand.NewPCG(1, 2)), &Pool{}
	b, orders, ids := pool.NewBook("X"), map[uint64]Order{}, []uint64{}
	b.Clear()
	shown := market.NewBook()
	for step := range 60_000 {
		if growing := step/10_000%2 == 0; len(ids) == 0 || (random.IntN(4) > 0) == growing {
			id, o := random.Uint64(), Order{Side(random.IntN(2)), random.Int64N(900) - 50, 1 + random.Uint32N(9)}
			b.Add(id, o)
			orders[id], ids = o, append(ids, id)
		} else {
			i := random.IntN(len(ids))
			if got, _ := b.Delete(ids[i]); got != orders[ids[i]] {
				t.Fatalf("step %d: deleted %v, want %v", step, got, orders[ids[i]])
			}
			delete(orders, ids[i])
			ids = slices.Delete(ids, i, i+1)
		}
		if step%7 == 0 && step%10_000 < 8000 || step == 49_999 { // with pauses that are too long for updates
			var list event.List
			b.Flush(&list, 1)
			for _, e := range list.Events {
				if e.Snapshot {
					shown = market.NewBook()
				}
				shown.Apply(e.Bids, e.Asks)
			}
		}
		if step%10_000 != 7000-step/10_000*10_000%7 && step != 49_999 {
			continue
		}
		want, got := map[string]int64{}, map[string]int64{}
		for _, o := range orders {
			want[fmt.Sprint(o.Side, o.Price)] += int64(o.Size)
		}
		for side, ladder := range []*market.Ladder{shown.Bids, shown.Asks} {
			for level := range ladder.All() {
				got[fmt.Sprint(side, level.Price)] = int64(level.Size.Float64())
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("step %d: %d levels are shown, which differ from the %d of the orders", step, len(got), len(want))
		}
	}
	if b.Release(); pool.entries != 0 {
		t.Errorf("the pool counts %d entries after its one book was released, want 0", pool.entries)
	}
}

func FuzzReadBook(f *testing.F) {
	b := new(Pool).NewBook("X")
	b.Clear()
	b.Add(1, Order{Ask, 5, 5})
	f.Add(b.Append(nil))
	f.Fuzz(func(t *testing.T, state []byte) {
		r := NewStateReader(state)
		if b := new(Pool).ReadBook(r); r.Err() == nil {
			if b.Orders() > len(state) {
				t.Errorf("%d orders from %d bytes", b.Orders(), len(state))
			}
			b.Delete(1)
			flushed(b)
		}
	})
}
