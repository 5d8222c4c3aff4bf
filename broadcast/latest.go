package broadcast

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// Mode latest is pulled. A member is in one of three places: watching its stream, dirty in its
// pace, or due in its outbox. A new value only moves the watchers on, the pace's timer makes them
// due, and Take reads whatever is newest by then. So neither the rate of a stream nor a slow reader
// adds work or memory.

// backedUp is how many bytes may wait before a subscriber's statuses are conflated too.
const backedUp = 256 << 10

// A member is one stream in one outbox, in mode latest. It is guarded by the hub's lock.
type member struct {
	outbox *Outbox
	stream *stream
	terms  terms
	index  int // in its stream's latest; -1 once it has left

	pace       *pace
	sent       uint64 // the seq of the last value queued
	sentAt     time.Time
	owedStatus bool
	owedReset  bool
}

// sample starts to deliver s in mode latest.
func (o *Outbox) sample(s *stream, t terms) *member {
	m := &member{outbox: o, stream: s, terms: t, index: len(s.latest)}
	if o.latest == nil {
		o.latest = map[*stream]*member{}
	}
	o.latest[s], s.latest = m, append(s.latest, m)
	o.sampling.Add(1)
	m.joinPace()
	m.watch()
	return m
}

func (m *member) leave() {
	o, s := m.outbox, m.stream
	delete(o.latest, s)
	o.sampling.Add(-1)
	m.unwatch()
	last := len(s.latest) - 1
	m.moveTo(last)
	s.latest, m.index = slices.Delete(s.latest, last, last+1), -1
	m.leavePace()
}

// moveTo swaps places with the member at index.
func (m *member) moveTo(index int) {
	members := m.stream.latest
	other := members[index]
	members[index], members[m.index] = m, other
	other.index, m.index = m.index, index
}

func (m *member) greet() {
	o, s := m.outbox, m.stream
	m.payReset()
	if last, ok := s.lastValue(m.terms.depth); ok {
		o.push(last)
		m.sent, m.sentAt = s.value.seq, time.Now()
	} else if s.value.retracted {
		m.sent = s.value.seq
	}
	o.push(s.statusItem())
}

// A pace is the members of one outbox that share an interval. It is guarded by the hub's lock.
type pace struct {
	outbox  *Outbox
	members int
	dirty   []*member
	next    time.Time // nothing falls due before this
	timer   *time.Timer
	armed   bool
}

func (m *member) joinPace() {
	o := m.outbox
	if o.paces == nil {
		o.paces = map[time.Duration]*pace{}
	}
	if m.pace = o.paces[m.terms.interval]; m.pace == nil {
		m.pace = &pace{outbox: o}
		o.paces[m.terms.interval] = m.pace
	}
	m.pace.members++
}

func (m *member) leavePace() {
	p := m.pace
	switch p.members--; {
	case p.members == 0:
		delete(m.outbox.paces, m.terms.interval)
		if p.dirty = nil; p.timer != nil {
			p.timer.Stop()
		}
	case len(p.dirty) > 2*p.members:
		p.dirty = slices.DeleteFunc(p.dirty, (*member).hasLeft)
	}
}

func (m *member) hasLeft() bool { return m.index < 0 }

func (m *member) isWatching() bool { return m.index < m.stream.watching }

func (m *member) watch() {
	s := m.stream
	m.moveTo(s.watching)
	s.watching++
}

func (m *member) unwatch() {
	if s := m.stream; m.isWatching() {
		s.watching--
		m.moveTo(s.watching)
	}
}

// inherit carries on where a member with another interval left off.
func (m *member) inherit(old *member) {
	m.sent, m.sentAt, m.owedReset = old.sent, old.sentAt, old.owedReset
	if m.stream.status.ServesValue() {
		m.unwatch()
		m.markDirty()
	}
	if old.owedStatus {
		m.tell()
	}
}

