package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// BenchmarkExport runs the built program on a capture, and on one ten times as long.
func BenchmarkExport(b *testing.B) {
	const short, symbols = 400_000, 10
	tickd, err := build()
	if err != nil {
		b.Fatal(err)
	}
	var pairs []string
	for i := range symbols {
		pairs = append(pairs, fmt.Sprintf("C%d-USDT", i))
	}
	peaks := map[string]float64{}
	for _, frames := range []int{short, 10 * short} {
		capture := writeBusyCapture(b, frames, symbols)
		for _, format := range []string{"parquet", "csv"} {
			b.Run(fmt.Sprint(format, "/", frames), func(b *testing.B) {
				var peak float64
				for b.Loop() {
					peak = max(peak, peakMB(b, exec.Command(tickd, "export", "--out", b.TempDir(), "--format", format,
						"--venue", "binance", "--symbols", strings.Join(pairs, ","), "--candles", "1s", capture)))
				}
				b.ReportMetric(peak, "peak-MB")
				b.ReportMetric(float64(frames*b.N)/b.Elapsed().Seconds(), "frames/s")
				if frames == short {
					peaks[format] = peak
				} else if peaks[format] > 0 {
					b.ReportMetric(peak/peaks[format], "×short")
				}
			})
		}
	}
}

// writeBusyCapture writes a frame a millisecond: books' snapshots, and then updates, quotes and trades in turn.
func writeBusyCapture(b *testing.B, frames, symbols int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "x.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	lines, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	for i := range frames {
		at, symbol, round := recordedAt.Add(time.Duration(i)*time.Millisecond), fmt.Sprintf("C%dUSDT", i%symbols), i/symbols
		id, size := round/3+2, fmt.Sprintf("1.%06d", random.IntN(1e6))
		var url, message string
		switch {
		case round == 0:
			url = fmt.Sprintf(`"url":"https://example.com/api/v3/depth?symbol=%s&limit=5000",`, symbol)
			message = venuetest.BinanceSnapshot(1, venuetest.Levels{{"100", "1"}}, venuetest.Levels{{"101", "1"}})
		case round%3 == 1:
			message = venuetest.BinanceDepth(symbol, id, id, venuetest.Levels{{fmt.Sprint(80 + random.IntN(20)), size}}, nil)
		case round%3 == 2:
			message = venuetest.BinanceQuote(symbol, id, "100", size, "101", "1")
		default:
			message = venuetest.BinanceTradeAt(at, symbol, id, "101", size)
		}
		fmt.Fprintf(lines, `{"time":%q,%s"data":%q}`+"\n", at.Format(time.RFC3339Nano), url, message)
	}
	if err := lines.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

// peakMB asks /proc, since a child's rusage starts from its parent's peak.
func peakMB(b *testing.B, command *exec.Cmd) float64 {
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- command.Wait() }()
	var kibibytes float64
	for {
		select {
		case err := <-done:
			if err != nil {
				b.Fatal(err)
			}
			return kibibytes * 1024 / 1e6
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid)) // it may just have ended
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				_, _ = fmt.Sscan(rest, &kibibytes)
			}
		}
	}
}
