package validate

import (
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func tradesRig(t *testing.T, ids venue.TradeIDs) *rig {
	return newRig(t, venue.Rules{TradeIDs: ids}, market.Trades)
}

func TestIDsOnOneConnection(t *testing.T) {
	for name, c := range map[string]struct {
		ids  []uint64
		want string
	}{
		"repeats are dropped":            {[]uint64{1, 2, 2, 1, 3}, "t1 live t2 t3"},
		"a skip is counted":              {[]uint64{1, 5}, "t1 live gap(3) t5"},
		"a latecomer stays in its gap":   {[]uint64{1, 3, 2, 4}, "t1 live gap(1) t3 t4"},
		"one absurd id":                  {[]uint64{1, 2, 9e15, 3, 4}, "t1 live t2 gap(0) t9000000000000000 gap(0) t3 t4"},
		"a repeat after an absurd id":    {[]uint64{1, 2, 9e15, 2, 3}, "t1 live t2 gap(0) t9000000000000000 gap(0) t3"},
		"one wrong but plausible id":     {[]uint64{1, 5000, 2, 3}, "t1 live gap(4998) t5000 gap(0) t2 t3"},
		"a wrong first id":               {[]uint64{5000, 2, 3}, "t5000 live gap(0) t2 t3"},
		"the venue counts from 1 again":  {[]uint64{4e9, 4e9 + 1, 1, 2}, "t4000000000 live t4000000001 gap(0) t1 t2"},
		"a skip that later ids bear out": {[]uint64{1, 500, 501, 502, 503, 100, 504}, "t1 live gap(498) t500 t501 t502 t503 t504"},
	} {
		t.Run(name, func(t *testing.T) {
			r := tradesRig(t, venue.Consecutive)
			r.trades(1, c.ids...)
			r.expect(c.want)
		})
	}
}

func TestLongRunOfOldIDsStartsAfresh(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.trades(1, 500, 501, 502, 503, 1, 2)
	r.wait(15 * time.Second)
	r.expect("t500 live t501 t502 t503 gap(0)")
	r.trades(1, 3, 4)
	r.expect("gap(0) t3 t4")
}

func TestSlowLineIsNotTakenForARestartOfTheCount(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.connect(2)
	r.trades(1, 1, 2, 3, 4)
	r.trades(2, 1, 2)
	r.wait(20 * time.Second)
	r.trades(2, 3, 4, 5)
	r.expect("t1 live t2 t3 t4 t5")
}

func TestMangledFrameOnAStreamThatFallsSilentIsAGap(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.trades(1, 1)
	r.junk(1, "hello")
	r.wait(5 * time.Second)
	r.expect("t1 live")
	r.garble(1)
	r.wait(5 * time.Second)
	r.expect("gap(0)")
}

func TestUniqueIDsOnTwoLinesCoverAnUnreadableFrameOnlyIfOneLineHadIt(t *testing.T) {
	for want, second := range map[string]func(*rig){
		"t2 t3":      func(r *rig) { r.trades(2, 2, 3) },
		"gap(0) t3":  func(r *rig) { r.garble(2); r.trades(2, 3) },
		"gap(0) t3 ": func(r *rig) { r.drop(2) },
	} {
		r := tradesRig(t, venue.Unique)
		r.connect(2)
		r.trades(1, 1)
		r.trades(2, 1)
		r.expect("t1 live")
		r.garble(1)
		r.trades(1, 3)
		second(r)
		r.expect(strings.TrimSpace(want))
	}
}

func TestIDsProveWhatAReconnectLost(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.trades(1, 1, 2, 3, 4, 5)
	r.drop(1)
	r.connect(2)
	r.wait(time.Second)
	r.trades(2, 3, 4, 5, 6)
	r.drop(2)
	r.connect(3)
	r.trades(3, 10)
	r.expect("t1 live t2 t3 t4 t5 stale waiting t6 live stale waiting gap(3) t10 live")
}

func TestReconnectThatCannotBeCheckedGivesAGap(t *testing.T) {
	for _, ids := range []venue.TradeIDs{venue.Unkeyed, venue.Unique} {
		r := tradesRig(t, ids)
		r.trades(1, 1)
		r.drop(1)
		r.connect(2)
		r.trades(2, 2)
		r.expect("t1 live stale waiting gap(0) t2 live")
	}
}

func TestOverlapProvesAReconnectWithUniqueIDs(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.trades(1, 7, 3)
	r.drop(1)
	r.connect(2)
	r.trades(2, 3, 9)
	r.expect("t7 live t3 stale waiting t9 live")
}

func TestEqualTradesWithNoKeyAreAllDelivered(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	anonymous := trade(0, "100")
	anonymous.ID, anonymous.Serial = "", event.Serial{}
	r.send(1, anonymous, anonymous)
	r.expect("t live t")

	r = tradesRig(t, venue.Unkeyed)
	r.trades(1, 1, 1)
	r.expect("t1 live t1")
}

func TestImpossibleTradeIsRejectedAndOddOneFlagged(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	negative := trade(5, "100")
	negative.Size = decimal("-1")
	r.send(1, trade(1, "100"), trade(2, "0"), trade(3, "110"), trade(4, "126.5"), negative, trade(6, "126"))
	r.expect("t1 live gap(1) t3 t4+jump gap(1) t6")
	if got := r.Counts().Rejects[Impossible]; got != 2 {
		t.Errorf("rejects = %d, want 2", got)
	}
}

func TestMergedFillsAreNoSkip(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	merged := trade(4, "100")
	merged.Serial.Count = 3
	r.send(1, trade(1, "100"), merged)
	merged.ID, merged.Serial.Last = "9", 9
	r.send(1, merged)
	r.expect("t1 live t4 gap(2) t9")
}

func TestHeartbeatShowsALossOnAQuietStream(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	newest := func(id uint64) event.Event {
		return event.Event{Kind: event.LastTrade, Channel: market.Trades, Symbol: "X", Serial: event.Serial{Last: id, Count: 1}}
	}
	r.send(1, newest(10), newest(11), trade(11, "100"), newest(13))
	r.expect("t11 live")
	r.wait(time.Second)
	r.expect("gap(2)")
}

func TestUnreadableFrameIsAGapUnlessIDsCanTell(t *testing.T) {
	for ids, want := range map[venue.TradeIDs]string{venue.Consecutive: "t1 live t2", venue.Unique: "t1 live gap(0) t2"} {
		r := tradesRig(t, ids)
		r.trades(1, 1)
		r.garble(1)
		r.wait(time.Second)
		r.trades(1, 2)
		r.expect(want)
	}
}

func TestSecondLineFillsAHole(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.connect(2)
	r.trades(1, 1, 3, 4)
	r.trades(2, 1, 2, 3)
	r.drop(1)
	r.trades(2, 4, 5)
	r.expect("t1 live t2 t3 t4 t5")
}

func TestHoleIsAnnouncedOnceNoLineCanFillIt(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.connect(2)
	r.trades(1, 1, 3)
	r.trades(2, 1, 3)
	r.expect("t1 live gap(1) t3")
	r.trades(1, 6)
	r.expect("")
	r.wait(time.Second)
	r.trades(2, 4, 5, 6, 7)
	r.expect("gap(2) t6 t7")
}

func TestNewLineWithUniqueIDsWaitsForTheOldToCatchUp(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.trades(1, 1)
	r.connect(2)
	r.trades(2, 3, 4)
	r.trades(1, 2, 3)
	r.drop(1)
	r.trades(2, 5)
	r.expect("t1 live t2 t3 t4 t5")
}

func TestNewLineWithUniqueIDsThatNeverMetTheOldGivesAGap(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.trades(1, 1)
	r.connect(2)
	r.trades(2, 3)
	r.drop(1)
	r.expect("t1 live gap(0) t3")
}

func TestBadTradeWithAUniqueIDCountsOnceAcrossLines(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.connect(2)
	r.trades(1, 1, 2)
	r.send(2, trade(1, "100"), trade(2, "0"), trade(3, "0"))
	r.send(1, trade(3, "0"), trade(4, "100"))
	r.expect("t1 live t2 gap(1) t4")
	r.send(2, event.Event{Kind: event.Invalid, Channel: market.Trades, Symbol: "X"})
	r.expect("gap(0)")
}

func TestLaggingLineWithUniqueIDsNeverGoesBackInTime(t *testing.T) {
	for want, overtake := range map[string]func(*rig){
		"t3 live gap(0) t4": func(r *rig) { r.send(2, at(2, trade(2, "100")), at(3, trade(3, "100"))) },
		"t3 live gap(0) t4 t5": func(r *rig) {
			r.send(2, at(2, trade(2, "100")))
			r.drop(1)
			r.send(2, at(4, trade(4, "100")), at(5, trade(5, "100")))
		},
	} {
		r := tradesRig(t, venue.Unique)
		r.connect(2)
		r.send(1, at(3, trade(3, "100")))
		overtake(r)
		r.send(2, at(4, trade(4, "100")))
		r.expect(want)
	}
}

func TestLineThatWakesWithinAGapDoesNotFillItOutOfOrder(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.connect(2)
	r.send(1, at(1, trade(1, "100")))
	r.send(2, at(1, trade(1, "100")), at(2, trade(2, "100")))
	r.garble(2)
	r.send(2, at(4, trade(4, "100")))
	r.wait(time.Second)
	r.expect("t1 live t2 gap(0) t4")
	r.send(1, at(2, trade(2, "100")), at(3, trade(3, "100")), at(4, trade(4, "100")), at(5, trade(5, "100")))
	r.expect("gap(0) t5")
}

func TestRepeatDoesNotProveThatAnUnreadableFrameHeldNoTrade(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.send(1, at(1, trade(1, "100")))
	r.garble(1)
	r.send(1, at(1, trade(1, "100")), at(3, trade(3, "100")))
	r.expect("t1 live gap(0) t3")
}

func TestUnreadableFrameAmongHeldTradesIsNotForgotten(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.trades(1, 1)
	r.connect(2)
	r.trades(2, 2)
	r.garble(2)
	r.trades(2, 4)
	r.trades(1, 2)
	r.drop(1)
	r.expect("t1 live t2 gap(0) t4")
}

func TestLinesWithNothingToMergeByAreFollowedOneAtATime(t *testing.T) {
	r := tradesRig(t, venue.Unkeyed)
	r.connect(2)
	r.trades(1, 1)
	r.trades(2, 1, 2)
	r.drop(1)
	r.trades(2, 3)
	r.expect("t1 live gap(0) t3")

	r.connect(3)
	r.send(2, at(1, trade(4, "100")))
	r.wait(3 * time.Second)
	r.send(3, at(1, trade(4, "100")))
	r.wait(3 * time.Second)
	r.expect("t4")

	r.send(3, at(6, trade(5, "100")))
	r.wait(3 * time.Second)
	r.send(3, at(9, trade(6, "100")))
	r.expect("gap(0) t6")
}

func TestLossInsideTickdIsAnnounced(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.trades(1, 1)
	r.put(frame.Lost, 0, frame.Detail{Reason: "a crash"})
	r.trades(1, 2)
	r.expect("t1 live stale gap(0) t2 live")
}
