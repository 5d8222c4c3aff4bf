package chaos

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/dbntest"
	"github.com/tickd/tickd/market"
)

var tickers = []string{"IBM", "KO"}

// A gatewayAudit holds all that a subscriber is sent against a mock gateway's true market.
type gatewayAudit struct {
	gateway *dbntest.Gateway

	mu      sync.Mutex
	streams map[string]*auditedStream
	seen    map[string]int
	breach  error
}

type auditedStream struct {
	state market.State
	book  *market.Book
	// value is the quote or book held. trade is the number of the last, which a gap may follow.
	value  string
	trade  int
	gapped bool
}

func newGatewayAudit(g *dbntest.Gateway) *gatewayAudit {
	return &gatewayAudit{gateway: g, streams: map[string]*auditedStream{}, seen: map[string]int{}}
}

// truth returns a stream's value after the event of that time.
func (a *gatewayAudit) truth(stream string, at time.Time) string {
	book := a.gateway.Book(stream[strings.LastIndex(stream, ":")+1:], at)
	if bids, asks, ok := strings.Cut(book, "] ["); ok && strings.Contains(stream, ":quotes:") {
		best := func(side string) string { return cmp.Or(side[:strings.Index(side, "}")+1], "{0 0}") }
		return best(bids[1:]) + " " + best(asks)
	}
	return book
}

func (a *gatewayAudit) take(m market.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.streams[m.Stream]
	if s == nil {
		s = &auditedStream{gapped: true}
		a.streams[m.Stream] = s
	}
	a.seen[strings.Join(append([]string{m.Type}, m.Flags...), "+")]++
	var err error
	switch m.Type {
	case "status":
		s.state = m.State
	case "gap":
		s.gapped = true
	case "trade":
		n := int(m.Size.Float64())
		if n <= s.trade || n > s.trade+1 && !s.gapped {
			err = fmt.Errorf("trade %d follows %d", n, s.trade)
		}
		s.trade, s.gapped = n, false
	case "quote":
		s.value = fmt.Sprint(market.Level{Price: m.Bid, Size: m.BidSize}, market.Level{Price: m.Ask, Size: m.AskSize})
	case "book":
		if m.Snapshot {
			s.book = market.NewBook()
		}
		s.book.Apply(m.Bids, m.Asks)
		s.value = fmt.Sprint(slices.Collect(s.book.Bids.All()), slices.Collect(s.book.Asks.All()))
	}
	if m.Type == "quote" || m.Type == "book" {
		if want := a.truth(m.Stream, m.Time); s.value != want {
			err = fmt.Errorf("got %s, want %s", s.value, want)
		}
	}
	if err != nil && a.breach == nil {
		a.breach = fmt.Errorf("%s, seq %d: %w", m.Stream, m.Seq, err)
	}
}

// isCurrent reports whether so many streams are live with the newest value, or there has been a breach.
func (a *gatewayAudit) isCurrent(streams int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, s := range a.streams {
		at, trades := a.gateway.Latest(name[strings.LastIndex(name, ":")+1:])
		if s.state == market.Live && (s.trade == trades || s.value == a.truth(name, at)) {
			streams--
		}
	}
	return streams == 0 || a.breach != nil
}

func TestPromiseHoldsThroughAStormAtDatabento(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings string
		streams  int
		lossless bool
	}{
		"drops alone lose no trade": {"channels = ['trades', 'quotes', 'book']", 6, true},
		"orders":                    {"channels = ['trades', 'quotes', 'book']", 6, false},
		"quotes":                    {"channels = ['trades', 'quotes']", 4, false},
		"two lines":                 {"channels = ['quotes', 'book']\nlines = 2", 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			if c.streams < 6 {
				longOnly(t)
			}
			t.Parallel()
			seed, folder := seed(), t.TempDir()
			g := dbntest.Start(t, seed, tickers...)
			d := daemontest.Start(t, fmt.Sprintf("%ssymbols = %s\nrecord = %q\nrecord_keep = '64KiB'\n%s\n", g.Feed("x"), array(tickers), folder, c.settings))
			audit, s := newGatewayAudit(g), d.Subscribe("x:*:*")
			go func() {
				for m, err := s.Read(); err == nil; m, err = s.Read() {
					audit.take(m)
				}
			}()
			settle := func() {
				g.Behave(dbntest.Quirks{})
				testkit.Eventually(t, fmt.Sprintf("every stream is live and current, with seed %d", seed), func() bool {
					for _, ticker := range tickers {
						g.Move(ticker, 1)
					}
					return testkit.Within(100*time.Millisecond, func() bool { return audit.isCurrent(c.streams) })
				})
			}
			settle()
			g.Behave(dbntest.Quirks{Down: true})
			g.Drop()
			g.Move(tickers[0], 1) // so that there is a replay to check, however the dice fall
			settle()
			dice := rand.New(rand.NewPCG(seed, 1))
			for range 200 + int(*longRun/time.Second)*33 {
				disturbGateway(g, dice, c.lossless)
				time.Sleep(3 * time.Millisecond)
			}
			settle()
			must(t, d.Stop())

			audit.mu.Lock()
			defer audit.mu.Unlock()
			if audit.breach != nil || c.lossless && (audit.seen["gap"] > 0 || audit.seen["trade+backfill"] == 0) {
				t.Errorf("seed %d: breach %v, after\n%s", seed, audit.breach, table(audit.seen))
			}
			auditRecordings(t, g, folder)
		})
	}
}

func disturbGateway(g *dbntest.Gateway, dice *rand.Rand, lossless bool) {
	ticker := tickers[dice.IntN(len(tickers))]
	switch n := dice.IntN(100); {
	case n < 4:
		g.Behave(dbntest.Quirks{Down: n == 0, NoReplay: n == 1 && !lossless})
		g.Drop()
	case n < 14:
		g.Behave(dbntest.Quirks{})
	case n == 14:
		g.Inject(ticker, dbntest.Change{Action: 'C', Side: 'B', Order: 7, Size: 1})
	case n == 15:
		g.Inject(ticker, dbntest.Change{Action: 'A', Side: 'B', Price: dbntest.Unit, Size: 1, Flags: dbntest.MaybeWrong | dbntest.Last})
	case n == 16 && !lossless:
		g.Skip(ticker, 1)
	}
	g.Move(ticker, dice.IntN(3))
}

// auditRecordings decodes each file alone, so that it must start from its checkpoint.
func auditRecordings(t *testing.T, g *dbntest.Gateway, folder string) {
	files, err := filepath.Glob(filepath.Join(folder, "x", "*"))
	must(t, err)
	quotes := 0
	for _, file := range files {
		var out bytes.Buffer
		must(t, decode.Run(t.Context(), &out, decode.Options{Paths: []string{file}, Warn: func(warning string) {
			if strings.Contains(warning, "unreadable") {
				t.Errorf("%s: %s", file, warning)
			}
		}}))
		audit := newGatewayAudit(g)
		for line := range bytes.Lines(out.Bytes()) {
			var m market.Message
			must(t, json.Unmarshal(line, &m))
			audit.take(m)
		}
		must(t, audit.breach)
		quotes += audit.seen["quote"]
	}
	if quotes == 0 {
		t.Errorf("%d recordings gave no quote", len(files))
	}
}
