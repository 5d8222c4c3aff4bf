// Package orderbook builds books by price level from a venue's single orders. A decoder applies the
// messages of one event to a Book, and calls Flush once the event is whole.
package orderbook

import (
	"fmt"
	"strconv"

	"github.com/tickd/tickd/market"
)

// MaxEntries bounds the orders and levels of a Pool together. All of Nasdaq has a few million.
const MaxEntries = 20_000_000

// A Side is one half of a book.
type Side uint8

// The sides.
const (
	Bid Side = iota
	Ask
)

// Taker returns the side of the trade that executes an order on this one.
func (s Side) Taker() market.Side {
	if s == Bid {
		return market.Sell
	}
	return market.Buy
}

// An Order rests on a book. Its price is in units of the Pool's last decimal place.
type Order struct {
	Side  Side
	Price int64
	Size  uint32
}

// An order's slot holds its price, and a word that is never 0.
func (o Order) word() uint64 { return uint64(o.Size)<<2 | uint64(o.Side)<<1 | 1 }

func orderIn(s *slot[int64]) Order {
	return Order{Side: Side(s.word >> 1 & 1), Price: s.value, Size: uint32(s.word >> 2)}
}

// A Pool is the books of one decoder, which share a limit.
type Pool struct {
	// Places is how many decimal places a price has.
	Places uint8
	// Limit replaces MaxEntries, if set.
	Limit   int
	entries int
}

// A Book is one symbol's orders and levels. It is trusted from a Clear until something shows it to be
// wrong. Even then it follows its orders, since an execution takes its price from one.
type Book struct {
	pool   *Pool
	orders table[int64]
	// levels map a price to its size.
	levels [2]table[struct{}]
	// changes are those since the last Flush, unless all is owed.
	changes []change
	// owed means that the next Flush gives a snapshot, or the fault.
	owed, trusted, repairing bool
	symbol, fault            string
	// TopOnly is passed on in the book's events.
	TopOnly bool
}

// NewBook returns a book that gives no event before Clear or Distrust. The symbol is in the venue's spelling.
func (p *Pool) NewBook(symbol string) *Book { return &Book{pool: p, symbol: symbol} }

// Symbol returns what NewBook was given.
func (b *Book) Symbol() string { return b.symbol }

// Orders returns how many orders are on the book.
func (b *Book) Orders() int { return b.orders.used }

// Trusted reports whether the book is known to be right.
func (b *Book) Trusted() bool { return b.trusted }

// Fault returns why the book is not trusted, if a reason has been given.
func (b *Book) Fault() string { return b.fault }

// Clear says that the book is truly empty, as at the start of a day or of a snapshot, and so makes it trusted.
func (b *Book) Clear() {
	b.Release()
	b.trusted, b.owed = true, true
}

// Release gives a book's room back to its pool, and leaves it as NewBook made it.
func (b *Book) Release() {
	b.pool.entries -= b.orders.used + b.levels[Bid].used + b.levels[Ask].used
	*b = Book{pool: b.pool, symbol: b.symbol}
}

// Distrust says that the book may be wrong until its next Clear, and has the feed asked for a snapshot.
// Only the first reason is kept.
func (b *Book) Distrust(reason string) {
	if b.fault == "" {
		b.trusted, b.owed, b.fault = false, true, reason
	}
}

// AwaitSnapshot is Distrust for when a snapshot is on its way, or none can be had, so that none is asked for.
func (b *Book) AwaitSnapshot(reason string) {
	b.trusted, b.owed, b.repairing, b.fault = false, true, true, reason
}

func (b *Book) distrustOrder(id uint64, what string) {
	if b.fault == "" {
		b.Distrust("order " + strconv.FormatUint(id, 10) + " " + what)
	}
}

// Add puts an order on the book. One whose id is in use makes the book untrusted, and replaces the other.
func (b *Book) Add(id uint64, o Order) {
	i, found := b.orders.find(id)
	switch {
	case found:
		b.distrustOrder(id, "was added twice")
		b.rewrite(i, o)
	case b.hasRoom():
		b.pool.entries++
		b.orders.insert(i, slot[int64]{key: id, value: o.Price, word: o.word()})
		b.shift(o.Side, o.Price, int64(o.Size))
	}
}

