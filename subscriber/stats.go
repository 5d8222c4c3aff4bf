package subscriber

import (
	"maps"
	"sync/atomic"

	"github.com/tickd/tickd/internal/histogram"
)

// Stats are the server's totals since it started.
type Stats struct {
	// Closes counts the connections that have ended, by the close code that the server sent, or 0
	// if the peer left.
	Closes map[int]uint64
	// Bytes counts the payload of the messages sent.
	Bytes uint64
	// Delays are the times from the arrival of the oldest event in a message to its write, in mode
	// all.
	Delays histogram.Totals
}

// counters are one flusher's share of the totals.
type counters struct {
	bytes  atomic.Uint64
	delays histogram.Histogram
}

// Stats returns the totals so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	stats := Stats{Closes: maps.Clone(s.closes)}
	s.mu.Unlock()
	var delays []*histogram.Histogram
	for _, f := range s.flushers {
		stats.Bytes, delays = stats.Bytes+f.counters.bytes.Load(), append(delays, &f.counters.delays)
	}
	stats.Delays = histogram.Sum(delays...)
	return stats
}
