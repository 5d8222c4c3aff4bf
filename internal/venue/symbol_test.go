package venue_test

import (
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/venue"
)

type symbolCase struct {
	canonical   func(string) (string, error)
	typed, want string
}

func TestSymbolsAreReadAsPeopleTypeThem(t *testing.T) {
	for _, c := range []symbolCase{
		{venue.Pair, " btc / usdt ", "BTC-USDT"},
		{venue.Pair, "BTC_USDT\u00a0", "BTC-USDT"},
		{venue.Pair, "币安-usdt", "币安-USDT"},
		{venue.Instrument, "uni-usd-swap", "UNI-USD-SWAP"},
		{venue.Ticker, " brk.b ", "BRK.B"},
		{venue.Ticker, "BACpM", "BACpM"},
	} {
		if got, err := c.canonical(c.typed); got != c.want || err != nil {
			t.Errorf("%q = %q, %v; want %q", c.typed, got, err, c.want)
		}
	}
}

func TestMistypedSymbolIsToldWhatWouldWork(t *testing.T) {
	for _, c := range []symbolCase{
		{venue.Pair, "btcusdt", "write BTC-USDT"},
		{venue.Pair, "ETHFDUSD", "write ETH-FDUSD"},
		{venue.Pair, "BTC", "BASE-QUOTE"},
		{venue.Pair, "-USD", "BASE-QUOTE"},
		{venue.Pair, "UNI-USD-SWAP", "more than two parts"},
		{venue.Pair, "BTC-USD,ETH-USD", "comma"},
		{venue.Pair, "BTC-*", "name each symbol"},
		{venue.Pair, "BTC-\u200bUSD", `\u200b`},
		{venue.Ticker, " ", "empty"},
	} {
		if _, err := c.canonical(c.typed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave the error %v, want one that says %q", c.typed, err, c.want)
		}
	}
}
