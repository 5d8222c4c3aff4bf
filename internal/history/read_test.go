package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestPagesOfAnySizeAddUpToTheWholeInEitherDirection(t *testing.T) {
	for _, channel := range []market.Channel{market.Trades, market.Quotes, "candles-1s"} {
		onDisk(t, channel, func(r *rig) {
			r.disturb(rand.New(rand.NewPCG(1, 2)))
			all, _ := r.page(Query{})
			if len(all) < 30 {
				t.Fatalf("%s has %d objects, want at least 30", channel, len(all))
			}
			for _, window := range []Query{{}, {From: 1}, {To: second(400)}, {From: second(200), To: second(500)}} {
				want := describe(slices.DeleteFunc(slices.Clone(all), func(m market.Message) bool { return !touches(m, window) }))
				for _, window.Limit = range []int{1, 2, 7, 1000} {
					if got := describe(r.allPages(window)); got != want {
						t.Errorf("the pages of %s in %+v =\n%s, want\n%s", channel, window, got, want)
					}
				}
			}
		})
	}
}

// disturb makes a history with every kind of gap, and with many objects of the same time.
func (r *rig) disturb(dice *rand.Rand) {
	for n := range 200 {
		switch roll := dice.IntN(20); {
		case roll == 0:
			r.newEpoch("the feed has a new owner")
		case roll == 1:
			r.status(market.Stale)
		case roll == 2 && r.id.Channel != market.Quotes:
			r.tap.Object(r.encode(&record.Gap{Reason: "lost"}))
		case roll < 8:
			time.Sleep(time.Duration(dice.IntN(30)) * time.Second)
		case r.id.Channel == market.Trades:
			r.trade(n)
		case r.id.Channel == market.Quotes:
			r.publish(quoteOf(n + 1))
		default:
			r.candle(fmt.Sprintf("@%d:1/1/1/1:%d", int(time.Since(zero).Seconds()), n))
		}
	}
	r.status(market.Stale)
}

func touches(m market.Message, q Query) bool {
	first, last := m.Received, m.Received
	switch m.Type {
	case "candle":
		first, last = m.Start, m.Start
	case "gap":
		first, last = m.From, m.To
	}
	return (last.IsZero() || last.UnixNano() >= q.From) && (q.To == 0 || first.UnixNano() < q.To)
}

func (r *rig) allPages(q Query) (all []market.Message) {
	for {
		page, next := r.page(q)
		if len(page) > q.Limit || next != nil && len(page) < q.Limit {
			r.t.Fatalf("a page has %d objects, want %d", len(page), q.Limit)
		}
		if q.From == 0 {
			all = append(page, all...)
		} else {
			all = append(all, page...)
		}
		if q.Cursor = next; next == nil {
			return all
		}
	}
}
