package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/databento"
	"github.com/tickd/tickd/market"
)

// between returns a window in seconds after the opening, where 0 leaves an end open.
func between(from, to int) (w recording.Window) {
	if from != 0 {
		w.From = opening.Add(time.Duration(from) * time.Second).UnixNano()
	}
	if to != 0 {
		w.To = opening.Add(time.Duration(to) * time.Second).UnixNano()
	}
	return w
}

func TestWindowOpensWithTheLastValueAndLeavesOutItsEnd(t *testing.T) {
	var capture string
	for _, id := range []int{1, 2, 3, 4} {
		capture += trade(time.Duration(id)*time.Second, "AB", id, "5")
	}
	capture += trade(200*time.Second, "CD", 1, "5") + trade(300*time.Second, "AB", 5, "5")
	for _, test := range []struct {
		from, to      int
		want, warning string
	}{
		{2, 4, "1 live 2 3 ended", ""},
		{0, 2, "waiting 1 live ended", ""},
		{-5, 2, "waiting 1 live ended", ""},
		{250, 0, "4 quiet 5 live ended", "not asked for"},
		{100, 150, "4 live ended", "nothing was received in the window"},
		{400, 0, "5 ended", "the captures end at 2026-01-05T14:35:00Z"},
		{-9, -5, "waiting ended", "the captures begin at 2026-01-05T14:30:01Z"},
	} {
		t.Run(fmt.Sprint(test.from, "_to_", test.to), func(t *testing.T) {
			options, warnings := optionsFor(t, "A-B", capture), ""
			options.Window, options.Warn = between(test.from, test.to), func(warning string) { warnings += warning }
			if expect(t, options, test.want); !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
				t.Errorf("warnings = %q, want %q", warnings, test.warning)
			}
		})
	}
}

func TestFilesOutsideTheWindowAreNotRead(t *testing.T) {
	const spoilt = "not JSON\n"
	named := func(second int) string {
		return opening.Add(time.Duration(second) * time.Second).Format("2006-01-02T15-04-05.000000000Z.jsonl.gz")
	}
	inside := part("A", 2, 10, 14) + continuedAt(15)
	for name, files := range map[string]map[string]string{
		"by their names":       {named(-7200): spoilt, named(10): inside, named(15): spoilt},
		"by their first lines": {"a.jsonl": part("A", 1, 1, 1) + spoilt, "b.jsonl": inside, "c.jsonl": part("A", 3, 15, 15) + spoilt},
		"unless another daemon's short file is all that follows": {named(10): inside, named(11): part("B", 1, 11, 11)},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var read, total int64
			options := Options{Paths: []string{folder}, Window: between(13, 15), Warn: func(string) {}, Progress: func(r, all int64) { read, total = r, all }}
			if expect(t, options, "12 live 13 14 ended"); read != total {
				t.Errorf("progress ended at %d of %d bytes, want all of them", read, total)
			}
		})
	}
}

func TestWindowHasAllOfACandleThatBeganInAnEarlierFile(t *testing.T) {
	options := optionsFor(t, "A-B", part("A", 1, 50, 64)+continuedAt(65), part("A", 2, 65, 125))
	options.Candles = []*channel.Channel{channel.CandlesOf(time.Minute)}
	options.Channels, options.Window = channel.WithCandles(nil, options.Candles), between(70, 122)
	candles := slices.DeleteFunc(messagesOf(t, options), func(m market.Message) bool { return m.Type != "candle" })
	if len(candles) < 2 || !candles[0].Snapshot || candles[1].Trades != 60 || !candles[1].Complete {
		t.Errorf("candles = %s, want a last value, and then 60 trades, complete", asJSON(candles))
	}
}

func TestVenuesOwnFilesOutsideTheWindowAreNotRead(t *testing.T) {
	folder := t.TempDir()
	var paths []string
	for day := range int64(3) {
		paths = append(paths, filepath.Join(folder, fmt.Sprint(day, ".dbn")))
		order := change('A', 'B', 1, 10, 0)
		order.Time += day * int64(24*time.Hour)
		if err := os.WriteFile(paths[day], dbn(0, order.MBO()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	window := recording.Window{From: monday + int64(25*time.Hour), To: monday + int64(26*time.Hour)}
	if got := window.Needed(paths); !slices.Equal(got, paths[1:2]) {
		t.Errorf("the files to read of %s are %q, want the second day's", databento.Venue.Name, got)
	}
}

func TestWindowOnRecordedTrafficIsAPartOfTheWhole(t *testing.T) {
	for _, r := range venuetest.Recordings(t) {
		t.Run(r.Name, func(t *testing.T) {
			feed := r.Describe()
			options := Options{Paths: []string{r.Path}, Venue: feed.Venue, Symbols: feed.Symbols, Depth: feed.Depth, Warn: func(string) {}}
			whole := messagesOf(t, options)
			data := slices.DeleteFunc(slices.Clone(whole), func(m market.Message) bool { return m.Received.IsZero() })
			from := data[len(data)/2].Received
			options.Window.From = from.UnixNano()
			part := messagesOf(t, options)

			opens := func(m market.Message) bool { return !m.Received.Before(from) || !m.Since.Before(from) }
			i, j := slices.IndexFunc(whole, opens), slices.IndexFunc(part, opens)
			if got, want := standingAfter(part[:j]), standingAfter(whole[:i]); got != want {
				t.Errorf("the window opens with\n%.2000s\nwant\n%.2000s", got, want)
			}
			if got, want := asJSON(part[j:]), asJSON(whole[i:]); got != want {
				t.Errorf("the window has %d objects, want the last %d of the whole", len(part)-j, len(whole)-i)
			}
		})
	}
}

// messagesOf leaves out seq, which counts from the start of the window.
func messagesOf(t *testing.T, options Options) (messages []market.Message) {
	var out bytes.Buffer
	if err := Run(t.Context(), &out, options); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var m market.Message
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		m.Seq = 0
		messages = append(messages, m)
	}
	return messages
}

// standingAfter returns what a subscriber holds of each stream.
func standingAfter(messages []market.Message) string {
	held, books := map[string]any{}, map[string]*market.Book{}
	for _, m := range messages {
		switch m.Type {
		case "status":
			if held[m.Stream+" status"] = m; m.State == market.Stale || m.State == market.Waiting {
				delete(books, m.Stream)
			}
		case "book":
			if m.Snapshot {
				books[m.Stream] = market.NewBook()
			}
			books[m.Stream].Apply(m.Bids, m.Asks)
		case "trade", "quote":
			m.Snapshot = false
			held[m.Stream] = m
		}
	}
	for stream, book := range books {
		held[stream] = [][]market.Level{slices.Collect(book.Bids.All()), slices.Collect(book.Asks.All())}
	}
	return asJSON(held)
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // messages and levels always encode
	return string(text)
}
