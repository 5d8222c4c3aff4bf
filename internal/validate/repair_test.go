package validate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var uniqueIDs = venue.Rules{TradeIDs: venue.Unique}

func withBackfill(d *frame.Description) { d.Backfill, d.HasREST = 3*time.Second, true }

// newRepairRig has delivered trade 1.
func newRepairRig(t *testing.T, rules venue.Rules) *rig {
	r := newRig(t, rules, market.Trades)
	r.redescribe(withBackfill)
	r.send(1, timed(1)...)
	r.expect("t1 live")
	return r
}

// timed returns trades that are a millisecond apart for each id.
func timed(ids ...uint64) (trades []event.Event) {
	for _, id := range ids {
		e := at(0, trade(id, "100"))
		e.Time += int64(id) * int64(time.Millisecond)
		trades = append(trades, e)
	}
	return trades
}

func run(first, last uint64) (ids []uint64) {
	for id := first; id <= last; id++ {
		ids = append(ids, id)
	}
	return ids
}

func (r *rig) asked() venue.Fetch {
	r.t.Helper()
	demands := r.demands.Take()
	if len(demands) != 1 || demands[0].Fetch.Kind != venue.Missed {
		r.t.Fatalf("demands = %v, want one for a page", demands)
	}
	return demands[0].Fetch
}

func (r *rig) page(fetch venue.Fetch, trades ...event.Event) {
	r.check(frame.Frame{Kind: frame.Reply, Detail: &frame.Detail{Fetch: fetch}}, slices.Clone(trades), nil)
}

// answer checks the serials of the page that is demanded, and gives it.
func (r *rig) answer(from, to uint64, trades ...event.Event) {
	r.t.Helper()
	fetch := r.asked()
	if fetch.Span.From != from || fetch.Span.To != to {
		r.t.Errorf("the page is from %d to %d, want from %d to %d", fetch.Span.From, fetch.Span.To, from, to)
	}
	r.page(fetch, trades...)
}

func (r *rig) reconnect(conn uint32) {
	r.drop(conn - 1)
	r.connect(conn)
}

func TestLostTradesComeInTheirPlaceWhileTheStreamIsStale(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.send(1, timed(4, 5)...)
	r.expect("stale")
	page := timed(4, 3, 2, 1)
	page[1].Price = decimal("120")
	r.answer(1, 4, page...)
	r.expect("t2+backfill t3+jump+backfill t4+jump t5 live")
	if c := r.Counts(); c.Backfilled != 2 || c.Repaired != 1 || c.Unrepaired != 0 || c.Gaps != 0 || c.Events != 5 {
		t.Errorf("counts = %+v, want 2 of 5 trades fetched for 1 hole", c)
	}
}

func TestPagesFollowFromEitherEnd(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.send(1, timed(8)...)
	r.answer(1, 8, timed(8, 7, 6)...)
	r.answer(1, 6, timed(1, 2, 3)...)
	r.expect("stale")
	r.answer(3, 6, timed(run(3, 6)...)...)
	r.expect("t2+backfill t3+backfill t4+backfill t5+backfill t6+backfill t7+backfill t8 live")
}

