package daemon

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/market"
)

const (
	// startWait is how long a request for market data waits for the daemon to start.
	startWait   = 5 * time.Second
	streamsPoll = 10 * time.Millisecond
)

// finishStart lets subscribers in, and the feeds dial, once the configured streams exist. The
// listeners open before that, so that /healthz never waits for a feed.
func (f *feeds) finishStart(ctx context.Context) error {
	if !f.hasStarted() && f.awaitStreams(ctx, *f.running.Load()) {
		f.markStarted()
	}
	return nil
}

func (f *feeds) hasStarted() bool { return f.started.Err() != nil }

// afterStart holds requests back while a configured stream would still be unknown.
func (d *daemon) afterStart(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-d.feeds.started.Done():
			next.ServeHTTP(w, r)
		case <-time.After(startWait):
			w.Header().Set("Retry-After", "5")
			http.Error(w, "tickd is starting", http.StatusServiceUnavailable)
		case <-r.Context().Done():
		}
	})
}

// awaitStreams waits until the hub has the streams of the feeds, and reports false if ctx ends first.
// In a cluster a feed's streams come from whichever node owns it, so there it waits for nothing.
func (f *feeds) awaitStreams(ctx context.Context, feeds []runningFeed) bool {
	for _, feed := range feeds {
		for f.node == nil && f.lacksStreams(feed.settings.Name) {
			select {
			case <-time.After(streamsPoll):
			case <-ctx.Done():
				return false
			}
		}
	}
	return true
}

// lacksStreams reports whether the feed is in the config, but its streams are not in the hub yet. It
// asks for the last of them, since they are opened in order.
func (f *feeds) lacksStreams(name string) bool {
	running := *f.running.Load()
	at := slices.IndexFunc(running, func(r runningFeed) bool { return r.settings.Name == name })
	if at < 0 {
		return false
	}
	if running[at].settings.Listing.Picks() && len(running[at].settings.Symbols) == 0 {
		return !f.hub.HasOffer(name)
	}
	streams := running[at].settings.Streams()
	if len(streams) == 0 {
		return false
	}
	last := streams[len(streams)-1]
	if last.Symbol == market.Any {
		last.Symbol = "A" // a wildcard feed takes any symbol
	}
	_, refusals := f.hub.Snapshot([]string{last.String()}, nil)
	return len(refusals) > 0 && refusals[0].Code == broadcast.UnknownStream
}
