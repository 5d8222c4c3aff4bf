package naming_test

import (
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/naming"
)

type symbolCase struct {
	canonical   func(string) (string, error)
	typed, want string
}

func TestSymbolsAreReadAsPeopleTypeThem(t *testing.T) {
	for _, c := range []symbolCase{
		{naming.Pair, " btc / usdt ", "BTC-USDT"},
		{naming.Pair, "BTC_USDT\u00a0", "BTC-USDT"},
		{naming.Pair, "币安-usdt", "币安-USDT"},
		{naming.Instrument, "uni-usd-swap", "UNI-USD-SWAP"},
		{naming.Ticker, " brk.b ", "BRK.B"},
		{naming.Ticker, "BACpM", "BACpM"},
	} {
		if got, err := c.canonical(c.typed); got != c.want || err != nil {
			t.Errorf("%q = %q, %v; want %q", c.typed, got, err, c.want)
		}
	}
}

func TestMistypedSymbolIsToldWhatWouldWork(t *testing.T) {
	for _, c := range []symbolCase{
		{naming.Pair, "btcusdt", "write BTC-USDT"},
		{naming.Pair, "ETHFDUSD", "write ETH-FDUSD"},
		{naming.Pair, "BTC", "BASE-QUOTE"},
		{naming.Pair, "-USD", "BASE-QUOTE"},
		{naming.Pair, "UNI-USD-X", "more than two parts"},
		{naming.Pair, "UNI-USD-SWAP", "for the spot pair, write UNI-USD"},
		{naming.Pair, "BTC-USD,ETH-USD", "comma"},
		{naming.Pair, "BTC-*", "name each symbol"},
		{naming.Pair, "BTC-\u200bUSD", `\u200b`},
		{naming.Ticker, " ", "empty"},
	} {
		if _, err := c.canonical(c.typed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave the error %v, want one that says %q", c.typed, err, c.want)
		}
	}
}
