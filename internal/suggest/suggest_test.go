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
