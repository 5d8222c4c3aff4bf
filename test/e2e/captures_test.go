package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/market"
)

type capturedFeed struct{ venuetest.Recording }

func eachRecording(t *testing.T, test func(*testing.T, capturedFeed)) {
	t.Parallel()
	for _, r := range venuetest.Recordings(t) {
		t.Run(r.Name, func(t *testing.T) { test(t, capturedFeed{r}) })
	}
}

// A judge compares holdings with a recording's expected results.
type judge struct {
	capturedFeed
	outcomes map[string]outcome
	repeats  map[string]int
}

func newJudge(t *testing.T, r capturedFeed, frames []frame.Frame) judge {
	j := judge{capturedFeed: r, outcomes: outcomesOf(t, r.Path), repeats: map[string]int{}}
	last := map[string]uint64{}
	for _, frame := range frames {
		var quote struct {
			Topic string
			Data  struct{ U uint64 }
		}
		if !bytes.Contains(frame.Data, []byte(`"orderbook.1.`)) || json.Unmarshal(frame.Data, &quote) != nil {
			continue
		}
		if symbol := strings.TrimPrefix(quote.Topic, "orderbook.1."); last[symbol] == quote.Data.U {
			j.repeats[symbol]++
		} else {
			last[symbol] = quote.Data.U
		}
	}
	return j
}

func (j judge) differences(held *holdings) (all comparison) {
	v, _ := catalog.Lookup(j.Venue())
	for symbol := range strings.SplitSeq(j.Symbols, ",") {
		var c comparison
		want, found := j.outcomes[v.Spell(symbol)]
		c.add("has expected results", found, true)
		if j.Aggregated {
			want.Trades = nil
		}
		c.trades(held.of(symbol), want)
		if j.Quotes {
			c.quotes(held.of(symbol), want, j.repeats[v.Spell(symbol)])
		} else {
			want.Top = nil
		}
		if want.Top != nil && j.Venue() == "bybit" {
			want.Book = nil // orderbook.1 is quotes
		}
		c.book(held.of(symbol), want)
		for _, difference := range c {
			all = append(all, symbol+": "+difference)
		}
	}
	return all
}

// decode runs the program on a capture, and returns its warnings.
func (r capturedFeed) decode(t *testing.T, path string, take func(market.Message), flags ...string) string {
	if flags = append(flags, "--venue", r.Venue(), "--symbols", r.Symbols); r.Depth > 0 {
		flags = append(flags, "--depth", strconv.Itoa(r.Depth))
	}
	command := exec.Command(program(t), append([]string{"decode", path}, flags...)...)
	var warnings strings.Builder
	command.Stderr = &warnings
	output, err := command.Output()
	if err != nil {
		t.Fatalf("tickd decode: %v: %s", err, &warnings)
	}
	for line := range bytes.Lines(output) {
		var m market.Message
		must(t, json.Unmarshal(line, &m))
		take(m)
	}
	return warnings.String()
}

func TestRecordedTrafficDecodesToItsExpectedResults(t *testing.T) {
	eachRecording(t, func(t *testing.T, r capturedFeed) {
		held := newHoldings()
		equal(t, "warnings", r.decode(t, r.Path, held.take), "")
		for _, difference := range append(newJudge(t, r, framesOf(t, r.Path)).differences(held), held.troubles...) {
			t.Error(difference)
		}
	})
}

// serveReplies answers each of the capture's depth requests once, after the returned function has
// been called with it.
func serveReplies(v *venuetest.Venue, symbols []string) (release func(frame.Frame)) {
	replies := map[string]chan []byte{}
	for _, symbol := range symbols {
		replies[strings.ReplaceAll(symbol, "-", "")] = make(chan []byte, 1)
	}
	v.HandleREST(func(w http.ResponseWriter, r *http.Request) {
		select {
		case body := <-replies[r.URL.Query().Get("symbol")]:
			_, _ = w.Write(body)
		case <-r.Context().Done():
		}
	})
	return func(f frame.Frame) {
		if asked, err := url.Parse(f.URL); err == nil && strings.HasSuffix(asked.Path, "/depth") {
			replies[asked.Query().Get("symbol")] <- f.Data
		}
	}
}

