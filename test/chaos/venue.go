package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// Every venue lists the standing symbols, and a spare one for reloads to add and remove.
var standing = []string{"BTC-USD", "ETH-USD"}

const spare = "SOL-USD"

// Brisk are settings under which a feed gets over a fault within about a second, and keeps so
// little history that some resumes fail.
const Brisk = `timeout = "1s"
quiet_after = "500ms"
history = "32KiB"
` + quickRedial

const quickRedial = `backoff = {min = "10ms", max = "100ms"}
breaker = {failures = 3, open_for = "300ms", probation = "100ms"}
` + noBudget

const noBudget = `budget = {dials = "1000/s", requests = "1000/s", rest = "100000/s"}
`

// A Feed describes a mock venue and tickd's feed from it.
type Feed struct {
	Name    string
	Dialect *Dialect
	// Fallback gives the venue a second address.
	Fallback bool
	// MaxLag is max_lag, if not 0.
	MaxLag time.Duration
	// QuotesOnly leaves out the other channels, whose times could show that quotes with none are late.
	QuotesOnly bool
	// Listed has tickd pick its symbols from the venue's list, which is Binance's.
	Listed bool
	// Linear gives a feed of Bybit the URL of its perpetuals, whose page of trades is the larger.
	Linear bool
	// Also are channels of perpetuals to add.
	Also []channel
	// Candles adds those of a second, and Source makes the feed one of those that World.Consolidate draws on.
	Candles, Source bool
	// Settings are more lines for the feed's table.
	Settings string
}

func (f Feed) maxLag() time.Duration { return cmp.Or(f.MaxLag, 10*time.Second) }

func (f Feed) channels() []channel {
	if f.QuotesOnly {
		return []channel{quotes}
	}
	return slices.Concat(channels, f.Also)
}

// served returns the channels that clients read.
func (f Feed) served() []channel {
	if f.Candles {
		return append(f.channels(), candles)
	}
	return f.channels()
}

// A Venue serves one market on loopback, to any number of connections.
type Venue struct {
	Feed
	world    *World
	listings map[string]*listing
	// servers are the venue's addresses.
	servers []*venuetest.Venue

	mu    sync.Mutex
	dice  *rand.Rand
	lines []*line
	// restFault is for the next snapshot.
	restFault string
	delisted  bool
	// spareListed means that the list has the spare symbol. The next listFaults lists have listFault.
	spareListed bool
	listFault   string
	listFaults  int
	// The next pageFaults pages of trades have pageFault.
	pageFault  string
	pageFaults int
	// slowSince is when it began to send at half speed, if it does.
	slowSince time.Time
	// notes are of faults, and traffic of connections, which could crowd them out.
	notes, traffic recent[string]
}

// Config returns the feed's table for tickd's config file.
func (v *Venue) Config() string { return v.config(standing) }

func (v *Venue) config(symbols []string) string {
	var urls []string
	for _, server := range v.servers {
		url := strings.TrimSuffix(server.URL(), v.Dialect.ownPath)
		if v.Linear {
			url += "/linear"
		}
		urls = append(urls, url)
	}
	if v.Listed {
		symbols = []string{"*-USD"}
	}
	text := fmt.Sprintf("[[feed]]\nname = %q\nvenue = %q\nurl = %s\nsymbols = %s\nchannels = %s\nmax_lag = %q\n",
		v.Name, v.Dialect.name, array(urls), array(v.Dialect.spelled(symbols)), array(v.channels()), v.maxLag())
	if v.Candles {
		text += "candles = ['1s']\n"
	}
	return text + fmt.Sprintf("rest_url = %q\n", v.servers[0].RESTURL()) + v.Settings + "\n"
}

// array writes words that have no spaces as TOML.
func array[T ~string](words []T) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", words), " ", ", ")
}

// listen gives the venue one more address.
func (v *Venue) listen(t testing.TB) {
	server := venuetest.Start(t)
	server.HandleREST(v.serveREST)
	if v.Listed {
		server.HandleList(v.serveList)
	}
	server.Drive(func(conn *venuetest.Conn) { newLine(v, server, conn).serve() })
	v.servers = append(v.servers, server)
}

func (v *Venue) serveSnapshot(w http.ResponseWriter, r *http.Request) {
	listed := v.listings[unjoined(r.URL.Query().Get("symbol"))]
	if listed == nil {
		http.NotFound(w, r)
		return
	}
	v.mu.Lock()
	snapshot, fault := v.present(listed, books), v.restFault
	if v.restFault = ""; fault != "" {
		v.applied(fault, listed.symbol)
	}
	v.mu.Unlock()
	switch fault {
	case restRefused:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case restLate:
		time.Sleep(300 * time.Millisecond)
	}
	fmt.Fprint(w, v.Dialect.encode(snapshot))
}

// present returns a quote or book as it stands.
func (v *Venue) present(l *listing, c channel) update {
	n := l.newest(c)
	value := l.value(c, n, v.Dialect.depth)
	return update{topic: topic{c, l.symbol}, n: n, time: l.time(c, n), snapshot: true, levels: value, after: value}
}

// greeting returns what a subscription is answered with, or "".
func (v *Venue) greeting(l *listing, c channel) string {
	switch {
	case c == trades && v.Dialect.replay != nil:
		var recent []update
		for n := max(l.newest(c)-replayed, firstNumber) + 1; n <= l.newest(c); n++ {
			recent = append(recent, update{topic: topic{c, l.symbol}, n: n, time: l.time(c, n), trade: l.trade(c, n)})
		}
		return v.Dialect.replay(recent...)
	case v.Dialect.greets && !c.isLog():
		return v.Dialect.encode(v.present(l, c))
	}
	return ""
}

// step moves each channel of each symbol on, with the given chance.
func (v *Venue) step(chance float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, symbol := range append(slices.Clip(standing), spare) {
		for _, c := range slices.Concat(channels, v.Also) {
			if v.dice.Float64() < chance {
				v.publish(v.listings[symbol], c)
			}
		}
	}
}

// publish sends the channel's next value. A loss shows only in the frame after it, so after a skip
// the market always moves again.
func (v *Venue) publish(l *listing, c channel) {
	u := update{topic: topic{c, l.symbol}, n: l.advance(c)}
	u.time = l.time(c, u.n)
	switch c {
	case trades, liquidations:
		u.trade = l.trade(c, u.n)
	case quotes, marks:
		u.levels = l.value(c, u.n, 1)
	case books:
		u.levels, u.after = l.changes(u.n, v.Dialect.depth), l.value(c, u.n, v.Dialect.depth)
		if v.Dialect.sendsWhole {
			u.levels = u.after
		}
	}
	text, skipped := v.Dialect.encode(u), false
	for _, line := range v.lines {
		skipped = line.offer(u, text) || skipped
	}
	if skipped {
		v.publish(l, c)
	}
}

// applied counts a fault. It needs the venue's lock.
func (v *Venue) applied(fault, detail string) {
	v.world.Count(fault)
	v.notes.add(stamped(fault+":", detail))
}

func stamped(subject any, remark string) string {
	return fmt.Sprintf("%s %v %s", time.Now().UTC().Format(clock), subject, remark)
}

func (v *Venue) locked(do func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	do()
}