func TestTradesThatDoNotJoinUpOnBothSidesAreNotTrusted(t *testing.T) {
	with := func(place int, change func(*event.Event), ids ...uint64) []event.Event {
		page := timed(ids...)
		change(&page[place])
		return page
	}
	otherSize := func(e *event.Event) { e.Size = decimal("9") }
	for name, c := range map[string]struct {
		page []event.Event
		want string
	}{
		"empty":                 {nil, "gap(3)"},
		"short":                 {timed(1, 2, 3), "gap(3)"},
		"without its start":     {timed(3, 4, 5), "gap(3)"},
		"another series":        {timed(71, 72, 73), "gap(3)"},
		"another trade before":  {with(0, otherSize, 1, 2, 3, 4, 5), "gap(3)"},
		"another trade after":   {with(4, otherSize, 1, 2, 3, 4, 5), "gap(3)"},
		"two under one id":      {with(2, otherSize, 1, 2, 2, 3, 4, 5), "gap(3)"},
		"another symbol":        {with(2, func(e *event.Event) { e.Symbol = "Y" }, 1, 2, 3, 4, 5), "gap(3)"},
		"another day":           {with(0, func(e *event.Event) { e.Time -= int64(24 * time.Hour) }, 2, 3, 4), "gap(3)"},
		"only the missing ones": {timed(2, 3, 4), "t2+backfill t3+backfill t4+backfill"},
		"one left out":          {timed(1, 2, 4, 5), "t2+backfill gap(1) t4+backfill"},
		"one impossible":        {with(2, func(e *event.Event) { e.Size = decimal("-1") }, 1, 2, 3, 4, 5), "t2+backfill gap(1) t4+backfill"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepairRig(t, countedIDs)
			r.send(1, timed(5)...)
			requests := 0
			for range 3 * time.Second / frame.TickEvery {
				for demands := r.demands.Take(); len(demands) > 0; demands = r.demands.Take() {
					r.page(demands[0].Fetch, c.page...)
					requests++
				}
				r.wait(frame.TickEvery)
			}
			if r.expect("stale " + c.want + " t5 live"); requests > 7 {
				t.Errorf("requests = %d, want at most 7", requests)
			}
		})
	}
}

func TestFailedPageIsAskedForAgainUntilTimeIsUp(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.send(1, timed(3)...)
	r.put(frame.FetchFailed, 0, frame.Detail{Fetch: r.asked()})
	r.expectDemands()
	r.wait(frame.TickEvery)
	r.check(frame.Frame{Kind: frame.Reply, Detail: &frame.Detail{Fetch: r.asked()}}, nil, errors.New("not JSON"))
	r.wait(2500 * time.Millisecond)
	late := r.asked()
	r.expect("stale")
	r.wait(frame.TickEvery)
	r.expect("gap(1) t3 live")
	r.page(late, timed(1, 2, 3)...)
	r.expect("")

	r.send(1, timed(5)...)
	refused := r.asked()
	r.put(frame.FetchFailed, 0, frame.Detail{Fetch: refused, Topics: []venue.Topic{refused.Topic}})
	r.expect("stale gap(1) t5 live")
}

func TestRepairOutlastsItsConnectionButNotItsFeed(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.send(1, timed(3)...)
	r.reconnect(2)
	r.send(2, timed(5)...)
	r.drop(2)
	r.said = nil
	r.answer(1, 3, timed(1, 2, 3)...)
	r.answer(3, 5, timed(3, 4, 5)...)
	r.expect("t2+backfill t3 t4+backfill t5")
	r.connect(3)
	r.send(3, timed(7)...)
	r.expect("waiting stale")
	r.put(frame.Stopped, 0, frame.Detail{Reason: "stopped"})
	r.expect("gap(1) t7 waiting stale")
}

func TestWordOfALaterTradeStartsARepair(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.reconnect(2)
	r.send(2, event.Event{Kind: event.LastTrade, Channel: market.Trades, Symbol: "X", Serial: event.Serial{Last: 2, Count: 1}})
	r.wait(500 * time.Millisecond) // the trade may be on its way
	r.answer(1, 3, timed(1, 2)...)
	r.expect("stale waiting stale t2+backfill live")
}

func TestMergedFillsAreFetchedUpToTheirFirst(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	for _, last := range []uint64{4, 7} {
		merged := timed(last)[0]
		merged.Serial.Count, merged.Size = 2, decimal("2")
		r.send(1, merged)
		r.answer(last-3, last-1, timed(run(last-3, last-1)...)...)
		r.expect(fmt.Sprintf("stale t%d+backfill t%d live", last-2, last))
	}
}

func TestNothingIsFetchedWhereThatCannotHelp(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.send(1, trade(2, "0"))
	r.trades(1, 3, 4+maxFetched+1)
	r.expect(fmt.Sprintf("gap(1) t3 gap(%d) t%d", maxFetched+1, 4+maxFetched+1))
	r.expectDemands()
}

func TestOtherLineIsAskedFirstAndMayOvertakeREST(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.connect(2)
	r.send(1, timed(3)...)
	r.expectDemands()
	r.wait(500 * time.Millisecond)
	fetch := r.asked()
	r.send(2, timed(2)...)
	r.page(fetch, timed(1, 2, 3)...)
	r.expect("stale t2 t3 live")
}

