package orderbook

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// maxChanges is how many changes may wait for a Flush before a snapshot takes their place.
const maxChanges = 1024

// A change is a level that has been touched, with the size that it had.
type change struct {
	price, was int64
	side       Side
}

func (b *Book) note(side Side, price, was int64) {
	switch {
	case b.owed || !b.trusted:
	case len(b.changes) == maxChanges:
		b.owed, b.changes = true, nil
	default:
		b.changes = append(b.changes, change{price, was, side})
	}
}

// Restate makes the next Flush give all that there is to say, for a validator that may not have it.
func (b *Book) Restate() { b.owed = b.trusted || b.fault != "" }

// Flush adds at most one event: the levels that have changed, a snapshot, or why the book is not
// trusted. Call it only when the venue's event is whole. A book that nobody wants need never be flushed.
func (b *Book) Flush(dst *event.List, time int64) {
	switch {
	case !b.trusted && b.owed:
		e := dst.Add(event.Untrusted, market.Books, b.symbol)
		e.Reason, e.Repairing = b.fault, b.repairing
	case b.owed:
		b.changes = b.changes[:0]
		for side := range b.levels {
			for _, s := range b.levels[side].slots {
				if s.word != 0 {
					b.changes = append(b.changes, change{price: int64(s.key), side: Side(side)})
				}
			}
		}
		b.addLevels(dst, time)
		b.changes = nil
	case len(b.changes) > 0:
		b.addLevels(dst, time)
	}
	b.owed, b.changes = false, b.changes[:0]
}

// bestFirst puts the bids before the asks.
func bestFirst(a, b change) int {
	switch {
	case a.side != b.side:
		return cmp.Compare(a.side, b.side)
	case a.side == Bid:
		return cmp.Compare(b.price, a.price)
	}
	return cmp.Compare(a.price, b.price)
}

func (b *Book) addLevels(dst *event.List, time int64) {
	if b.owed {
		slices.SortFunc(b.changes, bestFirst)
	} else if len(b.changes) > 1 {
		slices.SortStableFunc(b.changes, bestFirst) // a level's first change has its size at the last Flush
	}
	start, bids := len(dst.Levels), 0
	for i, c := range b.changes {
		if i > 0 && c.price == b.changes[i-1].price && c.side == b.changes[i-1].side {
			continue
		}
		if size := b.sizeAt(c.side, c.price); size != c.was {
			dst.Levels = append(dst.Levels, market.Level{Price: market.NewDecimal(c.price, b.pool.Places), Size: market.NewDecimal(size, 0)})
			if c.side == Bid {
				bids++
			}
		}
	}
	if levels := dst.LevelsFrom(start); len(levels) > 0 || b.owed {
		e := dst.Add(event.Book, market.Books, b.symbol)
		e.Time, e.Snapshot, e.TopOnly, e.Bids, e.Asks = time, b.owed, b.TopOnly, levels[:bids:bids], levels[bids:]
	}
}
