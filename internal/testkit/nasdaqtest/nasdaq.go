// Package nasdaqtest runs the simulated Nasdaq for a test, and holds what subscribers get against its truth.
package nasdaqtest

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"
	"sort"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
)

// Tickers are those that are listed.
var Tickers = []string{"AAPL", "BRK.B", "ZVZZT"}

// The login of every server.
const (
	User     = "tester"
	Password = "pa55word"
)

// A Nasdaq is an exchange whose every book and trade is remembered.
type Nasdaq struct {
	*simulator.Exchange
	seed maphash.Seed

	mu     sync.Mutex
	truths map[string]*truth
}

type truth struct {
	moments []moment
	trades  []simulator.Trade
	halted  bool
}

// A moment is a book, and its top, from a time on.
type moment struct {
	at        time.Time
	book, top uint64
}

// Start runs an exchange until the test ends. With no lines named, it sends to two on loopback.
func Start(t testing.TB, seed uint64, lines ...string) *Nasdaq {
	t.Helper()
	return StartOn(t, "127.0.0.1", seed, lines...)
}

// StartOn is Start with the servers on another address of this machine.
func StartOn(t testing.TB, host string, seed uint64, lines ...string) *Nasdaq {
	t.Helper()
	if lines == nil {
		lines = []string{daemontest.FreeAddress(t), daemontest.FreeAddress(t)}
	}
	n := &Nasdaq{seed: maphash.MakeSeed(), truths: map[string]*truth{}}
	for _, ticker := range Tickers {
		n.truths[ticker] = new(truth)
	}
	var err error
	n.Exchange, err = simulator.Start(simulator.Options{
		Seed: seed, Tickers: Tickers, Depth: 12, Beat: 50 * time.Millisecond, User: User, Password: Password,
		Lines: lines, Retransmit: host + ":0", Glimpse: host + ":0", Soup: host + ":0", Sent: n.noteMessage, Traded: n.noteTrade,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func (n *Nasdaq) noteMessage(day *simulator.Day, message []byte, at time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, ticker := range Tickers {
		n.truths[ticker].halted = day.Halted(i)
	}
	if i := int(binary.BigEndian.Uint16(message[1:])) - 1; i >= 0 {
		book, known := day.Book(i), n.truths[Tickers[i]]
		known.moments = append(known.moments, moment{at, n.hash(book), n.hash(top(book))})
	}
}

func (n *Nasdaq) noteTrade(ticker string, trade simulator.Trade) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.truths[ticker].trades = append(n.truths[ticker].trades, trade)
}

func top(book [2][]simulator.Level) [2][]simulator.Level {
	return [2][]simulator.Level{book[0][:min(1, len(book[0]))], book[1][:min(1, len(book[1]))]}
}

func (n *Nasdaq) hash(book [2][]simulator.Level) (sum uint64) {
	for side, levels := range book {
		for _, level := range levels {
			sum += maphash.Comparable(n.seed, [3]int64{int64(side), level.Price, level.Shares})
		}
	}
	return sum
}

func (k *truth) at(when time.Time) moment {
	i := sort.Search(len(k.moments), func(i int) bool { return k.moments[i].at.After(when) })
	if i == 0 {
		return moment{}
	}
	return k.moments[i-1]
}

// The keys that name the exchange's lines and servers.
func (n *Nasdaq) MoldURL() string {
	return `url = ["udp://` + strings.Join(n.Lines, `", "udp://`) + `"]`
}
func (n *Nasdaq) SoupURL() string       { return `url = "tcp://` + n.Soup + `"` }
func (n *Nasdaq) RetransmitURL() string { return `retransmit_url = "udp://` + n.Retransmit + `"` }
func (n *Nasdaq) SnapshotURL() string   { return `snapshot_url = "tcp://` + n.Glimpse + `"` }

// Feed returns a feed's table. Each setting replaces the default of the same key: every ticker and
// channel, with a quick back-off.
func Feed(name string, settings ...string) string {
	for _, standard := range []string{
		`symbols = ["` + strings.Join(Tickers, `", "`) + `"]`, `channels = ["trades", "quotes", "book"]`,
		`key = "` + User + `"`, `secret = "` + Password + `"`,
		`backoff = {min = "10ms", max = "100ms"}`, `breaker = {open_for = "300ms", probation = "100ms"}`,
	} {
		key, _, _ := strings.Cut(standard, "=")
		if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, key) }) {
			settings = append([]string{standard}, settings...)
		}
	}
	return fmt.Sprintf("[[feed]]\nname = %q\nvenue = \"itch\"\n%s\n", name, strings.Join(settings, "\n"))
}
