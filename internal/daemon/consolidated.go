package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/supervise"
)

// A consolidated has the hub make a feed from others for as long as it runs. It is that feed's source and
// its engine, since nothing of it passes the pipeline.
type consolidated struct {
	hub *broadcast.Hub

	mu       sync.Mutex
	settings feed.Options
	running  bool
	since    time.Time
}

func (c *consolidated) Serve(ctx context.Context) error {
	defer c.change(func() { c.running, c.since = false, time.Now() })
	c.change(func() { c.running, c.since = true, time.Now() })
	supervise.Ready(ctx)
	<-ctx.Done()
	return nil
}

func (c *consolidated) Update(settings feed.Options) bool {
	c.change(func() { c.settings = settings })
	return true
}

// change tells the hub of what edit has done.
func (c *consolidated) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.hub.Consolidate(c.describe())
}

func (c *consolidated) describe() broadcast.Consolidation {
	s := &c.settings
	described := broadcast.Consolidation{
		Feed: record.Feed{
			Name: s.Name, Origin: s.Venue.Name, Simulated: s.Venue.Simulated, Replay: s.Replayed, Paced: s.Paced, History: s.History, MaxLag: s.MaxLag,
		},
		Symbols: s.Symbols, Sources: s.Sources, Same: s.Same, MinSources: s.MinSources,
	}
	if !c.running {
		described.Stopped = "the feed is stopped"
	}
	return described
}

// Report heeds only the feed's removal and its handover. The settings stay, for a new term in a cluster.
func (c *consolidated) Report(f frame.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch described := c.describe(); f.Kind {
	case frame.Removed:
		described.Symbols = nil
		c.hub.Consolidate(described)
	case frame.Handover: // every node has the sources, so a successor is in step at once and needs no state
		f.Step.Done, f.Step.Since, f.Step.State = true, c.since.UnixNano(), new(handover.State)
		if f.Step.Action == handover.Continue {
			c.hub.Consolidate(described)
		}
	}
}

func (*consolidated) Flush(context.Context) error { return nil }

// snapshot returns the settings, and how the feed stands in the hub.
func (c *consolidated) snapshot() (feed.Options, broadcast.ConsolidationStats) {
	c.mu.Lock()
	settings := c.settings
	c.mu.Unlock()
	return settings, c.hub.ConsolidationStats(settings.Name)
}

func (c *consolidated) Stats() pipeline.Stats {
	_, stats := c.snapshot()
	total := pipeline.NoStats()
	total.Events = stats.Published
	return total
}

// Status describes the feed as connected while it runs.
func (c *consolidated) Status() feed.Status {
	settings, stats := c.snapshot()
	c.mu.Lock()
	defer c.mu.Unlock()
	status := feed.Status{
		Name: settings.Name, Venue: settings.Venue.Name, Simulated: settings.Venue.Simulated, Connected: c.running,
		Since: c.since.UTC(), Breaker: gobreaker.StateClosed.String(), Connections: []feed.ConnectionStatus{},
	}
	for _, name := range settings.Sources {
		status.Sources = append(status.Sources, feed.SourceStatus{Name: name, Offered: stats.Offered[name], Used: stats.Used[name]})
	}
	return status
}
