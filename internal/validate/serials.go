package validate

import (
	"slices"
	"sort"

	"github.com/tickd/tickd/internal/event"
)

// One absurd id must not make every later trade look like a repeat, so the count starts afresh,
// with a gap, when an id
//   - is further than farAhead or farBehind from the last;
//   - falls back by more than reordering into a skip that fewer than confirmations trades have
//     borne out, on a source that itself made the skip; or
//   - is old, and every source has been stuck below the last for longer than a line can lag.
const (
	farAhead      = 100_000_000
	farBehind     = 1_000_000
	reordering    = 32
	confirmations = 3
)

// serials is a stream's place in the venue's count of trades.
type serials struct {
	known bool
	// last is the newest trade delivered or covered by a gap. abandoned is what it was when the
	// count last started afresh, in case the count comes back there.
	last, abandoned event.Serial
	// before is the serial that precedes the first trade of the count. Only a handover needs it.
	before uint64
	// The newest skip went from skipFrom to skipTo.
	skipFrom, skipTo uint64
	// stuck is since when every source has been below last, or 0. In the end that makes last doubtful.
	stuck    int64
	doubtful bool
	// held are the events beyond a hole that another source, or REST, may fill, in order.
	held []event.Event
	// carried means that last is from before an interruption of a recording, and carriedTime is the
	// venue's stamp on it. A later trade with an id that is no higher is then no repeat.
	carried     bool
	carriedTime int64
}

func near(id, to event.Serial) bool {
	if id.Last > to.Last {
		return id.Series == to.Series && id.Last-to.Last <= farAhead
	}
	return id.Series == to.Series && to.Last-id.Last <= farBehind
}

// lastMissing returns the serial up to which trades are missing if e is the next event: the one
// before a trade, but its own for an event that only shows that a trade took place.
func lastMissing(e *event.Event) uint64 {
	if e.Kind == event.Trade {
		return e.Serial.Last - min(e.Serial.Count, e.Serial.Last)
	}
	return e.Serial.Last
}

func (t *trades) takeSerial(from *source, e *event.Event) {
	s, id := &t.serials, e.Serial
	reached := from.trades.reached
	if e.Kind != event.LastTrade {
		from.trades.reached, from.trades.old = id.Last, false
		if t.repair != nil && id.Last > s.last.Last && id.Last+reordering < reached { // the hole was one absurd id
			t.abandonRepair()
		}
	}
	switch {
	case !s.known:
		t.startAt(from, e)
	case s.carried && e.Kind == event.Trade && id.Last <= s.last.Last && (e.Time == 0 || e.Time > s.carriedTime):
		t.startAfresh(from, e)
	case !near(id, s.last):
		repeat := s.abandoned.Count > 0 && near(id, s.abandoned) && id.Last <= s.abandoned.Last
		t.takeOld(from, e, !repeat)
	case id.Last <= s.last.Last:
		undoes := id.Last > s.skipFrom && s.last.Last-s.skipTo < confirmations && id.Last+reordering < s.skipTo && reached >= s.skipTo
		t.takeOld(from, e, undoes)
	case len(s.held) == 0 && lastMissing(e) <= s.last.Last:
		t.advance(from, e)
	default:
		// It goes after its equals, since the wait for a hole counts from the first event that showed it.
		at := sort.Search(len(s.held), func(i int) bool { return lastMissing(&s.held[i]) > lastMissing(e) })
		s.held = slices.Insert(s.held, at, kept(e))
		t.noteHeld(from)
		t.releaseSerials()
	}
}

// takeOld handles an id that does not continue the count: as a repeat, or by starting afresh.
func (t *trades) takeOld(from *source, e *event.Event, afresh bool) {
	s := &t.serials
	switch {
	case e.Kind == event.LastTrade:
		t.confirm(from, e)
	case e.Serial.Last == s.last.Last && e.Serial.Series == s.last.Series:
		t.dropRepeat(e)
	case !afresh && !s.doubtful:
		from.trades.old = true
		t.dropRepeat(e)
	case e.Kind == event.Invalid:
		t.gap(e.Reason, 0) // its id is no more to be trusted than the rest of it
	default:
		t.startAfresh(from, e)
	}
}

// dropRepeat sends a gap for a trade that only has the id of one delivered. Which of the two is true, and
// whether another line has brought it before, cannot be told.
func (t *trades) dropRepeat(e *event.Event) {
	if t.recent.hasAnother(e) {
		t.gap(reusedIDReason, 0)
	} else {
		t.validator.counts.Repeats++
	}
}

func (t *trades) startAfresh(from *source, e *event.Event) {
	s := &t.serials
	for t.abandonRepair(); len(s.held) > 0; {
		t.passSerial()
	}
	s.abandoned, t.recent = s.last, recentSerials{}
	t.owed = "trade ids started afresh"
	t.startAt(from, e)
}

func (t *trades) startAt(from *source, e *event.Event) {
	t.settle()
	s := &t.serials
	s.known, s.last, s.stuck, s.doubtful, s.carried = true, e.Serial, 0, false, false
	s.before, s.skipFrom, s.skipTo = lastMissing(e), 0, e.Serial.Last
	switch e.Kind {
	case event.Trade:
		t.recent.add(e)
		t.accept(from, e)
	case event.Invalid:
		t.gap(e.Reason, e.Serial.Count)
	}
}

// advance moves the count to e, with a gap for whatever that passes over.
func (t *trades) advance(from *source, e *event.Event) {
	s := &t.serials
	if e.Serial.Last <= s.last.Last {
		if e.Kind == event.Trade {
			t.dropRepeat(e)
		}
		return
	}
	if missing := lastMissing(e); missing > s.last.Last {
		reason := "trade ids skipped"
		if e.Kind == event.Invalid {
			reason = e.Reason
		}
		t.gap(reason, missing-s.last.Last)
		s.skipFrom, s.skipTo = s.last.Last, e.Serial.Last
	}
	if s.last, s.stuck, s.doubtful, s.carried = e.Serial, 0, false, false; t.repair == nil {
		t.owed = ""
	}
	if e.Kind == event.Trade {
		t.recent.add(e)
		t.accept(from, e)
	}
}

// watchOldSerials announces the trades that were dropped as repeats, if the count never came back
// up to show that they were.
func (t *trades) watchOldSerials() {
	s := &t.serials
	old, level := false, false
	for _, source := range t.sources {
		old, level = old || source.trades.old, level || source.trades.reached == s.last.Last
	}
	switch {
	case !old || level:
		s.stuck, s.doubtful = 0, false
	case s.stuck == 0:
		s.stuck = t.now()
	case !s.doubtful && t.now()-s.stuck >= longestLag:
		s.doubtful = true
		t.gap("trade ids went backwards", 0)
	}
}

// releaseSerials passes on the held events that are no longer worth holding.
func (t *trades) releaseSerials() {
	s := &t.serials
	for len(s.held) > 0 && (len(s.held) > maxHeld || !t.mayBeFilled(&s.held[0]) && !t.awaitsSerials(&s.held[0])) {
		t.passSerial()
	}
	t.endRepair()
}

func (t *trades) passSerial() {
	s := &t.serials
	t.fillBefore(&s.held[0])
	t.advance(nil, &s.held[0])
	s.held = rest(s.held)
}

// mayBeFilled reports whether there is a hole before e, and reason to hope that it will close.
func (t *trades) mayBeFilled(e *event.Event) bool {
	missing := lastMissing(e)
	return missing > t.serials.last.Last &&
		t.now()-max(e.Received, t.delivered) < lineWait &&
		slices.ContainsFunc(t.sources, func(s *source) bool { return s.trades.reached < missing })
}
