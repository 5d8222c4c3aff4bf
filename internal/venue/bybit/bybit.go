// Package bybit translates the public feeds of Bybit, version 5: spot, or linear or inverse by its URL.
package bybit

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const defaultDepth = 200

// Venue describes Bybit.
var Venue = &venue.Venue{
	Name:         "bybit",
	Channels:     []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest, market.Liquidations},
	Carriers:     map[market.Channel]market.Channel{market.Funding: market.Marks, market.OpenInterest: market.Marks},
	Lacks:        lacks,
	URL:          "wss://stream.bybit.com/v5/public/spot",
	RESTURL:      restURL,
	List:         list,
	TradePages:   pages,
	Depths:       []int{50, 200, 1000},
	DefaultDepth: defaultDepth,
	Canonical:    canonical,
	Spell:        spell,
	Hints: map[int]string{
		http.StatusForbidden: "Bybit blocks addresses in the US and mainland China, and any that pass its rate limit",
	},
	Limits: venue.Limits{
		Dials:            venue.Rate{Count: 500, Per: 5 * time.Minute},
		BlockedFor:       10 * time.Minute,
		REST:             venue.Rate{Count: 600, Per: 5 * time.Second},
		TopicsPerRequest: 10,
		// A connection's topics may total 21,000 characters, which leaves 42 for each.
		TopicsPerConnection: 500,
		PingEvery:           18 * time.Second,
	},
	Rules: venue.Rules{TradeIDs: venue.Unique, CutToDepth: true, QuoteOnSubscribing: true, FiguresOnSubscribing: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// expiry matches the end of a dated future's name, as in BTC-USDT-26MAR27.
var expiry = regexp.MustCompile(`-\d{1,2}[A-Z]{3}\d\d$`)

// canonical takes BTC-USDT, BTC-PERP for a USDC perpetual, and a pair or a coin with an expiry.
func canonical(typed string) (string, error) {
	if err := naming.RefuseForeign(typed, contractName); err != nil {
		return "", err
	}
	folded := market.FoldSymbol(typed)
	if base, ok := strings.CutSuffix(folded, "PERP"); ok && base != "" && !strings.Contains(base, "-") {
		return "", fmt.Errorf("symbol %q is not a pair; for the USDC perpetual, write %q", typed, base+"-PERP")
	}
	symbol, err := naming.Instrument(typed)
	if err == nil && strings.Count(expiry.ReplaceAllString(symbol, ""), "-") > 1 {
		return "", fmt.Errorf("symbol %q has too many parts; write BTC-USDT, also for a perpetual, or BTC-USDT-26MAR27 for a future", typed)
	}
	return symbol, err
}

// contractName adds the url for a derivative, since the same symbol on the default one is the spot pair.
func contractName(c naming.Contract) string {
	name, category := c.Pair(), "linear"
	date := strings.ToUpper(c.Expiry.Format("-02Jan06"))
	switch {
	case c.IsSpot():
		return name
	case c.Option != "":
		return ""
	case c.Quote == "USD" && c.Perpetual:
		category = "inverse"
	case c.Quote == "USD":
		name, category = name+string(naming.MonthCodes[c.Expiry.Month()-1])+c.Expiry.Format("06"), "inverse"
	case c.Quote == "USDC" && c.Perpetual:
		name = c.Base + "-PERP"
	case c.Quote == "USDC":
		name = c.Base + date
	case !c.Perpetual:
		name += date
	}
	return fmt.Sprintf(`%s, in a feed with url = "wss://stream.bybit.com/v5/public/%s"`, name, category)
}

// spell joins base and quote, and keeps the dash before an expiry.
func spell(symbol string) string {
	date := expiry.FindString(symbol)
	return venue.Joined(strings.TrimSuffix(symbol, date)) + date
}
