package validate

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A stock's prints can lie outside a good quote, so it takes stockPrints in a row, each stockMargin beyond it.
const (
	stockPrints = 3
	stockMargin = 0.005
)

// A contradiction is another channel's word against a quote or book. Channels are not in step, so it
// counts only if no value follows. Its JSON is part of the checkpoint.
type contradiction struct {
	By    market.Channel `json:"by,omitzero"`
	Since int64          `json:"since,omitzero"`
	// Prints is how many of a stock's trades in a row were outside it.
	Prints int `json:"prints,omitzero"`
}

func (s *stream) contradict(by *stream) {
	if s.contradiction.Since == 0 {
		s.contradiction.By, s.contradiction.Since = by.channel.Name, s.now()
	}
}

// crosscheck holds the event that the stream has just delivered against the symbol's quote and book.
func (s *stream) crosscheck(e *event.Event) {
	if s.delivered != s.now() || s.isLate() || s.symbol.halt != nil || s.validator.description.Venue.Rules.BuildsBooks {
		return
	}
	for _, other := range s.symbol.streams {
		if other == s {
			continue
		}
		switch bid, ask, holds := other.top(); {
		case !holds:
		case e.Kind == event.Trade && e.Time == s.time && !e.Late && !e.Backfill:
			other.checkTrade(s, e, bid, ask)
		case e.Kind == event.Quote, e.Kind == event.Book:
			s.compareTops(other, bid, ask)
		}
	}
}

// top returns the best prices of a quote or book that has a subscription of its own, and can be acted on.
func (s *stream) top() (bid, ask market.Decimal, holds bool) {
	if s.leader == nil || !s.condition.Actionable() || s.isLate() {
		return bid, ask, false
	}
	switch c := s.checker.(type) {
	case *values:
		return c.bid.Price, c.ask.Price, s.channel.Name == market.Quotes
	case *books:
		if book := s.leader.replica.book; book != nil && !c.behind && s.cadence() == 0 && s.leader.replica.known.holds(book, 1) {
			best, _ := book.Bids.Best()
			offer, _ := book.Asks.Best()
			return best.Price, offer.Price, true
		}
	}
	return bid, ask, false
}

// checkTrade looks for a trade through the top, which must have changed it.
func (s *stream) checkTrade(trades *stream, e *event.Event, bid, ask market.Decimal) {
	stocks := s.validator.description.Venue.Stocks
	if !stocks && len(e.Conditions) > 0 || s.validator.isOffExchange(e) || !s.isOlderThan(trades) { // conditions mark prints off the book
		return
	}
	margin := 0.0
	if stocks {
		margin = stockMargin
	}
	price := e.Price.Float64()
	if price >= bid.Float64()*(1-margin) && (ask.IsZero() || price <= ask.Float64()*(1+margin)) {
		s.contradiction.Prints = 0
	} else if s.contradiction.Prints++; !stocks || s.contradiction.Prints >= stockPrints {
		s.contradict(trades)
	}
}

// compareTops doubts the older of a quote and a book that differ. Sizes are left out, since
// not every venue quotes a change of size.
func (s *stream) compareTops(other *stream, otherBid, otherAsk market.Decimal) {
	bid, ask, holds := s.top()
	switch differs := bid.Cmp(otherBid) != 0 || ask.Cmp(otherAsk) != 0; {
	case !holds:
	case s.channel.Name == market.Quotes && s.sharesSequence() && other.isOlderThan(s): // the book is owed that update
		other.contradict(s)
	case differs && other.isOlderThan(s):
		other.contradict(s)
	case differs && s.isOlderThan(other):
		s.contradict(other)
	case !differs && other.contradiction.By == s.channel.Name:
		other.contradiction = contradiction{}
	}
}

func (s *stream) sharesSequence() bool {
	return s.validator.description.Venue.Rules.QuotesInBookSequence
}

// isOlderThan reports whether the stream's value is known to be from before the other's.
func (s *stream) isOlderThan(other *stream) bool {
	own, theirs := s.sequence(), other.sequence()
	switch {
	case s.sharesSequence() && own != 0 && theirs != 0:
		return own < theirs
	case s.time != 0 && other.time != 0:
		return s.time < other.time
	}
	return s.delivered+lineWait < other.delivered
}

// sequence returns the venue's number of the quote or book that is served, or 0.
func (s *stream) sequence() uint64 {
	switch c := s.checker.(type) {
	case *values:
		return c.seq
	case *books:
		return c.seq
	}
	return 0
}
