package broadcast

import (
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
)

// terms say how a stream is delivered. The zero value is not at all.
type terms struct {
	mode     Mode
	interval time.Duration
	depth    int
}

// merge returns terms that give two overlapping subscriptions each at least what it asked for.
func (t terms) merge(other terms) terms {
	switch {
	case t.mode == All || other.mode == "":
		return t
	case other.mode == All || t.mode == "":
		return other
	}
	return terms{Latest, min(t.interval, other.interval), max(t.depth, other.depth)}
}

// A member is one stream in one outbox, however many subscriptions match it. It is guarded by the
// hub's lock.
type member struct {
	outbox *Outbox
	stream *stream
	terms  terms
	named  terms // of the subscription to this very stream, if there is one
	index  int   // of its seat; -1 once it has left

	from uint64 // mode all: everything after this seq has been queued

	// Mode latest.
	pace       *pace
	sent       uint64 // the seq of the last value queued
	sentAt     time.Time
	owedStatus bool
	owedReset  bool
}

// A seat is a member's place in its stream. Having the outbox here saves a cache miss per delivery.
type seat struct {
	outbox *Outbox
	member *member
}

// termsFor merges all of the outbox's subscriptions that take in s.
func (o *Outbox) termsFor(s *stream, named terms) terms {
	if !o.rights.scope.Holds(s.id) {
		return terms{}
	}
	t := named
	if len(o.patterns) > 0 && (s.present || s.feed == nil) { // patterns pass over placeholders
		for matched := range o.patterns.Matching(s.folded) {
			t = t.merge(matched)
		}
	}
	if t.mode == Latest && s.channel.Keeps != channel.Book {
		t.depth = 0
	}
	return t
}

func (o *Outbox) namedTerms(s *stream) terms {
	if m := o.members[s]; m != nil {
		return m.named
	}
	return terms{}
}

// reconcile brings the delivery of s in line with the outbox's subscriptions.
func (o *Outbox) reconcile(s *stream) {
	isNew := o.members[s] == nil
	if m, afresh := o.seat(s, o.namedTerms(s)); afresh {
		if isNew && o.removed.mayHave(s.name) {
			o.answer(codec.Reset(s.label, returnReason))
		}
		m.greet()
	}
}

// seat sets the subscription that names s, and returns the resulting member, if any. Afresh says
// that it is new, or has changed its mode or depth.
func (o *Outbox) seat(s *stream, named terms) (m *member, afresh bool) {
	old, t := o.members[s], o.termsFor(s, named)
	if old != nil && old.terms == t {
		old.setNamed(named)
		return old, false
	}
	if old != nil {
		old.leave()
	}
	if t.mode == "" || o.left {
		o.hub.streams.dropIfUnused(s)
		return nil, false
	}
	m = &member{outbox: o, stream: s, terms: t}
	m.setNamed(named)
	m.enter()
	if old == nil || old.terms.mode != t.mode || old.terms.depth != t.depth {
		m.owedReset = old != nil && old.owedReset
		return m, true
	}
	m.inherit(old)
	return m, false
}

func (m *member) setNamed(named terms) {
	was, change := m.named, 1
	if m.named = named; (was.mode == "") == (named.mode == "") {
		return
	} else if named.mode == "" {
		change = -1
	}
	m.outbox.exact += change
	m.outbox.hub.countNamed(m.stream, change)
}

func (m *member) enter() {
	o, s := m.outbox, m.stream
	o.members[s] = m
	o.streams.Add(1)
	if m.terms.mode == All {
		o.following.Add(1)
		m.index, s.all = len(s.all), append(s.all, seat{o, m})
		return
	}
	m.index, s.latest = len(s.latest), append(s.latest, seat{o, m})
	m.joinPace()
	m.watch()
}

func (m *member) leave() {
	o, s := m.outbox, m.stream
	m.setNamed(terms{})
	delete(o.members, s)
	o.streams.Add(-1)
	if m.terms.mode == All {
		o.following.Add(-1)
		s.all = m.vacate(s.all)
		return
	}
	m.unwatch()
	s.latest = m.vacate(s.latest)
	m.leavePace()
}

func (m *member) vacate(seats []seat) []seat {
	last := len(seats) - 1
	m.moveTo(seats, last)
	seats[last], m.index = seat{}, -1
	return seats[:last]
}

// moveTo swaps seats with whoever is at index.
func (m *member) moveTo(seats []seat, index int) {
	other := seats[index].member
	seats[index], seats[m.index] = seats[m.index], seats[index]
	other.index, m.index = m.index, index
}

// greet queues the last value and the status.
func (m *member) greet() {
	o, s := m.outbox, m.stream
	m.payReset()
	if last, ok := s.lastValue(m.terms.depth); ok {
		o.push(last)
		m.sent, m.sentAt = s.value.seq, time.Now()
	} else if s.value.retracted {
		m.sent = s.value.seq
	}
	m.from = s.seq
	o.push(s.statusItem())
}

// confirm answers a subscription to a stream that is being delivered already.
func (m *member) confirm() {
	if m.terms.mode == Latest {
		m.tell()
	} else {
		m.outbox.push(m.stream.statusItem())
	}
}

// resume queues what followed the position and the status, or else a reset and a greeting.
func (m *member) resume(at Position, afresh bool) {
	s := m.stream
	var refusal string
	switch {
	case at.Epoch != s.epoch.name:
		refusal = "the stream is in another epoch"
	case at.Seq > s.seq:
		refusal = fmt.Sprintf("the stream has not reached seq %d", at.Seq)
	case afresh:
		refusal = m.replay(at.Seq)
	case at.Seq < m.from:
		refusal = "this connection already takes the stream from a later seq"
	}
	if refusal == "" {
		m.confirm()
		return
	}
	m.outbox.answer(codec.Reset(s.label, refusal))
	m.greet()
}

func (m *member) replay(after uint64) (refusal string) {
	o, s := m.outbox, m.stream
	if m.from = after; after == s.seq {
		return ""
	}
	runs, size, held := s.chunks.after(after)
	switch {
	case !held:
		return fmt.Sprintf("history no longer holds seq %d", after+1)
	case size+o.queued(bulk) > maxBulk:
		return fmt.Sprintf("more than %d MiB would wait for this connection", maxBulk>>20)
	}
	for _, run := range runs {
		o.push(item{data: run, account: bulk})
	}
	return ""
}
