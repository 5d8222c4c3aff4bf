package market

import (
	"encoding/json"
	"iter"

	"github.com/tidwall/btree"
)

// A Level is the size on offer at one price. In an update, size 0 means that the level is gone.
type Level struct {
	Price, Size Decimal
}

// MarshalJSON writes the level as ["price","size"].
func (l Level) MarshalJSON() ([]byte, error) { return json.Marshal([2]Decimal{l.Price, l.Size}) }

// UnmarshalJSON reads ["price","size"].
func (l *Level) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[2]*Decimal{&l.Price, &l.Size})
}

// A Book is an order book, aggregated by price. It is not safe for concurrent use.
type Book struct {
	Bids, Asks *Ladder
}

// NewBook returns an empty book.
func NewBook() *Book {
	return &Book{
		Bids: newLadder(func(a, b Level) bool { return a.Price.Cmp(b.Price) > 0 }),
		Asks: newLadder(func(a, b Level) bool { return a.Price.Cmp(b.Price) < 0 }),
	}
}

// Apply sets the given levels in order, so the last entry for a price wins.
func (b *Book) Apply(bids, asks []Level) {
	b.Bids.apply(bids)
	b.Asks.apply(asks)
}

// Clone returns, in constant time, a copy that another goroutine may use.
func (b *Book) Clone() *Book {
	return &Book{Bids: &Ladder{b.Bids.levels.Copy()}, Asks: &Ladder{b.Asks.levels.Copy()}}
}

// Crossed reports whether the best bid is at or above the best ask.
func (b *Book) Crossed() bool {
	bid, hasBid := b.Bids.Best()
	ask, hasAsk := b.Asks.Best()
	return hasBid && hasAsk && bid.Price.Cmp(ask.Price) >= 0
}

// A Ladder is one side of a Book. A change costs time logarithmic in its length.
type Ladder struct {
	levels *btree.BTreeG[Level]
}

func newLadder(better func(a, b Level) bool) *Ladder {
	return &Ladder{btree.NewBTreeGOptions(better, btree.Options{Degree: 16, NoLocks: true})}
}

func (l *Ladder) apply(levels []Level) {
	for _, level := range levels {
		if level.Size.IsZero() {
			l.levels.Delete(level)
		} else {
			l.levels.Set(level)
		}
	}
}

// Len returns the number of levels.
func (l *Ladder) Len() int { return l.levels.Len() }

// Best returns the highest bid or the lowest ask, if there is one.
func (l *Ladder) Best() (Level, bool) { return l.levels.Min() }

// Worst returns the level furthest from the market, if there is one.
func (l *Ladder) Worst() (Level, bool) { return l.levels.Max() }

// All yields the levels, best first.
func (l *Ladder) All() iter.Seq[Level] { return l.levels.Scan }

// AppendTop appends the best n levels to dst, best first.
func (l *Ladder) AppendTop(dst []Level, n int) []Level {
	end := len(dst) + min(n, l.Len())
	l.levels.Scan(func(level Level) bool {
		if len(dst) < end {
			dst = append(dst, level)
		}
		return len(dst) < end
	})
	return dst
}
