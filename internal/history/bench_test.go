package history

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkCandlesInMemory fills the memory of 100 streams, with four versions of each candle.
func BenchmarkCandlesInMemory(b *testing.B) {
	const streams, versions = 100, 4
	price := func() market.Decimal { return market.NewDecimal(7_000_000+rand.Int64N(10_000), 2) }
	var encoder codec.JSON
	var queuing, keeping time.Duration
	for b.Loop() {
		before, archive := heapInUse(), New(Store{}, zerolog.Nop())
		var taps [streams]broadcast.Tap
		var labels [streams]codec.Label
		for i := range streams {
			id := market.Stream{Feed: "binance", Channel: minutes, Symbol: fmt.Sprintf("S%d-USDT", i)}
			taps[i], labels[i] = archive.Tap(new(record.Feed), id, "5f3a9c01"), codec.NewLabel(id.String(), false)
		}
		var objects [streams][]byte
		for n := range remembered * versions {
			for i := range objects {
				objects[i] = encoder.Append(nil, labels[i], uint64(n+1), &record.Record{
					Channel: channel.Named(minutes), Received: second(n*60/versions) + rand.Int64N(1e9),
					Body: &record.Candle{
						Start: second(n / versions * 60), Volume: market.NewDecimal(rand.Int64N(1e7), 5), Trades: rand.Uint64N(1000),
						Prices: record.Prices{HasEnds: true, HasRange: true, Open: price(), High: price(), Low: price(), Close: price()},
					},
				})
			}
			began := time.Now()
			for i, tap := range taps {
				tap.Object(objects[i])
			}
			queued := time.Now()
			if err := archive.memory.write(idleEvery); err != nil {
				b.Fatal(err)
			}
			queuing, keeping = queuing+queued.Sub(began), keeping+time.Since(queued)
		}
		b.ReportMetric((heapInUse()-before)/streams/1024, "KiB/stream")
		runtime.KeepAlive(archive)
	}
	objects := float64(b.N * streams * remembered * versions)
	b.ReportMetric(float64(queuing.Nanoseconds())/objects, "ns/queued")
	b.ReportMetric(float64(keeping.Nanoseconds())/objects, "ns/kept")
}
