package ledger

import (
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// One absurd sequence number must not make every later quote look old. The count is taken to
// have started over if it falls this far, or stays low for this many quotes and this long.
const (
	quoteFall     = 1_000_000
	quoteLowCount = 3
	quoteLowSpan  = int64(2 * time.Second)
)

// quotes merges by the venue's sequence where there is one, and otherwise follows one source.
type quotes struct {
	*stream
	// seq is the newest number seen, while ordered.
	seq     uint64
	ordered bool
	low     streak
	// top is the newest quote derived from a book.
	top [2]market.Level
}

// A streak is a run of like events.
type streak struct {
	count int
	since int64
}

// extend adds an event, and reports whether the run has reached both count and span.
func (s *streak) extend(now int64, count int, span int64) bool {
	if s.count++; s.count == 1 {
		s.since = now
	}
	return s.count >= count && now-s.since >= span
}

func (q *quotes) take(from *source, e *event.Event) {
	fault := quoteFault(e)
	if fault != "" {
		q.ledger.reject(Impossible, q.stream, fault)
	}
	switch {
	case e.Sequenced && q.isOld(from, e.Seq):
		q.ledger.counts.Repeats++
	case !e.Sequenced && q.leader != nil && q.leader != from:
		from.standby = nil
		if fault == "" {
			from.standby = new(*e)
			q.passOver(from)
		}
	case fault != "":
		// The market has moved to a value that could not be read, so the one held is out of date.
		q.leader = nil
		q.set(market.Stale, "a quote was rejected: "+fault)
		if e.Sequenced {
			q.seq, q.ordered = max(e.Seq, 1)-1, true // another line may have a good copy
		}
	default:
		q.accept(from, e)
	}
}

func (q *quotes) isOld(from *source, seq uint64) bool {
	switch {
	case !q.ordered || seq > q.seq:
		return false
	case seq == q.seq || q.leader != nil && q.leader != from:
		return true
	case seq <= 1 || q.seq-seq > quoteFall:
		return false
	}
	return !q.low.extend(q.now(), quoteLowCount, quoteLowSpan)
}

func (q *quotes) accept(from *source, e *event.Event) {
	q.leader, from.standby = from, nil
	q.seq, q.ordered, q.low = e.Seq, e.Sequenced, streak{}
	q.deliver(e, quoteFlags(e))
}

func quoteFault(e *event.Event) string {
	if e.Kind == event.Invalid {
		return e.Reason
	}
	for _, side := range [...]*market.Level{&e.Bid, &e.Ask} {
		if empty := side.Price.IsZero() && side.Size.IsZero(); !empty && !possible(side.Price, side.Size) {
			return impossibility(side.Price, side.Size)
		}
	}
	return ""
}

func quoteFlags(e *event.Event) event.Flags {
	if !e.Ask.Price.IsZero() && e.Bid.Price.Cmp(e.Ask.Price) >= 0 {
		return event.Crossed
	}
	return 0
}

func possible(price, size market.Decimal) bool { return price.Sign() > 0 && size.Sign() >= 0 }

func impossibility(price, size market.Decimal) string {
	if price.Sign() <= 0 {
		return "price " + price.String() + " is not above 0"
	}
	return "size " + size.String() + " is negative"
}

func (q *quotes) detached(gone *source) {
	if len(q.sources) == 0 {
		q.ordered = false
		return
	}
	if gone != q.leader {
		return
	}
	q.leader = nil
	for _, other := range q.sources {
		if other.standby != nil {
			q.promote(other)
			return
		}
		if other.overlaps(gone) || other.since <= q.delivered {
			return // it has had nothing newer, and would have
		}
	}
	q.set(market.Stale, "the connection changed")
}

func (q *quotes) promote(to *source) {
	if to.standby != nil {
		q.accept(to, to.standby)
	}
}

func (q *quotes) lost(string) { q.ordered, q.leader = false, nil }

func (q *quotes) attached(*source) {}
func (q *quotes) doubt(*source)    {}
func (q *quotes) tick()            {}

// derive delivers the top of the book that e has just changed, if the top is new.
func (q *quotes) derive(book *market.Book, e *event.Event) {
	bid, _ := book.Bids.Best()
	ask, _ := book.Asks.Best()
	if q.condition.Actionable() && same(bid, q.top[0]) && same(ask, q.top[1]) {
		return
	}
	q.top = [...]market.Level{bid, ask}
	quote := event.Event{Kind: event.Quote, Time: e.Time, Received: e.Received, Bid: bid, Ask: ask}
	q.deliver(&quote, quoteFlags(&quote))
}

func same(a, b market.Level) bool { return a.Price.Cmp(b.Price) == 0 && a.Size.Cmp(b.Size) == 0 }
