package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// best is three lines long.
const best = "[[feed]]\nname = 'best'\nvenue = 'Consolidated'\n"

func TestConsolidatedFeedTakesPeoplesSpellingsAndLaterSources(t *testing.T) {
	c := mustParse(t, best+"sources = [' C', 'sim', 'off']\nsymbols = ['btc/usdt', 'eth_usd']\nsame = ['usd', 'USDT']\nmin_sources = 2\n"+
		coins+"max_lag = '3s'\n"+sim+"[[feed]]\nname = 'off'\nenabled = false\n")
	f := c.Feeds[0]
	equal(t, "feed", []any{f.Sources, f.Symbols, f.Same, f.MinSources, f.MaxLag, f.Venue.Simulated},
		[]any{[]string{"c", "sim", "off"}, []string{"BTC-USDT", "ETH-USD"}, []string{"USD", "USDT"}, 2, 3 * time.Second, true})
	equal(t, "first stream", c.Streams()[0].String(), "best:quotes:BTC-USDT")
	equal(t, "remarks", c.Remarks(), []string{"best goes without the source off, which is disabled", "no source of best has ETH-USD; check the symbols, and same"})

	c = mustParse(t, best+"sources = ['far']\nsymbols = ['btc/usd', 'BACpM']\n[cluster]\nnats = 'nats://127.0.0.1:4222'")
	equal(t, "symbols of another node's feed", c.Feeds[0].Symbols, []string{"BTC-USD", "BACpM"})
	equal(t, "remarks", c.Remarks(), []string{"best takes the source far from another node"})
}

func TestEachMistakeInAConsolidatedFeedIsNamedOnce(t *testing.T) {
	const head = best + "symbols = ['BTC-USD']\n"
	for content, want := range map[string]string{
		head:                                ":1: [[feed]] has no sources",
		head + "sources = []":               ":5: sources is empty",
		head + "sources = ['simm']\n" + sim: `:5: the source "simm" is no feed of this file (did you mean "sim"?)`,
		head + "sources = ['best']":         ":5: the feed has itself among its sources",
		head + "sources = ['b']\n" + strings.Replace(head, "best", "b", 1) + "sources = ['c']\n" + coins: `:5: the source "b" is itself consolidated`,
		head + "sources = ['c']\n" + coins + "channels = ['trades']":                                     `:5: the source "c" has no quotes; add "quotes"`,
		head + "sources = ['s']\n" + shares + "key = 'k'\nurl = 'wss://s.test'":                          ":5: the source \"s\" has no quotes, since its venue gives none",
		head + "sources = ['c', 'C']\n" + coins:                                                          `:5: sources names "C" twice`,
		head + "sources = ['c']\nmin_sources = 2\n" + coins:                                              ":6: min_sources is 2, but sources names 1",
		head + "sources = ['c']\nsame = ['USD,USDT']\n" + coins:                                          ":6: same has \"USD,USDT\", which is no currency",
		head + "sources = ['c']\nsame = ['USD']\n" + coins:                                               ":6: same has one currency",
		head + "sources = ['c']\nurl = 'wss://a.test'\n" + coins:                                         ":6: url has no meaning in a consolidated feed",
		head + "sources = ['c']\nrecord = 'x'\n" + coins:                                                 ":6: a consolidated feed has no frames of its own; move record",
		head + "sources = ['c']\nchannels = ['trades']\n" + coins:                                        ":6: a consolidated feed has no trades channel",
		head + "sources = ['c']\nminsources = 1\n" + coins:                                               `did you mean "min_sources"?`,
		head + "sources = ['far']\n[cluster]\nnats = 'nats://127.0.0.1:4222'\nfollow = ['near']":         "add it to follow",
		best + "symbols = ['BTCUSD']\nsources = ['c']\n" + coins:                                         "write BTC-USD",
		best + "symbols = ['*-USD']\nsources = ['c']\n" + coins:                                          "name each symbol",
		coins + "sources = ['c']":                                                                        `:5: sources is for venue = "consolidated"`,
	} {
		_, err := parse("c.toml", []byte(content), inventedVenues)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\n got %v\nwant one mistake with %s", content, err, want)
		}
	}
}

func TestConsolidatedFeedRefusesPricesOfDifferentTimes(t *testing.T) {
	capture := filepath.Join(t.TempDir(), "x.jsonl")
	if err := os.WriteFile(capture, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	replay := "replay = '" + capture + "'\n"
	head := best + "symbols = ['BTC-USD']\nsources = ['c', 'd']\n" + coins + replay + strings.Replace(coins, "'c'", "'d'", 1)
	mustParse(t, head+replay)
	for rest, want := range map[string]string{
		"":                   ":5: the source c is a replay and d is live",
		replay + "speed = 2": ":5: the sources c and d replay at different speeds",
	} {
		if _, err := parse("c.toml", []byte(head+rest), inventedVenues); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q\n got %v\nwant %s", rest, err, want)
		}
	}
}
