package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func TestVenueThatFallsSilentIsReportedAndRedialled(t *testing.T) {
	b := newBench(t, `timeout = "2s"`)
	b.conn.Send(trades(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)...)
	b.conn.Mute()
	b.Expect("t1 live t2 t3 t4 t5 t6 t7 t8 t9 t10 stale")
	accept(b.venue).Send(trades(11)...)
	b.Expect("waiting t11 live")
}

func TestVenueThatNeverSendsDataIsNeverLive(t *testing.T) {
	b := newBench(t, `redial_after = "1s"`)
	accept(b.venue)
	b.Expect("stale waiting")
}

func TestChannelsOnOneSocketHaveTheirOwnStates(t *testing.T) {
	b := newBench(t, `channels = ["trades", "quotes"]`)
	b.conn.Send(trades(1)...)
	b.Expect("t1 live")
	b.daemon.Subscribe("x:quotes:BTC-USDT").Expect("waiting")
}

func TestStreamWithOnlyPongsGoesQuietAndIsNotRedialled(t *testing.T) {
	b := newBench(t, `timeout = "2s"`, `quiet_after = "300ms"`, `redial_after = "0s"`)
	b.conn.Send(trades(1)...)
	b.Expect("t1 live quiet")
	testkit.Eventually(t, "pings have gone on for longer than timeout", func() bool { return b.conn.Pings() > 3 })
	b.daemon.Subscribe("x:trades:BTC-USDT").Expect("t1 quiet")
	equal(t, "dials", b.venue.Dials(), 1)
	equal(t, "breaker", feedStatus(t, b.daemon, "x").Breaker, "closed")
}

func TestVenueThatHangsUpAtOnceOpensItsBreaker(t *testing.T) {
	b := newBench(t, `breaker = {failures = 3, open_for = "1h", probation = "1h"}`)
	b.conn.Drop()
	b.venue.Accept().Drop()
	b.venue.Accept().Drop()
	testkit.Eventually(t, "the breaker is open", func() bool { return feedStatus(t, b.daemon, "x").Breaker == "open" })
	equal(t, "dials", b.venue.Dials(), 3)
	equal(t, "starts of the feed", b.daemon.Child("feeds/x").Starts, 1)
	b.daemon.Subscribe("x:trades:BTC-USDT").Until("stale")
}

func TestTradesLostInADropAreCounted(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1, 2, 3, 4, 5)...)
	b.Until("t5")
	b.conn.Drop()
	accept(b.venue).Send(trades(9)...)
	b.Expect("stale waiting gap(3) t9 live")
}

func TestTradesRepeatedAfterADropAreDeliveredOnce(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1, 2, 3, 4, 5)...)
	b.Until("t5")
	b.conn.Drop()
	accept(b.venue).Send(trades(3, 4, 5, 6, 7, 8)...)
	b.Expect("stale waiting t6 live t7 t8")
}

func TestVenueThatFallsEverFurtherBehindIsGivenUp(t *testing.T) {
	b := newBench(t, `max_lag = "2s"`, `breaker = {failures = 1, open_for = "100ms", probation = "1ms"}`)
	go func() {
		for id := 1; b.conn.Send(venuetest.BinanceTradeAt(time.Now().Add(-time.Duration(id)*100*time.Millisecond), "BTCUSDT", id, "100", "1")); id++ {
			time.Sleep(10 * time.Millisecond) // the venue's pace
		}
	}()
	read := b.Until("stale")
	if reason := read[len(read)-1].Reason; !strings.Contains(reason, "max_lag") {
		t.Errorf("reason = %q, want it to name max_lag", reason)
	}
	accept(b.venue)
	if log := b.daemon.Log(); !strings.Contains(log, "breaker") {
		t.Errorf("the log does not show the one failure opening the breaker:\n%s", log)
	}
}
