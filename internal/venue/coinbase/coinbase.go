// Package coinbase translates the feed of Coinbase Exchange. Advanced Trade is another protocol.
package coinbase

import (
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes Coinbase Exchange.
var Venue = &venue.Venue{
	Name:       "coinbase",
	Channels:   []market.Channel{market.Trades, market.Quotes, market.Books},
	URL:        "wss://ws-feed.exchange.coinbase.com",
	RESTURL:    restURL,
	List:       list,
	TradePages: pages,
	Canonical:  naming.Pair,
	Spell:      venue.Unchanged,
	Limits: venue.Limits{
		Dials:            venue.Rate{Count: 8, Per: time.Second},
		REST:             venue.Rate{Count: 10, Per: time.Second},
		Requests:         venue.Rate{Count: 100, Per: time.Second},
		TopicsPerRequest: 100,
		// Coinbase cuts off a connection that it finds slow, and advises that busy products share none.
		Spread: 4,
	},
	// The ticker channel moves only on a trade, so it is no source of quotes.
	Rules: venue.Rules{TradeIDs: venue.Consecutive, QuotesFromBook: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}
