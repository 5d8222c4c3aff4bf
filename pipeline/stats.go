package pipeline

import "github.com/tickd/tickd/internal/validate"

// Stats are one feed's totals since the daemon started.
type Stats struct {
	Frames  uint64 `json:"frames"`
	Events  uint64 `json:"events"`
	Repeats uint64 `json:"repeats"`
	Gaps    uint64 `json:"gaps"`
	Resyncs uint64 `json:"resyncs"`
	// Rejects are counted by cause.
	Rejects map[string]uint64 `json:"rejects"`
	// LagSeconds is how long after the venue's timestamp the newest event was received.
	LagSeconds  float64 `json:"lag_seconds"`
	Quarantined bool    `json:"quarantined"`
}

// Stats returns the feed's totals.
func (in *Inbox) Stats() Stats {
	in.mu.Lock()
	defer in.mu.Unlock()
	c := &in.counts
	stats := Stats{
		Frames: c.Frames, Events: c.Events, Repeats: c.Repeats, Gaps: c.Gaps, Resyncs: c.Resyncs,
		Rejects: map[string]uint64{}, LagSeconds: c.Lag.Seconds(), Quarantined: in.quarantined,
	}
	for cause, count := range c.Rejects {
		stats.Rejects[validate.Cause(cause).String()] = count
	}
	return stats
}
