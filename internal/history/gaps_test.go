package history

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestDowntimeIsAGapInEveryWindowThatItTouches(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1, 2)
		sleepUntil(100)
		r.restartAt(200)
		r.expect("t1 t2 gap(90-)") // a failure may go unnoticed for max_lag
		r.restartAt(300)
		r.trade(9)
		all := r.expect("t1 t2 gap(90-300) t9")
		if all[2].Reason != downReason || all[1].Epoch != "e1" || all[3].Epoch != "e3" {
			t.Errorf("history = %+v, want the reason %q between the epochs e1 and e3", all, downReason)
		}
		r.expectOf(Query{From: second(150), To: second(160)}, "gap(90-300)")
		r.expectOf(Query{To: second(160), Limit: 1}, "gap(90-300)")
		r.expectOf(Query{From: second(0), To: second(80)}, "t1 t2")
		r.expectOf(Query{From: second(301)}, "")
	})
}

func TestGapBeginsWithAnOutageThatTheCrashCutShort(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1)
		sleepUntil(30)
		r.status(market.Stale)
		sleepUntil(100)
		r.restartAt(200)
		r.trade(2)
		r.expect("t1 gap(20-200) t2")
	})
}

func TestOutageOfALogIsAGapOnlyIfItLostSomething(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1)
		sleepUntil(30)
		r.status(market.Stale)
		r.expect("t1 gap(20-)")
		sleepUntil(40)
		r.trade(2)
		r.expect("t1 t2")

		sleepUntil(60)
		r.status(market.Stale)
		sleepUntil(70)
		r.tap.Object(r.encode(&record.Gap{Reason: "trade ids skipped", Missed: 3}))
		r.trade(6)
		if gap := r.expect("t1 t2 gap(40-70) t6")[2]; gap.Missed != 3 || gap.Seq != 3 || gap.Epoch != "e1" {
			t.Errorf("the gap is %+v, want the stream's own", gap)
		}

		sleepUntil(100)
		r.status(market.Stale)
		sleepUntil(110)
		r.tap.Object(r.encode(&record.Gap{Reason: "reconnected"}))
		r.trade(7)
		r.expect("t1 t2 gap(40-70) t6 gap(90-110) t7")
	})
}

func TestOutageOfQuotesIsAGapAndARepeatedValueIsKeptOnce(t *testing.T) {
	onDisk(t, market.Quotes, func(r *rig) {
		object := r.encode(quoteOf(1))
		r.tap.Object(object)
		r.status(market.Live)
		sleepUntil(30)
		r.status(market.Stale)
		sleepUntil(40)
		r.tap.LastValue(object)
		r.status(market.Live)
		r.publish(quoteOf(2))
		r.expect("q1 gap(20-40) q2")
	})
}

func TestStalledDiskHoldsUpNobodyAndLeavesAGap(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1)
		sleepUntil(20)
		resume := r.disk.stall()
		sleepUntil(30)
		r.trade(2)
		if got, _ := r.page(Query{}); len(got) != 2 || got[1].Reason != behindReason || got[1].From.After(utc(second(20))) {
			t.Errorf("history = %+v, want a trade and a gap from before the stall", got)
		}
		began := time.Now()
		large := r.encode(&record.Trade{Kind: event.Trade, ID: "3", Exchange: strings.Repeat("x", 1<<20)})
		for range 40 {
			r.tap.Object(large) // of which history keeps one, by its seq
		}
		r.trade(4)
		if stats := r.StoreStats(); stats.Dropped != 9 || time.Since(stats.Through) < 10*time.Second || time.Since(began) > 0 {
			t.Errorf("stats = %+v after %v, want 9 dropped at once, and nothing written for 10 s", stats, time.Since(began))
		}
		sleepUntil(50)
		resume()
		sleepUntil(51)
		r.trade(5)
		r.expect("t1 t2 t3 gap(30-50) t5")
	})
}

func TestWriteThatFailsIsReportedAndLeavesAGap(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1)
		sleepUntil(5)
		broken := errors.New("broken")
		r.disk.fail(broken)
		r.trade(2)
		sleepUntil(10)
		if _, err := r.Read(r.t.Context(), &r.feed, r.id, Query{Limit: 1}); !errors.Is(err, broken) || !errors.Is(r.StoreStats().Err, broken) {
			t.Errorf("a read gave %v and the stats %v, want %v", err, r.StoreStats().Err, broken)
		}
		r.disk.fail(nil)
		sleepUntil(20)
		r.trade(3)
		r.expect("t1 gap(0-20) t3")
	})
}

func TestKeepHidesAndThenDeletes(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		r.trade(1)
		r.restartAt(1000)
		r.trade(2)
		sleepUntil(3601)
		r.expect("gap(0-1000) t2")
		sleepUntil(4000)
		if oldest, _ := first(r.disk, objectsList+"real x:trades:A", Position{}, end, OldestFirst); oldest.Time != second(1000) {
			t.Errorf("the oldest on the disk is %s, want trade 2", oldest.Value)
		}
		r.status(market.Removed)
		if _, found, _ := r.Former(r.t.Context(), "X:Trades:a", nil); !found {
			t.Error("a removed stream was not found, want it to be while it has history")
		}
		sleepUntil(8000)
		if lists, _ := r.disk.Lists(""); len(lists) != 1 {
			t.Errorf("the disk has the lists %q, want only the clock", lists)
		}
	})
}

func TestObjectIsWrittenWithinASecondThoughNobodyAsks(t *testing.T) {
	onDisk(t, market.Trades, func(r *rig) {
		for id := range uint64(20) {
			r.trade(int(id))
			time.Sleep(510 * time.Millisecond)
			if got := r.StoreStats().Written; got != id+1 {
				t.Fatalf("%d objects are written and synced, want %d", got, id+1)
			}
		}
	})
}
