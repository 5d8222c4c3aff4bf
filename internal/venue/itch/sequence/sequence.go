// Package sequence makes one ordered run of ITCH messages out of the packets of any number of lines. It
// decides when to ask for lost messages, when to take a snapshot, and when to give up. It has no socket
// and reads no clock, so a live feed and a packet capture go through the same rules.
package sequence

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// delayLimit is how long a hole may hold messages up before subscribers are told.
	delayLimit = 250 * time.Millisecond
	// A hole is given up after lineLimit if only a line could fill it, and otherwise after answerLimit
	// with no answer that helps.
	lineLimit, answerLimit = time.Second, 3 * time.Second
	// unheardLimit is three of the heartbeats that the venue sends in each idle second.
	unheardLimit = 3 * time.Second
	// largestHole is in messages. A snapshot is quicker than asking for more.
	largestHole = 100_000
	// HeldLimit bounds the bytes that wait behind a hole, and those kept for a snapshot.
	HeldLimit = 256 << 20
	// longestStep keeps a pause of the process from counting as time that a line or server has had.
	longestStep = 250 * time.Millisecond
	// markEvery is how exactly the age of a message is known.
	markEvery = 5 * time.Millisecond
	beatEvery = 100 * time.Millisecond

	catchingUp = "the feed is catching up with the venue"
)

// Options say what there is to recover with.
type Options struct {
	Lines               int
	CanAsk, CanSnapshot bool
	// Counts may be shared with an earlier Sequencer.
	Counts *Counts
}

// Counts may be read by any goroutine.
type Counts struct{ Requests, Lost, Snapshots atomic.Uint64 }

// A Position is how far a Sequencer has got. Its zero value is nowhere.
type Position struct {
	Session wire.Session
	Next    uint64
	// Ended means that the session has no more messages.
	Ended bool
	// OwesSnapshot means that books wait for one.
	OwesSnapshot bool
}

// An Arrival is a packet that has been read. The Sequencer may keep its memory.
type Arrival struct {
	wire.Packet
	// After is a time before it reached this machine.
	After time.Time
	// Answer means that it was asked for, and Replayed that it is of a backlog whose end is not known.
	Answer, Replayed bool
}

// A mark says when the messages before end, and after those of the last mark, were first known of.
type mark struct {
	end   uint64
	at    time.Duration
	after time.Time
}

// A Sequencer is not safe for concurrent use.
type Sequencer struct {
	Options
	now time.Time
	// clock is the time that has passed, without pauses.
	clock time.Duration

	run
	other candidate
	// previous is the session before this one, whose last packets a slow line may yet bring.
	previous wire.Session
	snapshot snapshot
	asking   asking

	queue []wire.Frame
	// delay is the reason last given for being late, or "".
	delay string
	after time.Time
	// alive means that a line has been heard since the last frame, which went at framed.
	alive  bool
	framed time.Duration
}

// A run is what is known of one session.
type run struct {
	session wire.Session
	phase   phase
	// next is the number of the message to give next, and end that of the first not known to exist.
	next, end uint64
	held      wire.Buffer
	marks     []mark
	// Messages before oldBefore were sent before they could be heard, as are all while replaying.
	oldBefore uint64
	replaying bool
	// last means that end is final, and ended that this has been said.
	last, ended bool
	// followsOn means that an earlier session was heard.
	followsOn bool
	// heard is when a line last had a packet that was not behind, and helped when an answer last filled
	// the first hole.
	wasHeard      bool
	heard, helped time.Duration
	// behind is since when lines have had only packets that are behind, if isBehind.
	isBehind bool
	behind   time.Duration
}

// New returns a Sequencer for a capture.
func New(options Options) *Sequencer { return &Sequencer{Options: options} }

// Open returns a Sequencer for a connection, which goes on from a position if there is one.
func Open(options Options, from Position) *Sequencer {
	s := New(options)
	s.emit(wire.Opened, from.Next, from.Session[:])
	s.holdUp("nothing has been heard from the venue yet")
	if from.Next > 0 {
		s.run = run{session: from.Session, phase: following, next: from.Next, end: from.Next, last: from.Ended, ended: from.Ended}
	}
	if from.OwesSnapshot {
		s.wantSnapshot()
	}
	return s
}

// Position reports false while frames are queued, since it then would be ahead of what has been given.
func (s *Sequencer) Position() (Position, bool) {
	if s.phase != following {
		return Position{}, len(s.queue) == 0
	}
	return Position{s.session, s.next, s.ended, s.snapshot.wanted || s.snapshot.begun}, len(s.queue) == 0
}

// Advance tells the time.
func (s *Sequencer) Advance(now time.Time) {
	if !s.now.IsZero() {
		s.clock += min(max(0, now.Sub(s.now)), longestStep)
	}
	s.now = now
}

// IsWaiting reports whether the passing of a few milliseconds may give it something to do.
func (s *Sequencer) IsWaiting() bool { return s.next < s.end && s.phase != joining }

// Backlog returns how many bytes of messages could be given now, at most.
func (s *Sequencer) Backlog() int {
	if !s.isReady() || s.phase != following {
		return 0
	}
	return s.held.Size()
}

// Take takes a packet from a line or from the re-request server.
func (s *Sequencer) Take(a Arrival) {
	switch {
	case a.First == 0:
	case a.Answer:
		if s.phase == following && a.Session == s.session && a.End() <= s.end {
			if s.asking.answered = true; a.First <= s.next && s.next < a.End() {
				s.helped = s.clock
			}
			s.hold(a.Packet)
		}
	case s.phase == unheard:
		s.begin(a.Session, false)
		s.takeFromLine(a)
	case a.Session != s.session:
		s.takeOther(a)
	case a.End() < s.next:
		s.takeBehind(a)
	default:
		s.takeFromLine(a)
	}
}

