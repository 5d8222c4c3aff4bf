package validate

import (
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const (
	// askAgain is how long a snapshot may take to come.
	askAgain    = int64(30 * time.Second)
	surveyEvery = int64(time.Second)
)

var errUnreadable = errors.New("a frame could not be read, and may have changed the book")

// books keeps a replica for each source and serves one of them. Where sequence numbers are the
// same on every connection, whichever replica has the next update first leads; otherwise the lead
// changes only with a snapshot. No book that failed a check is ever served.
type books struct {
	*stream
	// seq is that of the book served.
	seq uint64
	// behind means that the leader has taken over from one that was further on, and is not yet served.
	behind bool
	// refreshing means that a REST snapshot has been asked for while the book is good.
	refreshing bool
	// surveyed is when the levels left in a REST snapshot's range were last counted.
	surveyed int64
}

func (b *books) isREST() bool { return b.validator.description.Venue.Rules.RESTSnapshots }

func (b *books) isShared() bool { return b.validator.description.Venue.Rules.SharedSequence }

func (b *books) attached(added *source) {
	// Where one snapshot brings all books, one that stays away is not listed, and asking would not help.
	added.replica = &replica{asked: b.now(), repairing: b.validator.description.Venue.Rules.ResyncsAll}
	if b.isREST() && b.leader == nil {
		b.ask(added)
	}
}

func (b *books) ask(s *source) {
	s.replica.asked = b.now()
	demand := frame.Demand{Conn: s.conn.id}
	if b.isREST() && s.activity.Frozen == 0 {
		demand.Fetch = venue.Fetch{Kind: venue.Snapshot, Topic: b.topic()}
	} else {
		demand.Resubscribe = b.resyncTopic()
	}
	b.validator.demands.Raise(demand)
}

func (b *books) take(from *source, e *event.Event) {
	if e.Snapshot || e.Seq > from.replica.seq {
		from.unreadableAt = 0
	}
	switch r := from.replica; {
	case e.Kind == event.Invalid && r.book == nil:
		b.validator.reject(Impossible, b.stream, e.Reason)
		from.unreadableAt = b.now()
	case e.Kind == event.Invalid:
		b.fail(from, Impossible, errors.New(e.Reason))
	case e.Snapshot:
		b.takeSnapshot(from, e)
	default:
		b.takeUpdate(from, e)
	}
}

func (b *books) takeSnapshot(from *source, e *event.Event) {
	if err := from.replica.load(b.validator, e); err != nil {
		b.fail(from, FailedCheck, err)
	} else if b.leader == nil || b.leader == from {
		b.startWith(from)
	} else if b.validator.description.Venue.Rules.OnlySnapshots {
		b.passOver(from, e.Time > b.time)
	}
}

// startWith serves a source's new snapshot, unless that comes from a backlog and must catch up first.
func (b *books) startWith(s *source) {
	if b.mayLag(s) && b.isAheadOf(s.replica) {
		b.follow(s)
	} else {
		b.serveFrom(s)
	}
}

func (b *books) takeUpdate(from *source, e *event.Event) {
	r := from.replica
	if b.isREST() && (r.book == nil || b.refreshing) {
		r.queue.add(e)
	}
	if r.book == nil {
		if b.isREST() && from.activity.Frozen != 0 && b.leader == nil { // a snapshot is of use only now
			from.activity.Frozen = 0
			b.ask(from)
		}
		b.adopt(from, b.leader)
		return
	}
	applied, err := r.update(b.validator, e)
	switch {
	case err != nil:
		if b.isREST() && !b.refreshing {
			r.queue.add(e)
		}
		b.fail(from, FailedCheck, err)
	case !applied:
		b.validator.counts.Repeats++
	case from == b.leader && !b.behind, b.isShared() && b.leader != nil && b.condition.Actionable() && follows(e, b.seq, b.isREST()):
		b.leader, b.seq, b.behind, b.doubted = from, r.seq, false, 0
		if len(e.Bids)+len(e.Asks) > 0 {
			b.publish(e)
		}
	case from == b.leader, b.behind && !b.isAheadOf(r):
		b.follow(from)
	default:
		b.passOver(from, b.isBehind(r))
	}
}

// compares reports whether the replica's sequence numbers are those of the book served.
func (b *books) compares(r *replica) bool { return b.isShared() && r.sequenced }

func (b *books) isBehind(r *replica) bool { return r.time > b.time || b.compares(r) && r.seq > b.seq }

func (b *books) isAheadOf(r *replica) bool {
	if b.compares(r) {
		return r.seq < b.seq && r.time <= b.time // a later time shows that the count has started over
	}
	return b.stream.isAheadOf(r.time, r.received)
}

// follow makes a source that is in sync the leader, without ever taking the book back in time.
func (b *books) follow(s *source) {
	switch r := s.replica; {
	case b.isAheadOf(r):
		b.leader, b.behind = s, true
		b.suspect(behindReason)
	case b.compares(r) && r.seq == b.seq && b.condition.Actionable():
		b.leader, b.behind, b.doubted = s, false, 0
	default:
		b.serveFrom(s)
	}
}

func (b *books) promote(to *source) {
	if r := to.replica; r.book != nil && !b.isAheadOf(r) {
		b.follow(to)
	}
}

// serveFrom serves the source's book, from a snapshot.
func (b *books) serveFrom(s *source) {
	b.leader, b.seq, b.behind, b.topOnly = s, s.replica.seq, false, s.replica.topOnly
	b.publish(&event.Event{Snapshot: true, Time: s.replica.time, Received: s.replica.received, Delay: s.replica.delay})
}

func (b *books) expire(reason string) {
	if b.behind && b.leader != nil {
		b.set(market.Stale, reason)
	}
}

func (b *books) publish(e *event.Event) {
	r := b.leader.replica
	flags := r.flags()
	body := b.validator.out.Update(record.Update{Bids: e.Bids, Asks: e.Asks})
	if (e.Snapshot || b.owesValue) && b.isServed() && !b.judgeLateness(e) {
		body = record.Snapshot{Book: r.book.Clone()}
	}
	b.deliver(e, body, flags)
	if flags&record.Partial != 0 {
		b.refresh()
	}
	if derived := b.derived(); derived != nil {
		derived.checker.(*values).derive(r.book, e)
	}
}

func (b *books) restate() {
	if b.leader != nil && !b.behind {
		if b.lateness.Stamped == 0 {
			b.leader.replica.delay = 0 // it has been overtaken by the connection's word
		}
		b.serveFrom(b.leader)
	} else if !b.isLate() {
		b.set(b.condition, b.reason)
	}
}

// fail discards the source's book and sees to a new one.
func (b *books) fail(s *source, cause Cause, err error) {
	b.validator.reject(cause, b.stream, err.Error())
	b.validator.counts.Resyncs++
	s.replica.book, s.since = nil, b.now() // another line vouches for it only if heard from now on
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
		if s.replica.book != nil {
			b.follow(s)
			return
		}
	}
	b.refreshing = false
	b.set(market.Stale, reason)
}

