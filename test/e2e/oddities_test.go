package e2e

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// lateSpan is a little more than late frames must span to end a connection.
const lateSpan = 600 * time.Millisecond

// A binanceBook is a bench whose book, which it subscribes to, is live at 499/501 and update id 10.
type binanceBook struct {
	bench
	// snapshot is what REST answers.
	snapshot atomic.Value
}

func newBinanceBook(t *testing.T, channels string) *binanceBook {
	b := &binanceBook{bench: bench{venue: binance(t)}}
	b.moveTo(10, "499", "501")
	b.venue.HandleREST(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, b.snapshot.Load()) })
	b.daemon = daemontest.Start(t, feedOn(b.venue, "x", "channels = "+channels))
	b.conn = b.venue.Accept()
	b.conn.AwaitBinanceStreams("btcusdt@depth@100ms")
	b.Subscriber = b.daemon.Subscribe("x:book:BTC-USDT")
	b.Until("live")
	return b
}

func (b *binanceBook) moveTo(id int, bid, ask string) {
	b.snapshot.Store(venuetest.BinanceSnapshot(id, venuetest.Levels{{bid, "1"}}, venuetest.Levels{{ask, "1"}}))
}

func TestBinanceBookThatStopsIsStaleUntilANewSubscriptionBringsUpdates(t *testing.T) {
	t.Parallel()
	for channel, movesOn := range map[string]func() string{
		"trades": func() string {
			return venuetest.BinanceTradeAt(time.Now().Add(time.Millisecond), "BTCUSDT", 1, "623", "1")
		},
		"quotes": func() string { return venuetest.BinanceQuote("BTCUSDT", 12, "499", "1", "501", "1") },
	} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			b := newBinanceBook(t, fmt.Sprintf(`["book", %q]`, channel))
			b.conn.Send(venuetest.BinanceDepth("BTCUSDT", 11, 11, venuetest.Levels{{"499", "2"}}, nil))
			b.Expect("update")
			b.moveTo(20, "622", "624")
			b.conn.Send(movesOn())
			equal(t, "reason names the "+channel, strings.Contains(b.Expect("stale")[0].Reason, channel), true)
			b.conn.AwaitBinanceStreams("btcusdt@depth@100ms")
			b.daemon.Subscribe("x:book:BTC-USDT").Expect("stale")
			b.conn.Send(venuetest.BinanceDepth("BTCUSDT", 21, 21, venuetest.Levels{{"622", "3"}}, nil))
			equal(t, "bids", bidsAfter(b.Expect("snapshot live")), "622×3")
			equal(t, "dials", b.venue.Dials(), 1)
		})
	}
}

func TestBookThatTradesPassThroughIsStaleUntilItsNewSnapshot(t *testing.T) {
	t.Parallel()
	v := okx.start(t, okx.accepts)
	d := daemontest.Start(t, okx.feed(v, 1, `channels = ["trades", "book"]`))
	conn, s, now := subscribed(v), d.Subscribe("x:book:S0-USD"), time.Now().UnixMilli()
	const book = `{"arg":{"channel":"books","instId":"S0-USD"},"action":"snapshot","data":[{"bids":[["%d","1"]],"asks":[["%d","1"]],"seqId":%[1]d,"ts":"%[3]d"}]}`
	conn.Send(fmt.Sprintf(book, 499, 501, now), strings.Replace(okx.tradeOf(0, 1), `"px":"100"`, fmt.Sprintf(`"px":"623","ts":"%d"`, now+1), 1))
	s.Expect("waiting snapshot live stale")
	awaitCall(conn, "unsubscribe")
	awaitCall(conn, "subscribe")
	conn.Send(fmt.Sprintf(book, 622, 624, time.Now().UnixMilli()))
	equal(t, "bids", bidsAfter(s.Expect("snapshot live")), "622×1")
	equal(t, "dials", v.Dials(), 1)
}

func deflated(frame string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(frame)) // a buffer takes all
	_ = w.Close()
	return packed.String()
}

func TestFramesThatCannotBeReadMakeQuotesAndBooksStale(t *testing.T) {
	t.Parallel()
	for name, pack := range map[string]func(string) string{
		"deflated": deflated,
		"as text":  func(frame string) string { return base64.StdEncoding.EncodeToString([]byte(deflated(frame))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBinanceBook(t, `["book", "quotes"]`)
			quotes := b.daemon.Subscribe("x:quotes:BTC-USDT")
			b.conn.Send(venuetest.BinanceQuote("BTCUSDT", 10, "499", "1", "501", "1"))
			quotes.Until("live")
			for id := 11; id <= 13; id++ {
				b.conn.Send(pack(venuetest.BinanceQuote("BTCUSDT", id, "500", "1", "501", "1")))
			}
			quotes.Expect("stale")
			b.Expect("stale")
		})
	}
}

func TestFramesThatCannotBeReadAreNoMarketData(t *testing.T) {
	b := newBench(t, `redial_after = "1s"`)
	testkit.Eventually(t, "the feed redials", func() bool { return !b.conn.Send(deflated(trades(1)[0])) })
}

func TestTradesThatAreHoursOldAfterAReconnectAreNotLive(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1)...)
	b.Expect("t1 live")
	b.conn.Drop()
	conn := accept(b.venue)
	for id := 2; id <= 5; id++ {
		conn.Send(venuetest.BinanceTradeAt(time.Now().Add(-2*time.Hour), "BTCUSDT", id, "100", "1"))
	}
	read := b.Until("t5")
	if words := daemontest.Words(read); strings.Contains(words, "live") {
		t.Errorf("subscriber got %s, want no live", words)
	}
	status := b.daemon.Subscribe("x:trades:BTC-USDT").Next()
	equal(t, "status", fmt.Sprint(status.State, ": ", status.Reason), "stale: data lags by more than max_lag (10s)")
}

