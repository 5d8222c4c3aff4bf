package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/pipeline"
)

func TestTradesThatLookAlikeAreAllDelivered(t *testing.T) {
	b := newBench(t)
	now := time.Now()
	b.conn.Send(venuetest.BinanceTradeAt(now, "BTCUSDT", 1, "100", "1"), venuetest.BinanceTradeAt(now, "BTCUSDT", 2, "100", "1"))
	b.Expect("t1 live t2")
}

func TestImpossiblePriceIsRejectedAndARealMoveFlagged(t *testing.T) {
	b := newBench(t)
	for i, price := range []string{"100", "0", "100", "115"} {
		b.conn.Send(venuetest.BinanceTrade("BTCUSDT", i+1, price, "1"))
	}
	read := b.Expect("t1 live gap(1) t3 t4")
	equal(t, "flags", fmt.Sprint(read[3].Flags, read[4].Flags), "[] [jump]")
	equal(t, "seq of the last", read[4].Seq, 4)
	equal(t, "rejects", feedStatus(t, b.daemon, "x").Rejects["impossible"], 1)
	var rejects []pipeline.Reject
	if b.daemon.Call("GET /v1/rejects", &rejects); len(rejects) != 1 || !strings.Contains(rejects[0].Frame, `"p":"0"`) {
		t.Errorf("rejects = %+v, want the frame with a price of 0", rejects)
	}
}

func TestSideIsTheTakers(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1)[0], strings.Replace(trades(2)[0], `"m":false`, `"m":true`, 1))
	read := b.Expect("t1 live t2")
	equal(t, "side when the seller was the maker", read[0].Side, market.Buy)
	equal(t, "side when the buyer was the maker", read[2].Side, market.Sell)
}

func TestNumbersStayExact(t *testing.T) {
	b := newBench(t)
	const id = "12345678901234567890123456"
	frame := venuetest.BinanceTrade("BTCUSDT", 7, "2.5e-7", "123456789012345.678")
	b.conn.Send(strings.Replace(frame, `"t":7`, `"t":`+id, 1), strings.Replace(frame, `"t":7`, `"t":`+id[:25]+"7", 1))
	trade := b.Expect("t" + id + " live t" + id[:25] + "7")[0]
	equal(t, "price", trade.Price.String(), "0.00000025")
	equal(t, "size", trade.Size.String(), "123456789012345.678")
}

func TestJunkBetweenGoodTicksCostsNothing(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1)[0], "<html>", `{"stream":"btcusdt@news","data":{"e":"news"}}`, "",
		strings.Replace(trades(2)[0], `"M":true`, `"M":null`, 1))
	b.Expect("t1 live t2")
	equal(t, "dials", b.venue.Dials(), 1)
}

func TestOddTimestampsKeepTheDataFlowing(t *testing.T) {
	b := newBench(t)
	for i, at := range []time.Time{time.Now().Add(10 * time.Second), {}, time.Now(), time.Now(), time.Now()} {
		b.conn.Send(venuetest.BinanceTradeAt(at, "BTCUSDT", i+1, "100", "1"))
	}
	read := b.Expect("t1 live t2 t3 t4 t5")
	equal(t, "the year 1 is left out", read[2].Time.IsZero(), true)
}
