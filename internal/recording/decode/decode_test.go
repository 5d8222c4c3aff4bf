package decode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/venue/binance"
	"github.com/tickd/tickd/market"
)

var opening = time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)

// trade returns a capture's line, received some time after the opening.
func trade(after time.Duration, symbol string, id int, price string) string {
	at := opening.Add(after)
	frame := fmt.Sprintf(`{"stream":"%s@trade","data":{"e":"trade","s":%q,"t":%d,"p":%q,"q":"1","T":%d,"m":true}}`,
		strings.ToLower(symbol), symbol, id, price, at.UnixMilli())
	return fmt.Sprintf(`{"time":%q,"data":%q}`+"\n", at.Format(time.RFC3339Nano), frame)
}

func optionsFor(t *testing.T, symbols string, captures ...string) Options {
	t.Helper()
	options := Options{
		Venue: binance.Venue, Symbols: strings.Fields(symbols), Channels: []market.Channel{market.Trades},
		Warn: func(warning string) { t.Errorf("unexpected warning: %s", warning) },
	}
	for _, content := range captures {
		path := filepath.Join(t.TempDir(), "x.jsonl")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		options.Paths = append(options.Paths, path)
	}
	return options
}

// decode returns each object in brief: a trade's id, a status's state, or else the type.
func decode(t *testing.T, options Options) (brief []string, err error) {
	t.Helper()
	var out bytes.Buffer
	err = Run(t.Context(), &out, options)
	for line := range bytes.Lines(out.Bytes()) {
		var m market.Message
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if text := m.ID + string(m.State); text != "" {
			brief = append(brief, text)
		} else {
			brief = append(brief, m.Type)
		}
	}
	return brief, err
}

func expect(t *testing.T, options Options, want string) {
	t.Helper()
	if got, err := decode(t, options); err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %s, %v; want [%s]", got, err, want)
	}
}

func TestSilenceInRecordedTimeMakesAStreamQuiet(t *testing.T) {
	capture := trade(0, "AB", 1, "5") + trade(time.Hour, "AB", 2, "5")
	expect(t, optionsFor(t, "A-B", capture), "waiting 1 live quiet 2 live ended")
}

func TestOverlappingCapturesFillEachOthersHoles(t *testing.T) {
	at := func(id int) string { return trade(time.Duration(id)*time.Millisecond, "AB", id, "5") }
	expect(t, optionsFor(t, "A-B", at(2)+at(3)+at(5)+at(6), at(1)+at(2)+at(4)+at(5)), "waiting 1 live 2 3 4 5 6 ended")
}

func TestCapturesInAnyOrderComeOutByTimeWithTheBreakAnnounced(t *testing.T) {
	early, late := trade(0, "AB", 1, "5"), trade(time.Second, "AB", 4, "5")
	expect(t, optionsFor(t, "A-B", late, early), "waiting 1 live stale waiting gap 4 live ended")
}

func TestCaptureLargerThanAnyQueueIsDecodedWholeAndAlikeEachTime(t *testing.T) {
	const trades = 5000
	var capture strings.Builder
	for id := 1; id <= trades; id++ {
		capture.WriteString(trade(time.Duration(id)*time.Millisecond, "AB", id, "5"))
	}
	capture.WriteString(`{"time":"2026-01-05T14:30:06Z","data":"{\"result\":null,\"id\":1}` + strings.Repeat(" ", 5<<20) + `"}` + "\n")
	capture.WriteString(trade(7*time.Second, "AB", trades+1, "5"))
	options := optionsFor(t, "A-B C-D", capture.String())

	var outputs [2]bytes.Buffer
	for i := range outputs {
		if err := Run(t.Context(), &outputs[i], options); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Count(outputs[0].String(), `"type":"trade"`); got != trades+1 {
		t.Errorf("trades = %d, want %d", got, trades+1)
	}
	if !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) {
		t.Error("two runs gave different output, want the same")
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, io.Discard, options); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("error after an interrupt = %v, want one that says so", err)
	}
}

func TestRejectsAreSummedUpByCause(t *testing.T) {
	options := optionsFor(t, "A-B", trade(0, "AB", 1, "0")+trade(0, "CD", 1, "5")+trade(time.Second, "CD", 2, "5"))
	var got string
	options.Warn = func(warning string) { got += warning }
	if _, err := decode(t, options); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"3 rejected in 3 frames", "1 impossible, the last at 2026-01-05T14:30:00Z", "2 not asked for, the last at 2026-01-05T14:30:01Z"} {
		if !strings.Contains(got, want) {
			t.Errorf("summary = %q, want one with %q", got, want)
		}
	}
}

func TestBadLineFailsAfterWhatCameBeforeAndNeverSaysEnded(t *testing.T) {
	got, err := decode(t, optionsFor(t, "A-B", trade(0, "AB", 1, "5")+"oops\n"+trade(0, "AB", 2, "5")))
	if want := []string{"waiting", "1", "live"}; !slices.Equal(got, want) || err == nil || !strings.Contains(err.Error(), "x.jsonl:2:") {
		t.Errorf("got %s, %v; want %s and an error on line 2", got, err, want)
	}
}
