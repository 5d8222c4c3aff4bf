package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// maxBetween bounds the trades that FetchBetween holds.
const maxBetween = 100_000

// ErrUnfetchable is wrapped by an error of FetchBetween's that trying again would not mend.
var ErrUnfetchable = errors.New("the trades cannot be fetched")

// FetchBetween returns every trade between two that subscribers were given, oldest first, or an error. Of those two it
// needs only what the protocol's objects say. get returns a page.
func FetchBetween(v *venue.Venue, symbol string, before, after *event.Event, get func(venue.Span) ([]byte, error)) ([]event.Event, error) {
	read := func(span venue.Span) ([]event.Event, error) {
		var page event.List
		body, err := get(span)
		if err == nil {
			err = v.TradePages.Read(&page, body, v.Spell(symbol))
		}
		return page.Events, cmp.Or(err, checkPage(v, symbol, page.Events))
	}
	between := betweenSerials
	if v.Rules.TradeIDs != venue.Consecutive {
		between = betweenKeys
	}
	trades, err := between(v.TradePages, before, after, read)
	if bad := slices.IndexFunc(trades, func(e event.Event) bool { return e.Kind != event.Trade }); bad >= 0 {
		return nil, fmt.Errorf("%w: %s%s", ErrUnfetchable, rejectedReason, trades[bad].Reason)
	}
	return trades, err
}

type pageReader func(venue.Span) ([]event.Event, error)

func sameAs(trade *event.Event) func(*event.Event) bool {
	return func(e *event.Event) bool { return e.ID == trade.ID && fingerprintOf(e) == fingerprintOf(trade) }
}

func betweenKeys(_ *venue.TradePages, before, after *event.Event, read pageReader) ([]event.Event, error) {
	page, err := read(venue.Span{})
	if err != nil {
		return nil, err
	}
	from, to, err := cutPage(page, before.Time, sameAs(before), sameAs(after))
	if errors.Is(err, errOutOfReach) {
		return nil, fmt.Errorf("%w: %w", ErrUnfetchable, err)
	} else if err != nil {
		return nil, err
	}
	trades := page[from+1 : to]
	if slices.ContainsFunc(trades, func(e event.Event) bool { return e.Time == before.Time || e.Time == after.Time }) {
		return nil, fmt.Errorf("%w: trades of one moment could be in another order than on the stream", ErrUnfetchable)
	}
	return trades, nil
}

func betweenSerials(pages *venue.TradePages, before, after *event.Event, read pageReader) ([]event.Event, error) {
	first, err := serialOf(pages, before, read)
	if err != nil {
		return nil, err
	}
	last, err := serialOf(pages, after, read)
	switch {
	case err != nil, last == first+1:
		return nil, err
	case first == 0, last <= first, last-first > maxBetween:
		return nil, fmt.Errorf("%w: their ids go from %d to %d, and at most %d are fetched", ErrUnfetchable, first, last, maxBetween)
	}

	h := newHole(first, last, edge{time: before.Time}, edge{time: after.Time}) // with both of the stream's trades in it
	for !h.isFull() {
		had, span := len(h.found), h.span()
		page, err := read(span)
		if err == nil {
			err = h.take(page)
		}
		if err == nil && len(h.found) == had && h.span() == span {
			err = errNotYet
		}
		if err != nil {
			return nil, err
		}
	}
	trades := make([]event.Event, 0, len(h.found))
	for serial := first; serial <= last; serial++ {
		trades = append(trades, h.found[serial])
	}
	if fills := countFills(trades[1:], after); fills > 0 && isFillOf(&trades[0], before) {
		return trades[1 : len(trades)-fills], nil
	}
	return nil, errOtherTrades
}

func serialOf(pages *venue.TradePages, trade *event.Event, read pageReader) (uint64, error) {
	if !pages.SerialsApart {
		serial, err := strconv.ParseUint(trade.ID, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%w: the id %.50q is no number", ErrUnfetchable, trade.ID)
		}
		return serial, nil
	}
	page, err := read(venue.Span{Since: trade.Time})
	for i := range page {
		if err == nil && sameAs(trade)(&page[i]) {
			return page[i].Serial.Last, nil
		}
	}
	return 0, cmp.Or(err, errOtherTrades)
}

// isFillOf reports whether REST's trade can be the whole or a part of the stream's, which may merge several.
func isFillOf(fill, trade *event.Event) bool {
	return fill.Price.Cmp(trade.Price) == 0 && fill.Side == trade.Side && fill.Size.Cmp(trade.Size) <= 0
}

// countFills returns how many of the last fills make up the stream's trade, or 0 if none do.
func countFills(fills []event.Event, trade *event.Event) int {
	var size market.Decimal
	for i := len(fills) - 1; i >= 0 && isFillOf(&fills[i], trade); i-- {
		if size, _ = size.Add(fills[i].Size); size.Cmp(trade.Size) == 0 { // a sum that overflows matches none
			return len(fills) - i
		}
	}
	return 0
}
