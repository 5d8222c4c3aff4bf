// Package databento speaks to Databento's live gateway, and reads its DBN files.
//
// A frame is DBN's metadata, or a run of whole records, or the preface that the protocol puts before them.
package databento

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const allSymbols = "ALL_SYMBOLS"

// Venue serves any one dataset.
var Venue = &venue.Venue{
	Name:     "databento",
	Channels: []market.Channel{market.Trades, market.Quotes, market.Books},
	Schemes:  []string{"tcp"},
	DatasetURL: func(dataset string) string {
		return "tcp://" + strings.ToLower(strings.ReplaceAll(dataset, ".", "-")) + ".lsg.databento.com:13000"
	},
	Credentials: []string{"key"},
	Canonical:   canonical,
	Spell:       venue.Unchanged,
	Wildcard:    true,
	Stocks:      true,
	Binary:      true,
	Limits: venue.Limits{
		Dials: venue.Rate{Count: 5, Per: time.Second}, TopicsPerRequest: 500, FixedChannels: true,
	},
	Rules:       venue.Rules{MayCross: true, QuotesFromBook: true, BuildsBooks: true, SignedPrices: true, Unacknowledged: true},
	Files:       venue.Files{StreamName: "a DBN file", IsStream: isMetadata, ReadStream: newFileReader},
	NewProtocol: newProtocol,
	NewDecoder:  func(venue.Options) venue.Decoder { return newDecoder() },
}

func canonical(typed string) (string, error) {
	symbol, err := naming.Ticker(typed)
	switch {
	case symbol == allSymbols:
		return "", errors.New(`for every symbol, write "*" in place of ` + allSymbols)
	case strings.Contains(symbol, "|"):
		return "", fmt.Errorf("symbol %q holds a |, which none of Databento's does", typed)
	}
	return symbol, err
}
