package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func TestBinanceFuturesAsksEachSocketForItsOwnStreamsAndPollsTheRest(t *testing.T) {
	t.Parallel()
	v := binance(t)
	var paths sync.Map
	v.Screen(func(_ http.ResponseWriter, r *http.Request) bool {
		paths.Store(r.RemoteAddr, r.URL.Path)
		return false
	})
	var down atomic.Bool
	v.HandleREST(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/fapi/v1/fundingInfo":
			fmt.Fprint(w, `[{"symbol":"BTCUSDT","fundingIntervalHours":4}]`)
		case down.Load():
			w.WriteHeader(http.StatusBadGateway)
		default:
			fmt.Fprint(w, `{"symbol":"BTCUSDT","openInterest":"81234.500"}`)
		}
	})
	d := daemontest.Start(t, strings.Replace(feedOn(v, "x", `venue = "binance-futures"`, fmt.Sprintf("rest_url = %q", v.RESTURL()),
		`channels = ["trades", "quotes", "funding", "open_interest", "liquidations"]`, `max_lag = "1s"`), "/stream", "", 1))

	sockets := map[any]*venuetest.Conn{}
	for range 2 {
		conn := v.Accept()
		path, _ := paths.Load(conn.String())
		sockets[path] = conn
	}
	for path, streams := range map[string][]string{"/public/stream": {"bookTicker"}, "/market/stream": {"aggTrade", "markPrice@1s", "forceOrder"}} {
		for _, stream := range streams {
			if request := sockets[path].NextRequest(); !strings.Contains(request, `["btcusdt@`+stream+`"]`) {
				t.Errorf("%s was sent %s, want %s", path, request, stream)
			}
		}
	}

	funding := d.Subscribe("x:funding:BTC-USDT")
	for rate, last := 1, (market.Message{}); last.IntervalSeconds != 4*3600; rate++ {
		sockets["/market/stream"].Send(fmt.Sprintf(`{"e":"markPriceUpdate","s":"BTCUSDT","p":"70000","r":"-%de-9","T":1767628800000}`, rate))
		read := funding.Until("funding")
		if last = read[len(read)-1]; rate > 1000 {
			t.Fatalf("funding = %+v, want the interval that was polled", last)
		}
		time.Sleep(10 * time.Millisecond) // the venue's pace
	}

	interest := d.Subscribe("x:open_interest:BTC-USDT")
	read := interest.Until("open_interest")
	equal(t, "open interest", read[len(read)-1].Size.String(), "81234.5")
	down.Store(true)
	interest.Until("stale")
	down.Store(false)
	interest.Until("open_interest")
	interest.Expect("live")

	forced := d.Subscribe("x:liquidations:BTC-USDT")
	forced.Until("quiet")
	sockets["/market/stream"].Drop()
	forced.Until("gap(0)")
	forced.Expect("quiet")
}

// hyperliquid hangs up on the coin NOPE.
func hyperliquid(t *testing.T) *venuetest.Venue {
	v := venuetest.Start(t)
	v.Drive(func(conn *venuetest.Conn) {
		conn.Listen(func(text string) {
			var request struct {
				Method       string
				Subscription struct{ Coin string }
			}
			must(t, json.Unmarshal([]byte(text), &request))
			switch coin := request.Subscription.Coin; {
			case request.Method == "ping":
				conn.Send(`{"channel":"pong"}`)
			case coin == "NOPE":
				conn.Drop()
			default:
				conn.Send(`{"channel":"subscriptionResponse","data":`+text+`}`,
					fmt.Sprintf(`{"channel":"activeAssetCtx","data":{"coin":%q,"ctx":{"markPx":"9","funding":"0","openInterest":"1"}}}`, coin))
			}
		}, func(string) {})
	})
	return v
}

