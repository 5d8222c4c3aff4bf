// Package e2e tests the whole daemon, between mock venues and ordinary clients on loopback.
package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

var build func() (string, error)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "tickd")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	build = sync.OnceValues(func() (string, error) { return daemontest.Build(folder) })
	testkit.Overlap(4)
	m.Run()
}

func program(t *testing.T) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func binance(t *testing.T) *venuetest.Venue {
	v := venuetest.Start(t)
	v.Respond(venuetest.BinanceAcks)
	return v
}

// feedOn returns a feed's table. Each setting replaces the default of the same key: Binance's
// BTC-USDT trades, with a quick back-off, and no backfill.
func feedOn(v *venuetest.Venue, name string, settings ...string) string {
	for _, standard := range []string{
		`venue = "binance"`, `symbols = ["BTC-USDT"]`, `channels = ["trades"]`, `backoff = {min = "5ms", max = "50ms"}`,
		`breaker = {open_for = "200ms", probation = "1ms"}`, `backfill = "0s"`,
	} {
		key, _, _ := strings.Cut(standard, "=")
		if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, key) }) {
			settings = append([]string{standard}, settings...)
		}
	}
	if slices.Contains(settings, `venue = "binance"`) {
		settings = append([]string{fmt.Sprintf("rest_url = %q", v.RESTURL())}, settings...)
	}
	return fmt.Sprintf("[[feed]]\nname = %q\nurl = %q\n%s\n", name, v.URL(), strings.Join(settings, "\n"))
}

// accept returns the venue's next connection, once it has asked for something.
func accept(v *venuetest.Venue) *venuetest.Conn {
	conn := v.Accept()
	conn.NextRequest()
	return conn
}

// A bench is one Binance feed, named x, with one subscriber to its BTC-USDT trades.
type bench struct {
	venue  *venuetest.Venue
	conn   *venuetest.Conn
	daemon *daemontest.Daemon
	*daemontest.Subscriber
}

func newBench(t *testing.T, settings ...string) *bench {
	t.Parallel()
	b := &bench{venue: binance(t)}
	b.daemon = daemontest.Start(t, feedOn(b.venue, "x", settings...))
	b.conn = accept(b.venue)
	b.Subscriber = b.daemon.Subscribe("x:trades:BTC-USDT")
	b.Expect("waiting")
	return b
}

func trades(ids ...int) (frames []string) {
	for _, id := range ids {
		frames = append(frames, venuetest.BinanceTrade("BTCUSDT", id, "100", "1"))
	}
	return frames
}

func feedStatus(t *testing.T, d *daemontest.Daemon, name string) admin.Feed {
	t.Helper()
	var feeds []admin.Feed
	d.Call("GET /v1/feeds", &feeds)
	for _, feed := range feeds {
		if feed.Name == name {
			return feed
		}
	}
	return admin.Feed{}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func atLeast(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got < want {
		t.Errorf("%s = %v, want at least %v", what, got, want)
	}
}
