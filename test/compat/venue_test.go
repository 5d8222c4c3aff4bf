package compat

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// The venue's streams, in a feed named x.
const tradesStream, quotesStream, bookStream = "x:trades:BTC-USDT", "x:quotes:BTC-USDT", "x:book:BTC-USDT"

const stepEvery = 20 * time.Millisecond

// A risingVenue is a Binance whose every value can be checked by itself. At step n it has trade n at
// price n, a best bid of n, and a book whose bids are n, n-1 and n-2.
type risingVenue struct {
	*venuetest.Venue
	opened time.Time
}

func startVenue(t *testing.T) *risingVenue {
	v := &risingVenue{venuetest.Start(t), time.Now()}
	level := func(price int, size string) [2]string { return [2]string{strconv.Itoa(price), size} }
	v.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
		n := v.step()
		bids := venuetest.Levels{level(n, "1"), level(n-1, "1"), level(n-2, "1")}
		_, _ = io.WriteString(w, venuetest.BinanceSnapshot(n, bids, venuetest.Levels{{"999999", "1"}})) // tickd would ask again
	})
	v.Drive(func(conn *venuetest.Conn) {
		go conn.Listen(func(request string) { conn.Send(venuetest.BinanceAcks(request)...) }, func(ping string) { conn.Pong(ping) })
		ticks := time.NewTicker(stepEvery)
		defer ticks.Stop()
		for n := v.step(); ; <-ticks.C {
			for ; n <= v.step(); n++ {
				if !conn.Send(
					venuetest.BinanceTrade("BTCUSDT", n, strconv.Itoa(n), "1"),
					venuetest.BinanceQuote("BTCUSDT", n, strconv.Itoa(n), "1", "999999", "1"),
					venuetest.BinanceDepth("BTCUSDT", n, n, venuetest.Levels{level(n, "1"), level(n-3, "0")}, nil),
				) {
					return
				}
			}
		}
	})
	return v
}

func (v *risingVenue) step() int { return 10_000 + int(time.Since(v.opened)/stepEvery) }

// feed returns the table of a feed on the venue, to which more keys may be added.
func (v *risingVenue) feed() string {
	return fmt.Sprintf(`
[[feed]]
name = "x"
venue = "binance"
url = %q
rest_url = %q
symbols = ["BTC-USDT"]
channels = ["trades", "quotes", "book"]
backoff = {min = "50ms", max = "100ms"}
breaker = {open_for = "200ms", probation = "1ms"}
`, v.URL(), v.RESTURL())
}
