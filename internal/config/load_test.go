package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/sim/simulator"
	"github.com/tickd/tickd/market"
)

var (
	everyChannel = []market.Channel{market.Trades, market.Quotes, market.Books}
	invented     = map[string]*venue.Venue{
		"coins": {
			Name: "coins", Channels: everyChannel, URL: "wss://coins.test/ws",
			RESTURL: func(url string) string {
				return map[string]string{"wss://coins.test/ws": "https://api.coins.test"}[url]
			},
			Depths: []int{10, 100}, DefaultDepth: 100, Canonical: naming.Pair, Spell: venue.Joined,
			Rules: venue.Rules{RESTSnapshots: true},
			Limits: venue.Limits{
				Dials: venue.Rate{Count: 9, Per: time.Minute}, MaxAge: time.Hour, TopicsPerRequest: 50,
				ConnectionRequests: []venue.Rate{{Count: 5, Per: time.Second}},
			},
		},
		"shares": {
			Name: "shares", Channels: []market.Channel{market.Trades}, Credentials: []string{"key"},
			Canonical: naming.Ticker, Spell: venue.Unchanged, Wildcard: true, Stocks: true,
			Limits: venue.Limits{Exclusive: true},
		},
		"sim": {Name: "sim", Channels: everyChannel, Canonical: naming.Pair, Spell: venue.Unchanged, Simulated: true},
	}
	inventedVenues = venueCatalog{
		lookup: func(name string) (*venue.Venue, bool) { v, ok := invented[name]; return v, ok },
		names:  func() []string { return slices.Sorted(maps.Keys(invented)) },
	}
)

// Each of these is four lines long.
const (
	coins  = "[[feed]]\nname = 'c'\nvenue = 'coins'\nsymbols = ['BTC-USD']\n"
	shares = "[[feed]]\nname = 's'\nvenue = 'shares'\nsymbols = ['IBM']\n"
	sim    = "[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USD']\n"
)

