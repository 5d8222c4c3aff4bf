// Package binance translates the spot market of Binance and of Binance.US.
package binance

import (
	"net/http"
	"time"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const defaultDepth = 1000

// Venue describes Binance.
var Venue = &venue.Venue{
	Name:         "binance",
	Channels:     []market.Channel{market.Trades, market.Quotes, market.Books},
	URL:          "wss://stream.binance.com:9443/stream",
	RESTURL:      restURL,
	List:         listAt(venue.Request{Path: "/api/v3/exchangeInfo", Weight: 20}, instrument.Spot),
	TradePages:   spotPages,
	Depths:       []int{100, 500, 1000, 5000},
	DefaultDepth: defaultDepth,
	Canonical:    naming.Pair,
	Spell:        venue.Joined,
	Hints: map[int]string{
		http.StatusUnavailableForLegalReasons: "from the US, set url to wss://stream.binance.us:9443/stream",
		http.StatusForbidden:                  "Binance's firewall has blocked this address",
		http.StatusTeapot:                     "Binance has banned this address for too many requests",
	},
	RefusesSymbol: refusesSymbol,
	Limits: venue.Limits{
		Dials: venue.Rate{Count: 300, Per: 5 * time.Minute},
		REST:  venue.Rate{Count: 6000, Per: time.Minute},
		// Binance allows five messages a second, of which one is left for a pong. The longer span is
		// for messages that the network bunches up.
		Messages:            venue.Rate{Count: 4, Per: 1200 * time.Millisecond},
		TopicsPerRequest:    100,
		TopicsPerConnection: 1024,
		MaxAge:              24*time.Hour - 10*time.Minute,
	},
	Rules: venue.Rules{TradeIDs: venue.Consecutive, SharedSequence: true, RESTSnapshots: true, QuotesInBookSequence: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

var restURL = venue.ByHost(map[string]string{
	"stream.binance.com":         "https://api.binance.com",
	"stream.binance.us":          "https://api.binance.us",
	"data-stream.binance.vision": "https://data-api.binance.vision",
})
