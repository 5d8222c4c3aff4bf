package store

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sort"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

var storesFolder = flag.String("stores", "", "keep the benchmark's stores in this folder, so that they are filled only once")

const symbols = 100

var firstMinute = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// A filled store has a candle for each symbol in each of so many minutes.
type filled struct {
	*history.Archive
	minutes int
}

func streamOf(symbol int) market.Stream {
	return market.Stream{Feed: "x", Channel: "candles-1m", Symbol: fmt.Sprintf("S%d-USDT", symbol)}
}

func minute(n int) int64 { return firstMinute.Add(time.Duration(n) * time.Minute).UnixNano() }

func openFilled(b *testing.B, objects int) filled {
	shelf := open(b, filepath.Join(cmp.Or(*storesFolder, b.TempDir()), fmt.Sprint(objects)), vfs.Default)
	f := filled{serve(b, shelf), objects / symbols}
	f.fill(b)
	return f
}

// fill writes as a daemon does: minute by minute, with all symbols mixed. It goes on where an earlier run stopped.
func (f filled) fill(b *testing.B) {
	done := sort.Search(f.minutes, func(n int) bool { return f.hour(b, symbols-1, n) == 0 })
	var encoder codec.JSON
	var taps [symbols]broadcast.Tap
	var labels [symbols]codec.Label
	for i := range symbols {
		taps[i], labels[i] = f.Tap(new(record.Feed), streamOf(i), "5f3a9c01"), codec.NewLabel(streamOf(i).String(), false)
		taps[i].Status(record.Status{State: market.Live}, minute(0))
	}
	price := func() market.Decimal { return market.NewDecimal(7_000_000+rand.Int64N(10_000), 2) }
	for n := done; n < f.minutes; n++ {
		for i, tap := range taps {
			tap.Object(encoder.Append(make([]byte, 0, 320), labels[i], uint64(n+1), &record.Record{
				Channel: channel.CandlesOf(time.Minute), Received: minute(n+1) + rand.Int64N(1e9),
				Body: &record.Candle{
					Start: minute(n), Volume: market.NewDecimal(rand.Int64N(1e7), 5), Trades: rand.Uint64N(1000), Final: true, Complete: true,
					Prices: record.Prices{HasEnds: true, HasRange: true, Open: price(), High: price(), Low: price(), Close: price()},
				},
			}))
		}
		for n%100 == 99 && f.StoreStats().Written+50_000 < uint64((n-done)*symbols) {
			f.hour(b, 0, 0) // which waits for the writer
		}
	}
	for f.StoreStats().Written < uint64((f.minutes-done)*symbols) {
		f.hour(b, 0, 0)
	}
}

func (f filled) hour(b *testing.B, symbol, from int) (candles int) {
	page, err := f.Read(b.Context(), new(record.Feed), streamOf(symbol), history.Query{From: minute(from), To: minute(from + 60), Limit: 1000})
	must(b, err)
	for _, object := range page.Objects {
		if bytes.HasPrefix(object, []byte(`{"type":"candle"`)) { // each opening of the store leaves a gap
			candles++
		}
	}
	return candles
}

// BenchmarkHourOfCandles reads a random hour of a random symbol, from stores of 1 and 10 million objects in
// turn. The hours are those that both have, and then all that each has, of which less fits in a cache.
func BenchmarkHourOfCandles(b *testing.B) {
	stores := [...]filled{openFilled(b, 1e6), openFilled(b, 1e7)}
	b.Run("same", func(b *testing.B) { compare(b, stores, stores[0].minutes) })
	b.Run("any", func(b *testing.B) { compare(b, stores, stores[1].minutes) })
}

func compare(b *testing.B, stores [2]filled, minutes int) {
	var took [len(stores)]time.Duration
	for b.Loop() {
		for i, f := range stores {
			began := time.Now()
			if got := f.hour(b, rand.N(symbols), rand.N(min(minutes, f.minutes)-61)); got != 60 {
				b.Fatalf("an hour has %d candles, want 60", got)
			}
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[0].Microseconds())/float64(b.N), "µs/hour-of-1M")
	b.ReportMetric(float64(took[1].Microseconds())/float64(b.N), "µs/hour-of-10M")
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "10M/1M")
}
