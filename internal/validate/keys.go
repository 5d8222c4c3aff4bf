package validate

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
)

const (
	// longestLag is how far one line may be behind another and still be in use, by default.
	longestLag = int64(10 * time.Second)
	// keysKept is the least number of a feed's newest trades in which a repeat is found.
	keysKept = 100_000
	// keysSaved is how many of them a checkpoint holds: more than one line is ever behind another.
	keysSaved = 4096
)

// recentKeys remembers trades, with their fingerprints, in two generations, so that forgetting costs nothing per trade.
type recentKeys struct {
	newer, older map[uint64]fingerprint
	tail         []uint64
}

func (r *recentKeys) get(key uint64) (fingerprint, bool) {
	terms, found := r.newer[key]
	if !found {
		terms, found = r.older[key]
	}
	return terms, found
}

func (r *recentKeys) add(key uint64, terms fingerprint) {
	if r.newer == nil {
		r.newer, r.older = map[uint64]fingerprint{}, map[uint64]fingerprint{}
	}
	if len(r.newer) == keysKept {
		r.newer, r.older = r.older, r.newer
		clear(r.newer)
	}
	r.newer[key] = terms
	if len(r.tail) == 2*keysSaved {
		r.tail = slices.Delete(r.tail, 0, keysSaved)
	}
	r.tail = append(r.tail, key)
}

func (r *recentKeys) newest() []uint64 { return slices.Clone(r.tail[max(0, len(r.tail)-keysSaved):]) }

// keyOf returns the trade's key, and whether it has been seen. Where an id has been used for another
// trade, or is a placeholder, more than the id goes into the key.
func (t *trades) keyOf(e *event.Event) (key uint64, seen bool) {
	key, terms := t.hashID(e), fingerprintOf(e)
	if hasNoID(e) {
		key ^= uint64(e.Time)
	}
	first, seen := t.validator.seen.get(key)
	if first.differsFrom(terms) {
		key ^= uint64(terms) << 32
		_, seen = t.validator.seen.get(key)
	}
	return key, seen
}

// hashID is part of the recording format.
func (t *trades) hashID(e *event.Event) uint64 {
	text := t.validator.scratch[:0]
	for _, part := range [...]string{t.symbol.name, e.Scope, e.ID} {
		text = append(append(text, part...), 0)
	}
	t.validator.scratch = text
	hash := fnv.New64a()
	hash.Write(text)
	return hash.Sum64()
}

// takeKeyed merges trades whose ids show a repeat but not a loss. A new source proves that it
// follows on from what was delivered by having a trade in common with it.
func (t *trades) takeKeyed(from *source, e *event.Event) {
	own := &from.trades
	key, seen := t.keyOf(e)
	onward := e.Time == 0 || e.Time > own.time
	own.time = max(own.time, e.Time)
	seen = seen || t.isReplayedAgain(e)
	switch {
	case seen:
		t.validator.counts.Repeats++
		if onward { // a source that repeats itself proves nothing
			t.prove(from)
			own.behind = own.behind && t.isPast(e)
		}
	case !own.joined && len(own.held) < maxHeld:
		own.held = append(own.held, kept(e))
	case !own.joined:
		t.jumpTo(from, silentReason)
		t.takeKeyed(from, e)
	case own.behind && t.isPast(e):
		t.takeLate(key, e)
	default:
		terms := fingerprintOf(e)
		t.validator.seen.add(key, terms)
		own.behind = false
		t.takeNew(from, e, anchor{key, terms})
		for _, other := range t.sources {
			if held := other.trades.held; len(held) > 0 {
				if first, _ := t.keyOf(&held[0]); first == key {
					t.join(other)
				}
			}
		}
	}
}

// isPast reports whether a lagging line has brought a trade from before the last one delivered or held back.
func (t *trades) isPast(e *event.Event) bool {
	return e.Time != 0 && (e.Time < t.time && t.now()-t.delivered < longestLag || t.precedesHeld(e))
}

// prove joins a source that has reached a trade already delivered. Any that it holds came before
// that one, and are too late to go out in order.
func (t *trades) prove(s *source) {
	if s.since >= t.delivered && len(t.sources) == 1 {
		t.owed = ""
	}
	for i, held := 0, s.trades.held; i < len(held); i++ {
		if key, seen := t.keyOf(&held[i]); held[i].Kind != unreadableFrame && !seen {
			t.takeLate(key, &held[i])
		}
	}
	s.trades.joined, s.trades.held = true, nil
}

// jumpTo goes on, after a gap, with a source that has proved nothing. The others may yet bring
// trades from within the gap, so they must prove themselves again.
func (t *trades) jumpTo(s *source, reason string) {
	for _, other := range t.sources {
		other.trades.joined, other.trades.behind = false, true
	}
	t.leader, t.owed = s, reason
	t.join(s)
}

func (t *trades) join(s *source) {
	held := s.trades.held
	s.trades.joined, s.trades.held = true, nil
	for i := range held {
		if held[i].Kind == unreadableFrame {
			t.doubt(s, true)
		} else {
			t.takeKeyed(s, &held[i])
		}
	}
}

func (t *trades) joinedSource() *source {
	for _, s := range t.sources {
		if s.trades.joined {
			return s
		}
	}
	return nil
}

// joinOverlapping joins the sources that have had no trade to prove themselves with, and those
// whose trades have waited for the others in vain.
func (t *trades) joinOverlapping() {
	for _, s := range t.sources {
		switch held := s.trades.held; {
		case s.trades.joined:
		case len(held) == 0:
			s.trades.joined = s.overlaps(t.joinedSource(), longestLag)
		case t.now()-max(held[0].Received, t.delivered) >= lineWait:
			t.jumpTo(s, silentReason)
		}
	}
}
