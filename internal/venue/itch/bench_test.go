package itch

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/market"
)

const fullDay = 50_000_000

var dayLength = flag.Int("messages", fullDay, "where BenchmarkDay's day stops")

const readBuffer = 64 << 10

// writeDay writes the start of a day whose messages are evenly spread over the regular hours.
func writeDay(w io.Writer, day *simulator.Day, messages int) (written int) {
	out, framed := bufio.NewWriterSize(w, readBuffer), []byte(nil)
	day.Stamp = func() int64 {
		return int64(570*time.Minute) + int64(written)*(int64(390*time.Minute)/fullDay)
	}
	day.Send = func(message []byte) {
		framed = wire.AppendMessage(framed[:0], message)
		_, _ = out.Write(framed) // whoever reads it counts the messages
		written++
	}
	for day.Open(); written < messages; {
		day.Step()
	}
	out.Flush()
	return written
}

func TestManyBooksEndAsTheExchangesDo(t *testing.T) {
	var file bytes.Buffer
	tickers := simulator.Tickers(preloadFrom + 20)
	day := simulator.NewDay(2, tickers, 10)
	writeDay(&file, day, 8000)
	d := decodeFile(t, bufio.NewReader(&file), market.Any)
	d.day.preload(framed(nil, message('A'), message('U'), []byte("D")))
	for i, ticker := range tickers {
		var want [2][]market.Level
		for side, levels := range day.Book(i) {
			for _, level := range levels {
				want[side] = append(want[side], market.Level{Price: market.NewDecimal(level.Price, 4), Size: market.NewDecimal(level.Shares, 0)})
			}
		}
		var got event.List
		book := d.day.byTicker[ticker].book
		book.Restate()
		if book.Flush(&got, 0); describe(got.Events) != fmt.Sprint("snapshot ", want[0], want[1]) {
			t.Errorf("%s: got %s, want %v", ticker, describe(got.Events), want)
		}
	}
}

// BenchmarkDay reads one file three times: only to walk it, into the books of five symbols, and into all books.
func BenchmarkDay(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "2026-01-05.itch"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	tickers := simulator.Tickers(8000)
	day := simulator.NewDay(1, tickers, 250)
	messages := writeDay(file, day, *dayLength)
	timed := func(read func(*bufio.Reader)) float64 {
		began := time.Now()
		read(bufio.NewReaderSize(io.NewSectionReader(file, 0, 1<<62), readBuffer))
		return float64(messages) / time.Since(began).Seconds()
	}

	for b.Loop() {
		walked := timed(func(in *bufio.Reader) {
			if got := walk(in); got != messages {
				b.Fatalf("walked %d messages, want %d", got, messages)
			}
		})
		few := timed(func(in *bufio.Reader) { decodeFile(b, in, tickers[100:105]...) })
		var d *decoder
		before := heap()
		all := timed(func(in *bufio.Reader) { d = decodeFile(b, in, market.Any) })
		grown, orders := heap()-before, 0
		for _, l := range d.day.listings {
			if orders += l.book.Orders(); !l.book.Trusted() {
				b.Fatalf("%s is not trusted: %s", l.book.Symbol(), l.book.Fault())
			}
		}
		if orders != day.Orders() {
			b.Fatalf("the books have %d orders, want %d", orders, day.Orders())
		}
		b.ReportMetric(walked, "walked/s")
		b.ReportMetric(few, "five-books/s")
		b.ReportMetric(all, "all-books/s")
		b.ReportMetric(walked/all, "x-walk")
		b.ReportMetric(float64(orders), "orders")
		b.ReportMetric(grown/float64(orders), "B/order")
	}
}

func heap() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

func walk(in *bufio.Reader) (messages int) {
	for {
		length, err := in.Peek(2)
		if err != nil {
			return messages
		}
		_, _ = in.Discard(2 + int(binary.BigEndian.Uint16(length)))
		messages++
	}
}

func decodeFile(b testing.TB, in *bufio.Reader, symbols ...string) *decoder {
	d, frames := newDecoder(venue.Options{}).(*decoder), readFile("2026-01-05.itch", in)
	d.Select(Venue.Select(symbols, Venue.Channels))
	var events event.List
	for {
		frame, _, err := frames.Next()
		if errors.Is(err, io.EOF) {
			return d
		}
		if events.Reset(); errors.Join(err, d.Decode(&events, frame, "")) != nil {
			b.Fatalf("a frame could not be read: %v", err)
		}
	}
}
