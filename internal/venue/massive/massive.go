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
	Rules:       venue.Rules{TradeIDs: venue.Unique},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}