func TestMergedFillsOnASlowLineAreRepeatsOfThoseFetchedSingly(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.connect(2)
	r.send(1, timed(4)...)
	r.wait(time.Duration(lineWait))
	r.answer(1, 4, timed(1, 2, 3, 4)...)
	r.expect("stale t2+backfill t3+backfill t4 live")
	merged := timed(3)[0]
	merged.Serial.Count, merged.Size = 2, merged.Price
	r.send(2, merged)
	r.send(2, timed(4, 5)...)
	r.expect("t5")
}

func TestAbsurdIDEndsItsRepairAndHidesNoTrade(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	r.trades(1, 5000, 2, 3)
	r.expect("stale gap(4998) t5000 live gap(0) t2 t3")
}

func TestOnlySymbolsThatLostTradesFetchOrWait(t *testing.T) {
	r := newRig(t, countedIDs, market.Trades)
	r.redescribe(func(d *frame.Description) {
		withBackfill(d)
		for i := range 499 {
			d.Symbols = append(d.Symbols, fmt.Sprint("S", i))
		}
	})
	tradeAll := func(conn uint32, id uint64) {
		for _, symbol := range r.description.Symbols[1:] {
			e := trade(id, "100")
			e.Symbol = symbol
			r.send(conn, e)
		}
	}
	r.trades(1, 1)
	tradeAll(1, 1)
	r.reconnect(2)
	r.said = nil
	r.trades(2, 3)
	tradeAll(2, 2)
	if said := strings.Join(r.said, " "); strings.Count(said, ":t2") != 499 || strings.Count(said, ":live") != 499 || strings.Count(said, "stale") != 1 {
		t.Errorf("subscribers were told %.200s, want one stream stale, and a trade and live on each other", said)
	}
	if got := r.asked().Topic.Symbol; got != "X" {
		t.Errorf("the page is of %s, want X", got)
	}
}

func TestHeldTradesAreBoundedByStreamAndByFeed(t *testing.T) {
	for _, rules := range []venue.Rules{countedIDs, uniqueIDs} {
		r := newRepairRig(t, rules)
		r.reconnect(2)
		r.trades(2, run(3, maxHeld+3)...)
		if said := strings.Fields(r.told()); len(said) != maxHeld+2 || !strings.HasPrefix(said[0], "gap") {
			t.Errorf("after %d held trades came %d objects, want a gap and all of them", maxHeld+1, len(said))
		}
	}
	r := newRepairRig(t, countedIDs)
	r.trades(1, 3)
	r.inRepair = maxInRepair
	r.trades(1, 4)
	r.expect("stale gap(1) t3 t4 live")
	r.wait(frame.TickEvery)
	r.trades(1, 6)
	r.expect("stale")
}

func TestUniqueIDsAreRepairedOnlyByAPageThatHoldsBothSides(t *testing.T) {
	for name, c := range map[string]struct {
		pages [][]event.Event
		want  string
	}{
		"newest first":      {[][]event.Event{timed(5, 4, 3, 2, 1)}, "t2+backfill t3+backfill"},
		"oldest first":      {[][]event.Event{timed(1, 2, 3, 4)}, "t2+backfill t3+backfill"},
		"nothing lost":      {[][]event.Event{timed(5, 4, 1)}, ""},
		"not yet current":   {[][]event.Event{timed(2, 1), timed(4, 3, 2, 1)}, "t2+backfill t3+backfill"},
		"out of order":      {[][]event.Event{timed(4, 2, 3, 1), timed(5, 4, 3, 2)}, "gap(0)"},
		"too late to reach": {[][]event.Event{timed(5, 4, 3, 2)}, "gap(0)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepairRig(t, uniqueIDs)
			r.reconnect(2)
			r.wait(5 * time.Second)
			r.expectDemands()
			r.send(2, timed(4, 5)...)
			r.expect("stale waiting stale")
			for _, page := range c.pages {
				r.page(r.asked(), page...)
				r.wait(frame.TickEvery)
			}
			r.expect(strings.TrimSpace(c.want + " t4 t5 live"))
		})
	}
}

