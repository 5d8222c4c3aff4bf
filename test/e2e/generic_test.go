package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A described is a generic feed on a mock venue, recorded, with a subscriber to all of its streams.
type described struct {
	t       *testing.T
	venue   *venuetest.Venue
	conn    *venuetest.Conn
	daemon  *daemontest.Daemon
	client  *daemontest.Subscriber
	config  string
	folder  string
	header  atomic.Pointer[http.Header]
	gzipped bool
	// now is the venue's time in every frame, and seen is all that the subscriber has read.
	now  time.Time
	seen []market.Message
}

// example returns a file of the examples folder.
func example(t *testing.T, name string) string {
	text, err := os.ReadFile("../../examples/" + name + ".toml")
	must(t, err)
	return string(text)
}

var urlLine = regexp.MustCompile(`(?m)^url = .*$`)

// describe runs a config with the mock venue in place of its url.
func describe(t *testing.T, config string) *described {
	t.Parallel()
	d := &described{t: t, venue: venuetest.Start(t), config: config, folder: t.TempDir(), now: time.Now().Truncate(time.Millisecond)}
	d.gzipped = strings.Contains(config, `compression = "gzip"`)
	d.venue.Screen(func(_ http.ResponseWriter, r *http.Request) bool {
		d.header.Store(&r.Header)
		return false
	})
	equal(t, "url lines", len(urlLine.FindAllString(config, -1)), 1)
	d.daemon = daemontest.Start(t, urlLine.ReplaceAllLiteralString(config, fmt.Sprintf(
		"url = %q\nrest_url = %q\nrecord = %q\nmax_lag = '1m'\nbackoff = {min = '5ms', max = '50ms'}", d.venue.URL(), d.venue.RESTURL(), d.folder)))
	d.conn, d.client = d.venue.Accept(), d.daemon.Subscribe("*:*:*")
	return d
}

// send writes the time in place of @MS, @US and @NS.
func (d *described) send(frames ...string) {
	d.t.Helper()
	times := strings.NewReplacer("@MS", fmt.Sprint(d.now.UnixMilli()), "@US", fmt.Sprint(d.now.UnixMicro()), "@NS", fmt.Sprint(d.now.UnixNano()))
	for _, frame := range frames {
		if frame = times.Replace(frame); !d.gzipped {
			d.conn.Send(frame)
			continue
		}
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = io.WriteString(w, frame)
		must(d.t, w.Close())
		must(d.t, d.conn.Socket().WriteMessage(websocket.BinaryMessage, packed.Bytes()))
	}
}

var (
	unixSeconds = regexp.MustCompile(`\b\d{10}\b`)
	numberedID  = regexp.MustCompile(`"r\d+"`)
)

// asked expects the next requests, in which @S is the present in Unix seconds. "r@" stands for any
// numbered id, since pings share the count.
func (d *described) asked(requests ...string) {
	d.t.Helper()
	for _, want := range requests {
		got := unixSeconds.ReplaceAllStringFunc(d.conn.NextRequest(), func(number string) string {
			if number < fmt.Sprint(d.now.Unix()) || number > fmt.Sprint(time.Now().Unix()) {
				return number
			}
			return "@S"
		})
		equal(d.t, "request", numberedID.ReplaceAllString(got, `"r@"`), want)
	}
}

// gives expects the next objects, leaving out waiting and live.
func (d *described) gives(objects ...string) {
	d.t.Helper()
	for len(objects) > 0 {
		m := d.client.Next()
		d.seen = append(d.seen, m)
		got := daemontest.Word(m)
		switch m.Type {
		case "trade":
			got = strings.TrimSpace(fmt.Sprintf("%s %s %s at %s %s", got, m.Side, m.Size, m.Price, strings.Join(m.Conditions, ",")))
		case "quote":
			got = fmt.Sprintf("quote %s at %s, %s at %s", m.BidSize, m.Bid, m.AskSize, m.Ask)
		case "book":
			got = fmt.Sprint(got, " ", m.Bids, m.Asks)
		}
		if m.State == market.Waiting || m.State == market.Live {
			continue
		}
		if got != objects[0] {
			d.t.Fatalf("subscriber got %q (%+v), want %q", got, m, objects[0])
		}
		if m.Type != "status" && !m.Time.Equal(d.now) {
			d.t.Errorf("time of %q = %v, want %v", got, m.Time, d.now)
		}
		objects = objects[1:]
	}
}

