package orderbook

import (
	"encoding/binary"
	"errors"
)

// ErrState says that saved state is cut short or cannot be true.
var ErrState = errors.New("a saved book is damaged")

// Append adds the book's state to dst, for a decoder's own. Its layout is part of the recording format,
// so a change to it is a change to the version of every decoder that uses it.
func (b *Book) Append(dst []byte) []byte {
	dst = AppendText(AppendText(dst, b.symbol), b.fault)
	dst = AppendFlags(dst, b.owed, b.trusted, b.repairing, b.TopOnly)
	dst = AppendNumbers(dst, uint64(b.orders.used))
	for _, s := range b.orders.slots {
		if s.word != 0 {
			dst = AppendNumbers(dst, s.key, uint64(s.value), s.word)
		}
	}
	for side := range b.levels {
		dst = AppendNumbers(dst, uint64(b.levels[side].used))
		for _, s := range b.levels[side].slots {
			if s.word != 0 {
				dst = AppendNumbers(dst, s.key, s.word)
			}
		}
	}
	dst = AppendNumbers(dst, uint64(len(b.changes)))
	for _, c := range b.changes {
		dst = AppendNumbers(dst, uint64(c.price), uint64(c.was), uint64(c.side))
	}
	return dst
}

// ReadBook returns the book that Append saved. It is of no use once r has an error.
func (p *Pool) ReadBook(r *StateReader) *Book {
	b := p.NewBook(r.Text())
	b.fault = r.Text()
	r.Flags(&b.owed, &b.trusted, &b.repairing, &b.TopOnly)
	readTable(r, p, &b.orders, func() slot[int64] { return slot[int64]{key: r.Number(), value: int64(r.Number()), word: r.Number()} })
	for side := range b.levels {
		readTable(r, p, &b.levels[side], func() slot[struct{}] { return slot[struct{}]{key: r.Number(), word: r.Number()} })
	}
	for range r.Count(maxChanges) {
		b.changes = append(b.changes, change{int64(r.Number()), int64(r.Number()), Side(r.Number() & 1)})
	}
	return b
}

func readTable[V any](r *StateReader, p *Pool, t *table[V], next func() slot[V]) {
	count := r.Count(2*MaxEntries - p.entries) // an order that had room may have brought a level that had none
	if count > 0 {
		t.resize(count) // keys come in the order of their hashes, which would crowd a growing table
	}
	for range count {
		s := next()
		i, found := t.find(s.key)
		if found || s.word == 0 {
			r.fail()
			return
		}
		p.entries++
		t.insert(i, s)
	}
}

// AppendNumbers adds what StateReader.Number and Count read.
func AppendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// AppendText adds what StateReader.Text reads.
func AppendText(dst []byte, text string) []byte {
	return append(AppendNumbers(dst, uint64(len(text))), text...)
}

// AppendFlags adds what StateReader.Flags reads.
func AppendFlags(dst []byte, flags ...bool) []byte {
	var word uint64
	for i, set := range flags {
		if set {
			word |= 1 << i
		}
	}
	return AppendNumbers(dst, word)
}

// A StateReader reads saved state. After its first error it gives zeros.
type StateReader struct {
	rest []byte
	err  error
}

// NewStateReader returns a reader of state.
func NewStateReader(state []byte) *StateReader { return &StateReader{rest: state} }

// Err returns ErrState if anything could not be read.
func (r *StateReader) Err() error { return r.err }

func (r *StateReader) fail() { r.rest, r.err = nil, ErrState }

// Number reads one number.
func (r *StateReader) Number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Count reads how many items follow, which can be no more than limit, nor than the bytes that are left.
func (r *StateReader) Count(limit int) int {
	n := r.Number()
	if n > uint64(max(0, min(limit, len(r.rest)))) {
		r.fail()
		return 0
	}
	return int(n)
}

// Text reads a string.
func (r *StateReader) Text() string {
	n := r.Count(len(r.rest))
	text := string(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}

// Flags reads as many flags as were appended together.
func (r *StateReader) Flags(flags ...*bool) {
	word := r.Number()
	for i, flag := range flags {
		*flag = word>>i&1 != 0
	}
}
