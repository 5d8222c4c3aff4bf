// Package finnhub translates Finnhub's stream of trades.
package finnhub

import (
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes Finnhub.
var Venue = &venue.Venue{
	Name:        "finnhub",
	Channels:    []market.Channel{market.Trades},
	URL:         "wss://ws.finnhub.io",
	Credentials: []string{"key"},
	Canonical:   naming.Ticker,
	Spell:       venue.Unchanged,
	Stocks:      true,
	Limits:      venue.Limits{TopicsPerRequest: 1, Exclusive: true},
	Rules:       venue.Rules{TradeIDs: venue.Unkeyed},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}