func mustParse(t *testing.T, content string) *Config {
	t.Helper()
	c, err := parse("c.toml", []byte(content), inventedVenues)
	if err != nil {
		t.Fatalf("a good file was refused:\n%v", err)
	}
	return c
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeysLeftOutTakeTheirDefaults(t *testing.T) {
	equal(t, "config", mustParse(t, coins), &Config{
		Server:   Server{Listen: "127.0.0.1:8080", MaxSubscribers: 20000, MaxBacklog: 8 << 20, WatchConfig: true},
		Admin:    Admin{Listen: "127.0.0.1:8081"},
		Declared: 1,
		Feeds: []Feed{{Options: feed.Options{
			Name: "c", Venue: invented["coins"], Symbols: []string{"BTC-USD"}, Channels: everyChannel[:2],
			Depth: 100, History: 16 << 20, URLs: []string{"wss://coins.test/ws"}, RESTURL: "https://api.coins.test",
			Lines: 1, Limits: invented["coins"].Limits, Speed: 1,
			Timeout: 15 * time.Second, QuietAfter: time.Minute, RedialAfter: 5 * time.Minute, MaxLag: 10 * time.Second, Backfill: 3 * time.Second,
			Breaker: feed.Breaker{Failures: 5, OpenFor: 30 * time.Second, Probation: 10 * time.Second},
			Backoff: feed.Backoff{Min: 250 * time.Millisecond, Max: 30 * time.Second},
		}}},
	})
}

const everyKey = `[server]
listen = "[::1]:9000"
allowed_origins = ["HTTPS://App.Example.com:443/", "http://localhost:3000"]
max_subscribers = 1_000
max_backlog = "1.5 MiB"
watch_config = false
[admin]
listen = "localhost:9001"
[[feed]]
name = "main"
venue = "coins"
symbols = ["BTC-USD", "ETH-USD"]
channels = ["trades", "book"]
depth = 10
history = "1kB"
url = ["ws://a.test/x?y=1", "wss://b.test"]
rest_url = "http://a.test:81/"
key = "${TICKD_TEST_KEY}"
secret = "$1$${x}"
lines = 2
timeout = "1s"
quiet_after = "2s"
redial_after = "0s"
max_lag = "4s"
backfill = "11s"
max_age = "5h"
[feed.breaker]
failures = 2
open_for = "6s"
probation = "7s"
[feed.backoff]
min = "8s"
max = "9s"
[feed.budget]
dials = "300/5m"
requests = "10/s"
rest = "6000 / 1m"
`

func TestEveryKeyIsRead(t *testing.T) {
	t.Setenv("TICKD_TEST_KEY", "k\n")
	equal(t, "config", mustParse(t, everyKey), &Config{
		Server:   Server{Listen: "[::1]:9000", AllowedOrigins: []string{"https://app.example.com", "http://localhost:3000"}, MaxSubscribers: 1000, MaxBacklog: 3 << 19},
		Admin:    Admin{Listen: "localhost:9001"},
		Declared: 1,
		Feeds: []Feed{{Options: feed.Options{
			Name: "main", Venue: invented["coins"], Symbols: []string{"BTC-USD", "ETH-USD"},
			Channels: []market.Channel{market.Trades, market.Books}, Depth: 10, History: 1000,
			URLs: []string{"ws://a.test/x?y=1", "wss://b.test"}, RESTURL: "http://a.test:81", Key: "k", Secret: "$1${x}", Lines: 2,
			Limits: venue.Limits{
				Dials: venue.Rate{Count: 300, Per: 5 * time.Minute}, Requests: venue.Rate{Count: 10, Per: time.Second},
				REST: venue.Rate{Count: 6000, Per: time.Minute}, MaxAge: 5 * time.Hour, TopicsPerRequest: 50,
			},
			Timeout: time.Second, QuietAfter: 2 * time.Second, MaxLag: 4 * time.Second, Backfill: 11 * time.Second, Speed: 1,
			Breaker: feed.Breaker{Failures: 2, OpenFor: 6 * time.Second, Probation: 7 * time.Second},
			Backoff: feed.Backoff{Min: 8 * time.Second, Max: 9 * time.Second},
		}}},
	})
}

func TestFileAsPeopleSaveItGivesTheSameConfig(t *testing.T) {
	t.Setenv("TICKD_TEST_KEY", "k")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	must(t, err)
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(everyKey) }
	for name, content := range map[string]string{
		"BOM":             "\ufeff" + everyKey,
		"CRLF":            swap("\n", "\r\n"),
		"UTF-16":          utf16,
		"Latin-1 comment": "# caf\xe9\n" + everyKey,
		"letter case":     swap("[[feed]]", "[[Feed]]", "venue", "VENUE", `"coins"`, `"Coins"`, `"main"`, `"MAIN"`, "book", "Book", `"5h"`, `"5H"`),
		"full width":      swap(`"coins"`, `"ｃｏｉｎｓ"`),
		"stray spaces":    swap(`"coins"`, `" coins "`, `"main"`, `"main "`, `"book"`, `" book"`, "depth", `" depth "`, `"1s"`, `"1 s"`),
		"symbols":         swap(`"BTC-USD", "ETH-USD"`, `"btc/usd", " ETH_USD", "BTC-USD"`),
		"channel order":   swap(`"trades", "book"`, `"book", "trades", "book"`),
		"quoted scalars":  swap("false", `"false"`, "lines = 2", `lines = "2"`),
		"dotted, inline":  swap("[feed.breaker]\nfailures", "breaker.failures", "open_for", "breaker.open_for", "probation", "breaker.probation", "[feed.backoff]\nmin = \"8s\"\nmax = \"9s\"", `backoff = {min = "8s", max = "9s"}`),
	} {
		t.Run(name, func(t *testing.T) { equal(t, "config", mustParse(t, content), mustParse(t, everyKey)) })
	}
}

func TestDefaultsFollowTheVenue(t *testing.T) {
	feeds := mustParse(t, shares+"url = 'wss://s.test'\nkey = 'k'\n"+sim+coins+"url = 'ws://127.0.0.1:1'\nbackoff.max = '10ms'").Feeds
	equal(t, "redial_after for stocks", feeds[0].RedialAfter, 0)
	equal(t, "channels where there are no quotes", feeds[0].Channels, everyChannel[:1])
	equal(t, "simulator", feeds[1].Sim, simulator.Options{Rate: 5, DropFor: 10 * time.Second})
	equal(t, "simulator's URLs", feeds[1].URLs, nil)
	equal(t, "REST host beside a custom url", feeds[2].RESTURL, "")
	equal(t, "back-off under a low max", feeds[2].Backoff, feed.Backoff{Min: 10 * time.Millisecond, Max: 10 * time.Millisecond})
}

