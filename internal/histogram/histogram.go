// Package histogram counts delays, at the cost of two atomic additions each.
package histogram

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// Buckets double from least, up to about half a minute.
const (
	least   = 64 * time.Microsecond
	buckets = 20
)

// A Histogram is ready as its zero value, and safe for concurrent use.
type Histogram struct {
	sum    atomic.Int64
	counts [buckets + 1]atomic.Uint64
}

// Observe counts one delay.
func (h *Histogram) Observe(delay time.Duration) {
	h.sum.Add(int64(delay))
	h.counts[min(bits.Len64(uint64(max(delay-1, 0)/least)), buckets)].Add(1)
}

// Totals are in seconds, as Prometheus wants them.
type Totals struct {
	Count uint64
	Sum   float64
	// AtMost is how many delays were within each bound.
	AtMost map[float64]uint64
}

// Sum returns the totals of the histograms together.
func Sum(histograms ...*Histogram) Totals {
	totals := Totals{AtMost: make(map[float64]uint64, buckets)}
	for bucket := range buckets + 1 {
		for _, h := range histograms {
			totals.Count += h.counts[bucket].Load()
		}
		if bucket < buckets {
			totals.AtMost[(least << bucket).Seconds()] = totals.Count
		}
	}
	for _, h := range histograms {
		totals.Sum += time.Duration(h.sum.Load()).Seconds()
	}
	return totals
}
