// Package arm64 runs the Linux arm64 build at its main job. That takes an emulator, so it runs only
// with `make arm64`.
package arm64

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

var emulator = flag.String("emulator", "", "the `program` that runs arm64 binaries, such as qemu-aarch64")

func TestArm64Build(t *testing.T) {
	if *emulator == "" {
		t.Skip("run it with make arm64")
	}
	native, err := daemontest.Build(t.TempDir())
	must(t, err)
	t.Setenv("GOOS", "linux")
	t.Setenv("GOARCH", "arm64")
	t.Setenv("CGO_ENABLED", "0")
	binary, err := daemontest.Build(t.TempDir())
	must(t, err)
	emulated := binary + ".sh"
	must(t, os.WriteFile(emulated, fmt.Appendf(nil, "#!/bin/sh\nexec %q %q \"$@\"\n", *emulator, binary), 0o700))
	if version := output(t, emulated, "version"); !strings.Contains(version, "linux/arm64") {
		t.Fatalf("the build is %q, want linux/arm64", version)
	}

	t.Run("serves the simulator", func(t *testing.T) {
		captures := t.TempDir()
		serve(t, emulated, captures)
		recording := filepath.Join(captures, "sim")
		got, want := output(t, emulated, "decode", recording), output(t, native, "decode", recording)
		if got, want := data(t, got), data(t, want); got != want || strings.Count(want, "trade") < wanted {
			t.Errorf("its recording decodes to\n%.2000s\nwant what this machine's build gives, with the trades:\n%.2000s", got, want)
		}
	})
	t.Run("decodes a sample", func(t *testing.T) { decodeSample(t, emulated) })
}

// wanted is how many objects of each channel the subscriber waits for.
const wanted = 30

func serve(t *testing.T, program, captures string) {
	d := daemontest.Exec(t, program, fmt.Sprintf(`[[feed]]
		name = "sim"
		venue = "sim"
		symbols = ["BTC-USD"]
		channels = ["trades", "quotes", "book"]
		record = %q
		sim.rate = 50`, captures))
	s := d.Subscribe("sim:*:*")
	book := market.NewBook()
	counts, seqs, states := map[string]int{}, map[string]uint64{}, map[string]market.State{}
	for deadline := time.Now().Add(daemontest.Patience); min(counts["trade"], counts["quote"], counts["book"]) < wanted; {
		m := s.Next()
		last, begun := seqs[m.Stream]
		seqs[m.Stream] = m.Seq
		counts[m.Type]++
		switch {
		case time.Now().After(deadline):
			t.Fatalf("got %v, want %d of each", counts, wanted)
		case m.Type == "status" && (m.State == market.Live || m.State == market.Waiting):
			states[m.Stream] = m.State
		case begun && m.Seq != last+1:
			t.Fatalf("got %+v after seq %d", m, last)
		case m.Type == "trade" && m.Price.Sign() > 0 && m.Size.Sign() > 0:
		case m.Type == "quote" && m.Bid.Sign() > 0 && m.Bid.Cmp(m.Ask) < 0:
		case m.Type == "book":
			if m.Snapshot {
				book = market.NewBook()
			}
			if book.Apply(m.Bids, m.Asks); book.Crossed() || book.Bids.Len() == 0 || book.Asks.Len() == 0 {
				t.Fatalf("the book is crossed or lacks a side after %+v", m)
			}
		default:
			t.Fatalf("got %+v, want a sound trade, quote or book", m)
		}
	}
	for _, channel := range []string{"trades", "quotes", "book"} {
		if state := states["sim:"+channel+":BTC-USD"]; state != market.Live {
			t.Errorf("%s is %q, want live", channel, state)
		}
	}
	must(t, d.Stop())
}

func decodeSample(t *testing.T, program string) {
	at := time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)
	var sample strings.Builder
	for _, frame := range []string{
		venuetest.BinanceTradeAt(at, "BTCUSDT", 7000000001, "70000.50000000", "0.00000001"),
		venuetest.BinanceTradeAt(at, "BTCUSDT", 7000000002, "-1", "1"),
		venuetest.BinanceTradeAt(at, "BTCUSDT", 7000000003, "70001.12345678", "123456789012.5"),
	} {
		fmt.Fprintf(&sample, "{\"time\":%q,\"data\":%q}\n", at.Format(time.RFC3339), frame)
	}
	path := filepath.Join(t.TempDir(), "sample.jsonl")
	must(t, os.WriteFile(path, []byte(sample.String()), 0o600))

	got := data(t, output(t, program, "decode", "--venue", "binance", "--symbols", "BTC-USDT", "--channels", "trades", path))
	for _, want := range []string{
		`"id":"7000000001","price":"70000.5","size":"0.00000001"`, `"type":"gap"`, `"id":"7000000003","price":"70001.12345678","size":"123456789012.5"`,
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "7000000002") {
			t.Errorf("got\n%swant %s, and not the trade at a negative price", got, want)
		}
	}
}

// data leaves out the statuses, whose epochs differ from run to run.
func data(t *testing.T, decoded string) string {
	var kept strings.Builder
	for line := range strings.Lines(decoded) {
		var m market.Message
		if must(t, json.Unmarshal([]byte(line), &m)); m.Type != "status" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Stderr = t.Output()
	out, err := command.Output()
	must(t, err)
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
