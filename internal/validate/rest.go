package validate

import (
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// Updates wait for a REST snapshot. Older ones are let go, since any snapshot still to come
// covers them.
const (
	queueSpan   = int64(30 * time.Second)
	queueLevels = 100_000
)

type updateQueue struct {
	updates []event.Event
	weight  int
}

// weigh counts in levels. The event itself takes the memory of about ten.
func weigh(e *event.Event) int { return 10 + len(e.Bids) + len(e.Asks) }

func (q *updateQueue) add(e *event.Event) {
	update := kept(e)
	update.Symbol = "" // or it would keep the whole frame alive
	q.updates, q.weight = append(q.updates, update), q.weight+weigh(e)
	for len(q.updates) > 1 && (q.weight > queueLevels || e.Received-q.updates[0].Received > queueSpan) {
		q.weight -= weigh(&q.updates[0])
		q.updates[0] = event.Event{}
		q.updates = q.updates[1:]
	}
}

// A priceRange is the part of a book that its snapshot covered. Beyond it, a level is known only
// once it changes. A bound of 0 means that the snapshot had the whole side.
type priceRange struct {
	lowest, highest market.Decimal
}

func rangeOf(book *market.Book, depth int) (known priceRange) {
	if worst, _ := book.Bids.Worst(); book.Bids.Len() >= depth {
		known.lowest = worst.Price
	}
	if worst, _ := book.Asks.Worst(); book.Asks.Len() >= depth {
		known.highest = worst.Price
	}
	return known
}

// holds reports whether the best n levels of each side lie within the range.
func (p *priceRange) holds(book *market.Book, n int) bool {
	return within(book.Bids, n, p.lowest, -1) && within(book.Asks, n, p.highest, 1)
}

func within(side *market.Ladder, n int, bound market.Decimal, beyond int) bool {
	if bound.IsZero() {
		return true
	}
	if best, found := side.Best(); n == 1 {
		return found && best.Price.Cmp(bound) != beyond
	}
	for level := range side.All() {
		if level.Price.Cmp(bound) == beyond {
			break
		}
		if n--; n == 0 {
			return true
		}
	}
	return false
}

// refresh asks for a snapshot around the present price, before the known levels run out.
func (b *books) refresh() {
	if !b.refreshing {
		b.refreshing = true
		b.ask(b.leader)
	}
}

func (b *books) fetchAgain(s *source) {
	if b.isREST() && b.awaitsReply() {
		b.ask(s)
	}
}

func (b *books) awaitsReply() bool { return len(b.sources) > 0 && (b.leader == nil || b.refreshing) }

// takeReply starts every replica that it can from one REST snapshot, so that they all agree.
func (b *books) takeReply(e *event.Event) {
	if !b.awaitsReply() {
		return
	}
	var base replica
	err := errors.New(e.Reason)
	if e.Kind == event.Book {
		err = base.load(b.validator, e)
	}
	if err == nil && b.failsProbe(&base) {
		b.freeze(movedReason)
	} else if err == nil {
		base.known = rangeOf(base.book, b.validator.description.Depth)
		err = b.startFrom(&base)
	}
	if err != nil {
		b.validator.reject(FailedCheck, b.stream, err.Error())
		b.ask(b.sources[0])
	}
}

func (b *books) startFrom(base *replica) (err error) {
	var newest *source
	started := make([]*replica, len(b.sources))
	for i, s := range b.sources {
		// With no update to prove it, a snapshot is good only for the connection that asked for it,
		// which was subscribed before it was taken.
		if len(s.replica.queue.updates) == 0 && (s.conn.id != b.validator.frame.Conn || base.seq < s.replica.seq || s.activity.Frozen != 0) {
			err = errors.New("the snapshot may be older than the subscription")
			continue
		}
		if s.conn.isGarbled(b.now()) {
			err = errors.New("the updates that follow the snapshot cannot be read")
			continue
		}
		var fault error
		if started[i], fault = b.catchUp(base, s); fault != nil {
			err = fault
		} else if newest == nil || s == b.leader {
			newest = s
		}
	}
	if newest == nil {
		return err
	}
	for i, s := range b.sources {
		if s.replica.book = nil; started[i] != nil {
			s.replica = started[i]
		}
	}
	b.refreshing = false
	b.startWith(newest)
	return nil
}

// adopt starts a source's replica from that of another, which spares the venue a REST request.
func (b *books) adopt(s, from *source) {
	if !b.isREST() || s.replica.book != nil || from == nil || from.replica.book == nil {
		return
	}
	if queued := s.replica.queue.updates; len(queued) > 0 && queued[0].Prev <= from.replica.seq || len(queued) == 0 && from.unreadableAt == 0 && s.activity.Frozen == 0 && s.overlaps(from, lineWait) {
		if started, err := b.catchUp(from.replica, s); err == nil {
			s.replica = started
		} else {
			s.replica.queue = updateQueue{}
			s.since = b.now()
		}
	}
}

// catchUp returns a copy of base with the source's queued updates applied.
func (b *books) catchUp(base *replica, s *source) (*replica, error) {
	r := &replica{
		book: base.book.Clone(), prev: base.seq, seq: base.seq, sequenced: true, known: base.known,
		time: base.time, received: base.received, asked: s.replica.asked,
	}
	for i := range s.replica.queue.updates {
		if _, err := r.update(b.validator, &s.replica.queue.updates[i]); err != nil {
			return nil, err
		}
	}
	return r, nil
}
