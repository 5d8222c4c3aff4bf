// Package kraken translates version 2 of Kraken's spot feed.
package kraken

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const defaultDepth = 10

// Venue describes Kraken.
var Venue = &venue.Venue{
	Name:         "kraken",
	Channels:     []market.Channel{market.Trades, market.Quotes, market.Books},
	URL:          "wss://ws.kraken.com/v2",
	RESTURL:      restURL,
	List:         list,
	TradePages:   pages,
	Depths:       []int{10, 25, 100, 500, 1000},
	DefaultDepth: defaultDepth,
	Canonical:    canonical,
	Spell:        spell,
	Limits: venue.Limits{
		// Kraken bans an address at "about" 150.
		Dials: venue.Rate{Count: 120, Per: 10 * time.Minute},
		REST:  venue.Rate{Count: 1, Per: time.Second},
		// It publishes no rate for requests, but says when they come too fast.
		ConnectionRequests: []venue.Rate{{Count: 5, Per: time.Second}},
		TopicsPerRequest:   100,
		PingEvery:          30 * time.Second,
	},
	Rules: venue.Rules{TradeIDs: venue.Consecutive, CutToDepth: true, QuoteOnSubscribing: true, Checksum: checksum.Sum},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// oldCodes are still those of Kraken's REST API, but this feed refuses them.
var oldCodes = map[string]string{"XBT": "BTC", "XDG": "DOGE"}

// tokenizedStock matches a base such as AAPLx, whose small x is part of its name.
var tokenizedStock = regexp.MustCompile(`^\s*[A-Z][A-Z.]*x\s*[-/_]`)

func canonical(typed string) (string, error) {
	symbol, err := naming.Pair(typed)
	if err != nil {
		return "", err
	}
	base, quote, _ := strings.Cut(symbol, "-")
	if current := cmp.Or(oldCodes[base], base) + "-" + cmp.Or(oldCodes[quote], quote); current != symbol {
		return "", fmt.Errorf("symbol %q has a code that kraken's feed no longer takes; write %s", typed, current)
	}
	if tokenizedStock.MatchString(typed) {
		return strings.TrimSuffix(base, "X") + "x-" + quote, nil
	}
	return symbol, nil
}

func spell(symbol string) string { return strings.Replace(symbol, "-", "/", 1) }
