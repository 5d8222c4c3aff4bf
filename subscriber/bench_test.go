package subscriber

import (
	"net"
	"runtime"
	"testing"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
)

// BenchmarkIdleSubscriber reports the heap and stack that one more subscriber costs. The figure
// includes the client's bare socket.
func BenchmarkIdleSubscriber(b *testing.B) {
	const subscribers = 400
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	r := newRig(b, plain, config.Server{})
	for b.Loop() {
		before := inUse()
		var conns []net.Conn
		for range subscribers {
			conns = append(conns, r.follow(trades).NetConn())
		}
		b.ReportMetric((inUse()-before)/subscribers, "B/subscriber")
		for _, conn := range conns {
			conn.Close()
		}
		testkit.Eventually(b, "all have gone", func() bool { return len(r.List()) == 0 })
	}
}