func TestWildcardFeedListsItsPattern(t *testing.T) {
	c := mustParse(t, strings.Replace(shares, "'IBM'", "'IBM', '*'", 1)+"url = 'wss://s.test'\nkey = 'k'\n"+coins)
	equal(t, "streams", fmt.Sprint(c.Streams()), "[s:trades:* c:trades:BTC-USD c:quotes:BTC-USD]")
}

func TestDisabledFeedNeedsNoVenueOrCredentials(t *testing.T) {
	c := mustParse(t, "[[feed]]\nenabled = false\nvenue = 'future'\nkey = '${TICKD_TEST_UNSET}'\nlines = '${TICKD_TEST_UNSET}'\nreplay = 'gone'")
	equal(t, "enabled and declared feeds", [2]int{len(c.Feeds), c.Declared}, [2]int{0, 1})
	equal(t, "feeds declared by a file with none", mustParse(t, "[server]").Declared, 0)
}

func TestReplayIsRelativeToTheFileAndNeedsNoAccount(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "day.jsonl"), nil, 0o600))
	c, err := parse(filepath.Join(folder, "c.toml"), []byte(shares+"replay = 'day.jsonl'\nspeed = 2"), inventedVenues)
	must(t, err)
	f := c.Feeds[0]
	equal(t, "replay, speed, URLs", []any{f.Replay, f.Speed, len(f.URLs)}, []any{filepath.Join(folder, "day.jsonl"), 2.0, 0})
}

func TestOnlyAMissingFileIsErrNotExist(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "none.toml"))
	equal(t, "missing file is ErrNotExist", errors.Is(err, fs.ErrNotExist), true)
	_, err = parse("c.toml", []byte(coins+"replay = 'none'"), inventedVenues)
	equal(t, "missing replay fails, and is ErrNotExist", [2]bool{err != nil, errors.Is(err, fs.ErrNotExist)}, [2]bool{true, false})
}

func TestShippedFileRunsTheSimulator(t *testing.T) {
	c, err := Load("../../config.toml")
	must(t, err)
	want := Simulator()
	equal(t, "simulated streams", len(want.Streams()), 15)
	want.Declared = c.Declared
	equal(t, "config", c, want)
}

func TestShippedFileWorksWhenSwitchedOn(t *testing.T) {
	t.Setenv("RESEARCH_TOKEN", "hunter2")
	content, err := os.ReadFile("../../config.toml")
	must(t, err)
	for _, name := range []string{"ALPACA_KEY", "ALPACA_SECRET", "MASSIVE_KEY", "FINNHUB_KEY", "DATABENTO_KEY"} {
		t.Setenv(name, "invented")
	}
	on := regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAllString(string(content), "$1")
	for _, name := range builtInVenues.names() {
		on = regexp.MustCompile(`(venue = "`+name+`".*\nenabled = )false`).ReplaceAllString(on, "${1}true")
	}
	c, err := Parse("config.toml", []byte(on))
	must(t, err)
	equal(t, "drop_every", c.Feeds[0].Sim.DropEvery, 20*time.Second)
	equal(t, "enabled feeds", len(c.Feeds), c.Declared-strings.Count(on, "enabled = false"))
}

func TestFlagsAreCheckedLikeTheFile(t *testing.T) {
	v := invented["coins"]
	symbols, err := Symbols(v, []string{"btc/usd", "BTC-USD"})
	must(t, err)
	equal(t, "symbols", symbols, []string{"BTC-USD"})
	_, err = Channels(v, []string{"Trades", "books"})
	equal(t, "error", fmt.Sprint(err), `unknown channel "books" (did you mean "book"?); coins has trades, quotes and book`)
}

func manySymbols(count int) string {
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, "'C%d-USD',\n", i)
	}
	return strings.Replace(coins, "'BTC-USD'", list.String(), 1)
}

func TestTenThousandSymbolsLoad(t *testing.T) {
	equal(t, "streams", len(mustParse(t, manySymbols(10_000)).Streams()), 20_000)
}

func BenchmarkParse(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		content := []byte(manySymbols(count))
		b.Run(fmt.Sprint(count, "symbols"), func(b *testing.B) {
			for b.Loop() {
				if _, err := parse("c.toml", content, inventedVenues); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
