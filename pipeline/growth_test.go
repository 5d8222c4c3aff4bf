package pipeline

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/binance"
	"github.com/tickd/tickd/market"
)

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkSymbols follows trades from the frame to the outboxes of 500 subscribers, each of whom
// takes a tenth of the symbols, with history full.
func BenchmarkSymbols(b *testing.B) {
	const subscribers, audience, window = 500, 50, 2000
	for _, symbols := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(symbols), func(b *testing.B) {
			empty := heapBytes()
			hub := broadcast.NewHub(broadcast.Options{})
			p := New(hub, zerolog.Nop())
			d := &frame.Description{Name: "x", Venue: binance.Venue, Channels: []market.Channel{market.Trades}, History: 16 << 20}
			for i := range symbols {
				d.Symbols = append(d.Symbols, fmt.Sprintf("S%04d-USDT", i))
			}
			put := func(f frame.Frame) { _, _ = p.Open("x").Put(b.Context(), f) }
			put(frame.Frame{Kind: frame.Described, Detail: &frame.Detail{Description: d}})
			put(frame.Frame{Kind: frame.Opened})
			p.Drain()

			sent, frames := 0, make([][]byte, window)
			prepare := func() {
				for i := range frames {
					frames[i] = []byte(venuetest.BinanceTrade(strings.Replace(d.Symbols[sent%symbols], "-", "", 1), 1+sent/symbols, "97000.12", "1.5"))
					sent++
				}
			}
			var outboxes []*broadcast.Outbox
			var parts [][]byte
			deliver := func() (delivered int) {
				for _, f := range frames {
					put(frame.Frame{Time: 1_767_623_400e9 + int64(sent), Data: f})
				}
				p.Drain()
				for _, o := range outboxes {
					for parts = o.Take(parts[:0], 64<<10); len(parts) > 0; parts = o.Take(parts[:0], 64<<10) {
						delivered += len(parts)
					}
				}
				return delivered
			}
			for sent < 200_000 {
				prepare()
				deliver()
			}
			full := heapBytes()
			for i := range subscribers {
				var streams []string
				for j := i % (subscribers / audience); j < symbols; j += subscribers / audience {
					streams = append(streams, "x:trades:"+d.Symbols[j])
				}
				outboxes = append(outboxes, hub.Join(broadcast.JoinOptions{}))
				outboxes[i].Subscribe(broadcast.Request{Streams: streams})
			}
			deliver()
			subscribed := heapBytes()

			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				prepare()
				b.StartTimer()
				if got := deliver(); got != window*audience {
					b.Fatalf("deliveries = %d, want %d", got, window*audience)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*window*audience), "ns/delivery")
			b.ReportMetric((full-empty)/1e6, "MB/feed")
			b.ReportMetric((subscribed-full)/float64(symbols*audience), "B/subscription")
		})
	}
}