func TestDifferentTradesWithTheIDZeroAreAllDelivered(t *testing.T) {
	atEach(t, []dialect{binanceDialect, bybit}, func(t *testing.T, d dialect) {
		b := d.open(t, "trades")
		for _, price := range []string{"100", "101", "102", "103", "103", "104"} {
			b.conn.Send(strings.Replace(d.tradeOf(0, 0), "100", price, 1))
		}
		b.conn.Send(d.tradeOf(0, 1))
		b.Expect("t0 live t0 t0 t0 t0 t1")
	})
}

func alpacaTrade(id int, exchange string, at time.Time) string {
	return fmt.Sprintf(`[{"T":"t","S":"S0","i":%d,"x":%q,"p":100,"s":1,"t":%q}]`, id, exchange, at.Format(time.RFC3339Nano))
}

func TestAlpacasMorningPrintsAreAllDeliveredAsLate(t *testing.T) {
	t.Parallel()
	b := alpaca.open(t, "trades")
	b.conn.Send(alpacaTrade(0, "N", time.Now()))
	b.Expect("t0 live")
	for id := 1; id <= 200; id++ {
		exchange, age, flags := "D", time.Hour+time.Duration(id)*36*time.Second, "[late]"
		if id%8 == 0 {
			exchange, age, flags = "N", 0, "[]"
		}
		if id <= 3 {
			time.Sleep(lateSpan)
		}
		b.conn.Send(alpacaTrade(id, exchange, time.Now().Add(-age)))
		equal(t, "flags", fmt.Sprint(b.Expect(fmt.Sprint("t", id))[0].Flags), flags)
	}
	equal(t, "dials", b.venue.Dials(), 1)
}

func TestOKXsRepeatsOfAStandingQuoteAreNoLag(t *testing.T) {
	t.Parallel()
	quote := func(bid int, at time.Time) string {
		return fmt.Sprintf(`{"arg":{"channel":"bbo-tbt","instId":"S0-USD"},"data":[{"bids":[["%d","1"]],"asks":[["101","1"]],"seqId":%[1]d,"ts":"%d"}]}`, bid, at.UnixMilli())
	}
	standing := quote(99, time.Now().Add(-time.Minute))
	v := okx.start(t, func(c call) []string {
		prompt := strings.Replace(okx.tradeOf(0, 1), `"px"`, fmt.Sprintf(`"ts":"%d","px"`, time.Now().UnixMilli()), 1)
		return append(okx.accepts(c), prompt, standing)
	})
	d := daemontest.Start(t, okx.feed(v, 1, `channels = ["trades", "quotes"]`))
	conn, s := subscribed(v), d.Subscribe("x:quotes:S0-USD")
	s.Until("live")
	conn.Send(standing, standing)
	time.Sleep(lateSpan)
	conn.Send(standing, standing, quote(100, time.Now()))
	s.Expect("q100")
	equal(t, "dials", v.Dials(), 1)
}

func TestTradesListedNewestFirstComeInOrderWithNoGap(t *testing.T) {
	t.Parallel()
	b := kraken.open(t, "trades")
	for _, ids := range [][]int{{1}, {4, 3, 2}, {5}} {
		var items []string
		for _, id := range ids {
			items = append(items, fmt.Sprintf(`{"symbol":"S0/USD","side":"buy","price":100.0,"qty":1.0,"trade_id":%d}`, id))
		}
		b.conn.Send(`{"channel":"trade","type":"update","data":[` + strings.Join(items, ",") + `]}`)
	}
	b.Expect("t1 live t2 t3 t4 t5")
}

func TestCancelOnOneExchangeLeavesTheSameIDOnAnother(t *testing.T) {
	t.Parallel()
	b := alpaca.open(t, "trades")
	cancel := func(exchange string) string {
		return `[{"T":"x","S":"S0","i":7,"x":"` + exchange + `","p":100,"s":1,"a":"C"}]`
	}
	b.conn.Send(alpacaTrade(7, "N", time.Now()), alpacaTrade(7, "P", time.Now()), cancel("N"))
	equal(t, "the cancel's exchange", b.Expect("t7 live t7 cancel")[3].Exchange, "N")
	equal(t, "the last value's exchange", b.daemon.Subscribe("x:trades:S0").Expect("t7 live")[0].Exchange, "P")
	b.conn.Send(cancel("P"))
	b.Expect("cancel")
	equal(t, "a new client's first object", b.daemon.Subscribe("x:trades:S0").Next().State, market.Live)
}

func TestRegularQuoteEndsAHaltThatEndedDuringAnOutage(t *testing.T) {
	t.Parallel()
	b := alpaca.open(t, "quotes")
	b.conn.Send(fmt.Sprintf(`[{"T":"s","S":"S0","sc":"H","rm":"News Pending","t":%q}]`, time.Now().Add(-time.Second).Format(time.RFC3339Nano)))
	b.Expect("halted")
	b.conn.Drop()
	b.Expect("stale halted")
	subscribed(b.venue).Send(fmt.Sprintf(`[{"T":"q","S":"S0","bp":99,"bs":1,"ap":101,"as":1,"c":["R"],"t":%q}]`, time.Now().Format(time.RFC3339Nano)))
	b.Expect("waiting q99 live")
}
