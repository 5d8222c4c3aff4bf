// Package hyperliquid translates the public feed of Hyperliquid.
package hyperliquid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// The shallow book comes ten times as often.
const fastDepth, defaultDepth = 5, 20

// Venue describes Hyperliquid.
var Venue = &venue.Venue{
	Name:         "hyperliquid",
	Channels:     []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest},
	Carriers:     map[market.Channel]market.Channel{market.Funding: market.Marks, market.OpenInterest: market.Marks},
	URL:          "wss://api.hyperliquid.xyz/ws",
	RESTURL:      restURL,
	List:         list,
	Depths:       []int{fastDepth, defaultDepth},
	DefaultDepth: defaultDepth,
	Canonical:    canonical,
	Spell:        venue.Unchanged,
	HangsUp:      true,
	Limits: venue.Limits{
		REST:  venue.Rate{Count: 1200, Per: time.Minute},
		Dials: venue.Rate{Count: 30, Per: time.Minute},
		// Of 2,000 messages a minute, the rest are left for pings.
		Requests:            venue.Rate{Count: 1500, Per: time.Minute},
		TopicsPerRequest:    1,
		TopicsPerConnection: 1000,
		PingEvery:           50 * time.Second,
	},
	Rules: venue.Rules{
		TradeIDs: venue.Unique, ReplaysTrades: true, OnlySnapshots: true, FiguresOnSubscribing: true,
		Cadence: map[market.Channel]time.Duration{market.Books: 5 * time.Second},
	},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// namedSpot is the one spot pair that goes by its name, and not by a number.
const namedSpot = "PURR/USDC"

var (
	// BTC, kPEPE, xyz:TSLA and @107
	coinName = regexp.MustCompile(`^(?:(?:([A-Za-z\d]+):)?([A-Za-z\d]+)|@\d+)$`)
	// BTC-USD and BTC-PERP, folded
	otherVenues = regexp.MustCompile(`^([A-Z\d]+)-(?:USD[TC]?|PERP|PERPETUAL)$`)
	// thousands are coins that trade by the thousand, as k and their name. KAS and KAITO do not.
	thousands = []string{"BONK", "DOGS", "FLOKI", "LUNC", "NEIRO", "PEPE", "SHIB"}
)

func canonical(typed string) (string, error) {
	folded := market.FoldSymbol(typed)
	if folded == market.FoldSymbol(namedSpot) {
		return namedSpot, nil
	}
	if err := naming.RefuseForeign(typed, func(c naming.Contract) string { return coinCase(c.Base) }); err != nil {
		return "", err
	}
	if m := otherVenues.FindStringSubmatch(folded); m != nil {
		return "", fmt.Errorf("symbol %q is another venue's spelling; write %s", typed, coinCase(m[1]))
	}
	switch m := coinName.FindStringSubmatch(strings.TrimSpace(typed)); {
	case m == nil:
		return "", fmt.Errorf("symbol %q is not a coin; write it as in BTC, kPEPE or xyz:TSLA", typed)
	case m[2] == "":
		return m[0], nil
	default:
		return strings.TrimPrefix(strings.ToLower(m[1])+":"+coinCase(m[2]), ":"), nil
	}
}

// coinCase writes a coin in capitals, but for the k of a thousand, which must be typed or known.
func coinCase(typed string) string {
	upper := strings.ToUpper(typed)
	if rest, found := strings.CutPrefix(upper, "K"); found && rest != "" && (typed == "k"+rest || slices.Contains(thousands, rest)) {
		return "k" + rest
	}
	return upper
}
