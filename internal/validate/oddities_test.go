package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestNewConnectionIsHeldToTheLagThatWasUsual(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.send(1, r.aged(0, trade(1, "1")))
	r.drop(1)
	id := uint64(1)
	sendOld := func(conn uint32) {
		r.said = nil
		r.connect(conn)
		for range 4 {
			r.wait(time.Second)
			id++
			r.send(conn, r.aged(2*time.Hour, trade(id, "1")))
		}
	}
	sendOld(2)
	r.expect("waiting t2+late stale t3 t4")
	r.clock += int64(time.Hour)
	if sendOld(3); r.streams[0].told.State != market.Stale {
		t.Errorf("an hour on, the stream is %s, want stale", r.streams[0].told.State)
	}
	r.put(frame.Stopped, 0, frame.Detail{})
	if sendOld(4); r.streams[0].told.State != market.Live {
		t.Errorf("once the feed was stopped and started, the stream is %s, want live", r.streams[0].told.State)
	}
}

func TestOldOffExchangePrintsAreLateAndNoLag(t *testing.T) {
	for name, prompt := range map[string]int{"between prompt trades": 8, "on a calm connection": 1000} {
		r := newRig(t, venue.Rules{OffExchange: "D"}, market.Trades)
		r.redescribe(func(d *frame.Description) { d.Venue.Stocks = true })
		r.send(1, r.aged(0, trade(1, "1")))
		r.clock += int64(4 * time.Hour)
		for i := range 200 {
			e, want := r.aged(time.Hour+time.Duration(i)*30*time.Second, trade(2, "1")), "t2+late"
			if e.Exchange = "D"; i%prompt == 7 && prompt < 200 {
				e, want = r.aged(0, trade(3, "1")), "t3"
			}
			r.said = nil
			r.send(1, e)
			if len(r.said) == 0 || r.said[0] != want {
				t.Fatalf("%s: print %d gave %v, want %s", name, i, r.said, want)
			}
			r.wait(500 * time.Millisecond)
		}
		r.expectDemands()
	}
}

func TestOnlyTheSameTradeIsARepeat(t *testing.T) {
	for _, ids := range []venue.TradeIDs{venue.Consecutive, venue.Unique} {
		r := tradesRig(t, ids)
		five := []event.Event{at(1, trade(0, "100")), at(1, trade(0, "101")), at(2, trade(0, "101")), at(2, trade(0, "102")), at(3, trade(0, "100"))}
		r.send(1, five...)
		r.expect("t0 live t0 t0 t0 t0")
		r.send(1, five...)
		r.expect("")
	}

	r := tradesRig(t, venue.Unique)
	r.send(1, trade(7, "100"), trade(7, "101"), trade(7, "100.0"), trade(7, "101"))
	r.expect("t7 live t7")

	r = tradesRig(t, venue.Consecutive)
	r.send(1, trade(7, "100"), trade(8, "100"))
	r.send(1, trade(8, "100.0"))
	r.expect("t7 live t8")
	r.send(1, trade(8, "101"))
	r.send(1, trade(7, "101"))
	r.expect("gap(0) gap(0)")
}

func TestTradesListedNewestFirstAreDeliveredInOrder(t *testing.T) {
	for _, ids := range []venue.TradeIDs{venue.Consecutive, venue.Unique, venue.Unkeyed} {
		r := tradesRig(t, ids)
		r.send(1, at(1, trade(1, "1")))
		r.send(1, at(4, trade(4, "1")), at(2, trade(3, "1")), at(2, trade(2, "1")))
		r.send(1, at(5, trade(5, "1")))
		r.expect("t1 live t2 t3 t4 t5")
	}
	r := tradesRig(t, venue.Consecutive)
	r.send(1, trade(5_000_000, "1"), trade(1, "1"), trade(2, "1"))
	r.expect("t5000000 live gap(0) t1 t2")
}

func TestRegularQuoteEndsAHaltWhoseEndWasMissed(t *testing.T) {
	halted := func(channels ...market.Channel) *rig {
		r := newRig(t, venue.Rules{}, channels...)
		r.send(1, at(0, event.Event{Kind: event.Halt, Symbol: "X"}), at(1, quote(0, "1", "2")))
		r.drop(1)
		r.connect(2)
		return r.settled()
	}
	indication := at(1, quote(0, "1", "2"))
	indication.Irregular = true
	r := halted(market.Quotes)
	r.send(2, at(0, quote(0, "1", "2")), at(1, quote(0, "3", "2")), indication)
	r.expect("q1/2 q3/2+crossed q1/2")
	r.send(2, at(2, quote(0, "2", "3")))
	r.expect("waiting q2/3 live")

	r = halted(market.Trades, market.Quotes)
	r.send(2, at(2, quote(0, "2", "3")))
	r.expect("q2/3")
}

func TestHaltOfTheVenueHoldsForEverySymbol(t *testing.T) {
	r := quotesRig(t)
	resume := event.Event{Kind: event.Resume, Symbol: market.Any}
	r.send(1, quote(0, "1", "2"), resume, event.Event{Kind: event.Halt, Symbol: market.Any, Reason: "cancel only"})
	r.redescribe(func(d *frame.Description) { d.Symbols = []string{"X", "Y"} })
	r.expect("q1/2 live halted Y:halted")

	twin := r.fork().settled()
	twin.send(1, resume, quote(0, "2", "3"))
	twin.expect("waiting Y:waiting q2/3 live")
}

func TestLockedIsNotCrossed(t *testing.T) {
	r := newRig(t, venue.Rules{QuotesFromBook: true}, market.Quotes, market.Books)
	r.send(1, snapshot(0, "100x1|100x1"))
	r.expect("snapshot[100x1|100x1] live q100/100 live")
}

func TestClockThatIsPutRightCostsOneConnection(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	for id := range uint64(9) {
		age := -time.Hour
		if id > 5 {
			age = 0
		}
		r.send(1, r.aged(age, trade(id+1, "1")))
		r.wait(time.Second)
	}
	r.expectDemands(frame.Demand{Conn: 1, Redial: r.lagReason})
	r.said = nil
	r.connect(2)
	r.send(2, r.aged(0, trade(9, "1")))
	r.expect("waiting t9 live")
}

func TestCheckpointKeepsWhatTellsARepeatFromAnotherTrade(t *testing.T) {
	for ids, want := range map[venue.TradeIDs]string{venue.Consecutive: "gap(0)", venue.Unique: "t7"} {
		r := tradesRig(t, ids)
		r.send(1, trade(7, "100"))
		twin := r.fork().settled()
		twin.send(1, trade(7, "100"), trade(7, "101"))
		if got := twin.told(); got != want {
			t.Errorf("after a checkpoint, a repeat and another trade gave %q, want %q", got, want)
		}
	}
}

func TestCheckpointKeepsARunOfUnreadableText(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(0, "1", "2"))
	r.junk(1, "eJyrVkrO")
	r.junk(1, "eJyrVsrJ")
	twin := r.fork().settled()
	twin.junk(1, "eJyrVipI")
	twin.wait(3 * time.Second)
	twin.expect("stale")
}

func TestVenueThatIsShutStaysHaltedUntilADialFails(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(0, "1", "2"))
	for conn := uint32(1); conn <= 2; conn++ {
		r.send(conn, event.Event{Kind: event.Halt, Symbol: market.Any, Shut: true})
		r.drop(conn)
		r.connect(conn + 1)
	}
	r.expect("q1/2 live halted")
	r.drop(3)
	r.expect("stale")
}
