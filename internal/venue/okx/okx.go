// Package okx translates the public feed of OKX, version 5.
package okx

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const (
	bookDepth = 400
	// OKX advises fewer than 30 books on a connection, and a symbol has up to three topics.
	booksPerConnection  = 29
	topicsPerConnection = booksPerConnection * 3
)

// Venue describes OKX.
var Venue = &venue.Venue{
	Name:         "okx",
	Channels:     []market.Channel{market.Trades, market.Quotes, market.Books, market.Marks, market.Funding, market.OpenInterest, market.Liquidations},
	URL:          "wss://ws.okx.com/ws/v5/public",
	RESTURL:      restURL,
	List:         list,
	TradePages:   pages,
	Depths:       []int{bookDepth},
	DefaultDepth: bookDepth,
	Canonical:    canonical,
	Spell:        venue.Unchanged,
	Limits: venue.Limits{
		Dials:               venue.Rate{Count: 3, Per: time.Second},
		REST:                venue.Rate{Count: 20, Per: 2 * time.Second},
		ConnectionRequests:  []venue.Rate{{Count: 480, Per: time.Hour}},
		TopicsPerRequest:    topicsPerConnection,
		TopicsPerConnection: topicsPerConnection,
		BooksPerConnection:  booksPerConnection,
		PingEvery:           20 * time.Second,
	},
	Rules: venue.Rules{
		TradeIDs: venue.Consecutive, SharedSequence: true, CutToDepth: true, MayCross: true, QuoteOnSubscribing: true, Checksum: checksum.Sum,
		Cadence: map[market.Channel]time.Duration{market.Marks: markEvery, market.Funding: fundingEvery},
	},

	NewProtocol: newProtocol,
	NewDecoder:  newDecoder,
}

// underscores puts back those of ids such as BTC-USD_UM_XPERP-310404, which folding takes for dashes.
var underscores = strings.NewReplacer("-UM-XPERP-", "_UM_XPERP-", "-UM-", "_UM-")

func canonical(typed string) (string, error) {
	symbol, err := naming.Instrument(typed)
	if base, quote, _ := strings.Cut(symbol, "-"); quote == "PERP" || quote == "PERPETUAL" {
		err = fmt.Errorf("symbol %q is another venue's spelling; write %s-USDT-SWAP or %[2]s-USD-SWAP", typed, base)
	}
	return underscores.Replace(symbol), cmp.Or(naming.RefuseForeign(typed, contractName), err)
}

func contractName(c naming.Contract) string {
	switch {
	case c.IsSpot():
		return c.Pair()
	case c.Perpetual:
		return c.Pair() + "-SWAP"
	}
	return c.Pair() + c.Expiry.Format("-060102") + c.Option
}
