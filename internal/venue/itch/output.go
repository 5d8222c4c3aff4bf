package itch

import (
	"math"
	"strconv"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/market"
)

// An output turns what messages do into events. With no list it is silent, as while a snapshot is read.
type output struct {
	list          *event.List
	trades, books bool
	// delayed means that messages are old: trades are flagged, and books and halts are held back.
	delayed bool
	// live means that the frames are a connection's, and no file's.
	live     bool
	calendar wire.Calendar
	// stamp is that of the newest message, or 0.
	stamp int64
}

type trade struct {
	match, shares uint64
	price         int64
	side          market.Side
	conditions    []string
}

func (o *output) time() int64 {
	if o.stamp == 0 {
		return 0
	}
	return o.calendar.Time(o.stamp)
}

func (o *output) book(l *listing) {
	if o.books && (!o.delayed || !l.book.Trusted()) {
		l.book.Flush(o.list, o.time())
	}
}

func (o *output) onTrades(kind event.Kind, symbol string) *event.Event {
	e := o.list.Add(kind, market.Trades, symbol)
	e.Time, e.Backfill, e.MayRepeat = o.time(), o.delayed, o.live
	return e
}

func (o *output) trade(l *listing, t trade) {
	switch {
	case t.shares > math.MaxInt64:
		o.invalid(l, "its size is out of range")
	case o.trades:
		e := o.onTrades(event.Trade, l.book.Symbol())
		e.ID, e.Side, e.Conditions = strconv.FormatUint(t.match, 10), t.side, t.conditions
		e.Price, e.Size = market.NewDecimal(t.price, pricePlaces), market.NewDecimal(int64(t.shares), 0)
	}
}

// invalid stands for one trade that cannot be given.
func (o *output) invalid(l *listing, reason string) {
	if o.trades {
		o.onTrades(event.Invalid, l.book.Symbol()).Reason = reason
	}
}

// broken names the trade by its id alone, since to remember every trade would take memory all day.
func (o *output) broken(l *listing, match uint64) {
	if o.trades {
		o.onTrades(event.Cancel, l.book.Symbol()).ID = strconv.FormatUint(match, 10)
	}
}

func (o *output) tradesLost(symbol, reason string) { o.verdict(event.TradesLost, symbol, reason) }

// verdict is one on a symbol's trades.
func (o *output) verdict(kind event.Kind, symbol, reason string) {
	if o.trades {
		o.list.Add(kind, market.Trades, symbol).Reason = reason
	}
}

// holdUp says that all of a symbol's streams are old, though nothing is lost.
func (o *output) holdUp(symbol, reason string) {
	if o.verdict(event.Untrusted, symbol, reason); o.books {
		e := o.list.Add(event.Untrusted, market.Books, symbol)
		e.Reason, e.Repairing = reason, true
	}
}

// halt says whether the symbol is trading. Old word of that is held back, since another line may be serving
// the symbol as it is now.
func (o *output) halt(l *listing, closed bool) {
	if l.haltUntold = o.delayed && !closed; l.haltUntold || o.list == nil {
		return
	}
	e := o.list.Add(event.Halt, "", l.book.Symbol())
	switch e.Time = o.time(); {
	case closed:
		e.Reason = dayEnded
	case l.halt != "":
		e.Reason = l.halt
	case l.haltedHere:
		e.Reason = "trading is halted on Nasdaq alone"
	default:
		e.Kind = event.Resume
	}
}
