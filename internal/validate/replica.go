package validate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	// maxLevels is some twenty times the largest book on record.
	maxLevels = 1_000_000
	// A book whose updates have all looked old for this long has an absurd sequence number.
	coveredCount = 3
	coveredSpan  = int64(10 * time.Second)
)

// A replica is a book as one connection tells it, checked on every message.
type replica struct {
	// book is nil while out of sync.
	book *market.Book
	// The newest message took the sequence from prev to seq.
	prev, seq uint64
	// These say how the venue's messages would show a loss.
	sequenced, checksummed bool
	covered                streak
	// These are of the newest message, as in its event.
	time, received, delay int64
	// asked is when a snapshot was last asked for.
	asked int64
	// These are as the decoder's last verdict and snapshot had them.
	repairing, topOnly bool

	// For a book that starts from a REST snapshot.
	queue updateQueue
	known priceRange
}

// load replaces the book with a snapshot.
func (r *replica) load(v *Validator, e *event.Event) error {
	r.book, r.covered = market.NewBook(), streak{}
	r.prev, r.seq, r.repairing, r.topOnly = e.Seq, e.Seq, false, e.TopOnly
	return r.apply(v, e)
}

// update applies e if it is the next message, and reports whether it was. After an error the book
// is not to be used.
func (r *replica) update(v *Validator, e *event.Event) (applied bool, err error) {
	if e.Sequenced {
		rest := v.description.Venue.Rules.RESTSnapshots
		switch {
		case follows(e, r.seq, rest):
			r.prev, r.seq, r.covered = e.Prev, e.Seq, streak{}
		case e.Seq == r.seq && (rest || e.Prev == r.prev):
			return false, nil
		case rest && e.Seq <= r.prev && !r.covered.extend(v.now(), coveredCount, coveredSpan):
			return false, nil
		default:
			return false, fmt.Errorf("an update follows sequence number %d, but the book is at %d", e.Prev, r.seq)
		}
	}
	return true, r.apply(v, e)
}

// follows reports whether e is the update that comes after seq. An update may straddle a REST
// snapshot.
func follows(e *event.Event, seq uint64, rest bool) bool {
	return e.Sequenced && (e.Prev == seq || rest && e.Prev < seq && seq < e.Seq)
}

// apply changes the book and checks it. It adds to e the deletes that the venue leaves unsaid.
func (r *replica) apply(v *Validator, e *event.Event) error {
	for _, side := range [...][]market.Level{e.Bids, e.Asks} {
		for i := range side {
			if level := &side[i]; !v.possible(level.Price, level.Size) {
				return errors.New(impossibility(level.Price, level.Size))
			}
		}
	}
	r.book.Apply(e.Bids, e.Asks)
	r.sequenced, r.checksummed, r.time, r.received, r.delay = e.Sequenced, e.Checksummed, e.Time, e.Received, e.Delay

	rules := &v.description.Venue.Rules
	if depth := v.description.Depth; rules.CutToDepth && depth > 0 {
		e.Bids = cut(v.out, r.book.Bids, depth, e.Bids, func(gone []market.Level) { r.book.Apply(gone, nil) })
		e.Asks = cut(v.out, r.book.Asks, depth, e.Asks, func(gone []market.Level) { r.book.Apply(nil, gone) })
	}
	if r.book.Bids.Len()+r.book.Asks.Len() > maxLevels {
		return fmt.Errorf("the book is past the limit of %d levels", maxLevels)
	}
	if e.Checksummed {
		var sum uint32
		if sum, v.scratch = rules.Checksum(r.book, v.scratch[:0]); sum != e.Checksum {
			return errors.New("the checksum does not match")
		}
	}
	if !rules.MayCross && isCrossed(r.book) {
		return errors.New("the book is crossed")
	}
	return nil
}

// cut removes the levels beyond depth, and returns changes with their deletes added.
func cut(out *record.List, side *market.Ladder, depth int, changes []market.Level, remove func([]market.Level)) []market.Level {
	if side.Len() <= depth {
		return changes
	}
	start := len(out.Levels)
	out.Levels = append(out.Levels, changes...)
	for side.Len() > depth {
		worst, _ := side.Worst()
		out.Levels = append(out.Levels, market.Level{Price: worst.Price})
		remove(out.Levels[len(out.Levels)-1:])
	}
	return slices.Clip(out.Levels[start:])
}

// isCrossed does not count a locked book, whose best bid equals its best ask.
func isCrossed(book *market.Book) bool {
	bid, _ := book.Bids.Best()
	ask, found := book.Asks.Best()
	return found && bid.Price.Cmp(ask.Price) > 0
}

func (r *replica) flags() (flags record.Flags) {
	if isCrossed(r.book) {
		flags |= record.Crossed
	}
	if !r.known.holds(r.book, 1) {
		flags |= record.Partial
	}
	return flags
}
