package databento

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/venue/orderbook"
)

const stateVersion = 1

func (d *decoder) Save() (int, []byte) {
	now := &d.session
	state := orderbook.AppendText(nil, string(d.rawMetadata))
	state = orderbook.AppendFlags(state, d.live, d.unchecked, now.replaying)
	state = orderbook.AppendNumbers(state, uint64(now.replayed), uint64(now.start), uint64(now.reached), uint64(now.began), uint64(len(d.ordered)))
	for _, s := range d.ordered {
		state = orderbook.AppendFlags(s.book.Append(state), s.mark.repeating, s.inSnapshot, s.mixed)
		state = orderbook.AppendNumbers(state, uint64(s.instrument), uint64(s.tradesFrom), uint64(s.bookFrom), uint64(s.publisher),
			uint64(s.mark.time), uint64(s.mark.received), s.mark.count, s.mark.left, uint64(s.statusAt), uint64(s.bookAt))
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(d.instruments)), func(id uint32) bool { return d.instruments[id] == nil })
	state = orderbook.AppendNumbers(state, uint64(len(ids)))
	for _, id := range ids {
		state = orderbook.AppendText(orderbook.AppendNumbers(state, uint64(id)), d.instruments[id].name)
	}
	return stateVersion, state
}

func (d *decoder) Restore(version int, state []byte) (err error) {
	if version != stateVersion {
		return fmt.Errorf("its Databento state is in version %d, and this tickd reads %d", version, stateVersion)
	}
	r, now := orderbook.NewStateReader(state), &d.session
	time := func() int64 { return max(0, int64(r.Number())) }
	if d.rawMetadata = []byte(r.Text()); len(d.rawMetadata) > 0 {
		d.metadata, err = parseMetadata(d.rawMetadata)
	}
	r.Flags(&d.live, &d.unchecked, &now.replaying)
	now.replayed, now.start, now.reached, now.began = recordType(r.Number()), time(), time(), time()
	if !now.isSound() {
		return orderbook.ErrState
	}
	for range r.Count(maxSymbols) {
		s := &symbol{book: d.pool.ReadBook(r)}
		r.Flags(&s.mark.repeating, &s.inSnapshot, &s.mixed)
		s.instrument, s.tradesFrom, s.bookFrom, s.publisher = uint32(r.Number()), recordType(r.Number()), recordType(r.Number()), uint16(r.Number())
		s.mark.time, s.mark.received, s.mark.count, s.mark.left, s.statusAt, s.bookAt = time(), time(), r.Number(), r.Number(), time(), time()
		s.name = s.book.Symbol()
		d.symbols[s.name], d.ordered = s, append(d.ordered, s)
	}
	for range r.Count(maxInstruments) {
		id := uint32(r.Number())
		d.instruments[id] = d.symbols[r.Text()]
	}
	return cmp.Or(r.Err(), err)
}