// finish expects so many rejects, and a recording that gives what the subscriber saw.
func (d *described) finish(rejects int) {
	d.t.Helper()
	var got []any
	if d.daemon.Call("GET /v1/rejects", &got); len(got) != rejects {
		d.t.Errorf("rejects = %v, want %d", got, rejects)
	}
	go func() { _ = d.daemon.Stop() }() // checked below
	seen := slices.Concat(d.seen, readToTheEnd(d.client))
	must(d.t, d.daemon.Stop())
	decoded, _, _ := decodeAll(d.t, d.folder)
	sameData(d.t, "decode", data(decoded), data(seen))
}

func TestBitstampExample(t *testing.T) {
	d := describe(t, example(t, "bitstamp"))
	d.asked(`{"data":{"channel":"live_trades_btcusd"},"event":"bts:subscribe"}`, `{"data":{"channel":"order_book_btcusd"},"event":"bts:subscribe"}`)
	const (
		trade = `{"data":{"id":%d,"amount":0.25,"amount_str":"0.25000000","price":70001,"price_str":"70001","type":%d,"microtimestamp":"@US"},"channel":"live_trades_btcusd","event":"trade"}`
		book  = `{"data":{"microtimestamp":"@US","bids":%s,"asks":[["70002","3"]]},"channel":"%s_btcusd","event":"data"}`
	)
	d.send(`{"event":"bts:subscription_succeeded","channel":"live_trades_btcusd","data":{}}`, fmt.Sprintf(trade, 41, 0), fmt.Sprintf(trade, 41, 0), fmt.Sprintf(trade, 47, 1))
	d.gives("t41 buy 0.25 at 70001", "t47 sell 0.25 at 70001")
	d.send(fmt.Sprintf(book, `[["70000","1"],["69999","2"]]`, "order_book"))
	d.gives("snapshot [{70000 1} {69999 2}] [{70002 3}]", "quote 1 at 70000, 3 at 70002")
	d.send(fmt.Sprintf(book, `[["5","5"]]`, "diff_order_book"), fmt.Sprintf(book, `[["69999","2"]]`, "order_book"))
	d.gives("snapshot [{69999 2}] [{70002 3}]", "quote 2 at 69999, 3 at 70002")
	d.now = d.now.Add(-time.Hour)
	d.send(fmt.Sprintf(book, `[["69000","2"]]`, "order_book"))
	d.gives("stale", "stale")
	d.finish(0)
}

func TestGateExample(t *testing.T) {
	d := describe(t, example(t, "gate"))
	const (
		request = `{"channel":"futures.%s","event":"%s","payload":["%s"],"time":@S}`
		book    = `{"channel":"futures.obu","result":{"t":@MS,"s":"ob.BTC_USDT.50",%s},"time_ms":@MS}`
	)
	subscribeBook := fmt.Sprintf(request, "obu", "subscribe", "ob.BTC_USDT.50")
	d.asked(fmt.Sprintf(request, "trades", "subscribe", "BTC_USDT"), fmt.Sprintf(request, "book_ticker", "subscribe", "BTC_USDT"), subscribeBook)
	equal(t, "header", d.header.Load().Get("X-Gate-Size-Decimal"), "1")
	d.send(`{"channel":"futures.trades","event":"subscribe","result":{"status":"success"}}`,
		`{"channel":"futures.obu","event":"subscribe","payload":["ob.BTC_USDT.50"],"result":{"status":"success"}}`,
		`{"channel":"futures.trades","event":"update","result":[{"size":"-10.5","id":7,"create_time_ms":@MS,"price":"70001","contract":"BTC_USDT","is_internal":true},`+
			`{"size":4,"id":8,"create_time_ms":@MS,"price":"70002","contract":"BTC_USDT"}]}`,
		`{"channel":"futures.book_ticker","event":"update","result":{"t":@MS,"u":100,"s":"BTC_USDT","b":"70000","B":"1","a":"70002","A":"3"}}`)
	d.gives("t7 sell 10.5 at 70001 internal", "t8 buy 4 at 70002", "quote 1 at 70000, 3 at 70002")

	d.send(fmt.Sprintf(book, `"full":true,"u":100,"b":[["70000","1"],["69999","2"]],"a":[["70002","3"]]`),
		fmt.Sprintf(book, `"U":101,"u":104`), fmt.Sprintf(book, `"U":105,"u":109,"b":[["69999","0"]]`))
	d.gives("snapshot [{70000 1} {69999 2}] [{70002 3}]", "update [{69999 0}] []")
	d.send(fmt.Sprintf(book, `"U":111,"u":112,"b":[["69998","9"]]`))
	d.gives("stale")
	d.asked(fmt.Sprintf(request, "obu", "unsubscribe", "ob.BTC_USDT.50"), subscribeBook)
	d.send(fmt.Sprintf(book, `"U":113,"u":114,"b":[["69997","9"]]`), fmt.Sprintf(book, `"full":true,"u":120,"b":[["70000","1"]],"a":[["70002","3"]]`))
	d.gives("snapshot [{70000 1}] [{70002 3}]")
	d.finish(1)
}