func TestLiveStreamOfUniqueIDsOwesNoGapForLong(t *testing.T) {
	r := newRepairRig(t, uniqueIDs)
	r.garble(1)
	r.wait(3 * time.Second)
	r.send(1, timed(3)...)
	r.expect("gap(0) t3")
}

func TestGapAmongHeldTradesKeepsItsPlace(t *testing.T) {
	r := newRepairRig(t, uniqueIDs)
	r.garble(1)
	r.send(1, timed(3)...)
	r.send(1, event.Event{Kind: event.Invalid, Channel: market.Trades, Symbol: "X"})
	r.send(1, timed(5)...)
	r.page(r.asked(), timed(5, 4, 3, 2, 1)...)
	r.expect("stale t2+backfill t3 gap(1) t5 live")
}

func TestCandleOverARepairedHoleIsComplete(t *testing.T) {
	for _, rules := range []venue.Rules{countedIDs, uniqueIDs} {
		r := newChartRig(t, rules)
		r.redescribe(withBackfill)
		r.print(1, 1, "100")
		r.print(61, 2, "101")
		r.drop(1)
		r.until(185)
		r.connect(2)
		r.print(186, 5, "104")
		r.until(187)
		if said := r.told(); strings.Contains(said, "1[101,101,101,101]1/1FC") {
			t.Errorf("before the repair came %s, want no complete candle", said)
		}
		r.page(r.asked(), at(61, trade(2, "101")), at(90, trade(3, "102")), at(150, trade(4, "103")), at(186, trade(5, "104")))
		r.expect("1[101,102,101,102]2/2FC 2[103,103,103,103]1/1FC 3[104,104,104,104]1/1C live")
	}
}

// Two lines drop at random, and pages are slow. A twin that starts from a checkpoint at any step must say the same.
func TestDropsLeaveNoGapAndARepairSurvivesACheckpoint(t *testing.T) {
	for seed := range uint64(6) {
		r := newRepairRig(t, []venue.Rules{countedIDs, uniqueIDs}[seed%2])
		dice, twin := rand.New(rand.NewPCG(seed, 0)), r.fork()
		open, nextConn, newest, said := []uint32{1}, uint32(2), uint64(1), []string{}
		step := func(do func(*rig)) {
			do(r)
			do(twin)
			want := r.told()
			if got := twin.told(); got != want {
				t.Fatalf("seed %d: the twin said %q, want %q", seed, got, want)
			}
			said, twin = append(said, strings.Fields(strings.ReplaceAll(want, "+backfill", ""))...), r.fork()
		}
		answer := func() {
			for demands := r.demands.Take(); len(demands) > 0; demands = r.demands.Take() {
				page := timed(run(1, newest)...)
				if span := demands[0].Fetch.Span; span.To > 0 {
					page = page[span.From-1 : min(span.To, span.From+2, newest)]
				}
				step(func(r *rig) { r.page(demands[0].Fetch, page...) })
			}
		}
		for i := range 90 {
			switch roll, conn := dice.IntN(10), nextConn; {
			case roll < 2 && len(open) > 0 && i < 80:
				step(func(r *rig) { r.drop(open[0]) })
				open = open[1:]
			case (roll < 4 || i >= 80) && len(open) < 2:
				step(func(r *rig) { r.connect(conn) })
				open, nextConn = append(open, conn), conn+1
			default:
				newest++
				for _, conn := range open {
					step(func(r *rig) { r.send(conn, timed(newest)...) })
				}
			}
			if i%10 == 9 {
				answer()
				step(func(r *rig) { r.wait(frame.TickEvery) })
			}
		}
		step(func(r *rig) { r.wait(time.Second) })
		answer()
		if want := convert(run(2, newest), func(id uint64) string { return fmt.Sprint("t", id) }); !slices.Equal(said, want) {
			t.Errorf("seed %d: subscribers got %v, want each trade up to %d", seed, said, newest)
		}
	}
}

func TestRepeatedWordOfATradeDoesNotProlongItsRepair(t *testing.T) {
	r := newRepairRig(t, countedIDs)
	for range 3 {
		r.send(1, event.Event{Kind: event.LastTrade, Channel: market.Trades, Symbol: "X", Serial: event.Serial{Last: 2, Count: 1}})
		r.wait(time.Second)
	}
	r.expect("stale gap(1) live")
}
