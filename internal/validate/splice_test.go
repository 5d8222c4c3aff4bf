package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestIDsThatSkipAcrossAHandoverAreAGap(t *testing.T) {
	owner := newRig(t, countedIDs, market.Trades)
	owner.stamped(1) // and the venue leaves out 2, which only the next id can show
	p := shadowing(owner).connect()
	p.wait(overlapping)
	p.next.stamped(3)
	p.pass()
	p.next.expect("live gap(0) t3")
}

func TestSuccessorThatIsBehindRepeatsNoneOfEqualTrades(t *testing.T) {
	p := shadowing(newRig(t, venue.Rules{}, market.Trades)).connect()
	p.wait(overlapping)
	p.owner.stamped(1, 1)
	p.pass()
	p.next.stamped(1, 1, 2)
	p.next.expect("live t2")
}

func TestSuccessorThatNeverCaughtUpFetchesNoneOfTheOwnersTrades(t *testing.T) {
	p := shadowing(newRepairRig(t, uniqueIDs)).connect()
	p.wait(overlapping)
	p.both(timed(2)...)
	p.owner.send(1, timed(3)...)
	p.pass()
	p.next.drop(1)
	p.next.wait(11 * time.Second)
	p.next.connect(2)
	p.next.send(2, at(15, trade(4, "100")))
	p.next.expectDemands()
	p.next.expect("live stale gap(0) waiting gap(0) t4 live")
}

func TestSuccessorRepairsFromTheOwnersLastTradeIfItHasHadNone(t *testing.T) {
	p := shadowing(newRepairRig(t, uniqueIDs)).connect()
	p.wait(overlapping)
	p.pass()
	p.wait(11 * time.Second)
	p.next.reconnect(2)
	p.next.send(2, timed(3)...)
	p.next.page(p.next.asked(), timed(3, 2, 1)...)
	p.next.expect("live stale waiting stale t2+backfill t3 live")
}

func TestOwnerFinishesARepairBeforeItYields(t *testing.T) {
	p := shadowing(newRepairRig(t, countedIDs)).connect()
	p.wait(overlapping)
	cover := handover.Step{Action: handover.Cover, Since: p.subscribed}
	if p.owner.send(1, timed(3)...); p.owner.step(cover).Done {
		t.Error("the owner is ready to yield while it holds trades back")
	}
	if p.owner.answer(1, 3, timed(1, 2, 3)...); !p.owner.step(cover).Done {
		t.Error("the owner is not ready to yield after its repair")
	}
}

func TestSuccessorThatIsBehindSaysSoWithinMaxLag(t *testing.T) {
	for channel, want := range map[market.Channel]string{market.Quotes: "live stale", market.Trades: "live gap(0)"} {
		owner := newRig(t, venue.Rules{}, channel)
		owner.redescribe(func(d *frame.Description) { d.MaxLag = time.Second })
		p := shadowing(owner).connect()
		p.wait(overlapping)
		older, newer := stamped(1), stamped(2)
		if channel == market.Quotes {
			older, newer = quote(1, "1", "9"), quote(2, "2", "9")
		}
		p.both(older)
		p.owner.send(1, newer)
		p.pass()
		p.wait(time.Second)
		p.next.expect(want)
	}
}
