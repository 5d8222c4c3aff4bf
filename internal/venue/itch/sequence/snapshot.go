package sequence

import (
	"time"

	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// The pause between snapshots doubles with each that fails.
	leastPause, longestPause = time.Second, 30 * time.Second
	// deniedPause follows a login that was refused.
	deniedPause = 15 * time.Minute
)

// A snapshot is taken beside the live messages, so that it holds up no book that is in order. Those given
// meanwhile are kept, to bring the snapshot up to date.
type snapshot struct {
	wanted, begun bool
	// number is that of the message to go on from, or 0 until the snapshot has arrived.
	number             uint64
	arrived, notBefore time.Duration
	pause              time.Duration
	// kept has the messages given from the number from on.
	kept wire.Buffer
	from uint64
}

func (n *snapshot) keepFrom(number uint64) { n.kept, n.from = wire.Buffer{}, number }

func (n *snapshot) keep(p wire.Packet) {
	if n.wanted || n.begun {
		n.kept.Add(p)
		n.kept.Trim(HeldLimit)
		oldest, _ := n.kept.Oldest()
		n.from = oldest.First
	}
}

// Repair has a snapshot taken, for a book that is new or has failed a check.
func (s *Sequencer) Repair() {
	if s.wantSnapshot(); !s.CanSnapshot {
		s.emit(wire.SnapshotFailed, 0, []byte("the feed has no snapshot_url"))
	}
}

func (s *Sequencer) wantSnapshot() {
	n := &s.snapshot
	if !n.wanted && !n.begun {
		n.keepFrom(s.next)
	}
	n.wanted = s.CanSnapshot
}

// BeginSnapshot reports whether one is to be fetched now, in place of any other. Its outcome is due to
// SnapshotArrived or SnapshotFailed, for as long as IsFetching.
func (s *Sequencer) BeginSnapshot() bool {
	n := &s.snapshot
	if !n.wanted || n.begun || s.clock < n.notBefore || s.phase < joining || !s.wasHeard {
		return false
	}
	n.wanted, n.begun, n.number = false, true, 0
	s.emit(wire.SnapshotBegins, 0, nil)
	return true
}

// IsFetching reports whether the snapshot that has begun is still of use.
func (s *Sequencer) IsFetching() bool { return s.snapshot.begun && s.snapshot.number == 0 }

// IsJoining reports whether nothing can be given before a snapshot.
func (s *Sequencer) IsJoining() bool { return s.phase == joining }

// SnapshotPart takes messages of the snapshot, and keeps their memory.
func (s *Sequencer) SnapshotPart(messages []byte) { s.emit(wire.SnapshotPart, 0, messages) }

// SnapshotArrived takes the number of the first message that the snapshot does not include.
func (s *Sequencer) SnapshotArrived(number uint64) {
	s.snapshot.number, s.snapshot.arrived = number, s.clock
}

// SnapshotFailed has another tried after a pause.
func (s *Sequencer) SnapshotFailed(reason string) {
	n := &s.snapshot
	n.pause = min(max(leastPause, 2*n.pause), longestPause)
	n.wanted, n.begun, n.number, n.notBefore = true, false, 0, s.clock+n.pause
	s.emit(wire.SnapshotFailed, 0, []byte("the snapshot failed: "+reason))
}

// SnapshotDenied is SnapshotFailed for credentials that were refused.
func (s *Sequencer) SnapshotDenied(reason string) {
	s.SnapshotFailed(reason)
	s.snapshot.notBefore = s.clock + deniedPause
}

// finishSnapshot uses one that has arrived, once the live messages have reached it.
func (s *Sequencer) finishSnapshot() {
	n := &s.snapshot
	switch {
	case !n.begun || n.number == 0:
		return
	case n.number > s.end:
		if s.clock-n.arrived >= behindLimit {
			s.SnapshotFailed("it is ahead of the live messages, as if of another session")
		}
		return
	case s.phase == joining && n.number < s.firstHeld() && !s.CanAsk, s.phase == following && n.number < n.from:
		s.SnapshotFailed("it is older than the live messages")
		return
	case s.phase == joining:
		s.phase, s.next, s.helped = following, n.number, s.clock
		s.held.DropBefore(s.next)
	case n.number > s.next:
		return
	}
	for n.kept.DropBefore(n.number); ; {
		oldest, ok := n.kept.Oldest()
		if !ok {
			break
		}
		s.SnapshotPart(oldest.Messages)
		n.kept.DropBefore(oldest.End())
	}
	s.emit(wire.SnapshotEnds, s.next, nil)
	s.Counts.Snapshots.Add(1)
	*n = snapshot{wanted: n.wanted, from: s.next, notBefore: s.clock + leastPause}
}
