package validate

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// quoteFall is how far a sequence number must fall to show, by that alone, that the count has
// started over or that the last number was absurd.
const quoteFall = 1_000_000

// quotes merges by the venue's sequence where there is one, and otherwise follows one source.
type quotes struct {
	*stream
	// seq is the newest number seen, while ordered.
	seq     uint64
	ordered bool
	// These are of the quote served. Its exchanges are copied, so that it keeps no frame alive.
	bid, ask                 market.Level
	bidExchange, askExchange []byte
	received                 int64
}

type quoteSource struct {
	// newest is its last quote, if that was not delivered.
	newest *event.Event
	// reached is its last sequence number, and fallen how many quotes it has sent since its own
	// numbers went backwards.
	reached uint64
	fallen  int
}

func (q *quotes) take(from *source, e *event.Event) {
	fault := quoteFault(e)
	if fault != "" {
		q.validator.reject(Impossible, q.stream, fault)
	}
	from.quotes.newest, from.unreadableAt = nil, 0
	switch {
	case e.Sequenced && q.isOld(from, e):
		q.validator.counts.Repeats++
		if from.quotes.fallen > 1 && fault == "" {
			from.quotes.newest = new(*e)
		}
	case !e.Sequenced && q.leader != from && (q.leader != nil || (q.doubted != 0 || q.mayLag(from)) && q.isAheadOf(e.Time, e.Received)):
		if fault == "" {
			from.quotes.newest = new(*e)
			q.passOver(from, e.Time > q.time)
		}
	case fault != "":
		// The market has moved to a value that could not be read, so the one held is out of date.
		q.leader, q.doubted = nil, 0
		q.set(market.Stale, "a quote was rejected: "+fault)
		if e.Sequenced {
			q.seq, q.ordered = e.Seq, true // another line may have a good copy
		}
	default:
		q.accept(from, e)
	}
}

func (q *quotes) isOld(from *source, e *event.Event) bool {
	own := &from.quotes
	fell := own.fallen > 0 || e.Seq < own.reached
	own.reached = e.Seq
	follower := q.leader != nil && q.leader != from
	switch {
	case !q.ordered || e.Seq > q.seq:
		return false
	case e.Seq == q.seq:
		if own.fallen = 0; !follower && q.condition.Actionable() {
			q.leader, q.doubted = from, 0
		}
		return follower || q.condition.Actionable()
	case follower:
		return true
	case q.seq-e.Seq > quoteFall, fell && e.Seq <= 1, e.Time > q.time && q.time != 0:
		return false
	case fell:
		own.fallen++
		q.suspect("the venue's quotes are out of order")
	}
	return true
}

func (q *quotes) accept(from *source, e *event.Event) {
	q.leader, from.quotes = from, quoteSource{reached: e.Seq}
	q.seq, q.ordered = e.Seq, e.Sequenced
	q.publish(e)
}

func (q *quotes) publish(e *event.Event) {
	q.bid, q.ask, q.received = e.Bid, e.Ask, e.Received
	q.bidExchange, q.askExchange = append(q.bidExchange[:0], e.Exchange...), append(q.askExchange[:0], e.AskExchange...)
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

func (q *quotes) detached(gone *source) {
	if len(q.sources) == 0 || gone != q.leader {
		return
	}
	q.leader = nil
	for _, other := range q.sources {
		own := &other.quotes
		switch {
		case other.unreadableAt != 0:
			continue
		case own.newest != nil && !own.newest.Sequenced && !q.isAheadOf(own.newest.Time, own.newest.Received):
			q.accept(other, own.newest)
		case q.ordered && own.reached == q.seq, other.since > q.delivered && other.overlaps(gone, lineWait):
			q.leader = other // it has had nothing newer, and would have
		default:
			continue
		}
		return
	}
	q.suspect(behindReason)
}

func (q *quotes) promote(to *source) {
	if to.quotes.newest != nil {
		q.accept(to, to.quotes.newest)
	}
}

func (q *quotes) doubt(from *source, mangled bool) {
	if !mangled {
		return
	}
	if from.unreadableAt = q.now(); from == q.leader {
		q.suspect("a frame could not be read, and may have held a quote")
	}
}

// expire ends a doubt that nothing has settled. A source whose numbers fell and went on from
// there has started over.
func (q *quotes) expire(reason string) {
	for _, s := range q.sources {
		if s.quotes.fallen > 1 && s.quotes.newest != nil {
			q.accept(s, s.quotes.newest)
			return
		}
	}
	if q.condition.Actionable() {
		q.set(market.Stale, reason)
	}
}

func (q *quotes) lost(string) { q.ordered, q.leader = false, nil }

// attached allows for a count that started over while nothing was connected.
func (q *quotes) attached(added *source) {
	q.ordered = q.ordered && (len(q.sources) > 1 || q.mayLag(added))
}

func (q *quotes) tick() {}

// derive delivers the top of the book that e has just changed, if the top is new.
func (q *quotes) derive(book *market.Book, e *event.Event) {
	bid, _ := book.Bids.Best()
	ask, _ := book.Asks.Best()
	if !q.condition.Actionable() || !same(bid, q.bid) || !same(ask, q.ask) {
		q.publish(&event.Event{Kind: event.Quote, Time: e.Time, Received: e.Received, Bid: bid, Ask: ask})
	}
}

func same(a, b market.Level) bool { return a.Price.Cmp(b.Price) == 0 && a.Size.Cmp(b.Size) == 0 }
