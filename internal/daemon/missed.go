package daemon

import (
	"context"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/market"
)

// fetchBetween is history's way to the venues. It works for any feed of the config, whichever node serves it.
func (d *daemon) fetchBetween(ctx context.Context, id market.Stream, before, after *event.Event) ([]event.Event, error) {
	for _, running := range *d.feeds.running.Load() {
		if settings := running.settings.Options; settings.Name == id.Feed && settings.Describe().Backfill > 0 {
			settings.Symbols = nil // or they would be assigned to connections
			return feed.New(settings, nil, d.feeds.budgets, nil, d.Log).FetchBetween(ctx, id.Symbol, before, after)
		}
	}
	return nil, history.ErrNoBackfill
}
