package validate

import (
	"cmp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// latePrints is how long after a halt a trade may still be the late report of one from before it.
const latePrints = int64(time.Minute)

// A halt is the venue's word that a symbol is not trading.
type halt struct {
	reason string
	since  int64
	// unsure means that the venue's word of its end may have been missed, so new trading ends it.
	unsure bool
}

func (sym *symbol) mayMissResume() {
	if sym.halt != nil {
		sym.halt.unsure = true
	}
}

// showsTrading reports whether the event ends a halt that is unsure. Quoting resumes a little before
// trading does, so a quote counts only where no trade can tell.
func (sym *symbol) showsTrading(e *event.Event) bool {
	switch h := sym.halt; {
	case h == nil || !h.unsure:
		return false
	case e.Kind == event.Quote:
		return sym.stream(market.Trades) == nil && e.Time > h.since && isRegular(e)
	default:
		return e.Kind == event.Trade && !e.Late && e.Time > h.since+latePrints
	}
}

func isRegular(quote *event.Event) bool {
	return !quote.Irregular && quote.Bid.Price.Sign() > 0 && quote.Ask.Price.Cmp(quote.Bid.Price) >= 0
}

// haltVenue takes the venue's word that all of its matching has stopped, or has resumed.
func (v *Validator) haltVenue(e *event.Event) {
	if v.haltHeard = true; v.halt == nil && e.Kind == event.Resume {
		return
	}
	v.halt = haltOf(e)
	for _, s := range v.streams { // in their fixed order
		if s == s.symbol.streams[0] {
			s.symbol.checkHalt(e)
		}
	}
}

func haltOf(e *event.Event) *halt {
	if e.Kind != event.Halt {
		return nil
	}
	return &halt{reason: strings.Clone(e.Reason), since: cmp.Or(e.Time, e.Received)}
}

// newSymbol returns one that shares the venue's halt, if there is any.
func (v *Validator) newSymbol(name string) *symbol {
	sym := &symbol{name: name}
	if v.halt != nil {
		sym.halt = new(*v.halt)
	}
	return sym
}

// checkHalt begins or ends the symbol's halt, if the event does.
func (sym *symbol) checkHalt(e *event.Event) {
	if e.Kind != event.Halt && e.Kind != event.Resume && !sym.showsTrading(e) {
		return
	}
	resumed := sym.halt != nil && e.Kind != event.Halt
	sym.halt, sym.haltHeard = haltOf(e), true
	var inSync *stream
	for _, s := range sym.streams {
		if !resumed || !s.condition.Actionable() {
			s.announce()
			continue
		}
		if s.channel.Keeps == channel.Book {
			inSync = s
		}
		s.set(market.Waiting, "trading has resumed") // a value from before the halt no longer holds
	}
	if inSync != nil { // but a book has been kept up throughout
		inSync.checker.restate()
	}
}
