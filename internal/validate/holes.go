package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// timeSlack allows for a venue whose REST rounds a trade's time in another way than its stream.
	timeSlack = int64(time.Second)
	// rounding is the most by which a time from REST may be off from the one that REST goes by.
	rounding = int64(time.Microsecond)
)

var (
	errOtherTrades = errors.New("the fetched trades are not those that the stream had under the same ids")
	errOutOfReach  = errors.New("the venue's one page of trades does not reach back far enough")
	errNotYet      = errors.New("the fetched trades stop short of the stream's")
)

// An edge is the stream's trade on one side of a hole. Either of time and terms may be unknown.
type edge struct {
	time  int64
	terms fingerprint
	// met means that REST has given the same trade.
	met bool
}

func edgeOf(e *event.Event) edge {
	if e.Serial.Count > 1 { // REST gives its fills one by one
		return edge{time: e.Time}
	}
	return edge{time: e.Time, terms: fingerprintOf(e)}
}

// meet reports whether REST's trade under the edge's id can be the stream's.
func (d *edge) meet(e *event.Event) bool {
	terms := fingerprintOf(e)
	d.met = d.terms != 0 && d.terms == terms
	return !d.terms.differsFrom(terms)
}

// A hole is a run of missing serials, from first to last, and what pages have shown of it.
type hole struct {
	first, last   uint64
	before, after edge
	found         map[uint64]event.Event
	// since is where a venue that pages by time goes on.
	since int64
}

func newHole(first, last uint64, before, after edge) *hole {
	h := &hole{first: first, last: last, before: before, after: after}
	h.forget()
	return h
}

func (h *hole) forget() {
	h.found, h.before.met, h.after.met, h.since = map[uint64]event.Event{}, false, false, max(h.before.time-timeSlack, 0)
}

func (h *hole) has(serial uint64) bool {
	_, found := h.found[serial]
	return found
}

func (h *hole) isFull() bool { return uint64(len(h.found)) > h.last-h.first }

// span returns what is still missing, and one trade more on each side, by which to check the page.
func (h *hole) span() venue.Span {
	from, to := h.first, h.last
	for from < to && h.has(from) {
		from++
	}
	for to > from && h.has(to) {
		to--
	}
	return venue.Span{From: from - 1, To: to + 1, Since: h.since}
}

// take adds a page. One that contradicts the stream or another page voids all that was fetched.
func (h *hole) take(page []event.Event) error {
	for i := range page {
		if e := &page[i]; e.Serial.Count == 1 && e.Serial.Series == 0 && !h.add(e) {
			h.forget()
			return errOtherTrades
		}
	}
	if h.isFull() && !h.joins() {
		h.forget()
		return errOtherTrades
	}
	from := h.span().From
	for i := range page {
		if e := &page[i]; e.Serial.Count == 1 && e.Serial.Last <= from {
			h.since = max(h.since, e.Time-rounding)
		}
	}
	return nil
}

func (h *hole) add(e *event.Event) (agrees bool) {
	switch serial := e.Serial.Last; {
	case serial == h.first-1:
		return h.before.meet(e)
	case serial == h.last+1:
		return h.after.meet(e)
	case h.has(serial):
		return !fingerprintOf(new(h.found[serial])).differsFrom(fingerprintOf(e))
	case serial >= h.first && serial <= h.last:
		h.found[serial] = fetched(e)
	}
	return true
}

// joins reports whether what was found links up with the stream on both sides. Where REST has not given the
// stream's own trade, it must have the very next id, and times that fit.
func (h *hole) joins() bool {
	for serial := range h.found {
		at := h.found[serial].Time
		if at != 0 && (!h.before.met && at < h.before.time-timeSlack || !h.after.met && h.after.time != 0 && at > h.after.time+timeSlack) {
			return false
		}
	}
	return (h.before.met || h.has(h.first)) && (h.after.met || h.has(h.last))
}

// fetched returns a copy that does not keep its page alive.
func fetched(e *event.Event) event.Event {
	own := kept(e)
	own.Symbol, own.ID, own.Backfill = "", strings.Clone(e.ID), true
	return own
}

// checkPage holds a page's trades to the rules of any others.
func checkPage(v *venue.Venue, symbol string, page []event.Event) error {
	for i := range page {
		e := &page[i]
		if e.Symbol != v.Spell(symbol) {
			return fmt.Errorf("the fetched trades are of %.50q", e.Symbol)
		}
		if e.Kind == event.Trade && !possibleUnder(&v.Rules, e.Price, e.Size) {
			e.Kind, e.Reason = event.Invalid, impossibility(e.Price, e.Size)
		}
	}
	return nil
}

// cutPage is for ids that do not count up. It puts the page in order, and returns the places of the stream's trades on
// either side of a hole. The earlier was made at that time.
func cutPage(page []event.Event, at int64, isBefore, isAfter func(*event.Event) bool) (before, after int, err error) {
	before, after = -1, -1
	passed := false
	for i := range page {
		if e := &page[i]; isBefore(e) {
			before = i
		} else if passed = passed || e.Time > at; isAfter(e) {
			after = i
		}
	}
	switch {
	case before < 0 && passed:
		return 0, 0, errOutOfReach
	case before < 0, after < 0:
		return 0, 0, errNotYet
	case before > after:
		slices.Reverse(page)
		before, after = len(page)-1-before, len(page)-1-after
	}
	var newest int64
	for i := range page {
		if cmp.Or(page[i].Time, newest) < newest {
			return 0, 0, errors.New("the fetched trades are out of order")
		}
		newest = max(newest, page[i].Time)
	}
	return before, after, nil
}
