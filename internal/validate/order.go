package validate

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// putInOrder sorts each symbol's trades within a frame, since some venues list the newest first. A stock
// tape's order is its own, as is that of ids that have started over.
func (v *Validator) putInOrder(events []event.Event) {
	order := byTime
	if v.description.Venue.Rules.TradeIDs == venue.Consecutive {
		order = bySerial
	}
	if v.description.Venue.Stocks || !hasDescent(events, order) {
		return
	}
	places := map[string][]int{}
	for i := range events {
		if isTrade(&events[i]) {
			places[events[i].Symbol] = append(places[events[i].Symbol], i)
		}
	}
	for _, at := range places {
		trades := convert(at, func(i int) event.Event { return events[i] })
		if v.description.Venue.Rules.TradeIDs != venue.Consecutive {
			reverseIfNewestFirst(trades)
		} else if slices.SortStableFunc(trades, func(a, b event.Event) int { return bySerial(&a, &b) }); !isOneRun(trades) {
			continue
		}
		for n, i := range at {
			events[i] = trades[n]
		}
	}
}

func isTrade(e *event.Event) bool {
	return e.Kind == event.Trade || e.Kind == event.Invalid && e.Serial.Count > 0
}

func bySerial(a, b *event.Event) int { return cmp.Compare(a.Serial.Last, b.Serial.Last) }

func byTime(a, b *event.Event) int { return cmp.Compare(a.Time, b.Time) }

func hasDescent(events []event.Event, order func(a, b *event.Event) int) bool {
	var last *event.Event
	for i := range events {
		if e := &events[i]; isTrade(e) {
			if last != nil && order(e, last) < 0 {
				return true
			}
			last = e
		}
	}
	return false
}

// isOneRun reports whether sorted trades have serials that belong together.
func isOneRun(trades []event.Event) bool {
	for i := 1; i < len(trades); i++ {
		before, id := trades[i-1].Serial, trades[i].Serial
		if before.Count == 0 || before.Last == 0 || id.Series != before.Series || id.Last-before.Last > id.Count+reordering {
			return false
		}
	}
	return true
}

func reverseIfNewestFirst(trades []event.Event) {
	oldest := trades[len(trades)-1].Time
	if oldest != 0 && oldest < trades[0].Time && slices.IsSortedFunc(trades, func(a, b event.Event) int { return byTime(&b, &a) }) {
		slices.Reverse(trades)
	}
}

// markReplayed finds, in the first frame of a subscription, the trades from before it. Those of its last
// moment pass for new, since the two clocks may differ.
func (v *Validator) markReplayed(conn *connection, events []event.Event) {
	for i := range events {
		e := &events[i]
		if t := v.tradesOf(e); t != nil && e.Kind == event.Trade && e.Time != 0 {
			from := t.attach(conn)
			e.Backfill = from.activity.Heard == 0 && e.Time < from.since-lineWait
		}
	}
}

// skipOvertaken makes a loss of each replayed trade that is new, and is listed before one that has been delivered or
// rejected. The time of the last delivery does not show all of those, since two may have one time.
func (v *Validator) skipOvertaken(events []event.Event) {
	overtaken := map[*trades]int64{} // the latest time of a seen trade that is listed further on
	for i := range slices.Backward(events) {
		e := &events[i]
		t := v.tradesOf(e)
		if t == nil {
			continue
		}
		if key, seen := t.keyOf(e); seen {
			overtaken[t] = max(overtaken[t], e.Time)
		} else if e.Kind == event.Trade && e.Time != 0 && e.Time <= overtaken[t] && !t.isReplayedAgain(e) {
			v.seen.add(key, fingerprintOf(e))
			*e = event.Event{Kind: event.TradesLost, Channel: e.Channel, Symbol: e.Symbol, Reason: lateReason}
		}
	}
}

// tradesOf returns nil unless the event is a trade, good or bad, of a known stream.
func (v *Validator) tradesOf(e *event.Event) (t *trades) {
	if sym := v.symbols[e.Symbol]; (e.Kind == event.Trade || e.Kind == event.Invalid) && sym != nil && sym.stream(e.Channel) != nil {
		t, _ = sym.stream(e.Channel).checker.(*trades)
	}
	return t
}

// isReplayedAgain knows a replayed trade for a repeat by its time, since a quiet symbol's keys may be long forgotten.
func (t *trades) isReplayedAgain(e *event.Event) bool {
	return e.Backfill && t.validator.description.Venue.Rules.ReplaysTrades &&
		(e.Time < t.time || e.Time == t.time && t.now()-t.delivered > longestLag)
}