// feedOn returns the table of a feed, x, for the mock that will play the recording.
func (r capturedFeed) feedOn(v *venuetest.Venue) string {
	if r.Venue() == "binance" {
		v.Respond(venuetest.BinanceAcks) // the other captures hold their own answers
	}
	list, _ := json.Marshal(strings.Split(r.Symbols, ","))
	settings := []string{fmt.Sprintf("venue = %q", r.Venue()), fmt.Sprintf("symbols = %s", list), `channels = ["trades", "quotes", "book"]`, `max_lag = "0s"`}
	if r.Depth > 0 {
		settings = append(settings, fmt.Sprint("depth = ", r.Depth))
	}
	return feedOn(v, "x", settings...)
}

// caughtUp reads all that has been published, since the answer to a request comes after it.
func caughtUp(s *daemontest.Subscriber) []market.Message {
	s.Send(`{"op":"unsubscribe","streams":["none:*:*"]}`)
	return s.Until("unsubscribed")
}

func TestRecordedTrafficFromAMockVenueGivesItsExpectedResults(t *testing.T) {
	eachRecording(t, func(t *testing.T, r capturedFeed) {
		v, symbols, frames := venuetest.Start(t), strings.Split(r.Symbols, ","), framesOf(t, r.Path)
		release := serveReplies(v, symbols)
		d := daemontest.Exec(t, program(t), "[server]\nmax_backlog = \"100MiB\"\n"+r.feedOn(v))
		conn, s := accept(v), d.Subscribe("x:*:*")
		// Coinbase's products are spread over connections. A capture is of one, so the first plays it all.
		connections := max(1, min(len(symbols), r.Describe().Venue.Limits.Spread))
		for range connections - 1 {
			accept(v)
		}

		var sent uint64
		for _, f := range frames {
			if f.Kind == frame.Reply {
				release(f)
			} else if conn.Send(string(f.Data)) {
				sent++
			}
		}
		j, held := newJudge(t, r, frames), newHoldings()
		testkit.Eventually(t, "every frame has been checked", func() bool { return feedStatus(t, d, "x").Frames >= sent })
		testkit.Within(testkit.Patience, func() bool {
			for _, m := range caughtUp(s) {
				held.take(m)
			}
			return len(j.differences(held)) == 0
		})
		for _, difference := range append(j.differences(held), held.troubles...) {
			t.Error(difference)
		}
		equal(t, "failed checks", feedStatus(t, d, "x").Rejects["failed_check"], 0)
		equal(t, "dials", v.Dials(), connections)
	})
}

func TestRecordedTrafficLessABookMessageGoesStaleAndDeliversNoWrongBook(t *testing.T) {
	eachRecording(t, func(t *testing.T, r capturedFeed) {
		if r.Update == "" {
			return
		}
		// follow tells of the top of a book, which is what every venue's check covers, at each change.
		follow := func(path string, see func(string)) *holdings {
			held := newHoldings()
			r.decode(t, path, func(m market.Message) {
				if held.take(m); m.Type == "book" {
					book := held.of(m.Stream[strings.LastIndex(m.Stream, ":")+1:]).book
					see(fmt.Sprint(m.Stream, m.Received, book.Bids.AppendTop(nil, 10), book.Asks.AppendTop(nil, 10)))
				}
			}, "--channels", "book")
			return held
		}
		frames := framesOf(t, r.Path)
		frames = frames[:min(len(frames), 5000)]
		truth := map[string]bool{}
		follow(writeCapture(t, frames), func(book string) { truth[book] = true })

		var updates []int
		for i, frame := range frames {
			if bytes.Contains(frame.Data, []byte(r.Update)) {
				updates = append(updates, i)
			}
		}
		// A checksum cannot miss what the next message overwrites, so not every loss is one to report.
		stale := false
		for _, missing := range updates[len(updates)/2:][:10] {
			held := follow(writeCapture(t, slices.Delete(slices.Clone(frames), missing, missing+1)), func(book string) {
				if !truth[book] {
					t.Fatalf("without frame %d, a book was delivered that the venue never had: %s", missing, book)
				}
			})
			if stale = len(held.troubles) > 0 && strings.Contains(held.troubles[0], "stale"); stale {
				break
			}
		}
		equal(t, "went stale", stale, true)
	})
}

func writeCapture(t *testing.T, frames []frame.Frame) string {
	var text bytes.Buffer
	for _, f := range frames {
		line := map[string]any{"time": time.Unix(0, f.Time), "data": string(f.Data)}
		if f.Kind == frame.Reply {
			line["url"] = f.URL
		}
		must(t, json.NewEncoder(&text).Encode(line))
	}
	path := filepath.Join(t.TempDir(), "capture.jsonl")
	must(t, os.WriteFile(path, text.Bytes(), 0o600))
	return path
}
