package validate

import "time"

// Counts are a validator's running totals.
type Counts struct {
	Frames, Events, Repeats, Gaps, Resyncs uint64
	Rejects                                [causes]uint64
	// Lag is how long after the venue's timestamp the newest event was received, and Waited how late
	// the newest frame was by its connection's own evidence.
	Lag, Waited time.Duration
}

// Counts returns the totals so far.
func (v *Validator) Counts() Counts { return v.counts }
