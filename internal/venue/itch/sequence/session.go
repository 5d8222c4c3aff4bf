package sequence

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// startWait is how long another line has to bring a day's first packet.
	startWait = 200 * time.Millisecond
	// silenceLimit is how long a session that has not ended must be silent for another to take its place.
	silenceLimit = 2 * time.Second
	// behindLimit is how long all lines must be behind for the numbers to have started over.
	behindLimit = 5 * time.Second
	// maxCandidates bounds the packets kept of a session that may be the next.
	maxCandidates = 1024
)

// A phase is how far the start of a session has got.
type phase uint8

const (
	unheard   phase = iota
	undecided       // it is not known whether this is the start of the day
	joining         // a late start waits for its snapshot
	following
)

// A candidate is a session that has been heard beside the one that is followed.
type candidate struct {
	arrivals []Arrival
	heard    time.Duration
}

func (s *Sequencer) begin(session wire.Session, followsOn bool) {
	s.run = run{session: session, phase: undecided, next: 1, end: 1, followsOn: followsOn}
	s.snapshot, s.asking.due = snapshot{}, nil
}

// decide takes the session from its first message if that can be had, and otherwise starts late.
func (s *Sequencer) decide() {
	missed := s.firstHeld() - 1
	switch {
	case missed == 0, s.CanAsk && missed <= largestHole && (s.followsOn || !s.CanSnapshot):
		s.phase, s.helped = following, s.clock
		s.emit(wire.SessionBegins, 1, slices.Clone(s.session[:]))
		if missed == 0 && !s.replaying && s.delay != catchingUp {
			s.oldBefore = 0 // another line had the first packet
		}
	case s.Lines > 1 && missed <= largestHole && s.age() < startWait:
	case s.CanSnapshot:
		s.phase = joining
		s.holdUp("the feed began in mid-day, and waits for a snapshot")
		s.emit(wire.SessionBegins, 0, slices.Clone(s.session[:]))
		s.wantSnapshot()
	default:
		s.phase, s.next = following, missed+1
		s.emit(wire.SessionBegins, 0, slices.Clone(s.session[:]))
	}
}

func (s *Sequencer) takeOther(a Arrival) {
	if a.Last || a.Session == s.previous && s.clock-s.heard < behindLimit {
		return
	}
	kept := s.other.arrivals
	if len(kept) > 0 && kept[0].Session != a.Session {
		kept = nil
	}
	s.other, s.alive = candidate{append(kept[max(0, len(kept)+1-maxCandidates):], a), s.clock}, true
}

// reviewSession moves on to the next session, once this one has ended or fallen silent.
func (s *Sequencer) reviewSession() {
	arrivals := s.other.arrivals
	if len(arrivals) == 0 || s.clock-s.other.heard > behindLimit {
		s.other = candidate{}
		return
	}
	if s.ended || !s.isReady() && s.other.heard-s.heard >= silenceLimit {
		s.previous, s.other = s.session, candidate{}
		s.begin(arrivals[0].Session, s.wasHeard)
		for _, a := range arrivals {
			s.takeFromLine(a)
		}
	}
}

// takeBehind takes a packet that has all been given. That is usual for the slower line. But if no line
// has anything else, the venue has started over, or a stray packet has carried the count away.
func (s *Sequencer) takeBehind(a Arrival) {
	if !s.isBehind {
		s.isBehind, s.behind = true, s.clock
	} else if s.clock-s.behind >= behindLimit {
		s.begin(a.Session, false)
		s.holdUp("the venue's sequence numbers have started over")
		s.takeFromLine(a)
	}
}

// Finish gives up whatever is waited for, at the end of a capture. Next then gives all that is held.
func (s *Sequencer) Finish() { s.clock += lineLimit }

// Follows reports whether this is the session whose messages are given.
func (s *Sequencer) Follows(session wire.Session) bool {
	return s.phase != unheard && s.session == session
}
