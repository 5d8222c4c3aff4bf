package broadcast_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	. "github.com/tickd/tickd/broadcast"
)

// BenchmarkPatternSubscriber times a subscription to 10,000 live streams by one pattern, with the taking
// of its answer, and reports the heap that each such subscriber then holds.
func BenchmarkPatternSubscriber(b *testing.B) {
	s := newSource()
	for i := range 10_000 {
		s.start(fmt.Sprintf("trades:S%05d-USDT", i), trade(1))
	}
	var parts [][]byte
	join := func() *Outbox {
		o := s.hub.Join(JoinOptions{})
		o.Subscribe(all("x:trades:*"))
		if parts = o.Take(parts[:0], math.MaxInt); len(parts) != 20_001 {
			b.Fatalf("got %d objects", len(parts))
		}
		clear(parts)
		return o
	}
	join().Close()
	for b.Loop() {
		o := join()
		b.StopTimer()
		o.Close()
		b.StartTimer()
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const subscribers = 20
	before := heap()
	for range subscribers {
		defer join().Close()
	}
	b.ReportMetric((heap()-before)/subscribers, "B/subscriber")
}
