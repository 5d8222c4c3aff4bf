// Package booksum computes the CRC-32 that a venue sends of the top of a book, written out as text.
package booksum

import (
	"hash/crc32"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/tickd/tickd/market"
)

// rowText is room for all but the rarest of levels, which are written out each time.
const rowText = 32

// A Summer computes one venue's checksums. Writing levels out is most of the work, and a message
// changes few of them, so it remembers the text of each book's best levels. Every level is still
// read from the book, and a text serves only for one that is the same in every digit: what is
// remembered can save time, but never change a sum. It is safe for concurrent use.
type Summer struct {
	// Levels is how many of each side count.
	Levels int
	// ByTurns puts a bid, then an ask, and so on. Otherwise all asks come first.
	ByTurns bool
	// Write appends one level.
	Write func(text []byte, level market.Level) []byte
	// Trim is how many bytes at the end of the text do not count.
	Trim int

	mu sync.Mutex
	// tops go by a book's address, so as not to keep it alive.
	tops map[uintptr]*top
}

// A top is a book's best levels, and their sum. Its zero value is right for an empty book.
type top struct {
	bids, asks []row
	sum        uint32
}

// A row is a level, and its text if length is not 0.
type row struct {
	level  market.Level
	text   [rowText]byte
	length int
}

// Sum is a venue.Rules.Checksum.
func (s *Summer) Sum(book *market.Book, scratch []byte) (uint32, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.topOf(book)
	bidsChanged := s.follow(&t.bids, book.Bids, +1)
	if asksChanged := s.follow(&t.asks, book.Asks, -1); bidsChanged || asksChanged {
		scratch = s.appendTop(scratch[:0], t)
		t.sum = crc32.ChecksumIEEE(scratch[:max(len(scratch)-s.Trim, 0)])
	}
	return t.sum, scratch
}

func (s *Summer) topOf(book *market.Book) *top {
	address := reflect.ValueOf(book).Pointer()
	t := s.tops[address]
	if t == nil {
		if s.tops == nil {
			s.tops = map[uintptr]*top{}
		}
		t = &top{bids: make([]row, 0, s.Levels+1), asks: make([]row, 0, s.Levels+1)}
		s.tops[address] = t
		runtime.AddCleanup(book, s.forget, address)
	}
	return t
}

func (s *Summer) forget(address uintptr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tops, address)
}

// follow makes rows the side's best levels. Cmp gives better for a price nearer the market.
func (s *Summer) follow(rows *[]row, side *market.Ladder, better int) (changed bool) {
	known, i := *rows, 0
	for level := range side.All() {
		if i == s.Levels {
			break
		}
		if i == len(known) || known[i].level.Price != level.Price || known[i].level.Size != level.Size {
			known, changed = s.place(known, i, level, better), true
		}
		i++
	}
	*rows = known[:i]
	return changed || len(known) != i
}

// place makes level the row at i, and keeps the rows that may yet follow it.
func (s *Summer) place(rows []row, i int, level market.Level, better int) []row {
	gone := i
	for gone < len(rows) && rows[gone].level.Price.Cmp(level.Price) == better {
		gone++
	}
	if rows = slices.Delete(rows, i, gone); i == len(rows) || rows[i].level.Price != level.Price {
		rows = slices.Insert(rows[:min(len(rows), s.Levels)], i, row{})
	}
	if r := &rows[i]; r.level != level {
		r.level, r.length = level, 0
	}
	return rows
}

func (s *Summer) appendTop(text []byte, t *top) []byte {
	if !s.ByTurns {
		return s.appendRows(s.appendRows(text, t.asks), t.bids)
	}
	both := min(len(t.bids), len(t.asks))
	for i := range both {
		text = s.appendRow(s.appendRow(text, &t.bids[i]), &t.asks[i])
	}
	return s.appendRows(s.appendRows(text, t.bids[both:]), t.asks[both:])
}

func (s *Summer) appendRows(text []byte, rows []row) []byte {
	for i := range rows {
		text = s.appendRow(text, &rows[i])
	}
	return text
}

func (s *Summer) appendRow(text []byte, r *row) []byte {
	start := len(text)
	if r.length > 0 && cap(text)-start >= rowText {
		*(*[rowText]byte)(text[start : start+rowText]) = r.text // a copy of a fixed size needs no call
		return text[:start+r.length]
	}
	if text = s.Write(text, r.level); len(text)-start <= rowText {
		r.length = copy(r.text[:], text[start:])
	}
	return slices.Grow(text, rowText)
}
