package validate

import "time"

// Counts are a validator's running totals.
type Counts struct {
	Frames, Events, Repeats, Gaps, Resyncs uint64
	Rejects                                [causes]uint64
	// Backfilled counts the trades fetched for holes. Repaired counts the holes that left no gap, and Unrepaired the others.
	Backfilled, Repaired, Unrepaired uint64
	// Lag is how long after the venue's timestamp the newest event was received, and Waited how late
	// the newest frame was by its connection's own evidence.
	Lag, Waited time.Duration
}

func (c *Counts) noteHole(repaired bool) {
	if repaired {
		c.Repaired++
	} else {
		c.Unrepaired++
	}
}

// Counts returns the totals so far.
func (v *Validator) Counts() Counts { return v.counts }