func TestCoinThatHyperliquidDoesNotListCostsNoConnection(t *testing.T) {
	t.Parallel()
	v := hyperliquid(t)
	v.HandleList(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"universe":[{"name":"BTC"},{"name":"HOPE"}]}`)
	})
	d := daemontest.Start(t, feedOn(v, "x", `venue = "hyperliquid"`, `symbols = ["NOPE", "BTC"]`, `channels = ["funding"]`, fmt.Sprintf("rest_url = %q", v.RESTURL())))
	expectReason(t, d.Subscribe("x:funding:NOPE"), "rejected", "hyperliquid does not list NOPE; did you mean HOPE?")
	d.Subscribe("x:funding:BTC").Until("live")
	equal(t, "dials", v.Dials(), 1)

	d.Call("POST /v1/tree/stop?path=feeds/x", nil)
	d.Call("POST /v1/tree/start?path=feeds/x", nil)
	testkit.Eventually(t, "the feed has dialled again", func() bool { return v.Dials() == 2 })
	awaitCensus(t, d, "live:1 rejected:1")
}

func TestCoinOnWhichHyperliquidHangsUpIsRejectedAndTheOthersAreServed(t *testing.T) {
	t.Parallel()
	v := hyperliquid(t)
	d := daemontest.Start(t, feedOn(v, "x", `venue = "hyperliquid"`, `symbols = ["BTC", "NOPE", "ETH"]`, `channels = ["funding", "open_interest"]`))
	d.Subscribe("x:open_interest:NOPE").Until("rejected")
	d.Subscribe("x:funding:ETH").Until("live")
	d.Subscribe("x:funding:BTC").Until("live")
	equal(t, "dials", v.Dials(), 3)
}

func TestBybitTickerIsOneSubscriptionWhichIsRenewedAfterALostDelta(t *testing.T) {
	t.Parallel()
	v, folder := venuetest.Start(t), t.TempDir()
	v.Respond(func(text string) []string {
		return []string{strings.Replace(text, "{", `{"success":true,`, 1)}
	})
	d := daemontest.Start(t, feedOn(v, "x", `venue = "bybit"`, `channels = ["funding", "open_interest"]`, `max_lag = "0s"`, fmt.Sprintf("record = %q", folder)))
	conn, s := v.Accept(), d.Subscribe("x:open_interest:BTC-USDT")
	expect := func(op string) {
		if request := conn.NextRequest(); !strings.Contains(request, `{"args":["tickers.BTCUSDT"],"op":"`+op) {
			t.Fatalf("the venue was sent %s, want %s", request, op)
		}
	}
	ticker := func(kind, both string) string {
		return fmt.Sprintf(`{"topic":"tickers.BTCUSDT","type":%q,"data":{"markPrice":"9","openInterest":%q}}`, kind, both)
	}
	expect("subscribe")
	conn.Send(ticker("snapshot", "10"), ticker("delta", "12")[:60], ticker("delta", "14"))
	s.Expect("waiting open_interest live stale")
	expect("unsubscribe")
	expect("subscribe")
	conn.Send(ticker("snapshot", "16"))
	equal(t, "open interest", s.Expect("open_interest live")[0].Size.String(), "8")

	testkit.Eventually(t, "the recording decodes to the same", func() bool {
		decoded, _ := exec.Command(program(t), "decode", folder).Output() // the file may not be there yet
		return strings.Count(string(decoded), `"type":"open_interest"`) == 2
	})
}

func TestPerpetualsResumeAndComeInModeLatestUnderAToken(t *testing.T) {
	t.Parallel()
	const secret = "token=a-secret-of-some-length"
	d := daemontest.Start(t, `
		[[token]]
		name = "rates"
		secret = "a-secret-of-some-length"
		streams = ["*:funding:*", "*:liquidations:*"]
		[[feed]]
		name = "sim"
		venue = "sim"
		symbols = ["BTC-USD"]
		channels = ["mark", "funding", "liquidations"]
		sim.rate = 200`)
	equal(t, "code", d.Dial(secret+"&streams=sim:mark:BTC-USD").Next().Code, "forbidden")
	for channel, kind := range map[string]string{"funding": "funding", "liquidations": "liquidation"} {
		name := "sim:" + channel + ":BTC-USD"
		first := d.Dial(secret + "&streams=" + name)
		read := first.Until("live")
		at, next := read[len(read)-1], first.Expect(kind)[0]

		again := d.Dial(secret)
		again.Send(fmt.Sprintf(`{"op":"subscribe","streams":[%q],"resume":{%[1]q:{"epoch":%q,"seq":%d}}}`, name, at.Epoch, at.Seq))
		equal(t, "the object after a resume", fmt.Sprint(again.Expect("subscribed " + kind)[1]), fmt.Sprint(next))
		d.Dial(secret + "&mode=latest&interval_ms=10&streams=" + name).Expect("subscribed " + kind + " live " + kind)
	}
}
