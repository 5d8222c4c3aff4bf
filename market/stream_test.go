package market_test

import (
	"strings"
	"testing"

	"github.com/tickd/tickd/market"
)

func TestStreamsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		" Binance : TRADES : BTC-USDT ": "binance:trades:BTC-USDT",
		"us:quotes:BACpM":               "us:quotes:BACpM",
		"fx:trades:OANDA:EUR_USD":       "fx:trades:OANDA:EUR_USD",
		"Bin*:trades:BTC-*":             "bin*:trades:BTC-*",
		"*: * :*":                       "*:*:*",
	} {
		got, err := market.ParseStream(text)
		if err != nil || got.String() != want || got.IsPattern() != strings.Contains(want, "*") {
			t.Errorf("ParseStream(%q) = %s (pattern: %t), %v; want %s", text, got, got.IsPattern(), err, want)
		}
	}
}

func TestMalformedStreamIsToldWhatWouldWork(t *testing.T) {
	for text, want := range map[string]string{
		"": "feed:channel:symbol", "a:trades": "feed:channel:symbol", "a::X": "feed:channel:symbol",
		"a:trades: ": "feed:channel:symbol",
	} {
		if _, err := market.ParseStream(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseStream(%q) = %v, want an error that says %q", text, err, want)
		}
	}
}

func TestEverySpellingOfASymbolFoldsAlike(t *testing.T) {
	for typed, want := range map[string]string{
		"btc/usdt": "BTC-USDT", "BTC_USDT": "BTC-USDT", "btc - usdt": "BTC-USDT", "btcusdt": "BTCUSDT",
	} {
		if got := market.FoldSymbol(typed); got != want {
			t.Errorf("FoldSymbol(%q) = %q, want %q", typed, got, want)
		}
	}
}

func TestOnlyLiveAndQuietAreActionable(t *testing.T) {
	for state, want := range map[market.State]bool{
		market.Live: true, market.Quiet: true, market.Waiting: false, market.Stale: false, market.Halted: false, "novel": false,
	} {
		if got := state.Actionable(); got != want {
			t.Errorf("%s is actionable = %t, want %t", state, got, want)
		}
	}
}
