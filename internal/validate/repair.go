package validate

import (
	"cmp"
	"errors"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const (
	repairReason = "fetching the trades that were missed"
	// maxFetched is the largest hole that is fetched. With maxHeld more, it fits in a subscriber's default backlog.
	maxFetched = 20_000
	// maxInRepair bounds the trades that all of a feed's repairs hold.
	maxInRepair = 200_000
	// A page that brought nothing new is asked for again after firstRetry, which doubles each time.
	firstRetry = int64(frame.TickEvery / 2)
)

// A repair lasts while a stream holds its trades back, and is stale, so that lost ones can be fetched and go first.
// It takes one hole at a time. Connections may come and go meanwhile.
type repair struct {
	attempt
	// held is for ids that do not count up. An event of the kind unreadableFrame stands for a hole there, and an
	// invalid one for a gap. late are the keys of trades that another line has brought from among those.
	held []event.Event
	late []uint64
	// gave means that it has delivered a trade, and delay is that of the last.
	gave  bool
	delay int64
	// outage means that every connection has been lost since the newest trade that it holds.
	outage bool
}

// An attempt is the work on one hole.
type attempt struct {
	// hole is nil where ids do not count up.
	hole *hole
	// asked is the page that is awaited, if pending.
	asked   venue.Span
	pending bool
	// failures counts the requests in a row that brought nothing new.
	failures int
	retryAt  int64
	hopeless bool
}

// mayFetch reports whether there is still time and room to fetch for a hole that showed at that time.
func (t *trades) mayFetch(shown int64) bool {
	v := t.validator
	return t.now()-shown < int64(v.description.Backfill) && v.description.Backfill > 0 && v.inRepair <= maxInRepair
}

func (t *trades) beginRepair() *repair {
	if t.repair == nil {
		t.repair, t.repairing, t.doubted = &repair{outage: len(t.sources) == 0}, true, 0
		t.announce()
	}
	return t.repair
}

// noteHeld follows an event that the source has added to those held back.
func (t *trades) noteHeld(from *source) {
	if t.repair != nil {
		t.repair.outage, t.leader, t.doubted = false, from, 0
		t.validator.inRepair++
	}
}

// eachInRepair calls do for the streams that have a repair under way.
func (v *Validator) eachInRepair(do func(*trades)) {
	for _, s := range v.streams {
		if s.repairing {
			do(s.checker.(*trades))
		}
	}
}

func (v *Validator) countInRepair() {
	if v.inRepair > 0 {
		v.inRepair = 0
		v.eachInRepair(func(t *trades) { v.inRepair += t.repairSize() })
	}
}

func (v *Validator) abandonRepairs() { v.eachInRepair((*trades).abandonRepair) }

func (t *trades) repairSize() int {
	size := len(t.serials.held) + len(t.repair.held) + len(t.repair.late)
	if t.repair.hole != nil {
		size += len(t.repair.hole.found)
	}
	return size
}

// keepAsking demands the next page if one is due, and reports whether there is hope.
func (t *trades) keepAsking(shown int64) bool {
	r, d := t.repair, t.validator.description
	if r.hopeless || r.pending || t.now() < r.retryAt {
		return !r.hopeless
	}
	if r.asked, r.pending = (venue.Span{Since: t.time}), true; r.hole != nil {
		r.asked = r.hole.span()
	}
	if d.HasREST {
		fetch := venue.Fetch{Kind: venue.Missed, Topic: t.topic(), Span: r.asked}
		t.validator.demands.Raise(frame.Demand{Fetch: fetch, Until: shown + int64(d.Backfill)})
	}
	return true
}

func (a *attempt) fail(now int64) {
	a.retryAt = now + firstRetry<<min(a.failures, 6)
	a.failures++
}

// answered returns the stream that awaits the fetch which the frame in hand is about, or nil.
func (v *Validator) answered() *trades {
	fetch := v.frame.Fetch
	for s := range v.streamsOf([]venue.Topic{fetch.Topic}) {
		if t, ok := s.checker.(*trades); ok && t.repair != nil && t.repair.pending && t.repair.asked == fetch.Span {
			t.repair.pending = false
			return t
		}
	}
	return nil
}

func (v *Validator) pageFailed() {
	if t := v.answered(); t != nil {
		t.repair.fail(v.now())
		t.repair.hopeless = len(v.frame.Topics) > 0
		t.release()
	}
}

func (v *Validator) takePage(page []event.Event, err error) {
	t := v.answered()
	if t == nil {
		return
	}
	cause := Unreadable
	if err == nil {
		if cause, err = FailedCheck, checkPage(v.description.Venue, t.symbol.name, page); err == nil && t.repair.hole != nil {
			err = t.takeSerialPage(page)
		} else if err == nil {
			err = t.takeKeyedPage(page)
		}
	}
	if err != nil {
		t.repair.fail(v.now())
	}
	if errors.Is(err, errOutOfReach) {
		t.repair.hopeless = true
	} else if err != nil && !errors.Is(err, errNotYet) {
		v.reject(cause, t.stream, err.Error())
	}
	t.release()
}

func (t *trades) release() {
	t.releaseSerials()
	t.releaseKeyed()
}

// abandonRepair delivers all that a repair holds, with gaps.
func (t *trades) abandonRepair() {
	if t.repair == nil {
		return
	}
	for len(t.serials.held) > 0 {
		t.passSerial()
	}
	for len(t.repair.held) > 0 {
		t.passKeyed()
	}
	t.endRepair()
}

// endRepair gives the stream its state back, once nothing is held.
func (t *trades) endRepair() {
	r := t.repair
	if r == nil || len(t.serials.held) > 0 || len(r.held) > 0 {
		return
	}
	if t.repair = nil; len(r.late) > 0 {
		t.oweLate()
	}
	if !r.outage && t.serials.known {
		t.owed = ""
	}
	if !r.outage && r.gave {
		t.judgeLateness(&event.Event{Delay: r.delay})
		t.set(market.Live, "")
		t.reviewLateness()
	}
	if t.repairing = false; !r.outage || !t.condition.Actionable() { // otherwise the outage is about to be announced
		t.announce()
	}
}

// rejectFetched is what take does for a bad trade of the stream.
func (t *trades) rejectFetched(e *event.Event) {
	if e.Kind == event.Invalid {
		t.validator.reject(Impossible, t.stream, e.Reason)
		e.Reason = rejectedReason + e.Reason
	}
}

// awaitsSerials reports whether there is a hole before e that REST may yet fill.
func (t *trades) awaitsSerials(e *event.Event) bool {
	last, missing := t.serials.last, lastMissing(e)
	onlyRejected := e.Kind == event.Invalid && missing-last.Last <= e.Serial.Count // REST would have it no better
	if missing <= last.Last || missing-last.Last > maxFetched || onlyRejected || last.Series != 0 || !t.mayFetch(e.Received) {
		return false
	}
	r := t.beginRepair()
	if r.hole == nil || r.hole.last != missing {
		r.attempt = attempt{hole: newHole(last.Last+1, missing, edge{time: t.time, terms: t.lastTerms()}, edgeOf(e))}
	}
	return !r.hole.isFull() && t.keepAsking(e.Received)
}

// lastTerms returns the fingerprint that REST must give for the last serial, or 0.
func (t *trades) lastTerms() fingerprint {
	if t.serials.last.Count > 1 {
		return 0
	}
	return t.recent.of(t.serials.last.Last)
}

func (t *trades) takeSerialPage(page []event.Event) error {
	r := t.repair
	had := len(r.hole.found)
	if err := r.hole.take(page); err != nil {
		return err
	}
	if t.validator.inRepair += len(r.hole.found) - had; len(r.hole.found) > had || r.hole.span() != r.asked {
		r.failures = 0
		return nil
	}
	// A trade may show in REST some time after the stream, but hardly after a later one has.
	r.hopeless = r.hole.after.met && r.failures > 1
	return errNotYet
}

// fillBefore delivers what has been fetched of the hole before e, if it can be trusted.
func (t *trades) fillBefore(e *event.Event) {
	r, counts := t.repair, &t.validator.counts
	if r == nil || r.hole == nil || r.hole.last != lastMissing(e) {
		return
	}
	h, gaps := r.hole, counts.Gaps
	if r.attempt = (attempt{}); h.joins() {
		for serial := t.serials.last.Last + 1; serial <= h.last; serial++ {
			if found, ok := h.found[serial]; ok {
				t.rejectFetched(&found)
				t.advance(nil, &found)
			}
		}
	}
	counts.noteHole(t.serials.last.Last >= h.last && counts.Gaps == gaps)
}

// rest returns all but the first, and lets go of the memory with the last.
func rest(events []event.Event) []event.Event {
	if len(events) == 1 {
		return nil
	}
	return events[1:]
}

// giveInRepair delivers a trade, and leaves the state to endRepair.
func (t *trades) giveInRepair(e *event.Event, body record.Body, flags record.Flags) {
	t.repair.gave, t.repair.delay = true, e.Delay
	t.delivered, t.time = t.now(), cmp.Or(e.Time, t.time)
	if t.validator.counts.Events++; e.Backfill {
		t.validator.counts.Backfilled++
		flags |= record.Backfill
	}
	t.emit(body, e.Time, e.Received, flags)
}
