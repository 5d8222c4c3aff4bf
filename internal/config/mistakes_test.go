package config

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func refusal(t *testing.T, content string) string {
	t.Helper()
	_, err := parse("c.toml", []byte(content), inventedVenues)
	if err == nil {
		t.Fatalf("a bad file was accepted:\n%s", content)
	}
	return err.Error()
}

func TestEachMistakeGetsItsLineAndAWayOut(t *testing.T) {
	const account = "url = 'wss://s.test'\nkey = 'k'\n"
	swap := func(in, old, replacement string) string { return strings.Replace(in, old, replacement, 1) }
	for _, c := range []struct {
		name, content string
		line          int
		want          string
	}{
		{"empty", " \n# nothing\n", 1, "the file is empty"},
		{"misspelt key", coins + "timout = '1s'", 5, `unknown key "timout" in [[feed]]; did you mean "timeout"?`},
		{"misspelt table", "[[feeds]]\nname = 'a'", 1, `did you mean "feed"?`},
		{"key of another table", coins + "failures = 3", 5, "it belongs in [feed.breaker]"},
		{"feed's key under its table", coins + "[feed.backoff]\ndepth = 10", 6, "it belongs in [[feed]]"},
		{"key above any table", "symbols = []", 1, "it belongs in [[feed]]"},
		{"unheard-of key", "[server]\ncolour = 1", 2, "the keys there are allowed_hosts, allowed_origins, "},
		{"repeated key", coins + "NAME = 'd'", 5, "already set on line 2"},
		{"repeated table", "[server]\n[server]", 2, "already set on line 1"},
		{"single brackets", coins + swap(sim, "[[feed]]", "[feed]"), 5, "write [[feed]]"},
		{"double brackets", "[[server]]", 1, "write [server]"},
		{"table before its feed", "[feed.breaker]\n" + coins, 1, "no [[feed]] above it"},
		{"curly quotes", coins + "key = “k”", 5, "curly quote"},
		{"curly closing quote", coins + "key = \"k”\n", 5, "straight one"},
		{"code fence", "```toml\n" + coins, 1, "Markdown code fence"},
		{"old Mac line ends", swap(coins, "\n", "\r"), 1, "LF or CRLF"},
		{"no-break space", coins + "key\u00a0= 'k'", 5, "no-break space"},
		{"unquoted duration", coins + "timeout = 15s", 5, "in quotes"},
		{"unquoted word", coins + "key = token", 5, "in quotes"},
		{"capital boolean", coins + "enabled = True", 5, "lower case"},
		{"no value", coins + "key =\n", 5, "has no value"},
		{"missing comma", coins + "channels = [\n'book'\n'trades']", 7, "lacks a comma"},
		{"cut short", coins + "channels = ['book',", 5, "closing bracket"},
		{"Windows path", coins + `replay = "C:\Users\me"`, 5, "forward slashes"},
		{"Windows path of valid escapes", coins + `replay = "data\new"`, 5, "forward slashes"},
		{"Latin-1", coins + "key = 'caf\xe9'", 5, "save the file as UTF-8"},
		{"string for list", swap(coins, "['BTC-USD']", "'BTC-USD'"), 4, "symbols is a string; write a list"},
		{"number for string", coins + "key = 1", 5, "key is a bare number; write a string"},
		{"fraction", "[server]\nmax_subscribers = 20.000", 2, "a whole number"},
		{"bare duration", coins + "timeout = 15", 5, `as in "15s"`},
		{"bare size", coins + "history = 8", 5, `as in "8MiB"`},
		{"decimal comma", coins + "history = '1,5MiB'", 5, `"1.5GB"`},
		{"zero timeout", coins + "timeout = '0s'", 5, `from "1ms"`},
		{"speed of nan", coins + "replay = '.'\nspeed = nan", 6, "from 0.001"},
		{"max in a cluster", coins + "replay = '.'\nspeed = 'max'\n[cluster]\nnats = 'nats://127.0.0.1:4222'", 6, "write a number"},
		{"a window alone", coins + "replay_to = 2026-01-05", 5, "replay is not"},
		{"a time of day alone", coins + "replay = '.'\nreplay_from = '14:30'", 6, `as in "2026-01-05 14:30"`},
		{"an empty window", coins + "replay = '.'\nreplay_from = 2026-01-05 14:30:00\nreplay_to = '2026-01-05'", 7, "not after replay_from"},
		{"speed alone", coins + "speed = 2", 5, "replay is not"},
		{"back-off reversed", coins + "[feed.backoff]\nmin = '2s'\nmax = '1s'", 6, "longer than max"},
		{"budget", coins + "budget.dials = '300'", 5, `"300/5m"`},
		{"type in a disabled feed", coins + "enabled = false\nlines = 'two'", 6, "a whole number"},
		{"key in a disabled feed", coins + "enabled = false\nbreaker.failure = 1", 6, `"failures"`},
		{"unset variable", coins + "key = '${TICKD_TEST_UNSET}'", 5, "TICKD_TEST_UNSET, which is not set"},
		{"broken variable", coins + "key = '${A:-b}'", 5, "write ${NAME}"},
		{"port alone", "[server]\nlisten = 80", 2, `"127.0.0.1:80"`},
		{"bad address", "[admin]\nlisten = '127.0.0:80'", 2, `"127.0.0.1:8081"`},
		{"one address for both", "[server]\nlisten = '127.0.0.1:8081'", 2, "a port of its own"},
		{"open to other machines", "[server]\nlisten = ':80'", 2, "add a [[token]] or [jwt], or set anonymous = true"},
		{"admin open to other machines", "[admin]\nlisten = '[::]:80'", 2, "add token = "},
		{"empty admin token", "[admin]\ntoken = ' '", 2, "token is empty"},
		{"token with no secret", "[[token]]\nname = 'a'", 1, "has no secret"},
		{"token with no streams", token + "streams = []", 4, "list at least one"},
		{"token with no such channel", token + "streams = ['a:trade:*']", 4, "use trades, quotes, book, mark, funding, open_interest, liquidations, candles-1m or the like, or *"},
		{"shared secret", token + token, 6, "the same secret"},
		{"secret of the admin", token + "[admin]\ntoken = 'hunter2'", 3, "also the [admin] token"},
		{"secret of the JWTs", token + "[jwt]\nsecret = 'hunter2'", 5, "could then sign any JWT"},
		{"jwt with no key", coins + "[jwt]", 5, "has no key"},
		{"jwt with two keys", "[jwt]\nsecret = 's'\npublic_key = 'k'", 3, "keep one"},
		{"jwt key missing", "[jwt]\npublic_key = 'absent.pem'", 2, "public_key cannot be used"},
		{"jwt key not a key", "[jwt]\npublic_key = 'access.go'", 2, "openssl pkey -pubout"},
		{"certificate with no key", "[server]\ntls_cert = 'access.go'", 1, "has no tls_key"},
		{"certificate not in PEM", "[server]\ntls_cert = 'load.go'\ntls_key = 'load.go'", 2, "a certificate chain and its key"},
		{"origin with a path", "[server]\nallowed_origins = ['https://a.test/app']", 2, "only the scheme, host and port"},
		{"host with a scheme", "[server]\nallowed_hosts = ['https://a.test']", 2, "no scheme, port or *"},
		{"web URL", coins + "url = [\n'wss://a.test',\n'https://a.test']", 7, "starts with https://; write wss:// or ws://"},
		{"no name", coins + swap(sim, "name = 'sim'", ""), 5, "has no name"},
		{"bad name", swap(coins, "'c'", "'a:b'"), 2, "a-z, 0-9"},
		{"repeated name", coins + swap(coins, "'c'", "'C'"), 6, "line 2 is also named"},
		{"unknown venue", swap(coins, "coins", "coin"), 3, `(did you mean "coins"?); use coins, shares or sim`},
		{"no symbols", swap(coins, "'BTC-USD'", ""), 4, "list at least one"},
		{"joined pair", sim + swap(coins, "'BTC-USD'", "\n'BTC-USD',\n# x\n'ETHUSDT',\n"), 11, "write ETH-USDT"},
		{"one spelling", swap(coins, "'BTC-USD'", "'AB-C',\n'A-BC'"), 5, `both "ABC"`},
		{"wildcard", swap(coins, "BTC-USD", "*"), 4, "name each symbol"},
		{"misspelt channel", coins + "channels = ['trade']", 5, `did you mean "trades"?`},
		{"channel not offered", shares + account + "channels = ['book']", 7, "shares has no book channel; it has trades"},
		{"depth not offered", coins + "depth = 20", 5, "use 10 or 100"},
		{"no depths", sim + "depth = 20", 5, "leave it out"},
		{"books from a custom url", coins + "channels = ['book']\nurl = 'ws://127.0.0.1:1'", 6, "rest_url = "},
		{"proxy with no scheme", coins + "proxy = 'proxy.test:3128'", 5, "proxy must start with http://"},
		{"proxy of another kind", coins + "proxy = 'socks4://proxy.test'", 5, "or socks5h://"},
		{"proxy's password with a slash", coins + "proxy = 'http://ann:12/3@proxy.test'", 5, "write / as %2F"},
		{"proxy for the simulator", sim + "proxy = 'http://proxy.test'", 5, "proxy is for a feed that dials"},
		{"no url", shares + "key = 'k'", 1, "no default url"},
		{"no key", shares + "url = 'wss://s.test'", 1, "needs a key"},
		{"lines on one key", shares + account + "lines = 2", 7, "one connection per key"},
		{"feeds on one key", shares + account + swap(shares, "'s'", "'t'") + account, 12, "line 1 has the same key and url"},
		{"drops at a real venue", coins + "[feed.sim]\nrate = 1", 5, `venue = "sim"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, place := refusal(t, c.content), fmt.Sprintf("c.toml:%d: ", c.line)
			if !strings.HasPrefix(got, place) || !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
				t.Errorf("got  %s\nwant one line: %s…%s…", got, place, c.want)
			}
		})
	}
}

func TestAllMistakesComeAtOnceInOrder(t *testing.T) {
	got := refusal(t, "x = 1\n"+coins+"depth = 3\n"+sim+"lines = []\n[server]\nlisten = ''")
	equal(t, got, regexp.MustCompile(`(?m)^c.toml:\d+`).FindAllString(got, -1), []string{"c.toml:1", "c.toml:6", "c.toml:11", "c.toml:13"})
}

func TestNoMessageHoldsASecretOrAVariablesValue(t *testing.T) {
	contents := []string{
		coins + "key = hunter2", coins + "secret = ['hunter2']", coins + "key = 'hunter2${'", coins + "key = \"hunter2",
		coins + "url = 'https://a.test/?token=hunter2'", coins + "url = 'wss://me:hunter2@a.test'", coins + "url = 'hunter2:x@a.test'",
		coins + "proxy = 'me:hunter2@a.test'", coins + "proxy = 'http://me:hunter2#@a.test'", coins + "proxy = 'hunter2://a.test'",
		coins + "kye = 'hunter2'", strings.Replace(coins, "'BTC-USD'", "'${CLASHING}', 'HUNTER-2USD'", 1),
	}
	t.Setenv("CLASHING", "hunter2-usd")
	t.Setenv("V", "hunter2://a b")
	lines := strings.Split(strings.Replace(everyKey, "${TICKD_TEST_KEY}", "k", 1), "\n")
	for i, line := range lines {
		if key, value, ok := strings.Cut(line, " = "); ok && key != "key" && key != "secret" {
			lines[i] = key + " = '${V}'"
			if value[0] == '[' {
				lines[i] = key + " = ['${V}']"
			}
			contents = append(contents, strings.Join(lines, "\n"))
			lines[i] = line
		}
	}
	for _, content := range append(contents, coins+"replay = '${V}'") {
		if got := refusal(t, content); strings.Contains(fold(got), "hunter2") {
			t.Errorf("got %s\nwant no hunter2 in it", got)
		}
	}
}

func TestFileThatIsNoConfigGetsAShortRefusal(t *testing.T) {
	for content, want := range map[string]string{
		strings.Repeat("#", maxFileSize+1):     "larger than 4.0 MiB",
		strings.Repeat("x = 1\n", 1000):        "and 900 more",
		"x = " + strings.Repeat("[", 100_000):  "nested",
		strings.Repeat("x.", 50_000) + "x = 1": `unknown key "x"`,
	} {
		if got := refusal(t, content); !strings.Contains(got, want) || len(got) > 16<<10 {
			t.Errorf("got %d bytes: %.200s\nwant a short message with %q", len(got), got, want)
		}
	}
}

func FuzzParseNeverPanics(f *testing.F) {
	f.Add(everyKey)
	f.Add(shares + sim + "sim = {rate = 1}")
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := parse("c.toml", []byte(content), inventedVenues); err != nil && !strings.HasPrefix(err.Error(), "c.toml:") {
			t.Errorf("got %v, want the file's name first", err)
		}
	})
}

func TestAnotherLibrarysSymbolIsToldTheVenuesOwn(t *testing.T) {
	const linear = `, in a feed with url = "wss://stream.bybit.com/v5/public/linear"`
	for _, c := range [][3]string{
		{"okx", "BTC/USDT:USDT", "BTC-USDT-SWAP"}, {"okx", "btc-usdt-perp", "BTC-USDT-SWAP"}, {"okx", "BTC/USD:BTC", "BTC-USD-SWAP"},
		{"okx", "BTC/USD:BTC-270326", "BTC-USD-270326"}, {"okx", "BTC/USD:BTC-270326-60000-C", "BTC-USD-270326-60000-C"},
		{"okx", "BTC-USD-27H26", "BTC-USD-270326"}, {"okx", "OKX:BTCUSDT.P", "BTC-USDT-SWAP"}, {"okx", "BTC-USDT-SWAP.OKX", "BTC-USDT-SWAP"},
		{"okx", "BTC-PERPETUAL", "BTC-USDT-SWAP or BTC-USD-SWAP"},
		{"bybit", "BTC/USDT:USDT", "BTC-USDT" + linear}, {"bybit", "BTC/USDC:USDC", "BTC-PERP" + linear}, {"bybit", "BTCUSDT-PERP", "BTC-USDT" + linear},
		{"bybit", "BTC/USDT:USDT-270326", "BTC-USDT-26MAR27" + linear}, {"bybit", "BTCUSDT-SPOT.BYBIT", "BTC-USDT"},
		{"bybit", "BTC/USD:BTC-270326", "BTC-USDH27" + strings.Replace(linear, "linear", "inverse", 1)},
		{"binance", "BTC/USDT:USDT", "BTC-USDT"}, {"binance", "BINANCE:BTCFDUSD", "BTC-FDUSD"}, {"binance", "btcusdt@trade", "BTC-USDT"},
		{"binance", "BTCUSD_PERP", "BTC-USD"}, {"kraken", "BTC/USD:USD", "BTC-USD"}, {"coinbase", "COINBASE:BTC-USD", "BTC-USD"},
		{"alpaca", "BRK-B", "BRK.B"}, {"massive", "NYSE:BRK/B", "BRK.B"}, {"massive", "aapl.us", "AAPL"},
	} {
		v, err := Venue(c[0])
		must(t, err)
		if _, err := Symbols(v, c[1:2]); !strings.HasSuffix(fmt.Sprint(err), "write "+c[2]) {
			t.Errorf("%s at %s: got %v, want to be told to write %s", c[1], c[0], err, c[2])
		}
	}
	for name, own := range map[string][]string{
		"okx": {"BTC-USDT-SWAP", "BTC-USD-270326-60000-C", "BTC-USD_UM-SWAP", "PERP-USDT"}, "bybit": {"BTC-PERP", "BTC-USDT-26MAR27", "BTC-USDH27"},
		"binance": {"PERP-USDT"}, "alpaca": {"BRK.B", "BTC/USD"}, "massive": {"X:BTCUSD"}, "finnhub": {"BINANCE:BTCUSDT"},
	} {
		v, err := Venue(name)
		must(t, err)
		symbols, err := Symbols(v, own)
		must(t, err)
		equal(t, "symbols at "+name, symbols, own)
	}
}