func (b *Book) hasRoom() bool {
	limit := b.pool.Limit
	if limit == 0 {
		limit = MaxEntries
	}
	if b.pool.entries >= limit && b.fault == "" {
		b.Distrust(fmt.Sprintf("the feed is past the limit of %d orders and levels", limit))
	}
	return b.pool.entries < limit
}

// Reduce takes size off an order, which is gone once it has none, and returns the order as it was.
// Like Delete, Replace and Modify, it reports false for an unknown order, and the book is then untrusted.
func (b *Book) Reduce(id uint64, size uint32) (Order, bool) {
	i, was, found := b.known(id)
	switch {
	case !found:
	case size < was.Size:
		b.orders.slots[i].word -= uint64(size) << 2
		b.shift(was.Side, was.Price, -int64(size))
	case size > was.Size:
		b.distrustOrder(id, "lost more than its size")
		fallthrough
	default:
		b.remove(i, was)
	}
	return was, found
}

// Delete takes an order off the book.
func (b *Book) Delete(id uint64) (Order, bool) {
	i, was, found := b.known(id)
	if found {
		b.remove(i, was)
	}
	return was, found
}

// Replace puts a new order in the place of an old one, on the same side.
func (b *Book) Replace(old, id uint64, price int64, size uint32) bool {
	was, found := b.Delete(old)
	if found {
		b.Add(id, Order{Side: was.Side, Price: price, Size: size})
	}
	return found
}

// Modify sets all of an order but its id.
func (b *Book) Modify(id uint64, o Order) bool {
	i, _, found := b.known(id)
	if found {
		b.rewrite(i, o)
	}
	return found
}

func (b *Book) known(id uint64) (int, Order, bool) {
	i, found := b.orders.find(id)
	if !found {
		b.distrustOrder(id, "is not on the book")
		return 0, Order{}, false
	}
	return i, orderIn(&b.orders.slots[i]), true
}

func (b *Book) rewrite(i int, o Order) {
	s := &b.orders.slots[i]
	was := orderIn(s)
	s.value, s.word = o.Price, o.word()
	b.shift(was.Side, was.Price, -int64(was.Size))
	b.shift(o.Side, o.Price, int64(o.Size))
}

func (b *Book) remove(i int, was Order) {
	b.pool.entries--
	b.orders.remove(i)
	b.shift(was.Side, was.Price, -int64(was.Size))
}

// SetLevel is for a venue that gives levels in place of orders. Size 0 removes one.
func (b *Book) SetLevel(side Side, price int64, size uint32) {
	if was := b.sizeAt(side, price); was != 0 || size != 0 && b.hasRoom() {
		b.shift(side, price, int64(size)-was)
	}
}

// ClearLevels removes the levels that SetLevel has put on one side.
func (b *Book) ClearLevels(side Side) {
	levels := &b.levels[side]
	for _, s := range levels.slots {
		if s.word != 0 {
			b.note(side, int64(s.key), int64(s.word))
		}
	}
	b.pool.entries -= levels.used
	if levels.used = 0; len(levels.slots) > 4*leastSlots {
		levels.slots = nil
	}
	clear(levels.slots)
}

func (b *Book) sizeAt(side Side, price int64) int64 {
	if i, found := b.levels[side].find(uint64(price)); found {
		return int64(b.levels[side].slots[i].word)
	}
	return 0
}

// shift changes the size of a level.
func (b *Book) shift(side Side, price, by int64) {
	levels := &b.levels[side]
	i, found := levels.find(uint64(price))
	switch {
	case found:
		s := &levels.slots[i]
		b.note(side, price, int64(s.word))
		if size := int64(s.word) + by; size > 0 {
			s.word = uint64(size)
		} else {
			b.pool.entries--
			levels.remove(i)
		}
	case by > 0:
		b.note(side, price, 0)
		b.pool.entries++
		levels.insert(i, slot[struct{}]{key: uint64(price), word: uint64(by)})
	}
}
