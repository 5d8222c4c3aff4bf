package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/config"
)

func TestListIsFetchedOnlyFromAHostThatGoesWithTheURL(t *testing.T) {
	const (
		okx    = "venue = 'okx'\n"
		mock   = "url = 'ws://127.0.0.1:1'\n"
		one    = "symbols = ['BTC-USDT']\n"
		alpaca = "venue = 'alpaca'\nsecret = 's'\nurl = 'wss://stream.data.alpaca.markets/v2/iex'\n"
	)
	for table, want := range map[string]string{
		okx + "symbols = ['btc/*', 'BTC-*', '*', 'eth/usdt']":     "[ETH-USDT] {https://openapi.okx.com 10m0s [BTC-* *] 0}",
		okx + "on_demand = true\nlist_every = '1h'":               "[] {https://openapi.okx.com 1h0m0s [] 200}",
		okx + "on_demand = true\nmax_on_demand = 5\nsymbols = []": "[] {https://openapi.okx.com 10m0s [] 5}",
		okx + one + mock: "[BTC-USDT] { 0s [] 0}",
		okx + one + mock + "rest_url = 'http://127.0.0.1:2'":                      "[BTC-USDT] {http://127.0.0.1:2 10m0s [] 0}",
		okx + "on_demand = true\nreplay = '.'":                                    "[] { 0s [*] 0}",
		alpaca + "key = 'AK1'\nsymbols = ['A*']":                                  "[] {https://api.alpaca.markets 10m0s [A*] 0}",
		alpaca + "key = 'PK1'\nsymbols = ['*', 'A*']":                             "[*] {https://paper-api.alpaca.markets 10m0s [] 0}",
		"venue = 'alpaca'\nkey = 'PK1'\nsecret = 's'\nsymbols = ['IBM']\n" + mock: "[IBM] { 0s [] 0}",

		okx + mock + "symbols = ['*-USDT']":               "add one, as in rest_url",
		okx + "on_demand = true\nlist_every = '0s'":       "on_demand needs the venue's list of instruments, and list_every is off",
		okx + one + "list_every = '10ms'":                 "list_every is under 100ms",
		okx + one + "max_on_demand = 5":                   "add on_demand = true",
		okx + "symbols = ['*-USDT,*-USDC']":               "holds a comma",
		okx + "symbols = ['*-USD[TC]']":                   "only * stands for other text",
		okx + "on_demand = false":                         "has no symbols",
		"venue = 'finnhub'\nkey = 'k'\non_demand = true":  "tickd knows of none at this venue",
		"venue = 'finnhub'\nkey = 'k'\nsymbols = ['AA*']": "name each symbol",
	} {
		path := filepath.Join(t.TempDir(), "c.toml")
		if err := os.WriteFile(path, []byte("[[feed]]\nname = 'x'\n"+table), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := config.Load(path)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(loaded.Feeds[0].Symbols, " ", loaded.Feeds[0].Listing)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s, want %s", table, got, want)
		}
	}
}
