package databento

import (
	"cmp"
	"time"
)

// replayMargin is how far before the newest record a replay starts, since the stamps of different
// instruments are not quite in order.
const replayMargin = int64(5 * time.Second)

// A session is what one connection has asked for, and how far it has got. The protocol and the decoder
// each follow it: one to ask for a replay, and the other to see that the replay leaves no hole.
type session struct {
	// replayed is the type of record that has the trades and that a replay brings, or noRecord.
	replayed recordType
	// start is where its replay begins, or 0. replaying means that the replay has yet to catch up.
	start     int64
	replaying bool
	// reached is the newest stamp on such a record, and began Databento's time at the start of the
	// sessions that follow on from each other.
	reached, began int64
}

// position is the time up to which nothing has been missed, or 0.
func (s *session) position() int64 { return cmp.Or(s.reached, s.began) }

// goOnFrom takes over the position of the session before.
func (s *session) goOnFrom(before *session) { s.reached, s.began = before.reached, before.began }

func (s *session) observe(r record) {
	switch kind := r.kind(); {
	case kind == s.replayed && kind != noRecord && r.change().flags&inSnapshot == 0:
		s.reached = max(s.reached, min(r.time(), cmp.Or(r.received(), r.time())))
		if !s.replaying {
			s.began = min(s.began, r.received())
		}
	case kind == mappingRecord && s.position() == 0 && s.start == 0:
		s.began = r.time()
	case r.endsReplay():
		s.replaying = false
	}
}

// predates reports whether a replay has reached back to before those sessions, when another may have
// brought the record.
func (s *session) predates(r record) bool { return s.replaying && r.received() < s.began }

// prefaceSize is that of a 0, which no record begins with, the type replayed, and the start.
const prefaceSize = 10

func (s *session) preface() []byte {
	return little.AppendUint64([]byte{0, byte(s.replayed)}, uint64(s.start))
}

func parsePreface(frame []byte) (s session, ok bool) {
	if len(frame) != prefaceSize || frame[0] != 0 {
		return s, false
	}
	s = session{replayed: recordType(frame[1]), start: record(frame).i64(2)}
	s.replaying = s.start != 0
	return s, s.isSound()
}

func (s *session) isSound() bool {
	return s.replayed == tradeRecord || s.replayed == topRecord || s.replayed == orderRecord || s.replayed == noRecord
}

// A mark is the last of a symbol's trades to have been delivered. Trades have no id, so a replay's repeats
// are known by their stamps, and by how many had the last.
type mark struct {
	time, received int64
	count          uint64
	// repeating holds from the start of a replay until its first new trade, and left is how many repeats
	// with the last stamp are still to come.
	repeating bool
	left      uint64
}

func (m *mark) rewind() { m.repeating, m.left = true, m.count }

// advance reports whether the trade is new.
func (m *mark) advance(r record) bool {
	switch time := r.time(); {
	case !m.repeating, time > m.time, r.received() > m.received, time == m.time && m.left == 0:
	case time == m.time:
		m.left--
		return false
	default:
		return false
	}
	if r.time() > m.time {
		m.time, m.count = r.time(), 0
	}
	if r.time() == m.time {
		m.count++
	}
	m.received, m.repeating = max(m.received, r.received()), false
	return true
}
