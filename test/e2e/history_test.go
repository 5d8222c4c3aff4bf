package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

const storedTrades, storedCandles = "x:trades:BTC-USDT", "x:candles-1s:BTC-USDT"

// historyPages follows the Link header to its end.
func historyPages(t *testing.T, d *daemontest.Daemon, query string) (pages [][]market.Message) {
	t.Helper()
	for links := []string{"/v1/history?" + query}; len(links) > 0; {
		got, page := ask(t, "GET", "http://"+d.Public+links[0]), []market.Message(nil)
		if got.status == 503 { // the store is opened in the background
			testkit.Eventually(t, "the store is open", func() bool {
				got = ask(t, "GET", "http://"+d.Public+links[0])
				return got.status != 503
			})
		}
		if err := json.Unmarshal([]byte(got.body), &page); err != nil || got.status != 200 {
			t.Fatalf("GET %s = %d %.300s (%v)", links[0], got.status, got.body, err)
		}
		pages, links = append(pages, page), captured(`^<(.*)>; rel="next"$`, got.header.Get("Link"))
	}
	return pages
}

func wholeHistory(t *testing.T, d *daemontest.Daemon, stream string) []market.Message {
	t.Helper()
	return slices.Concat(historyPages(t, d, "from=2000-01-01T00:00:00Z&stream="+stream)...)
}

// volumes sums pages of candles up.
func volumes(pages ...[]market.Message) string {
	var words []string
	for _, page := range pages {
		for _, m := range page {
			words = append(words, map[bool]string{true: m.Volume.String(), false: m.Type}[m.Type == "candle"])
		}
		words = append(words, "|")
	}
	return strings.Join(words[:len(words)-1], " ")
}

// sellEachSecond makes a candle of each size, and waits until the subscriber has the last.
func sellEachSecond(conn *venuetest.Conn, s *daemontest.Subscriber, start time.Time, sizes ...int) {
	for _, size := range sizes {
		conn.Send(venuetest.BinanceTradeAt(start.Add(time.Duration(size)*time.Second), "BTCUSDT", size, "100", fmt.Sprint(size)))
	}
	for s.Next().Volume.String() != fmt.Sprint(sizes[len(sizes)-1]) {
	}
}

func TestCandlesComeFromMemoryInPagesAndWindows(t *testing.T) {
	t.Parallel()
	v := binance(t)
	d := daemontest.Start(t, feedOn(v, "x", `candles = ["1s"]`))
	equal(t, "the history of a stream with no data", ask(t, "GET", "http://"+d.Public+"/v1/history?stream="+storedCandles).body, "[]\n")
	start := time.Now().Truncate(time.Second)
	sellEachSecond(accept(v), d.Subscribe(storedCandles), start, 1, 2, 3, 4, 5)

	at := func(second int) string {
		return start.Add(time.Duration(second) * time.Second).In(time.FixedZone("", 3600)).Format(time.RFC3339) // with a + that is not escaped
	}
	for query, want := range map[string]string{
		"":                               "1 2 3 4 5",
		"limit=2":                        "4 5 | 2 3 | 1",
		"limit=2&from=" + at(1):          "1 2 | 3 4 | 5",
		"limit=2&to=" + at(5):            "3 4 | 1 2",
		"from=" + at(2) + "&to=" + at(4): "2 3",
	} {
		equal(t, query, volumes(historyPages(t, d, "stream="+url.QueryEscape("X:Candles-1s:btc/usdt")+"&"+query)...), want)
	}

	const candles = "stream=" + storedCandles
	for query, want := range map[string]string{
		"":                             "400 name one stream",
		"stream=x:candles-1s:*":        "400 is a pattern",
		"stream=" + storedTrades:       "400 only candles have history without a [store]",
		"stream=x:candles-1s:ETH-USDT": "404 unknown_stream",
		candles + "&limit=0":           "400 from 1 to 10000",
		candles + "&limit=10001":       "400 from 1 to 10000",
		candles + "&from=yesterday":    "400 write a time",
		candles + "&from=" + at(2) + "&to=" + at(1): "400 from is after to",
		candles + "&cursor=7":                       "400 follow the Link header",
		candles + "&start=" + at(2):                 `200 "warning"`,
	} {
		status, text, _ := strings.Cut(want, " ")
		if got := ask(t, "GET", "http://"+d.Public+"/v1/history?"+query); fmt.Sprint(got.status) != status || !strings.Contains(got.body, text) {
			t.Errorf("%q gave %d %.300s, want %s", query, got.status, got.body, want)
		}
	}
}

func TestEveryNodeHasHistoryThroughAFailover(t *testing.T) {
	t.Parallel()
	v := binance(t)
	cluster := fmt.Sprintf("[cluster]\ndrain = '0s'\nnats = 'nats://%s'\n", natstest.Start(t, 1, "")[0].Address)
	feed := feedOn(v, "x", `candles = ["1s"]`)
	owner := daemontest.Exec(t, program(t), cluster+feed)
	conn := accept(v)
	standby, edge := daemontest.Start(t, cluster+feed), daemontest.Exec(t, program(t), cluster+storeIn(t.TempDir()))
	near, far := standby.Subscribe("x:candles-*:*"), edge.Subscribe("x:candles-*:*")
	near.Until("waiting")
	far.Until("waiting")

	start := time.Now().Truncate(time.Second)
	sellEachSecond(conn, far, start, 1, 2, 3)
	sellEachSecond(conn, near, start, 4)
	for far.Next().Volume.String() != "4" {
	}
	equal(t, "the edge's candles", volumes(wholeHistory(t, edge, storedCandles)), "1 2 3 4")
	must(t, owner.Process.Kill())
	conn = accept(v)
	far.Until("waiting") // or the edge's gap may take in the first trades too
	sellEachSecond(conn, far, start, 20, 21)

	for name, d := range map[string]*daemontest.Daemon{"standby": standby, "edge": edge} {
		candles := wholeHistory(t, d, storedCandles)
		equal(t, "the candles at the "+name, volumes(candles), "1 2 3 4 gap 20 21")
		equal(t, "the candle that the owner left open is complete", candles[3].Complete, false)
	}
	equal(t, "the edge's trades", daemontest.Words(wholeHistory(t, edge, storedTrades)), "t1 t2 t3 t4 gap(0) t20 t21")
}
