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
	Rules:       venue.Rules{TradeIDs: venue.Unkeyed, SaleConditions: saleConditions, Unacknowledged: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// saleConditions follow the rules of the consolidated tapes.
var saleConditions = venue.SaleConditions(map[venue.Counts][]string{
	venue.InRange:   {"9", "21", "30", "32"},
	venue.InVolume:  {"3", "5", "10", "12", "17", "22", "24", "25", "26", "37"},
	venue.InNothing: {"16", "20", "39"},
})
