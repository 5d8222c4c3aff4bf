package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

func TestVenueThatWantsItsOwnPingStaysConnected(t *testing.T) {
	atEach(t, []dialect{kraken, okx, bybit}, func(t *testing.T, d dialect) {
		b := d.open(t, "trades", `timeout = "3s"`)
		for range 5 { // longer than timeout, so its pongs are what keeps the connection
			equal(t, "request", b.conn.NextRequest(), d.ping)
		}
		b.conn.Send(d.tradeOf(0, 1))
		b.Expect("t1 live")
		equal(t, "WebSocket pings", b.conn.Pings(), 0)
		equal(t, "dials", b.venue.Dials(), 1)
		equal(t, "rejects", fmt.Sprint(rejects(b.daemon)), "[]")
	})
}

func rejects(d *daemontest.Daemon) (found []map[string]any) {
	d.Call("GET /v1/rejects", &found)
	return found
}

func TestRetryAfterHoldsEveryFeedOfTheHost(t *testing.T) {
	t.Parallel()
	v, began := binance(t), time.Now()
	v.Refuse(http.StatusTooManyRequests, http.Header{"Retry-After": {"2"}})
	d := daemontest.Start(t, feedOn(v, "x"))
	testkit.Eventually(t, "the refusal is shown", func() bool { return strings.Contains(feedStatus(t, d, "x").LastError, "429") })
	v.Admit()
	d.Save(feedOn(v, "x") + feedOn(v, "y"))
	equal(t, "reload", d.Call("POST /v1/reload", nil), http.StatusOK)
	v.Accept()
	atLeast(t, "time until the next dial", time.Since(began), 2*time.Second)
	v.Accept()
}

func TestSubscriptionsRefusedAsTooFastAreAskedForAgain(t *testing.T) {
	atEach(t, []dialect{kraken, okx}, func(t *testing.T, d dialect) {
		var relented atomic.Bool
		var refusedAt, pause atomic.Int64
		v := d.start(t, func(c call) []string {
			if relented.Load() {
				pause.Store(time.Now().UnixNano() - refusedAt.Load())
				return d.serves(c)
			}
			refusedAt.Store(time.Now().UnixNano())
			c.symbols = slices.DeleteFunc(c.symbols, func(n int) bool { return n >= 15 })
			return append(d.serves(c), c.fill(d.tooFast, 0))
		})
		daemon := daemontest.Start(t, d.feed(v, 25))
		all := daemon.Subscribe("x:trades:*")
		awaitStates(all, market.Live, 15)
		daemon.Subscribe("x:trades:S24-USD").Expect("waiting")
		relented.Store(true)
		awaitStates(all, market.Live, 10)
		atLeast(t, "pause before asking again", time.Duration(pause.Load()), time.Second)
		equal(t, "dials", v.Dials(), 1)
	})
}

func TestDelistedSymbolIsRejectedAndTheRestServed(t *testing.T) {
	atEach(t, []dialect{binanceDialect, coinbase, kraken, okx, bybit, alpaca, finnhub}, func(t *testing.T, d dialect) {
		const count, delisted = 4, 2
		v := d.start(t, func(c call) []string {
			if slices.Contains(c.symbols, delisted) {
				return []string{c.fill(d.refusal, delisted)}
			}
			return d.serves(c)
		})
		daemon := daemontest.Start(t, d.feed(v, count))
		awaitStates(daemon.Subscribe("x:trades:*"), market.Live, count-1)
		daemon.Subscribe("x:trades:" + d.symbol(delisted)).Until("rejected")
		equal(t, "dials", v.Dials(), cmp.Or(map[string]int{"coinbase": count}[d.name], 1)) // Coinbase's are spread
	})
}

func TestMoreSymbolsThanAConnectionCarriesOpenMore(t *testing.T) {
	limits := map[string]int{"binance": 1024, "okx": 87, "bybit": 500}
	atEach(t, []dialect{binanceDialect, okx, bybit}, func(t *testing.T, d dialect) {
		v, count := d.start(t, d.serves), limits[d.name]+1
		daemon := daemontest.Exec(t, program(t), d.feed(v, count, `budget = {requests = "1000/s"}`))
		awaitStates(daemon.Subscribe("x:trades:*"), market.Live, count)
		equal(t, "dials", v.Dials(), 2)
	})
}

func TestCoinbasesMakerSideBecomesTheTakers(t *testing.T) {
	t.Parallel()
	b := coinbase.open(t, "trades")
	b.conn.Send(strings.Replace(coinbase.tradeOf(0, 1), "match", "last_match", 1),
		coinbase.tradeOf(0, 2), strings.Replace(coinbase.tradeOf(0, 3), "sell", "buy", 1))
	read := b.Expect("t2 live t3")
	equal(t, "side when the maker sold", read[0].Side, market.Buy)
	equal(t, "side when the maker bought", read[2].Side, market.Sell)
}

func TestFallbackURLServesWhileTheFirstIsRefusing(t *testing.T) {
	t.Parallel()
	first, second := kraken.start(t, kraken.serves), kraken.start(t, kraken.serves)
	first.Refuse(http.StatusBadGateway, nil)
	config := kraken.feed(first, 1, `breaker = {failures = 2, open_for = "1h"}`)
	d := daemontest.Start(t, strings.Replace(config, fmt.Sprintf("%q", first.URL()), fmt.Sprintf("[%q, %q]", first.URL(), second.URL()), 1))
	d.Subscribe("x:trades:S0-USD").Until("live")
	equal(t, "dials of the first", first.Dials(), 2)
	equal(t, "dials of the second", second.Dials(), 1)
}
