package subscriber

import (
	"maps"
	"math/bits"
	"sync/atomic"
	"time"
)

// Delays are counted in buckets that double from leastDelay, up to about half a minute.
const (
	leastDelay   = 64 * time.Microsecond
	delayBuckets = 20
)

// Stats are the server's totals since it started.
type Stats struct {
	// Closes counts the connections that have ended, by the close code that the server sent, or 0
	// if the peer left.
	Closes map[int]uint64
	// Bytes counts the payload of the messages sent.
	Bytes uint64
	// Delays are the times from the arrival of the oldest event in a message to its write, in mode
	// all: how many there were, their sum, and how many were at most each bound.
	Delays      uint64
	DelaySum    time.Duration
	DelayBounds map[time.Duration]uint64
}

// counters are one flusher's share of the totals.
type counters struct {
	bytes    atomic.Uint64
	delaySum atomic.Int64
	delays   [delayBuckets + 1]atomic.Uint64
}

func (c *counters) noteDelay(delay time.Duration) {
	c.delaySum.Add(int64(delay))
	c.delays[min(bits.Len64(uint64(max(delay-1, 0)/leastDelay)), delayBuckets)].Add(1)
}

// Stats returns the totals so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	stats := Stats{Closes: maps.Clone(s.closes), DelayBounds: map[time.Duration]uint64{}}
	s.mu.Unlock()
	for bucket := range delayBuckets + 1 {
		for _, f := range s.flushers {
			stats.Delays += f.counters.delays[bucket].Load()
		}
		if bucket < delayBuckets {
			stats.DelayBounds[leastDelay<<bucket] = stats.Delays
		}
	}
	for _, f := range s.flushers {
		stats.Bytes += f.counters.bytes.Load()
		stats.DelaySum += time.Duration(f.counters.delaySum.Load())
	}
	return stats
}
