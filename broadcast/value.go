package broadcast

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

const (
	// levelBytes is roughly what one level of a book takes in JSON.
	levelBytes = 32
	// maxScratch is the largest encoding buffer that is kept for the next event.
	maxScratch = 1 << 20
	// lastValueMark ends a trade or quote that is sent as a last value.
	lastValueMark = `,"snapshot":true}`
)

// A value is what a stream holds now: its last trade or quote, or its book.
type value struct {
	seq uint64 // 0 if there is none

	object    []byte
	tradeID   []byte
	retracted bool   // object is the cancel or correction of the last trade
	marked    []byte // object with "snapshot":true, or nil

	book  *market.Book
	stamp stamp
	// owesSnapshot says that some subscriber may lack the book, so no update can be sent.
	owesSnapshot bool
	whole        *snapshot      // of seq, or nil
	tops         map[int][]byte // of seq, by depth
}

func (s *stream) dropValue() { s.value = value{} }

func (s *stream) setValue(object []byte, e *event.Event) {
	v := &s.value
	v.object, v.tradeID, v.retracted, v.marked = object, append(v.tradeID[:0], e.ID...), false, nil
	s.valueChanged()
}

// retract replaces the last trade with its cancel or correction, which only those who may hold
// the trade are sent.
func (s *stream) retract(object []byte, e *event.Event) {
	target := e.ID
	if e.Kind == event.Correction {
		target = e.Replaces
	}
	if s.value.seq != 0 && (target == "" || target == string(s.value.tradeID)) {
		s.setValue(object, e)
		s.value.retracted = true
	}
}

func (s *stream) valueChanged() {
	s.value.seq = s.seq
	for _, seat := range s.latest[:s.watching] {
		seat.member.markDirty()
	}
	s.watching = 0
}

// applyToBook reports whether there is a book to apply the event to.
func (s *stream) applyToBook(e *event.Event, current bool) bool {
	v := &s.value
	if e.Snapshot {
		v.book, v.owesSnapshot = market.NewBook(), true
	}
	if v.book == nil {
		return false
	}
	v.apply(e)
	switch {
	case s.masked && !current && s.stated.state.Actionable():
		v.owesSnapshot = true
	case v.owesSnapshot:
		s.emitSnapshot()
	default:
		s.emit(e)
		s.valueChanged()
	}
	return true
}

func (v *value) apply(e *event.Event) {
	v.book.Apply(e.Bids, e.Asks)
	v.stamp, v.whole = stampOf(e), nil
	clear(v.tops)
}

func (s *stream) emitSnapshot() {
	h, v := s.hub, &s.value
	object := h.encoder.appendSnapshot(h.scratch[:0], s.label, s.seq+1, v.stamp, v.book, wholeBook)
	if cap(object) <= maxScratch {
		h.scratch = object
	}
	s.number(object, bulk)
	v.owesSnapshot, v.whole = false, nil
	clear(v.tops)
	s.valueChanged()
}

// lastValue returns what a newcomer is given before the status, if anything.
func (s *stream) lastValue(depth int) (it item, ok bool) {
	v := &s.value
	switch {
	case v.seq == 0 || v.retracted || !s.shown.servesValue():
		return item{}, false
	case v.book == nil:
		return item{data: v.markedObject(), account: answers}, true
	case depth != wholeBook:
		return item{data: s.top(depth), account: bulk}, true
	}
	if v.whole == nil {
		book := v.book.Clone()
		v.whole = &snapshot{
			label: s.label, seq: v.seq, stamp: v.stamp, book: book,
			estimate: smallObject + levelBytes*(book.Bids.Len()+book.Asks.Len()),
		}
	}
	return item{snapshot: v.whole, account: bulk}, true
}

func (v *value) markedObject() []byte {
	if v.marked == nil {
		v.marked = slices.Concat(v.object[:len(v.object)-1], []byte(lastValueMark))
	}
	return v.marked
}

// newest returns the value as mode latest sends it, or nil.
func (s *stream) newest(depth int) []byte {
	switch {
	case s.value.book == nil:
		return s.value.object
	case s.value.owesSnapshot:
		return nil // the book may be ahead of its seq
	}
	return s.top(depth)
}

func (s *stream) top(depth int) []byte {
	h, v := s.hub, &s.value
	if v.tops == nil {
		v.tops = map[int][]byte{}
	}
	if v.tops[depth] == nil {
		h.scratch = h.encoder.appendSnapshot(h.scratch[:0], s.label, v.seq, v.stamp, v.book, depth)
		v.tops[depth] = slices.Clone(h.scratch)
	}
	return v.tops[depth]
}

// A snapshot is a book at one seq, encoded outside the hub's lock by whoever needs it first.
type snapshot struct {
	label    []byte
	seq      uint64
	stamp    stamp
	book     *market.Book
	estimate int // of its length

	once    sync.Once
	object  []byte
	encoded atomic.Bool
}

func (s *snapshot) encode() []byte {
	s.once.Do(func() {
		s.object = new(encoder).appendSnapshot(make([]byte, 0, s.estimate), s.label, s.seq, s.stamp, s.book, wholeBook)
		s.book = nil
		s.encoded.Store(true)
	})
	return s.object
}
