package history

import (
	"fmt"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestTradesThatAVenueRepeatsToANewSubscriptionAreKeptOnce(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		sell := func(ids ...int) {
			for _, id := range ids {
				r.venueTime = second(id / 2)
				r.trade(id)
			}
		}
		sell(2, 3, 4)
		r.restartAt(20)
		sell(3, 4, 5, 6)
		r.expect("t2 t3 t4 gap(0-20) t5 t6")
		sleepUntil(25)
		r.newEpoch("the feed has a new owner")
		sell(1, 6, 8, 8) // within an epoch, the validator has had its say
		r.expect("t2 t3 t4 gap(0-20) t5 t6 gap(20-25) t8 t8")
		sell(11)
		r.restartAt(30)
		sell(8, 10, 11, 12) // 10 has the time of 11
		r.expect("t2 t3 t4 gap(0-20) t5 t6 gap(20-25) t8 t8 t11 gap(25-30) t12")
	})
}

func TestOlderTradeThatOpensAnEpochIsKeptOnlyFromAStockTape(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		sell := func(id int, exchange string) {
			r.venueTime = second(id)
			r.publish(&record.Trade{Kind: event.Trade, ID: fmt.Sprint(id), Price: whole(1), Size: whole(1), Exchange: exchange})
		}
		sell(1, "")
		sell(5, "")
		r.restartAt(20)
		sell(2, "")
		sell(3, "N")
		sleepUntil(23)
		sell(4, "")
		sell(5, "")
		sell(6, "")
		r.expect("t1 t5 gap(0-20) t3 t4 t6")
	})
}

func TestWhatMayBeOutOfOrder(t *testing.T) {
	for object, want := range map[string]bool{
		`{"type":"trade"}`:                         false,
		`{"type":"trade","flags":["backfill"]}`:    false,
		`{"type":"trade","flags":["jump","late"]}`: true,
		`{"type":"trade","exchange":"N"}`:          true,
		`{"type":"cancel"}`:                        true,
	} {
		if got := mayBeOutOfOrder([]byte(object)); got != want {
			t.Errorf("%s: got %v, want %v", object, got, want)
		}
	}
}
