package broadcast

import (
	"errors"
	"slices"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	// sliceWork is how many records are published before others get the lock. sliceLevels count as one.
	sliceWork, sliceLevels = 256, 16
	// A record with more than largeRecord levels is applied and encoded outside the lock.
	largeRecord = 2048
)

// Publish numbers a batch's records and queues them for their subscribers. It keeps no reference
// to the batch, and never waits for a subscriber. Different feeds may be published at once.
func (h *Hub) Publish(b *record.Batch) {
	h.writeTo(b.Feed.Name, func(f *feed) {
		abandoned := func() bool { return b.Abandoned != nil && b.Abandoned.Load() }
		tooEarly := f.continues && !b.Continues || f.inherits && len(b.Records) == 0 && b.Feed.Offer == nil
		if abandoned() || f.follows() || f.consolidation != nil || tooEarly {
			return
		}
		h.describe(f, b)
		_ = h.inTurns(f, b.Records, func(r *record.Record, applied *market.Book) error {
			if abandoned() {
				return errAbandoned
			}
			h.publish(f, r, applied)
			return nil
		})
		if f.inherits || f.continues { // the streams that this batch did not state were only the last validator's
			f.inherits, f.continues = false, false
			h.retire(f, func(s *stream) bool { return s.slot < 0 })
		}
	})
	h.Expire()
}

var errAbandoned = errors.New("the batch was abandoned")

// writeTo calls do as the feed's one writer, which holds up no other feed.
func (h *Hub) writeTo(name string, do func(*feed)) {
	var f *feed
	h.locked(func() { f = h.feedNamed(name) })
	f.writing.Lock()
	defer f.writing.Unlock()
	defer h.locked(func() { h.tidy(f) })
	do(f)
}

// inTurns calls take for each record under the lock, which it releases now and then. A large record
// comes encoded, and with the book that it leads to.
func (h *Hub) inTurns(f *feed, records []record.Record, take func(*record.Record, *market.Book) error) (err error) {
	for len(records) > 0 && err == nil {
		first, applied := h.prepare(f, &records[0])
		n, work := 1, 0
		for ; n < len(records); n++ {
			levels := records[n].Levels()
			if work += 1 + levels/sliceLevels; (work >= sliceWork || levels > largeRecord) && record.Separable(&records[n-1], &records[n]) {
				break
			}
		}
		h.locked(func() {
			h.checkDue(f)
			err = take(first, applied)
			for i := 1; i < n && err == nil; i++ {
				err = take(&records[i], nil)
			}
		})
		records = records[n:]
	}
	return err
}

// prepare does the heavy part of a large record. The stream's book and seq hold still meanwhile, since
// only the feed's writer moves them on.
func (h *Hub) prepare(f *feed, r *record.Record) (_ *record.Record, applied *market.Book) {
	if r.Levels() <= largeRecord {
		return r, nil
	}
	var label codec.Label
	var seq uint64
	update, isUpdate := r.Body.(*record.Update)
	h.locked(func() {
		if s := h.find(f, r); s != nil && !h.checkDue(f) {
			if label, seq = s.label, s.seq+1; isUpdate && s.value.book != nil {
				applied = s.value.book.Clone()
			}
		}
	})
	if applied != nil {
		applied.Apply(update.Bids, update.Asks)
	}
	if r = new(*r); r.Object != nil { // the batch is not ours to change, or to keep
		r.Object = slices.Clone(r.Object)
	} else if label != nil {
		r.Object = new(codec.JSON).Append(make([]byte, 0, estimate(r)), label, seq, r)
	}
	return r, applied
}

func (h *Hub) publish(f *feed, r *record.Record, applied *market.Book) {
	s := h.find(f, r)
	if status, ok := r.Body.(*record.Status); ok {
		h.applyStatus(f, s, r, *status)
		return
	}
	if s == nil {
		return
	}
	if f.isSuspended() {
		if s.suspend(); s.channel.Keeps != channel.Log {
			return // the validator will give the value again
		}
	}
	if _, isUpdate := r.Body.(*record.Update); isUpdate && s.value.book == nil {
		return
	}
	s.publish(r, applied)
}
