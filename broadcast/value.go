package broadcast

import (
	"hash/maphash"

	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	// wholeBook is the depth that leaves no level out.
	wholeBook = math.MaxInt
	// maxScratch is the largest encoding buffer that is kept for the next record.
	maxScratch = 1 << 20
)

// estimate returns about how long a record's object is.
func estimate(r *record.Record) int { return 160 + 32*r.Levels() }

// A value is what a stream holds now: its last object, or its book.
type value struct {
	seq uint64 // 0 if there is none

	object []byte
	// These are the hashes of the last trade's id and exchange, each of which has its own ids.
	tradeID, exchange uint64
	retracted         bool   // object is the cancel or correction of the last trade
	marked            []byte // object as a last value, or nil
	start             int64  // of a candle

	book *market.Book
	// These are of the book's newest record.
	time, received int64
	flags          record.Flags
	whole          *tag           // with the snapshot of seq, or nil
	tops           map[int][]byte // of seq, by depth
}

// isAmendedBy reports whether a cancel or correction may be of the last trade.
func (v *value) isAmendedBy(amendment *record.Trade) bool {
	target := amendment.ID
	if amendment.Kind == event.Correction {
		target = amendment.Replaces
	}
	sameExchange := amendment.Exchange == "" || v.exchange == 0 || hashOf(amendment.Exchange) == v.exchange
	return v.seq != 0 && sameExchange && (target == "" || hashOf(target) == v.tradeID)
}

var hashSeed = maphash.MakeSeed()

func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(hashSeed, text)
}

// keep takes what the stream's newest record does to its value.
func (s *stream) keep(r *record.Record, object []byte, applied *market.Book) {
	v := &s.value
	switch body := r.Body.(type) {
	case *record.Trade:
		// A cancel or correction of the last trade takes its place, for those alone who may hold it.
		amends := body.Kind != event.Trade
		if r.Flags&record.Late != 0 || amends && !r.Last && !v.isAmendedBy(body) {
			return
		}
		v.object, v.tradeID, v.exchange, v.retracted, v.marked = object, hashOf(body.ID), hashOf(body.Exchange), amends, nil
	case *record.Quote, record.Figures:
		v.object, v.marked = object, nil
	case *record.Candle:
		if body.Start < v.start {
			return
		}
		v.object, v.start, v.marked = object, body.Start, nil
	case record.Snapshot:
		v.setBook(body.Book, r)
	case *record.Update:
		if applied == nil {
			applied = v.book
			applied.Apply(body.Bids, body.Asks)
		}
		v.setBook(applied, r)
	case *record.Gap:
		if !s.status.ServesValue() {
			*v = value{} // it is no longer known to be the last
		}
		return
	default:
		return
	}
	v.seq = s.seq
	for _, m := range s.latest[:s.watching] {
		m.markDirty()
	}
	s.watching = 0
	if s.legs != nil {
		s.offerValue(r)
	}
}

func (v *value) setBook(book *market.Book, r *record.Record) {
	v.book, v.time, v.received, v.flags, v.whole = book, r.Time, r.Received, r.Flags, nil
	clear(v.tops)
}

func (s *stream) bookRecord(book *market.Book) record.Record {
	v := &s.value
	return record.Record{Body: record.Snapshot{Book: book}, Channel: s.channel, Time: v.time, Received: v.received, Flags: v.flags}
}

// lastValue returns what a newcomer is given before the status, if anything.
func (s *stream) lastValue(depth int) (it item, ok bool) {
	v := &s.value
	switch {
	case v.seq == 0 || v.retracted || !s.status.ServesValue():
		return item{}, false
	case v.book == nil:
		return item{data: v.markedObject(), account: answers}, true
	case depth != wholeBook:
		return item{data: s.newest(depth), account: bulk}, true
	}
	if v.whole == nil {
		r := s.bookRecord(v.book.Clone())
		v.whole = &tag{snapshot: &snapshot{label: s.label, seq: v.seq, record: r, estimate: estimate(&r)}}
	}
	return item{tag: v.whole, account: bulk}, true
}

func (v *value) markedObject() []byte {
	if v.marked == nil {
		v.marked = codec.MarkLast(v.object)
	}
	return v.marked
}

// newest returns the value as mode latest sends it.
func (s *stream) newest(depth int) []byte {
	h, v := s.hub, &s.value
	if v.book == nil {
		return v.object
	}
	if v.tops == nil {
		v.tops = map[int][]byte{}
	}
	if v.tops[depth] == nil {
		r := s.bookRecord(v.book)
		h.scratch = h.encoder.AppendTop(h.scratch[:0], s.label, v.seq, &r, depth)
		v.tops[depth] = slices.Clone(h.scratch)
	}
	return v.tops[depth]
}

// A snapshot is a book at one seq, encoded outside the hub's lock by whoever needs it first.
type snapshot struct {
	label    codec.Label
	seq      uint64
	record   record.Record
	estimate int // of its length

	once    sync.Once
	object  []byte
	encoded atomic.Bool
}

func (s *snapshot) encode() []byte {
	s.once.Do(func() {
		s.object = new(codec.JSON).Append(make([]byte, 0, s.estimate), s.label, s.seq, &s.record)
		s.record = record.Record{}
		s.encoded.Store(true)
	})
	return s.object
}
