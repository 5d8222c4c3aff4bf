package itch

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/orderbook"
)

const (
	pricePlaces = 4
	maxLocates  = 1 << 16

	notListed  = "the venue has not listed the symbol today"
	lateStart  = "the feed began in mid-day, and has had no snapshot"
	lateSymbol = "the symbol was added in mid-day, and has had no snapshot"
	dayEnded   = "the day's session has ended"
)

// A day is what the messages so far have built: the directory, and the books of the selected tickers.
type day struct {
	selection *venue.Selection
	pool      orderbook.Pool
	locates   []locate
	// listings are in a fixed order, so that output is repeatable.
	listings []*listing
	byTicker map[string]*listing
	// flaw is why messages may be missing, or "" if none is.
	flaw string
	// unrepaired means that the connection does not know of the flaw, so a snapshot must be asked for.
	unrepaired bool
	closed     bool
	// preloaded is never read.
	preloaded uint64
}

// A locate is the number by which messages name a ticker.
type locate struct {
	// ticker is its eight bytes, or 0 until a message has given it.
	ticker uint64
	// listing is nil unless the ticker is selected.
	listing *listing
	// These are set by messages that came while it had no ticker.
	missedOrder, missedTrade bool
}

// A listing is a selected ticker.
type listing struct {
	book    *orderbook.Book
	located bool
	// halt is the reason for a halt on all markets, if there is one.
	halt       string
	haltedHere bool
	// haltUntold means that word of a halt, or of its end, has been held back.
	haltUntold bool
}

func newDay(selection *venue.Selection, flaw string) *day {
	d := &day{selection: selection, pool: orderbook.Pool{Places: pricePlaces}, byTicker: map[string]*listing{}, flaw: flaw}
	d.reselect()
	return d
}

// reselect follows a change of the selection, and returns the listings that are new.
func (d *day) reselect() []*listing {
	d.listings = slices.DeleteFunc(d.listings, func(l *listing) bool {
		gone := !d.selection.Has(l.book.Symbol())
		if gone {
			delete(d.byTicker, l.book.Symbol())
			l.book.Release()
		}
		return gone
	})
	kept := len(d.listings)
	for i := range d.locates {
		at := &d.locates[i]
		if at.listing = d.list(tickerText(at.ticker)); at.listing != nil && !at.listing.located {
			at.listing.located = true
			at.listing.book.AwaitSnapshot(lateSymbol)
		}
	}
	for _, ticker := range slices.Sorted(maps.Keys(d.selection.Symbols)) {
		d.list(ticker)
	}
	return d.listings[kept:]
}

// list returns the ticker's listing, or nil if it is not selected.
func (d *day) list(ticker string) *listing {
	l := d.byTicker[ticker]
	if l != nil || !d.selection.Has(ticker) || !isTicker(ticker) || len(d.listings) == maxLocates {
		return l
	}
	l = &listing{book: d.pool.NewBook(ticker)}
	d.byTicker[ticker], d.listings = l, append(d.listings, l)
	if d.flaw == "" {
		l.book.AwaitSnapshot(notListed)
	} else {
		d.doubt(l)
	}
	return l
}

func (d *day) doubt(l *listing) {
	if d.unrepaired {
		l.book.Distrust(d.flaw)
	} else {
		l.book.AwaitSnapshot(d.flaw)
	}
}

func tickerText(ticker uint64) string {
	var text [8]byte
	binary.BigEndian.PutUint64(text[:], ticker)
	return strings.TrimRight(string(text[:]), " ")
}

func isTicker(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '*' })
}

// locateOf returns the locate of a message.
func (d *day) locateOf(message []byte) *locate {
	i := int(binary.BigEndian.Uint16(message[1:]))
	if i >= len(d.locates) {
		d.locates = append(d.locates, make([]locate, i+1-len(d.locates))...)
	}
	return &d.locates[i]
}

// name gives a locate its ticker. The directory does that first, but after a late start any message may.
func (d *day) name(out *output, at *locate, ticker uint64) {
	if old := at.listing; old != nil {
		old.book.Distrust("the venue gave the symbol's locate to another")
		out.book(old)
	}
	was := *at
	l := d.list(tickerText(ticker))
	if *at = (locate{ticker: ticker, listing: l}); l == nil {
		return
	}
	switch {
	case l.located:
		l.book.Distrust("the venue gave the symbol a second locate")
	case d.flaw != "":
	case was.missedOrder || was.ticker != 0:
		l.book.Release()
		l.book.Distrust("the symbol had orders before the venue listed it")
	default:
		l.book.Clear()
		out.halt(l, d.closed)
	}
	if l.located = true; was.missedTrade {
		out.tradesLost(l.book.Symbol(), "an order was executed before its symbol was known")
	}
	out.book(l)
}