func (m *member) markDirty() {
	p := m.pace
	p.dirty = append(p.dirty, m)
	if p.armed {
		return
	}
	p.armed = true
	wait := max(time.Until(p.next), time.Until(m.sentAt.Add(m.terms.interval)))
	if p.timer == nil {
		p.timer = time.AfterFunc(wait, p.onTimer)
	} else {
		p.timer.Reset(wait)
	}
}

// onTimer runs too often to be spawned each time, so it hands on only a panic.
func (p *pace) onTimer() {
	if spawn := p.outbox.spawn; spawn != nil {
		defer func() {
			if cause := recover(); cause != nil {
				stack := debug.Stack()
				spawn(func() { panic(fmt.Sprintf("%v\n%s", cause, stack)) })
			}
		}()
	}
	p.fallDue()
}

func (p *pace) fallDue() {
	o := p.outbox
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	if o.left || len(p.dirty) == 0 {
		p.armed = false
		return
	}
	if wait := time.Until(p.next); wait > 0 {
		p.timer.Reset(wait)
		return
	}
	o.due = append(o.due, p.dirty...)
	clear(p.dirty)
	p.dirty, p.armed = p.dirty[:0], false
	o.askToCollect()
}

func (o *Outbox) askToCollect() {
	o.collectable.Store(true)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.wakeLocked()
}

// collect queues owed statuses and due values, until about limit bytes of them wait.
func (o *Outbox) collect(limit int) {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	now, limit := time.Now(), min(limit, backedUp)
	serve := func(list []*member, do func(*member)) []*member {
		for i, m := range list {
			if o.queued(answers) > limit {
				return list[i:]
			}
			if list[i] = nil; !m.hasLeft() {
				do(m)
			}
		}
		return list[:0]
	}
	o.owed = serve(o.owed, (*member).sendStatus)
	due := len(o.due)
	o.due = serve(o.due, func(m *member) {
		if m.sent != m.stream.value.seq && now.Before(m.sentAt.Add(m.terms.interval)) {
			m.markDirty() // it had a value out of turn, on joining or with a status
			return
		}
		if m.sendValue(now, nil) {
			m.pace.next = now.Add(m.terms.interval)
		}
		m.watch()
	})
	o.releasePings(due - len(o.due))
	o.collectable.Store(len(o.owed)+len(o.due) > 0)
}

// sendValue takes no tag for a value that is about to be written.
func (m *member) sendValue(now time.Time, t *tag) (sent bool) {
	s := m.stream
	if s.value.seq == 0 || s.value.seq == m.sent {
		return false
	}
	m.payReset()
	m.outbox.push(item{data: s.newest(m.terms.depth), tag: t, account: answers})
	m.sent, m.sentAt = s.value.seq, now
	return true
}

// sendOutOfTurn queues a value that may have to wait for a writer, and so can grow late.
func (m *member) sendOutOfTurn() {
	if s := m.stream; s.value.seq != m.sent {
		m.sendValue(time.Now(), &tag{position: position{s.epoch, s.value.seq}, due: s.trustedUntil()})
	}
}

// sendPending sends a value that waits for its interval, before a status makes it unavailable.
func (m *member) sendPending() {
	if !m.isWatching() && !m.owedStatus && m.outbox.queued(answers) <= backedUp {
		m.sendOutOfTurn()
	}
}

// tell sends the stream's status: now, or when a backed-up subscriber has room.
func (m *member) tell() {
	switch o := m.outbox; {
	case m.owedStatus || o.left:
	case o.queued(answers) > backedUp:
		m.owedStatus, o.owed = true, append(o.owed, m)
		o.askToCollect()
	default:
		m.sendStatus()
	}
}

// sendStatus puts the newest value first, so that live never stands over an old one.
func (m *member) sendStatus() {
	m.payReset()
	if m.stream.status.ServesValue() {
		m.sendOutOfTurn()
	}
	m.outbox.push(m.stream.statusItem())
	m.owedStatus = false
}

func (m *member) payReset() {
	if m.owedReset {
		m.owedReset = false
		m.outbox.answer(m.stream.reset)
	}
}