func (b *books) detached(gone *source) {
	if len(b.sources) == 0 {
		b.refreshing = false
		return
	}
	if gone == b.leader {
		for _, s := range b.sources {
			b.adopt(s, gone)
		}
		b.replaceLeader("the connection changed")
	}
	b.fetchAgain(b.sources[0]) // a request ends with its connection
}

// doubt trusts a checksum only so far, since it covers just the top of a book. A sequence number
// shows a loss only with the next update, so tick sees to it if none comes.
func (b *books) doubt(s *source, mangled bool) {
	if r := s.replica; r.book != nil && !r.sequenced && (mangled || !r.checksummed) {
		b.fail(s, FailedCheck, errUnreadable)
	} else if mangled && s.unreadableAt == 0 {
		s.unreadableAt = b.now()
	}
}

func (b *books) lost(string) {
	b.leader, b.refreshing = nil, false
	for _, s := range b.sources {
		b.validator.counts.Resyncs++
		s.replica = &replica{seq: s.replica.seq}
		b.ask(s)
	}
}

func (b *books) tick() {
	for _, s := range b.sources {
		if s.unreadableAt != 0 && s.replica.book != nil && b.now()-s.unreadableAt >= b.validator.doubtPatience() {
			s.unreadableAt = 0
			b.fail(s, FailedCheck, errUnreadable)
		}
		b.adopt(s, b.leader)
		wanted := s.replica.book == nil && !s.replica.repairing || b.refreshing && s == b.leader
		if wanted && b.now()-s.replica.asked >= askAgain {
			b.ask(s)
		}
	}
	if b.leader == nil || b.delivered < b.surveyed || b.now()-b.surveyed < surveyEvery {
		return
	}
	b.surveyed = b.now()
	if r := b.leader.replica; !r.known.holds(r.book, max(b.validator.description.Depth/10, 1)) {
		b.refresh()
	}
}
