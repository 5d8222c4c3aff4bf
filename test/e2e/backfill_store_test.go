package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/market"
)

// awaitMended waits until the stream's history has no gap.
func awaitMended(t *testing.T, d *daemontest.Daemon, stream string) (all []market.Message) {
	t.Helper()
	testkit.Eventually(t, "the history of "+stream+" has no gap", func() bool {
		time.Sleep(100 * time.Millisecond) // each request makes the store sync
		all = wholeHistory(t, d, stream)
		return !slices.ContainsFunc(all, func(m market.Message) bool { return m.Type == "gap" })
	})
	return all
}

func TestTradesMissedInARestartAreFetchedIntoHistory(t *testing.T) {
	for _, name := range []string{"kraken", "okx", "deribit", "bybit"} { // each pages in another way
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newTapedVenue(t, name)
			config, stream := storeIn(t.TempDir())+v.feed(v.restURL()), "x:trades:"+v.symbol
			next := 5 + v.page + 10
			var d *daemontest.Daemon
			for _, n := range []int64{5, next} {
				if d != nil {
					must(t, d.Stop())
				}
				d = daemontest.Exec(t, program(t), config)
				conn, s := accept(v.Venue), d.Subscribe(stream)
				equal(t, "what subscribers got", len(slices.DeleteFunc(s.Until(v.stream(conn, n)), func(m market.Message) bool { return m.Type == "status" })), 1)
				s.Socket.Close()
			}
			v.checkTape(t, awaitMended(t, d, stream), 5, next, func(n int64) bool { return n > 5 && n < next })
		})
	}
}

func TestCandlesMissedInAFailoverAreMadeFromFetchedTrades(t *testing.T) {
	t.Parallel()
	v := newTapedVenue(t, "binance")
	v.start = v.start.Add(30 * time.Minute).Truncate(time.Second) // so that no candle is final by the clock
	config := fmt.Sprintf("[cluster]\ndrain = '0s'\nnats = 'nats://%s'\n", natstest.Start(t, 1, "")[0].Address) + v.feed(v.restURL(), "candles = ['1s']", "backfill = '20s'")
	owner := daemontest.Exec(t, program(t), config)
	conn := accept(v.Venue)
	standby := daemontest.Exec(t, program(t), fmt.Sprintf("[store]\npath = %q\n", t.TempDir())+config)
	s := standby.Subscribe("x:candles-1s:*")
	s.Until("waiting")
	v.stream(conn, 1) // the first interval is never complete
	v.stream(conn, 1000)
	open := s.Next()
	for !open.Start.Equal(v.trade(1000).Time) {
		open = s.Next()
	}
	equal(t, "whether the owner's last candle is complete", open.Complete, true)
	must(t, owner.Process.Kill())
	v.stream(accept(v.Venue), 3500)
	s.Until("reset")
	s.Until("live")

	var got []string
	for _, c := range awaitMended(t, standby, storedCandles) {
		got = append(got, fmt.Sprint(c.Trades, " ", c.Volume, " ", c.Complete))
	}
	equal(t, "trades, volume and complete", fmt.Sprint(got), "[999 499500 false 1000 1499500 true 1000 2499500 true 501 1628250 true]")
}