func TestHTXExample(t *testing.T) {
	d := describe(t, example(t, "htx"))
	d.asked(`{"id":"r@","sub":"market.btcusdt.trade.detail"}`, `{"id":"r@","sub":"market.btcusdt.bbo"}`, `{"id":"r@","sub":"market.btcusdt.mbp.refresh.20"}`)
	d.send(`{"id":"r1","status":"ok","subbed":"market.btcusdt.trade.detail","ts":@MS}`, `{"ping":9007199254740993}`)
	d.asked(`{"pong":9007199254740993}`)
	const book = `{"ch":"market.btcusdt.mbp.refresh.20","ts":@MS,"tick":{"seqNum":%d,"bids":[[70000.0,%d]],"asks":[[70002,3]]}}`
	d.send(`{"ch":"market.btcusdt.trade.detail","ts":@MS,"tick":{"id":5,"ts":@MS,"data":[{"id":146507451359183894799,"ts":@MS,"tradeId":100,"amount":2.5E-4,"price":70002,"direction":"buy"},`+
		`{"id":146507451359183894798,"ts":@MS,"tradeId":99,"amount":1,"price":70000,"direction":"sell"}]}}`,
		`{"ch":"market.btcusdt.bbo","ts":@MS,"tick":{"seqId":50,"ask":70002,"askSize":3,"bid":70000,"bidSize":1,"quoteTime":@MS,"symbol":"btcusdt"}}`,
		fmt.Sprintf(book, 50, 1), fmt.Sprintf(book, 49, 7))
	d.gives("t99 sell 1 at 70000", "t100 buy 0.00025 at 70002", "quote 1 at 70000, 3 at 70002", "snapshot [{70000 1}] [{70002 3}]", "stale")
	d.send(fmt.Sprintf(book, 58, 2))
	d.gives("snapshot [{70000 2}] [{70002 3}]")
	d.finish(1)

	replay := daemontest.Start(t, urlLine.ReplaceAllLiteralString(d.config, fmt.Sprintf("replay = %q\nspeed = 100", d.folder+"/htx")))
	sameData(t, "replay", data(replay.Subscribe("*:*:*").Until("ended")), data(d.seen))
}

func TestKuCoinExample(t *testing.T) {
	d := describe(t, example(t, "kucoin"))
	d.send(`{"id":"c1","type":"welcome"}`)
	d.asked(`{"id":"r@","topic":"/market/match:BTC-USDT","type":"subscribe"}`, `{"id":"r@","topic":"/spotMarket/level2Depth50:BTC-USDT","type":"subscribe"}`)
	d.send(`{"id":"p3","type":"pong"}`,
		`{"type":"message","topic":"/market/match:BTC-USDT","subject":"trade.l3match","data":{"sequence":"9","type":"match","symbol":"BTC-USDT","side":"sell",`+
			`"price":"70000.10000000000000000000","size":"0.5","tradeId":"6e01ab","time":"@NS"}}`,
		`{"type":"message","topic":"/spotMarket/level2Depth50:BTC-USDT","subject":"level2","data":{"asks":[["70003","4"],["70002","3"]],"bids":[["70000","1"]],"timestamp":@MS}}`)
	d.gives("t6e01ab sell 0.5 at 70000.1", "snapshot [{70000 1}] [{70002 3} {70003 4}]", "quote 1 at 70000, 3 at 70002")
	d.finish(0)
}

const genericBook = `[[feed]]
name = "g"
venue = "generic"
url = "is replaced"
symbols = ["BTC-USD"]
channels = ["book"]
secret = "hunter2-secret"
[feed.generic.book]
subscribe = '["{symbol}"]'
match = ["s = *"]
symbol = "s"
time = "t"
bids = "b"
asks = "a"
sends = "updates"
depth = 2
`

