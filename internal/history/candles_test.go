package history

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const minutes = "candles-1m"

func TestMemoryHasTheNewestVersionOfTheLast1500Candles(t *testing.T) {
	inMemory(t, minutes, func(r *rig) {
		for i := range 1610 {
			r.candle(fmt.Sprintf("@%d:1/1/1/1:1C", 60*i))
			r.candle(fmt.Sprintf("@%d:1/2/1/2:2FC", 60*i))
		}
		r.candle("@6660:1/3/1/2:3FC")
		r.candle("@0:1/3/1/2:3FC")
		if all, _ := r.page(Query{}); len(all) != 1500 {
			t.Errorf("candles = %d, want 1500", len(all))
		}
		r.expectOf(Query{From: 1, Limit: 3}, "@6600:1/2/1/2:2FC @6660:1/3/1/2:3FC @6720:1/2/1/2:2FC")
		r.expectOf(Query{From: second(6601), To: second(6720)}, "@6660:1/3/1/2:3FC")
		r.expectOf(Query{Limit: 1}, "@96540:1/2/1/2:2FC")
		r.status(market.Removed)
		r.expect("")
	})
}

func TestCandleThatStraddlesRestartsAddsUpAndIsNotComplete(t *testing.T) {
	onDisk(t, minutes, func(r *rig) {
		r.candle("@0:5/9/4/6:10C")
		sleepUntil(15)
		r.restartAt(20)
		r.expect("@0:5/9/4/6:10 gap(5-)")
		r.candle("@0:7/7/7/7:1")
		r.candle("@0:7/8/3/8:3")
		r.expect("@0:5/9/3/8:13 gap(5-20)")
		r.restartAt(40)
		r.candle("@0:10/10/10/10:1F")
		r.expect("@0:5/10/3/10:14F gap(5-20) gap(20-40)")
	})
}

func TestFinalCandleOutlastsTradesThatAVenueRepeatsAfterARestart(t *testing.T) {
	onDisk(t, minutes, func(r *rig) {
		r.candle("@0:5/9/4/6:10FC")
		sleepUntil(100)
		r.restartAt(110)
		r.candle("@0:6/6/6/6:1F")
		r.expect("@0:5/9/4/6:10FC gap(90-110)")
		r.candle("@0:6/12/6/6:2F") // it cannot have had that one
		r.expect("@0:5/12/4/6:12F gap(90-110)")
	})
}

func TestNewOwnersCandleAddsUpButOneTakenUpAgainReplaces(t *testing.T) {
	inMemory(t, minutes, func(r *rig) {
		r.candle("@0:5/9/4/6:10C")
		r.newEpoch("the feed has a new owner")
		r.candle("@0:7/7/7/7:1")
		r.epoch--
		r.newEpoch("taken up afresh")
		r.seq = 7
		r.candle("@0:7/8/7/8:5")
		r.expect("@0:5/9/4/8:15 gap(0-0) gap(0-0)")
	})
}

func TestMadeUpAndReplayedDataNeverPassForReal(t *testing.T) {
	onDisk(t, minutes, func(r *rig) {
		become := func(feed record.Feed) {
			r.feed = feed
			r.newEpoch("the feed has a new source")
		}
		r.candle("@0:1/1/1/1:1FC")
		become(record.Feed{Simulated: true})
		r.candle("@0:2/2/2/2:2FC")
		if !r.expect("@0:2/2/2/2:2FC")[0].Simulated {
			t.Error("the simulator's candle is not marked")
		}
		for _, play := range []string{"@0:3/3/3/3:3F", "@60:4/4/4/4:4F"} {
			become(record.Feed{Replay: true})
			r.candle(play)
			r.expect(play)
		}
		if err := r.Keeps(&r.feed, market.Stream{Feed: "x", Channel: market.Trades, Symbol: "A"}); !errors.Is(err, ErrReplay) {
			t.Errorf("of a replay's trades, Keeps = %v, want %v", err, ErrReplay)
		}
		if lists, _ := r.disk.Lists(stateList); len(lists) != 2 {
			t.Errorf("the disk has %q, want nothing of the replay", lists)
		}
		become(record.Feed{})
		r.expect("@0:1/1/1/1:1FC gap(0-)")
	})
}

