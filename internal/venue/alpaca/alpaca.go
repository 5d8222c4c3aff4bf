// Package alpaca translates Alpaca's stream of US stocks.
package alpaca

import (
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// Venue describes Alpaca. It has no default URL, since the URL decides whose data comes, and how late.
var Venue = &venue.Venue{
	Name:        "alpaca",
	Channels:    []market.Channel{market.Trades, market.Quotes},
	Credentials: []string{"key", "secret"},
	List:        list,
	ListURL:     listURL,
	Canonical:   naming.USTicker,
	Spell:       venue.Unchanged,
	Wildcard:    true,
	Stocks:      true,
	Limits:      venue.Limits{REST: venue.Rate{Count: 200, Per: time.Minute}, TopicsPerRequest: 500, Exclusive: true},
	// Exchange D merges several reporting facilities, so different trades can share every key.
	Rules: venue.Rules{TradeIDs: venue.Unkeyed, OffExchange: "D", SaleConditions: saleConditions, AmendsTrades: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// saleConditions follow the rules of the consolidated tapes.
var saleConditions = venue.SaleConditions(map[venue.Counts][]string{
	venue.InRange:   {"G", "P", "Z", "4"},
	venue.InVolume:  {"C", "H", "I", "N", "R", "T", "U", "V", "W", "7"},
	venue.InNothing: {"M", "Q", "9"},
})
