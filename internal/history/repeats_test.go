package history

import (
	"testing"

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
		r.expect("t2 t3 t4 gap(0-20) t5 t6 gap(20-25) t1 t8 t8")
	})
}
