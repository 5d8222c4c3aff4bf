// Package massive translates the stream of US stocks from Massive, formerly Polygon.io.
package massive

import (
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes Massive. It has no default URL, since the URL decides how late the data is.
var Venue = &venue.Venue{
	Name:        "massive",
	Channels:    []market.Channel{market.Trades, market.Quotes},
	Credentials: []string{"key"},
	Canonical:   naming.USTicker,
	Spell:       venue.Unchanged,
	Wildcard:    true,
	Stocks:      true,
	Limits:      venue.Limits{TopicsPerRequest: 500, Exclusive: true},
	Rules:       venue.Rules{TradeIDs: venue.Unique, SaleConditions: saleConditions},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// saleConditions follow the rules of the consolidated tapes.
var saleConditions = venue.SaleConditions(map[venue.Counts][]string{
	venue.InRange:   {"5", "10", "22", "32", "33"},
	venue.InVolume:  {"2", "7", "12", "13", "20", "21", "29", "37", "52", "53"},
	venue.InNothing: {"15", "16", "38"},
})
