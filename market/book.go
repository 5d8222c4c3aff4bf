package market

import (
	"encoding/json"
	"fmt"
)

// A Level is the size on offer at one price. In an update, size 0 means that the level is gone.
type Level struct {
	Price, Size Decimal
}

// MarshalJSON writes the level as ["price","size"].
func (l Level) MarshalJSON() ([]byte, error) { return json.Marshal([2]Decimal{l.Price, l.Size}) }

// UnmarshalJSON reads ["price","size"]. Both are required, or a missing size would read as a delete.
func (l *Level) UnmarshalJSON(text []byte) error {
	parts := [2]*Decimal{&l.Price, &l.Size}
	if err := json.Unmarshal(text, &parts); err != nil {
		return err
	}
	if parts[0] == nil || parts[1] == nil {
		return fmt.Errorf(`%.50q is not a level; write ["price","size"]`, text)
	}
	return nil
}

// A Book is an order book, aggregated by price. Make one with [NewBook]. It is not safe for
// concurrent use.
type Book struct {
	Bids, Asks *Ladder
}

// NewBook returns an empty book.
func NewBook() *Book {
	return &Book{Bids: &Ladder{worse: -1}, Asks: &Ladder{worse: 1}}
}

// Apply sets the given levels in order, so the last entry for a price wins. Each costs time
// logarithmic in the size of the book, whatever the order of prices.
func (b *Book) Apply(bids, asks []Level) {
	b.Bids.apply(bids)
	b.Asks.apply(asks)
}

// Clone returns a copy that another goroutine may use. It is cheap, since the two share their
// levels until either changes them. The call writes to b, so a read lock is not enough.
func (b *Book) Clone() *Book {
	return &Book{Bids: b.Bids.clone(), Asks: b.Asks.clone()}
}

// Crossed reports whether the best bid is at or above the best ask.
func (b *Book) Crossed() bool {
	return b.Bids.length > 0 && b.Asks.length > 0 && compare(&b.Bids.best().Price, &b.Asks.best().Price) >= 0
}
