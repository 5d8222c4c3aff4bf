package validate

import (
	"errors"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// Ids that are only unique show no loss. So where a gap is owed, the next trade is held back, and the venue's newest
// trades are fetched. The hole is known if they hold that trade and the last one delivered.

// An anchor is the last trade that was delivered, if no gap has come since.
type anchor struct {
	key   uint64
	terms fingerprint
}

func (t *trades) holdsKeyed() bool { return t.repair != nil && len(t.repair.held) > 0 }

// mayFetchOwed reports whether REST could take the place of the gap that is owed.
func (t *trades) mayFetchOwed() bool {
	return t.owed != "" && t.anchor.key != 0 && t.validator.description.Venue.Rules.TradeIDs == venue.Unique && t.mayFetch(t.now())
}

// gap keeps its place among the trades that are held back.
func (t *trades) gap(reason string, missed uint64) {
	if t.holdsKeyed() {
		t.repair.held = append(t.repair.held, event.Event{Kind: event.Invalid, Reason: reason, Serial: event.Serial{Count: missed}})
	} else {
		t.giveGap(reason, missed)
	}
}

func (t *trades) giveGap(reason string, missed uint64) {
	t.anchor = anchor{}
	t.stream.gap(reason, missed)
}

// takeNew takes the stream's next trade, good or bad.
func (t *trades) takeNew(from *source, e *event.Event, as anchor) {
	if !t.holdsKeyed() && !t.mayFetchOwed() {
		if t.settle(); e.Kind == event.Invalid {
			t.gap(e.Reason, 1)
		} else {
			t.accept(from, e)
			t.anchor = as
		}
		return
	}
	r := t.beginRepair()
	if t.owed != "" {
		r.held, t.owed = append(r.held, event.Event{Kind: unreadableFrame, Reason: t.owed, Received: t.now()}), ""
	}
	held := kept(e)
	held.Serial = event.Serial{Count: 1}
	r.held = append(r.held, held)
	t.noteHeld(from)
	t.releaseKeyed()
}

// takeLate takes a trade that is too late to go out in order, unless REST puts it in its place.
func (t *trades) takeLate(key uint64, e *event.Event) {
	if t.validator.seen.add(key, fingerprintOf(e)); t.holdsKeyed() && len(t.repair.late) < maxHeld {
		t.repair.late = append(t.repair.late, key)
	} else {
		t.abandonRepair()
		t.oweLate()
	}
}

// oweLate owes a gap that REST cannot make good.
func (t *trades) oweLate() { t.owed, t.anchor = lateReason, anchor{} }

// precedesHeld reports whether the trade is from before the newest that is held back.
func (t *trades) precedesHeld(e *event.Event) bool {
	if t.holdsKeyed() {
		for i := range slices.Backward(t.repair.held) {
			if at := t.repair.held[i].Time; at != 0 {
				return e.Time < at
			}
		}
	}
	return false
}

func (t *trades) releaseKeyed() {
	for t.holdsKeyed() {
		next := &t.repair.held[0]
		if next.Kind == unreadableFrame && t.anchor.key != 0 && len(t.repair.held) <= maxHeld && t.mayFetch(next.Received) && t.keepAsking(next.Received) {
			return
		}
		t.passKeyed()
	}
	t.endRepair()
}

func (t *trades) passKeyed() {
	r := t.repair
	if e := &r.held[0]; e.Kind == unreadableFrame {
		r.attempt = attempt{}
		t.giveGap(e.Reason, 0)
		t.validator.counts.noteHole(false)
	} else {
		t.giveKeyed(e)
	}
	r.held = rest(r.held)
}

func (t *trades) giveKeyed(e *event.Event) {
	if e.Kind == event.Invalid {
		t.giveGap(e.Reason, e.Serial.Count)
		return
	}
	t.accept(nil, e)
	t.anchor = anchor{t.hashID(e), fingerprintOf(e)}
}

func (t *trades) takeKeyedPage(page []event.Event) error {
	r, v := t.repair, t.validator
	matches := func(a anchor) func(*event.Event) bool {
		return func(e *event.Event) bool { return t.hashID(e) == a.key && !a.terms.differsFrom(fingerprintOf(e)) }
	}
	next := &r.held[1] // a hole is held with the trade that follows it
	before, after, err := cutPage(page, t.time, matches(t.anchor), matches(anchor{t.hashID(next), fingerprintOf(next)}))
	if err != nil {
		return err
	}
	// Trades of one moment could be in another order than on the stream.
	missed := map[uint64]bool{}
	for i := range page {
		e, inside := &page[i], i > before && i < after
		key, seen := t.keyOf(e)
		isNew := !missed[key] && (!seen || slices.Contains(r.late, key))
		if e.ID != "" && isNew != inside && (inside || e.Time == page[before].Time || e.Time == page[after].Time) {
			return errors.New("the fetched trades are in another order than the stream's")
		}
		missed[key] = inside
	}

	gaps := v.counts.Gaps
	for i := before + 1; i < after; i++ {
		e := fetched(&page[i])
		if key, _ := t.keyOf(&e); e.ID != "" {
			v.seen.add(key, fingerprintOf(&e))
		}
		e.Serial.Count = 1
		t.rejectFetched(&e)
		t.giveKeyed(&e)
	}
	r.late = slices.DeleteFunc(r.late, func(key uint64) bool { return missed[key] })
	r.held, r.attempt = rest(r.held), attempt{}
	v.counts.noteHole(v.counts.Gaps == gaps)
	return nil
}
