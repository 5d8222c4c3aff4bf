package suggest_test

import (
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/suggest"
)

func TestNearestIsCloseAndTheSameInAnyOrder(t *testing.T) {
	known := []string{"symbols", "timeout", "max_lag", "max_age", "min", "max", "max_subscribers"}
	for range 2 {
		for typed, want := range map[string]string{
			"symbol": "symbols", "TIMEOUT": "timeout", "tiemout": "timeout", "maxsubscriber": "max_subscribers",
			"mix": "max", "colour": "", "": "",
		} {
			if got, found := suggest.Nearest(typed, slices.Values(known)); got != want || found != (want != "") {
				t.Errorf("Nearest(%q) among %v = %q, %t; want %q", typed, known, got, found, want)
			}
		}
		slices.Reverse(known)
	}
}

func TestSymbolIsNeverAnotherInstrument(t *testing.T) {
	known := slices.Values([]string{"SOL-USDT", "BTC-USDT", "BTC-EUR", "AAPL", "AMD"})
	for typed, want := range map[string]string{
		"DOGE-USDT": "", "ETH-USDT": "", "IBM": "", "btcusdt": "BTC-USDT", "BTC-USD": "BTC-USDT", "BCT-USDT": "BTC-USDT",
		"SOL-EUR": "SOL-USDT", "APPL": "AAPL",
	} {
		if got, _ := suggest.Symbol(typed, known); got != want {
			t.Errorf("Symbol(%q) = %q, want %q", typed, got, want)
		}
	}
}
