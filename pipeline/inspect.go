package pipeline

import (
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/ledger"
)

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
		stats.Rejects[ledger.Cause(cause).String()] = count
	}
	return stats
}

// A Reject is a frame, or a part of one, that was not passed on.
type Reject struct {
	Time   time.Time `json:"time"`
	Feed   string    `json:"feed"`
	Stream string    `json:"stream,omitzero"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
	// Frame is cut to rejectBytes.
	Frame string `json:"frame"`
}

const (
	rejectsKept = 100
	rejectBytes = 2048
)

type rejectLog struct {
	mu    sync.Mutex
	ring  [rejectsKept]Reject
	added int
}

func (in *Inbox) hide(text string) string {
	if secrets := in.secrets.Load(); secrets != nil {
		return secrets.Replace(text)
	}
	return text
}

func (in *Inbox) reject(r ledger.Reject) {
	frame := in.hide(string(r.Frame[:min(len(r.Frame), 2*rejectBytes)])) // a secret that is cut in two would not be found
	l := &in.pipeline.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ring[l.added%rejectsKept] = Reject{
		Time: time.Unix(0, r.Time).UTC(), Feed: in.name, Stream: r.Stream, Cause: r.Cause.String(), Reason: in.hide(r.Reason),
		Frame: frame[:min(len(frame), rejectBytes)],
	}
	l.added++
}

// Rejects returns the most recent rejects of all feeds, newest first.
func (p *Pipeline) Rejects() []Reject {
	l := &p.rejects
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.added % rejectsKept
	rejects := slices.Concat(l.ring[next:], l.ring[:next])
	slices.Reverse(rejects)
	return rejects[:min(l.added, rejectsKept)]
}
