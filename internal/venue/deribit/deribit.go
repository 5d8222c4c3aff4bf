// Package deribit translates the public feed of Deribit, version 2.
package deribit

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const restPerSecond = 5

// Venue describes Deribit.
var Venue = &venue.Venue{
	Name:     "deribit",
	Channels: []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest, market.Liquidations},
	Carriers: map[market.Channel]market.Channel{
		market.Funding: market.Marks, market.OpenInterest: market.Marks, market.Liquidations: market.Trades,
	},
	Lacks:      lacks,
	URL:        "wss://www.deribit.com/ws/api/v2",
	RESTURL:    restURL,
	List:       list,
	TradePages: pages,
	Canonical:  canonical,
	Spell:      venue.Unchanged,
	Limits: venue.Limits{
		// Deribit publishes no rate for requests without a key, so this is a quarter of that with one.
		REST:     venue.Rate{Count: restPerSecond, Per: time.Second},
		Requests: venue.Rate{Count: 3, Per: time.Second},
		// Deribit refuses a request for its size. Clients have found 250 channels to fit.
		TopicsPerRequest: 200,
	},
	Rules: venue.Rules{TradeIDs: venue.Consecutive, FiguresOnSubscribing: true},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

func lacks(_ string, channel market.Channel) string {
	if channel == market.Liquidations {
		return "since September 2023 it hides them for an hour, so they can only be decoded from older captures; remove the channel"
	}
	return ""
}

// instrumentName matches a folded name: a coin, the quote unless it is inverse, and a term with any strike.
var instrumentName = regexp.MustCompile(`^([A-Z\d]+)(?:-(USD[A-Z]|EURR|BTC|ETH))?(?:(-PERPETUAL)|(-\d{1,2}[A-Z]{3}\d\d)(?:(-\d+(?:D\d+)?)(-[CP]))?)?$`)

// canonical puts back what folding changes: the underscore in SOL_USDC, and the d for a strike's point.
func canonical(typed string) (string, error) {
	folded := market.FoldSymbol(typed)
	if m := instrumentName.FindStringSubmatch(folded); m != nil && m[1] != folded {
		return strings.TrimSuffix(m[1]+"_"+m[2], "_") + m[3] + m[4] + strings.ToLower(m[5]) + m[6], nil
	}
	if err := naming.RefuseForeign(typed, contractName); err != nil {
		return "", err
	}
	return "", fmt.Errorf("symbol %q is not one of Deribit's; write it as in BTC-PERPETUAL, SOL_USDC-PERPETUAL or BTC-26MAR27", typed)
}

func contractName(c naming.Contract) string {
	name := c.Base
	if c.Quote != "USD" {
		name += "_" + c.Quote
	}
	switch {
	case c.IsSpot():
		return name
	case c.Perpetual:
		return name + "-PERPETUAL"
	}
	return name + strings.ToUpper(c.Expiry.Format("-2Jan06")) + strings.Replace(c.Option, ".", "d", 1)
}
