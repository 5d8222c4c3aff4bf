package validate

import (
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
)

func (t *trades) saveRepair(saved *checkpoint.Stream) {
	if t.validator.description.Backfill > 0 {
		saved.LastKey, saved.LastTerms = t.anchor.key, uint32(t.anchor.terms)
		saved.Merged = t.serials.last.Count > 1
	}
	r := t.repair
	if r == nil {
		return
	}
	saved.Repair = &checkpoint.Repair{
		Held: convert(r.held, saveTrade), Late: slices.Clone(r.late), Gave: r.gave, Delay: r.delay, Outage: r.outage,
		Asked: checkpoint.Span(r.asked), Pending: r.pending, Failures: r.failures, RetryAt: r.retryAt, Hopeless: r.hopeless,
	}
	if h := r.hole; h != nil {
		found := convert(slices.Sorted(maps.Keys(h.found)), func(serial uint64) checkpoint.Trade { return saveTrade(h.found[serial]) })
		saved.Repair.Hole = &checkpoint.Hole{First: h.first, Last: h.last, Before: h.before.save(), After: h.after.save(), Found: found, Since: h.since}
	}
}

func (d edge) save() checkpoint.Edge {
	return checkpoint.Edge{Time: d.time, Terms: uint32(d.terms), Met: d.met}
}

func restoreEdge(d checkpoint.Edge) edge { return edge{d.Time, fingerprint(d.Terms), d.Met} }

// restoreRepair follows the restoring of the serials. What it is given may be damaged.
func (t *trades) restoreRepair(saved *checkpoint.Stream) {
	if t.anchor = (anchor{saved.LastKey, fingerprint(saved.LastTerms)}); saved.Merged {
		t.serials.last.Count = 2 // how many more makes no difference
	}
	s := saved.Repair
	if s == nil {
		return
	}
	r := t.beginRepair()
	r.late, r.gave, r.delay, r.outage = s.Late, s.Gave, s.Delay, s.Outage
	r.attempt = attempt{asked: venue.Span(s.Asked), pending: s.Pending, failures: max(s.Failures, 0), retryAt: s.RetryAt, hopeless: s.Hopeless}
	if r.held = convert(s.Held, restoreTrade); len(r.held) > 0 && r.held[len(r.held)-1].Kind == unreadableFrame {
		r.held = append(r.held, event.Event{Kind: event.Invalid, Reason: missingReason})
	}
	if h := s.Hole; h != nil && h.Last-h.First < maxFetched {
		r.hole = &hole{first: h.First, last: h.Last, before: restoreEdge(h.Before), after: restoreEdge(h.After), found: map[uint64]event.Event{}, since: h.Since}
		for _, found := range h.Found {
			r.hole.found[found.Serial.Last] = fetched(new(restoreTrade(found)))
		}
	}
	r.pending = r.pending && (r.hole != nil || len(r.held) > 1)
}
