package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// newReplayRig has a venue that answers each subscription with its recent trades.
func newReplayRig(t *testing.T) *rig {
	return newRig(t, venue.Rules{TradeIDs: venue.Unique, ReplaysTrades: true}, market.Trades)
}

// redial drops the connection, and opens the one with the next number after the outage.
func (r *rig) redial(conn uint32, outage time.Duration) {
	r.drop(conn)
	r.wait(outage)
	r.connect(conn + 1)
}

func TestReplayedTradesAreNoSignOfLifeAndCloseTheHoleOfAReconnect(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(-50, trade(1, "100")), at(-40, trade(2, "100")), at(-30, trade(3, "100")), at(-20, trade(4, "100")))
	r.expect("t1+backfill t2+backfill t3+backfill t4+backfill")
	r.send(1, at(0, trade(5, "100")))
	r.redial(1, 30*time.Second)
	r.seen = recentKeys{} // as other symbols' trades would have it
	r.send(2, at(-20, trade(4, "100")), at(0, trade(5, "100")), at(5, trade(6, "100")))
	r.send(2, at(30, trade(7, "100")))
	r.expect("t5 live stale waiting t6+backfill t7 live")
	r.redial(2, 30*time.Second)
	r.send(3, at(50, trade(40, "100")))
	r.expect("stale waiting gap(0) t40+backfill")
}

func TestReplayedTradeFromBeforeARejectedOneDoesNotFollowItsGap(t *testing.T) {
	for _, c := range []struct{ lost, rejected int64 }{{1, 2}, {2, 2}, {1, 5}} { // 5 is ahead of tickd's clock
		r := newReplayRig(t)
		r.send(1, at(-50, trade(0, "100")))
		r.send(1, at(0, trade(1, "100")))
		r.expect("t0+backfill t1 live")
		r.wait(4 * time.Second)
		r.garble(1)
		r.send(1, at(c.rejected, trade(3, "-1")))
		r.redial(1, 4*time.Second)
		r.expect("gap(0) gap(1) stale waiting")
		r.send(2, at(0, trade(1, "100")), at(c.lost, trade(2, "100")), at(c.rejected, trade(3, "100")), at(6, trade(4, "100")))
		r.expect("gap(0) t4+backfill")
	}
}

// A replay's last moment passes for new, so none of this one is flagged.
func TestTradeReplayedAtOnceFromBeforeARejectedOneDoesNotFollowItsGap(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(0, trade(1, "100")))
	r.garble(1)
	r.send(1, at(0, trade(3, "-1")))
	r.drop(1)
	r.connect(2)
	r.expect("t1 live gap(0) gap(1) stale waiting")
	r.send(2, at(0, trade(1, "100")), at(0, trade(2, "100")), at(0, trade(3, "100")), at(0, trade(4, "100")))
	r.expect("gap(0) t4 live")
}

func TestReplayedTradeDoesNotFollowALaterOneOfItsMoment(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(0, trade(1, "100")))
	r.wait(2 * time.Second)
	r.garble(1)
	r.send(1, at(2, trade(3, "100")))
	r.redial(1, 4*time.Second)
	r.expect("t1 live gap(0) t3 stale waiting")
	r.send(2, at(0, trade(1, "100")), at(2, trade(2, "100")), at(2, trade(3, "100")), at(3, trade(4, "100")))
	r.expect("gap(0) t4+backfill")
}

func TestCountedGapDoesNotStandForTradesThatAReplayListsBeforeIt(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(0, trade(1, "100")))
	r.send(1, at(0, trade(2, "-1")))
	r.redial(1, 4*time.Second)
	r.expect("t1 live gap(1) stale waiting")
	r.send(2, at(0, trade(1, "100")), at(0, trade(3, "100")), at(0, trade(2, "-1")), at(3, trade(4, "100")))
	r.expect("gap(0) t4+backfill")
}

func TestReplayedTradeWhoseKeyIsForgottenIsNoLoss(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(0, trade(1, "100")))
	r.wait(2 * time.Second)
	r.seen = recentKeys{} // as other symbols' trades would have it
	r.send(1, at(2, trade(2, "100")))
	r.redial(1, 4*time.Second)
	r.expect("t1 live t2 stale waiting")
	r.send(2, at(0, trade(1, "100")), at(2, trade(2, "100")), at(3, trade(3, "100")))
	r.expect("t3+backfill")
}

func TestReplayedTradeAtTheTimeOfARejectedOneIsNotLost(t *testing.T) {
	r := newReplayRig(t)
	r.send(1, at(0, trade(1, "100")))
	r.expect("t1 live")
	r.wait(12 * time.Second)
	r.send(1, at(12, trade(2, "-1")))
	r.redial(1, 4*time.Second)
	r.send(2, at(0, trade(1, "100")), at(12, trade(2, "100")), at(12, trade(3, "100")), at(13, trade(4, "100")))
	r.expect("gap(1) stale waiting t3+backfill t4+backfill")
}

func TestReplayInAnotherOrderHidesNoTrade(t *testing.T) {
	for want, replay := range map[string][][2]int64{ // each trade's id and second
		"t2+backfill t3+backfill":        {{1, 0}, {2, 2}, {3, 3}, {1, 0}},
		"gap(0) t2+backfill t3+backfill": {{2, 2}, {1, 0}, {3, 3}},
		"gap(0) t5+backfill":             {{4, 0}, {1, 0}, {5, 3}},
	} {
		r := newReplayRig(t)
		r.send(1, at(0, trade(1, "100")))
		r.redial(1, 8*time.Second)
		r.expect("t1 live stale waiting")
		r.send(2, convert(replay, func(p [2]int64) event.Event { return at(p[1], trade(uint64(p[0]), "100")) })...)
		r.expect(want)
	}
}
