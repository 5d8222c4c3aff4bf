package ledger

import (
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/market"
)

// askAgain is how long a snapshot may take to come.
const askAgain = int64(30 * time.Second)

// books keeps a replica for each source and serves one of them. Where sequence numbers are the
// same on every connection, whichever replica has the next update first leads; otherwise the lead
// changes only with a snapshot. No book that failed a check is ever served.
type books struct {
	*stream
	// seq is that of the book served.
	seq uint64
	// behindSince is when a leader that had yet to reach seq took over, or 0.
	behindSince int64
	// refreshing means that a REST snapshot has been asked for while the book is good.
	refreshing bool
}

func (b *books) isREST() bool { return b.ledger.description.Venue.Rules.RESTSnapshots }

func (b *books) isShared() bool { return b.ledger.description.Venue.Rules.SharedSequence }

func (b *books) attached(added *source) {
	added.replica = &replica{asked: b.now()}
	if b.isREST() && b.leader == nil {
		b.ask(added)
	}
}

func (b *books) ask(s *source) {
	s.replica.asked = b.now()
	b.ledger.demands.Raise(upstream.Demand{Conn: s.conn.id, Resync: b.symbol.name})
}

func (b *books) take(from *source, e *event.Event) {
	switch r := from.replica; {
	case e.Kind == event.Invalid && r.book == nil:
		b.ledger.reject(Impossible, b.stream, e.Reason)
	case e.Kind == event.Invalid:
		b.fail(from, Impossible, errors.New(e.Reason))
	case e.Snapshot:
		b.takeSnapshot(from, e)
	default:
		b.takeUpdate(from, e)
	}
}

func (b *books) takeSnapshot(from *source, e *event.Event) {
	if err := from.replica.load(b.ledger, e); err != nil {
		b.fail(from, FailedCheck, err)
	} else if b.leader == nil || b.leader == from {
		b.promote(from)
	}
}

func (b *books) takeUpdate(from *source, e *event.Event) {
	r := from.replica
	if b.isREST() && (r.book == nil || b.refreshing) {
		r.queue.add(e)
	}
	if r.book == nil {
		b.adopt(from, b.leader)
		return
	}
	applied, err := r.update(b.ledger, e)
	switch {
	case err != nil:
		if b.isREST() && !b.refreshing {
			r.queue.add(e)
		}
		b.fail(from, FailedCheck, err)
	case !applied:
		b.ledger.counts.Repeats++
	case from == b.leader && b.behindSince == 0, b.isShared() && b.leader != nil && follows(e, b.seq, b.isREST()):
		b.leader, b.seq, b.behindSince = from, r.seq, 0
		if len(e.Bids)+len(e.Asks) > 0 {
			b.publish(e)
		}
	case from == b.leader && r.seq > b.seq:
		b.promote(from)
	case from != b.leader:
		b.passOver(from)
	}
}

// promote serves the source's book, from a snapshot.
func (b *books) promote(to *source) {
	if r := to.replica; r.book != nil {
		b.leader, b.seq, b.behindSince = to, r.seq, 0
		b.publish(new(r.snapshot(b.ledger.out)))
	}
}

func (b *books) publish(e *event.Event) {
	r := b.leader.replica
	flags := r.flags()
	b.deliver(e, flags)
	if flags&event.Partial != 0 {
		b.refresh()
	}
	if derived := b.derived(); derived != nil {
		derived.checker.(*quotes).derive(r.book, e)
	}
}

// restate brings a stream that has just been added to the config level with the book kept for it.
func (b *books) restate() {
	if b.leader != nil {
		b.promote(b.leader)
	} else {
		b.set(b.condition, b.reason)
	}
}

// fail discards the source's book and sees to a new one.
func (b *books) fail(s *source, cause Cause, err error) {
	b.ledger.reject(cause, b.stream, err.Error())
	b.ledger.counts.Resyncs++
	s.replica.book = nil
	if s == b.leader || b.leader == nil {
		b.replaceLeader("the book failed a check: " + err.Error())
	}
	if !b.isREST() || b.leader == nil {
		b.ask(s)
	}
}

// replaceLeader follows another source that is in sync, or else makes the stream stale.
func (b *books) replaceLeader(reason string) {
	b.leader = nil
	for _, s := range b.sources {
		switch r := s.replica; {
		case r.book == nil:
			continue
		case b.isShared() && r.checked && r.seq == b.seq:
			b.leader, b.behindSince = s, 0
		case b.isShared() && r.checked && r.seq < b.seq:
			b.leader, b.behindSince = s, b.now()
		default:
			b.promote(s)
		}
		return
	}
	b.refreshing = false
	b.set(market.Stale, reason)
}

func (b *books) detached(gone *source) {
	if len(b.sources) == 0 {
		b.refreshing = false
	}
	if gone != b.leader || len(b.sources) == 0 {
		return
	}
	for _, s := range b.sources {
		b.adopt(s, gone)
	}
	b.replaceLeader("the connection changed")
	if b.leader == nil && b.isREST() {
		b.ask(b.sources[0])
	}
}

func (b *books) doubt(s *source) {
	if r := s.replica; r.book != nil && !r.checked {
		b.fail(s, FailedCheck, errors.New("a frame could not be read, and may have changed the book"))
	}
}

func (b *books) lost(string) {
	b.leader, b.refreshing = nil, false
	for _, s := range b.sources {
		b.ledger.counts.Resyncs++
		s.replica = &replica{}
		b.ask(s)
	}
}

func (b *books) tick() {
	for _, s := range b.sources {
		b.adopt(s, b.leader)
		wanted := s.replica.book == nil || b.refreshing && s == b.leader
		if wanted && b.now()-s.replica.asked >= askAgain {
			b.ask(s)
		}
	}
	if b.leader == nil {
		return
	}
	if b.behindSince != 0 && b.now()-b.behindSince >= leaderSilence {
		b.promote(b.leader)
	}
	if r := b.leader.replica; !r.known.holds(r.book, max(b.ledger.description.Depth/10, 1)) {
		b.refresh()
	}
}
