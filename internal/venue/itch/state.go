package itch

import (
	"fmt"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/orderbook"
)

// stateVersion changes with the layout below, which is part of the recording format.
const stateVersion = 1

func (d *decoder) Save() (int, []byte) {
	state := orderbook.AppendText(nil, d.session)
	state = orderbook.AppendNumbers(state, d.next, uint64(d.lastRead), uint64(d.out.stamp), uint64(d.snapshotStamp))
	state = orderbook.AppendFlags(state, d.out.trades, d.out.books, d.out.delayed, d.out.live, len(d.untold) > 0, d.snapshot != nil)
	if state = d.day.append(state); d.snapshot != nil {
		state = d.snapshot.append(state)
	}
	return stateVersion, state
}

func (d *decoder) Restore(version int, state []byte) error {
	if version != stateVersion {
		return fmt.Errorf("its ITCH books are of version %d, and this tickd reads version %d", version, stateVersion)
	}
	r := orderbook.NewStateReader(state)
	d.session, d.next, d.lastRead = r.Text(), r.Number(), int64(r.Number())
	d.out.stamp, d.snapshotStamp = int64(r.Number()), int64(r.Number())
	var untold, inSnapshot bool
	r.Flags(&d.out.trades, &d.out.books, &d.out.delayed, &d.out.live, &untold, &inSnapshot)
	if d.day = readDay(r, &d.selection); inSnapshot {
		d.snapshot = readDay(r, &d.selection)
	}
	if untold {
		d.untold = append(d.untold, d.day.listings...)
	}
	return r.Err()
}

func (d *day) append(state []byte) []byte {
	state = orderbook.AppendFlags(orderbook.AppendText(state, d.flaw), d.unrepaired, d.closed)
	state = orderbook.AppendNumbers(state, uint64(len(d.locates)))
	for _, at := range d.locates {
		state = orderbook.AppendFlags(orderbook.AppendNumbers(state, at.ticker), at.missedOrder, at.missedTrade)
	}
	state = orderbook.AppendNumbers(state, uint64(len(d.listings)))
	for _, l := range d.listings {
		state = orderbook.AppendFlags(orderbook.AppendText(l.book.Append(state), l.halt), l.located, l.haltedHere, l.haltUntold)
	}
	return state
}

// readDay leaves it to reselect to give the locates their listings.
func readDay(r *orderbook.StateReader, selection *venue.Selection) *day {
	d := newDay(selection, r.Text())
	r.Flags(&d.unrepaired, &d.closed)
	d.locates = make([]locate, r.Count(maxLocates))
	for i := range d.locates {
		at := &d.locates[i]
		at.ticker = r.Number()
		r.Flags(&at.missedOrder, &at.missedTrade)
	}
	for range r.Count(maxLocates) {
		l := &listing{book: d.pool.ReadBook(r), halt: r.Text()}
		r.Flags(&l.located, &l.haltedHere, &l.haltUntold)
		d.byTicker[l.book.Symbol()], d.listings = l, append(d.listings, l)
	}
	return d
}