func (s *Sequencer) takeFromLine(a Arrival) {
	if !s.wasHeard && !s.followsOn {
		s.oldBefore = a.First
	}
	if s.replaying = a.Replayed; a.Replayed {
		s.oldBefore = a.End()
		s.holdUp(catchingUp)
	}
	s.wasHeard, s.heard, s.isBehind, s.alive = true, s.clock, false, true
	if s.last = s.last || a.Last; a.End() > s.end {
		s.end = a.End()
		if n := len(s.marks); n > 0 && s.clock-s.marks[n-1].at < markEvery {
			s.marks[n-1].end = s.end
		} else {
			s.marks = append(s.marks, mark{s.end, s.clock, a.After})
		}
	} else if s.next == s.end && a.After.After(s.after) {
		s.after = a.After
	}
	s.hold(a.Packet)
}

func (s *Sequencer) hold(p wire.Packet) {
	_, fresh := p.Split(s.next)
	if s.held.Add(fresh); s.phase == joining {
		s.held.Trim(HeldLimit)
		s.dropMarks(s.firstHeld() - 1)
	}
}

// dropMarks forgets when the messages before number were first known of.
func (s *Sequencer) dropMarks(number uint64) {
	for len(s.marks) > 0 && s.marks[0].end <= number {
		s.marks = s.marks[1:]
	}
}

// Next returns the next frame, if there is one, and a time before its messages reached this machine. The
// frame's body holds until the next call of any method.
func (s *Sequencer) Next() (f wire.Frame, after time.Time, ok bool) {
	if len(s.queue) == 0 {
		s.step()
	}
	if len(s.queue) == 0 && s.alive && s.clock-s.framed >= beatEvery {
		s.emit(wire.Heartbeat, 0, nil)
	}
	if len(s.queue) == 0 {
		return f, after, false
	}
	f, s.queue[0] = s.queue[0], wire.Frame{}
	s.queue, s.alive, s.framed = s.queue[1:], false, s.clock
	if f.Time, after = s.now.UnixNano(), s.after; s.delay != "" {
		after = s.now // subscribers know, and a new connection would only lose more time
	}
	return f, after, true
}

func (s *Sequencer) emit(kind wire.Kind, number uint64, body []byte) {
	s.queue = append(s.queue, wire.Frame{Kind: kind, Number: number, Body: body})
}

func (s *Sequencer) holdUp(reason string) {
	if s.delay != reason {
		s.delay = reason
		s.emit(wire.Delayed, 0, []byte(reason))
	}
}

func (s *Sequencer) step() {
	s.reviewSession()
	if s.phase == undecided {
		s.decide()
	}
	if s.finishSnapshot(); s.phase == following && len(s.queue) == 0 {
		s.follow()
	}
}

func (s *Sequencer) isReady() bool {
	oldest, ok := s.held.Oldest()
	return ok && oldest.First == s.next
}

// firstHeld returns where the first hole ends.
func (s *Sequencer) firstHeld() uint64 {
	if oldest, ok := s.held.Oldest(); ok {
		return oldest.First
	}
	return s.end
}

// age returns for how long the next message has been known of.
func (s *Sequencer) age() time.Duration {
	if s.dropMarks(s.next); len(s.marks) == 0 {
		return 0
	}
	s.after = s.marks[0].after
	return s.clock - s.marks[0].at
}

func (s *Sequencer) follow() {
	age, blocked := s.age(), s.next < s.end && !s.isReady()
	switch {
	case blocked && s.isHopeless(age):
		s.skip()
	case blocked && age >= delayLimit && s.delay != catchingUp:
		s.holdUp("messages are missing, and are being waited for")
	case s.isUnheard() && s.next == s.end:
		s.holdUp("nothing has been heard from the venue for " + unheardLimit.String())
	case s.delay != "" && s.wasHeard && !s.isUnheard() && !s.replaying && s.next >= s.oldBefore && age < delayLimit/2:
		s.delay = ""
		s.emit(wire.CaughtUp, 0, nil)
	case s.isReady():
		oldest, _ := s.held.Oldest()
		s.held.DropBefore(oldest.End())
		s.snapshot.keep(oldest)
		s.next = oldest.End()
		s.emit(wire.Messages, oldest.First, oldest.Messages)
	case s.next == s.end && s.last && !s.ended:
		s.ended = true
		s.emit(wire.SessionEnds, 0, nil)
	}
}

// isUnheard reports whether every line is dead, so that the market may have moved unseen.
func (s *Sequencer) isUnheard() bool { return s.wasHeard && !s.last && s.clock-s.heard >= unheardLimit }

func (s *Sequencer) isHopeless(age time.Duration) bool {
	switch {
	case s.held.Size() > HeldLimit, s.CanSnapshot && s.firstHeld()-s.next > largestHole:
		return true
	case s.CanAsk:
		return min(age, s.clock-s.helped) >= answerLimit
	}
	return age >= lineLimit
}

// skip gives up the first hole.
func (s *Sequencer) skip() {
	end := s.firstHeld()
	s.Counts.Lost.Add(end - s.next)
	s.emit(wire.Lost, end, fmt.Appendf(nil, "messages %d to %d were lost", s.next, end-1))
	s.next = end
	s.snapshot.keepFrom(end)
	if !s.snapshot.begun { // one that has begun may be new enough
		s.wantSnapshot()
	}
}
