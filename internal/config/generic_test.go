package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/venue"
)

// described is ten lines long.
const described = `[[feed]]
name = 'g'
venue = 'Generic'
url = 'wss://g.test'
symbols = ['btc/usd']
[feed.generic.trades]
match = ['e = t']
symbol = 's'
price = 'p'
size = 2
`

func TestUnchangedDescriptionIsAnUnchangedFeed(t *testing.T) {
	feed, again := mustParse(t, described).Feeds[0], mustParse(t, "# edited\n"+described).Feeds[0]
	equal(t, "feed", again, feed)
	equal(t, "streams", fmt.Sprint(mustParse(t, described).Streams()), "[g:trades:BTC-USD]")
	changed := mustParse(t, described+"side = 'S'").Feeds[0]
	equal(t, "a new description keeps the origin", changed.Describe().Origin == feed.Describe().Origin, false)
}

func TestMistakesInADescriptionGetTheirLineAndAWayOut(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	const top, spelling = described + "[feed.generic]\n", described + "[feed.generic.spelling]\n"
	swap := func(old, replacement string) string { return strings.Replace(described, old, replacement, 1) }
	// book ends on line 15, and updates on line 16.
	const book = described + "[feed.generic.book]\nmatch = ['e = b']\nsymbol = 's'\nbids = 'b'\nasks = 'a'\n"
	const updates, rest = book + "sends = 'updates'\n", "[feed.generic.book.rest]\nbids = 'b'\nasks = 'a'\nsequence = 'n'\n"
	const marked, fetched = updates + `subscribe = '["{symbol}"]'` + "\nsnapshot = ['full = 1']\n", updates + "depth = 5\nsequence = 'u'\n" + rest
	for _, c := range []struct {
		content string
		line    int
		want    string
	}{
		{described[:strings.Index(described, "[feed.g")], 1, "add [feed.generic.trades]"},
		{swap("url = 'wss://g.test'", ""), 1, "no default url"},
		{swap("Generic", "coins"), 6, `venue = "generic"`},
		{swap("symbols", "channels = ['quotes']\nsymbols"), 5, "generic has no quotes channel; it has trades"},
		{swap("price = 'p'", ""), 6, "price is missing from the description of trades"},
		{swap("match = ['e = t']", ""), 6, "match is missing"},
		{swap("'e = t'", "'e = t',\n'k == 1'"), 8, `write "path = value"`},
		{swap("['e = t']", "{e = 't'}"), 7, `as in match = ["type = trade"]`},
		{swap("'p'", "'d[0].p'"), 9, `"data.0.price"`},
		{described + "tyme = 'T'", 11, `did you mean "time"?`},
		{described + "time_unit = 'min'", 11, `"ns" or "rfc3339"`},
		{described + "ids = 'unique'", 11, "id is not"},
		{described + "buy = true", 6, "side is missing"},
		{described + "side = 'S'\nsell = 'BUY'", 12, "sell and buy are both"},
		{described + `subscribe = '{"s":{symbol},"k":"hunter2"}'`, 11, "each placeholder inside quotes"},
		{described + `subscribe = '["{symbol}","{sym}"]'`, 11, "placeholder {sym}; those that work there are {symbol}, "},
		{described + `subscribe = '{"all":true}'`, 11, "with on_connect"},
		{described + `subscribe = '{"s":"{symbol}"}'` + "\n[feed.generic]\nbatch = 5", 11, "outside any array"},
		{top + `ping = '["{symbol}"]'`, 12, "placeholder {symbol}"},
		{top + `ready = ['ok']`, 12, `write "path = value"`},
		{top + `on_connect = ['["${TOKEN}"]']`, 12, "write {key} or {secret}"},
		{top + `on_connect = ['["{secret}"]']`, 1, "generic needs a secret"},
		{spelling + "case = 'small'", 12, `"upper" or "lower"`},
		{spelling + "map = ['XBTUSD = BTC-USD']", 12, "tickd's name before the ="},
		{spelling + "map = ['A-B = x',\n'a/b = y']", 13, "twice"},
		{described + "symbol_in = 'trades.*'", 11, "must hold {symbol} once"},
		{described + "negative_size = true", 11, `"buy" or "sell"`},
		{described + "side = 'S'\nnegative_size = 'sell'", 12, "keep one of the two"},
		{described + "codes = ['big = true']", 11, `"code if path = value"`},
		{top + "compression = 'br'", 12, `"deflate" or "zlib"`},
		{top + "headers = ['A: b',\n'Key = hunter2']", 13, `write "Name: value"`},
		{top + `headers = ["A: hunter2\rB: c"]`, 12, "on one line"},
		{top + "headers = ['connection: hunter2']", 12, "tickd sets itself"},
		{top + "headers = ['A: {id}']", 12, "those that work there are {key}, {secret}"},
		{top + "headers = ['A: {key}']", 1, "generic needs a key"},
		{top + "headers = ['A: ${TOKEN}']", 12, "write {key} or {secret}"},
		{top + "headers = ['Authorization: Bearer $API_TOKEN']", 12, "did you mean ${API_TOKEN}?"},
		{top + "headers = ['Key:%KEY%']", 12, "did you mean ${KEY}?"},
		{top + "headers = ['Cookie: a=b; id={{ ID }}']", 12, "did you mean ${ID}?"},
		{top + `on_connect = ['{"key":"$API_KEY"}']`, 12, "did you mean ${API_KEY}?"},
		{top + "pinged = ['ping = *']", 12, "add the answer"},
		{top + "pong = 'pong'", 12, "pinged is not"},
		{top + "pinged = ['ping = *']\npong = 'pong {$.ping}'", 13, "write JSON"},
		{book, 11, `write sends = "snapshots" if`},
		{book + "sends = 'snapshots'\nfirst_sequence = 'U'", 17, "only for a feed that sends updates"},
		{book + "sends = 'snapshots'\nprice = '$.p'", 17, "within a level"},
		{updates, 16, "need a snapshot to start from"},
		{updates + "snapshot = ['full = 1']", 11, "subscribe is missing"},
		{marked + "first_sequence = 'U'", 11, "sequence is missing"},
		{marked + "sequence = 'u'\nfirst_sequence = 'U'\nprevious_sequence = 'pu'", 21, "keep one of the two"},
		{marked + "sequence = 'u'\n" + rest + "get = '/{symbol}'", 18, "keep one of the two"},
		{updates + "sequence = 'u'\n" + rest + "get = '/{symbol}'", 11, "depth is missing"},
		{fetched + "get = 'https://g.test/{symbol}?k=hunter2'", 23, "the host goes in the feed's rest_url"},
		{fetched + "get = '/{symbol}?k={key}'", 23, "no other placeholder"},
		{strings.Replace(fetched, "symbols", "channels = ['book']\nsymbols", 1) + "get = '/{symbol}'", 4, "as in rest_url ="},
		{coins + "symbol = 'A-B'", 5, `did you mean "symbols"?`},
	} {
		got := refusal(t, c.content)
		if !strings.HasPrefix(got, fmt.Sprintf("c.toml:%d: ", c.line)) || !strings.Contains(got, c.want) || strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("got %s\nwant one mistake, on line %d, with %q and no secret", got, c.line, c.want)
		}
	}
}

func TestLookAlikeCanBeSentToAGenericFeedOnPurpose(t *testing.T) {
	f := mustParse(t, described+"[feed.generic]\nheaders = ['A: ${$}NAME']\n"+`on_connect = ['{"index":"$SPX"}']`).Feeds[0]
	equal(t, "header", f.Venue.NewProtocol(venue.Options{}).Open().Header.Get("A"), "$NAME")
}