func TestCandleThatAGapNamesIsNoLongerComplete(t *testing.T) {
	inMemory(t, minutes, func(r *rig) {
		r.candle("@0:1/1/1/1:1FC")
		sleepUntil(3000)
		r.candle("@2940:2/2/2/2:2FC")
		r.tap.Object(r.encode(&record.Gap{Reason: "a trade came too late", Start: second(0)}))
		r.expect("@0:1/1/1/1:1F @2940:2/2/2/2:2FC gap(2940-3000)")
	})
}

func TestCandlesOfAnEarlierRunThatAGapSpansAreNoLongerComplete(t *testing.T) {
	onDisk(t, minutes, func(r *rig) {
		for _, start := range []int{0, 60, 120, 180} {
			r.candle(fmt.Sprintf("@%d:1/1/1/1:1FC", start))
		}
		sleepUntil(300)
		r.restartAt(310)
		r.tap.Object(r.encode(&record.Gap{Reason: "a trade was amended too late", Start: second(60), End: second(180)}))
		r.expectOf(Query{To: second(240)}, "@0:1/1/1/1:1FC @60:1/1/1/1:1F @120:1/1/1/1:1F @180:1/1/1/1:1FC")
	})
}

func TestIntervalWhoseOnlyTradeCameTooLateIsNotShownAsIdle(t *testing.T) {
	inMemory(t, minutes, func(r *rig) {
		r.candle("@60:1/1/1/1:1FC")
		sleepUntil(3000)
		r.candle("@2940:2/2/2/2:2FC")
		for _, start := range []int{0, 120} {
			r.tap.Object(r.encode(&record.Gap{Reason: "a trade came too late", Start: second(start)}))
		}
		r.expectOf(Query{To: second(600)}, "@60:1/1/1/1:1FC @120:0/0/0/0:0F")
	})
}

func TestMemoryHasNoCandlesFromBeforeTheGapsThatItRemembers(t *testing.T) {
	inMemory(t, minutes, func(r *rig) {
		r.candle("@0:1/1/1/1:1FC")
		sleepUntil(300)
		r.newEpoch("the feed has a new owner")
		r.candle("@300:2/2/2/2:2FC")
		sleepUntil(400)
		for range remembered {
			r.tap.Object(r.encode(&record.Gap{Reason: "a trade came too late", Start: second(-600)}))
		}
		r.expectOf(Query{To: second(300)}, "")
	})
}

func TestWindowHasTheGapsThatItsLastCandleReachesInto(t *testing.T) {
	onDisk(t, minutes, func(r *rig) {
		r.candle("@0:1/1/1/1:1FC")
		sleepUntil(100)
		r.restartAt(200)
		r.expectOf(Query{From: 1, To: second(60)}, "@0:1/1/1/1:1FC")
		r.expectOf(Query{From: 1, To: second(61)}, "@0:1/1/1/1:1FC gap(90-)")
	})
}

func TestGapOfARestartCountsFromTheStopWheneverTheLastWriteWas(t *testing.T) {
	for i := range 4 {
		onDisk(t, minutes, func(r *rig) {
			time.Sleep(time.Duration(i)*writeEvery + time.Millisecond)
			r.candle("@0:1/1/1/1:1FC")
			sleepUntil(100)
			r.restartAt(200)
			if from := r.expect("@0:1/1/1/1:1FC gap(90-)")[1].From; from.UnixNano() != second(90) {
				t.Errorf("the gap begins at %v, want max_lag before the stop", from)
			}
		})
	}
}

func TestHubIsGivenNoTapForAStreamThatIsNotKept(t *testing.T) {
	inMemory(t, market.Trades, func(r *rig) {
		if r.tap != nil {
			t.Errorf("the tap of trades is %v, want none without a store", r.tap)
		}
	})
}
