// Package sim translates tickd's built-in exchange, whose dialect package simulator describes.
package sim

import (
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes the built-in exchange. It has no URL until a feed starts one.
var Venue = &venue.Venue{
	Name:      "sim",
	Channels:  []market.Channel{market.Trades, market.Quotes, market.Books},
	Canonical: venue.Pair,
	Spell:     venue.Unchanged,
	Simulated: true,
	Limits:    venue.Limits{TopicsPerRequest: 500},
	Rules:     venue.Rules{TradeIDs: venue.Consecutive, SharedSequence: true},
}
