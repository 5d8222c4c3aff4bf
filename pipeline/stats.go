package pipeline

import (
	"github.com/tickd/tickd/internal/histogram"
	"github.com/tickd/tickd/internal/validate"
)

// Stats are one feed's totals since the daemon started.
type Stats struct {
	Frames  uint64 `json:"frames"`
	Events  uint64 `json:"events"`
	Repeats uint64 `json:"repeats"`
	Gaps    uint64 `json:"gaps"`
	Resyncs uint64 `json:"resyncs"`
	// Backfilled counts the trades fetched for holes. Repaired counts the holes that left no gap, and Unrepaired the others.
	Backfilled uint64 `json:"backfilled"`
	Repaired   uint64 `json:"repaired"`
	Unrepaired uint64 `json:"unrepaired"`
	// Rejects are counted by cause.
	Rejects map[string]uint64 `json:"rejects"`
	// LagSeconds is how long after the venue's timestamp the newest event was received or, if that is
	// more, how late the connection's pongs and socket show its data to be.
	LagSeconds  float64 `json:"lag_seconds"`
	Quarantined bool    `json:"quarantined"`
	// Delays are from the reading of each batch's oldest frame to its publishing.
	Delays histogram.Totals `json:"-"`
}

// NoStats returns the totals of a feed that has had no frames.
func NoStats() Stats { return new(Engine).Stats() }

// Stats returns the feed's totals.
func (e *Engine) Stats() Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := &e.counts
	stats := Stats{
		Frames: c.Frames, Events: c.Events, Repeats: c.Repeats, Gaps: c.Gaps, Resyncs: c.Resyncs,
		Backfilled: c.Backfilled, Repaired: c.Repaired, Unrepaired: c.Unrepaired,
		Rejects: map[string]uint64{}, LagSeconds: c.Lag.Seconds(), Quarantined: e.quarantined,
		Delays: histogram.Sum(&e.delays),
	}
	if c.Waited > 0 {
		stats.LagSeconds = max(c.Lag, c.Waited).Seconds()
	}
	for cause, count := range c.Rejects {
		stats.Rejects[validate.Cause(cause).String()] = count
	}
	return stats
}
