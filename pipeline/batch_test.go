package pipeline

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

func TestSpareBatchLetsGoOfTheEventsOfAnEarlierBurst(t *testing.T) {
	spares := spareBatches
	spareBatches = nil // so that no other test is handed this batch
	defer func() { spareBatches = spares }()

	b := new(batch)
	for _, events := range []int{10, 1} {
		for range events {
			b.parsed.Add(event.Trade, market.Trades, "text within a frame")
		}
		b.release()
	}
	for i, e := range b.parsed.Events[1:10] {
		if e.Symbol != "" {
			t.Errorf("event %d holds %q, want nothing", i+1, e.Symbol)
		}
	}
}