func TestGenericBookIsCutToItsDepth(t *testing.T) {
	d := describe(t, genericBook+`snapshot = ["full = true"]`)
	d.asked(`["BTC-USD"]`)
	d.send(`{"s":"BTC-USD","t":@MS,"full":true,"b":[[10,1],[9,1]],"a":[[12,1]]}`, `{"s":"BTC-USD","t":@MS,"b":[[11,5]]}`)
	d.gives("snapshot [{10 1} {9 1}] [{12 1}]", "update [{11 5} {9 0}] []")
	d.send(`{"s":"BTC-USD","t":@MS,"b":[[8,`) // with no sequence numbers, any frame may have been an update
	d.gives("stale")
	d.asked(`["BTC-USD"]`)
	d.finish(2)
}

func TestGenericBookStartsFromAFetchedSnapshot(t *testing.T) {
	d := describe(t, genericBook+`first_sequence = "U"
sequence = "u"
rest = {get = "/book?of={symbol}&n=2", bids = "data.bids", asks = "data.asks", sequence = "data.id"}`)
	var id atomic.Int64
	id.Store(11)
	d.asked(`["BTC-USD"]`)
	const update = `{"s":"BTC-USD","t":@MS,"U":%d,"u":%d,"b":[[10,%d]]}`
	d.send(fmt.Sprintf(update, 8, 9, 7), fmt.Sprintf(update, 10, 12, 2))
	testkit.Eventually(t, "the updates are read", func() bool { return feedStatus(t, d.daemon, "g").Frames >= 2 })
	d.venue.HandleREST(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "request", r.RequestURI, "/book?of=BTC-USD&n=2")
		fmt.Fprintf(w, `{"data":{"id":"%d","bids":[[10,1]],"asks":[[12,1]]}}`, id.Load())
	})
	d.gives("snapshot [{10 2}] [{12 1}]")
	id.Store(20)
	d.send(fmt.Sprintf(update, 13, 13, 3), fmt.Sprintf(update, 20, 21, 4))
	d.gives("update [{10 3}] []", "stale", "snapshot [{10 4}] [{12 1}]")
	d.finish(1)
}

func TestLoginInAHeaderIsSentAndNeverShown(t *testing.T) {
	d := describe(t, genericBook+`snapshot = ["full = true"]
[feed.generic]
headers = ["Authorization: Bearer {secret}", "Cookie: a=hunter2-typed; b=2"]
compression = "gzip"
denied = ["error = *"]`)
	d.asked(`["BTC-USD"]`)
	equal(t, "Authorization", d.header.Load().Get("Authorization"), "Bearer hunter2-secret")
	d.send("what is hunter2-secret or hunter2-typed?", `{"error":"unknown: hunter2-secret, hunter2-typed"}`)
	statuses := d.client.Until("rejected")
	var rejects, feeds any
	d.daemon.Call("GET /v1/rejects", &rejects)
	d.daemon.Call("GET /v1/feeds", &feeds)
	must(t, d.daemon.Stop())
	var recorded []byte
	for _, f := range framesOf(t, d.folder+"/g") {
		if recorded = append(recorded, f.Data...); f.Detail != nil {
			recorded = append(recorded, f.Reason+f.URL...)
		}
		if f.Detail != nil && f.Description != nil {
			recorded = append(recorded, f.Description.Venue.Definition...)
		}
	}
	for where, shown := range map[string]any{"statuses": statuses, "rejects": rejects, "feeds": feeds, "log": d.daemon.Log(), "recording": string(recorded)} {
		if text := fmt.Sprint(shown); strings.Contains(text, "hunter2") || !strings.Contains(text, "[hidden]") {
			t.Errorf("%s = %s, want the venue's words with the secrets hidden", where, text)
		}
	}
}

func TestMessageThatDoesNotInflateEndsTheConnection(t *testing.T) {
	d := describe(t, genericBook+`snapshot = ["full = true"]
[feed.generic]
compression = "gzip"`)
	d.asked(`["BTC-USD"]`)
	d.conn.Send(fmt.Sprintf(`{"s":"BTC-USD","t":%d,"full":true,"b":[[10,1]],"a":[[12,1]]}`, d.now.UnixMilli())) // text is not inflated
	d.gives("snapshot [{10 1}] [{12 1}]")
	must(t, d.conn.Socket().WriteMessage(websocket.BinaryMessage, []byte("this is not gzip")))
	d.gives("stale")
	equal(t, "reason", d.seen[len(d.seen)-1].Reason, "a message could not be inflated: gzip: invalid header")
	d.venue.Accept()
}
