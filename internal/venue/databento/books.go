package databento

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/orderbook"
)

const (
	levelsAt  = 48
	levelSize = 32
)

// depths rank the types of record that a book can be made from.
var depths = [256]int{topRecord: 1, tenRecord: 10, orderRecord: 11}

func (s *symbol) dropBook() {
	s.book.Release()
	s.bookFrom, s.inSnapshot, s.mixed = noRecord, false, false
}

func (s *symbol) distrust(dst *event.List, reason string) {
	if s.book.Trusted() {
		s.book.Distrust(reason)
		s.book.Flush(dst, 0)
	}
}

// changeBook reports whether the book is whole, or known to be wrong.
func (s *symbol) changeBook(r record, c change) bool {
	kind := r.kind()
	// Older files have no clear before a snapshot.
	begins := kind != orderRecord || c.action == 'R' || c.flags&topOfBook != 0 || c.flags&inSnapshot != 0 && !s.inSnapshot
	switch {
	case s.mixed, depths[kind] < depths[s.bookFrom], kind != s.bookFrom && s.bookFrom != noRecord && !begins:
		return false
	case kind != s.bookFrom && !begins:
		s.book.Distrust("the book began without a snapshot")
		return true
	case kind != s.bookFrom:
		s.dropBook()
		s.bookFrom, s.publisher = kind, r.publisher()
	case r.publisher() != s.publisher:
		s.mixed = true
		s.book.AwaitSnapshot("the dataset has the books of several venues, which cannot be served as one")
		return true
	}

	switch {
	case kind == orderRecord:
		s.takeOrder(r, c)
	case c.flags&endsEvent != 0 && c.flags&maybeWrong == 0: // each has all the levels, so no other matters
		s.takeLevels(r)
	}
	if c.flags&maybeWrong != 0 {
		s.book.Distrust("Databento says that the book may be wrong, after a gap in its own feed")
	}
	if s.bookAt = r.time(); c.flags&inSnapshot != 0 {
		s.bookAt = r.received() // its time is that of its last order, which may be days old
	}
	return c.flags&endsEvent != 0 || !s.book.Trusted()
}

func (s *symbol) takeLevels(r record) {
	if !s.book.Trusted() {
		s.book.Clear()
		s.book.TopOnly = r.kind() == topRecord
	}
	for _, side := range [...]orderbook.Side{orderbook.Bid, orderbook.Ask} {
		s.book.ClearLevels(side)
		for i := range depths[r.kind()] {
			level := r[levelsAt+i*levelSize:]
			s.setLevel(side, level.i64(8*int(side)), level.u32(16+4*int(side)))
		}
	}
}

func (s *symbol) setLevel(side orderbook.Side, price int64, size uint32) {
	if price != noPrice {
		s.book.SetLevel(side, price, size)
	}
}

func (s *symbol) takeOrder(r record, c change) {
	isTop, isSnapshot := c.flags&topOfBook != 0, c.flags&inSnapshot != 0
	if c.action == 'R' || isSnapshot && !s.inSnapshot || isTop && (!s.book.Trusted() || !s.book.TopOnly) {
		s.book.Clear()
		s.book.TopOnly = isTop
	}
	s.inSnapshot = isSnapshot
	id, order := uint64(r.i64(16)), orderbook.Order{Price: c.price, Size: c.size}
	if c.side == 'A' {
		order.Side = orderbook.Ask
	}
	switch {
	case c.action != 'A' && c.action != 'M' && c.action != 'C':
	case c.side != 'A' && c.side != 'B':
		s.book.Distrust("an order has no side")
	case isTop:
		s.book.ClearLevels(order.Side)
		s.setLevel(order.Side, c.price, c.size)
	case c.action == 'C':
		s.book.Reduce(id, c.size)
	case c.price == noPrice:
		s.book.Distrust("an order has no price")
	case c.action == 'A':
		s.book.Add(id, order)
	default:
		s.book.Modify(id, order)
	}
}
