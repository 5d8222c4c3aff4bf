package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

const bestStream, quotesOnly = "best:quotes:BTC-USDT", `channels = ["quotes"]`

func bestOf(sources string) string {
	return "[[feed]]\nname = 'best'\nvenue = 'consolidated'\nsymbols = ['BTC-USDT']\nsources = " + sources + "\n"
}

// awaitBest reads up to a quote such as "a 100 b 101 of 2".
func awaitBest(s *daemontest.Subscriber, want string) market.Message {
	for {
		if m := s.Next(); fmt.Sprintf("%s %v %s %v of %d", m.BidExchange, m.Bid, m.AskExchange, m.Ask, m.Sources) == want {
			return m
		}
	}
}

func TestConsolidatedFeedFollowsOutagesReloadsAndItsOperator(t *testing.T) {
	t.Parallel()
	a, b := binance(t), binance(t)
	feedA, feedB := feedOn(a, "a", quotesOnly), feedOn(b, "b", quotesOnly, `symbols = ["BTC-USDC"]`)
	best := bestOf("['a', 'b']") + "same = ['USDT', 'USDC']\n"
	d := daemontest.Start(t, "[server]\nwatch_config = false\n"+best+feedA+feedB)
	call := func(request string) { equal(t, request, d.Call(request, nil), http.StatusOK) }
	reload := func(text string) {
		d.Save("[server]\nwatch_config = false\n" + text)
		call("POST /v1/reload")
	}
	s := d.Subscribe(bestStream)
	s.Expect("waiting")
	accept(a).Send(venuetest.BinanceQuote("BTCUSDT", 1, "100", "1", "103", "1"))
	s.Expect("q100 live")
	accept(b).Send(venuetest.BinanceQuote("BTCUSDC", 1, "101", "1", "104", "1"))
	awaitBest(s, "b 101 a 103 of 2")
	status := feedStatus(t, d, "best")
	equal(t, "status", fmt.Sprint(status.Connected, status.Events, status.Sources), fmt.Sprint(true, 2, []feed.SourceStatus{{Name: "a", Offered: 1, Used: 1}, {Name: "b", Offered: 1, Used: 1}}))

	reload(best + feedA + feedB + "enabled = false\n")
	s.Expect("q100")
	reload(best + feedA + feedB)
	conn := accept(b)
	conn.Send(venuetest.BinanceQuote("BTCUSDC", 2, "102", "1", "104", "1"))
	s.Expect("q102")
	conn.Drop()
	s.Expect("q100")

	call("POST /v1/tree/stop?path=feeds/best")
	reload(best + "min_sources = 2\n" + feedA + feedB)
	call("POST /v1/tree/start?path=feeds/best")
	accept(b).Send(venuetest.BinanceQuote("BTCUSDC", 3, "99", "1", "102", "1"))
	s.Expect("stale stale q100 live")
	call("POST /v1/tree/stop?path=pipeline/validator")
	s.Until("stale")
	call("POST /v1/tree/start?path=pipeline/validator")
	s.Until("live")

	reload(feedA + feedOn(b, "best", quotesOnly, `symbols = ["BTC-USDT"]`))
	s.Until("removed")
	s.Expect("reset waiting")
	reload(feedA + bestOf("['a']"))
	awaitBest(s, "a 100 a 103 of 1")
	s.Expect("live")
}

func TestSubscriberOfAConsolidatedFeedAloneDrivesTheReplaysOfItsSources(t *testing.T) {
	t.Parallel()
	config, at := bestOf("['a', 'b']"), time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)
	for i, name := range []string{"a", "b"} {
		var capture string
		for n := i; n < 6; n += 2 {
			capture += captureLine(at.Add(time.Duration(n)*time.Second), venuetest.BinanceQuote("BTCUSDT", n+1, fmt.Sprint(100+n), "1", "110", "1"))
		}
		config += fmt.Sprintf("[[feed]]\nname = %q\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nreplay = %q\nspeed = 'max'\n", name, saveCapture(t, capture))
	}
	read := daemontest.Start(t, config).Subscribe(bestStream).Until("ended")
	equal(t, "the stream", daemontest.Words(read), "waiting q100 live q101 q102 q103 q104 q103 q105 ended")
}

func TestConsolidatedFeedAsksASourceOnDemandForItsSymbols(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, "[[feed]]\nname = 'sim'\nvenue = 'sim'\non_demand = true\n"+
		"[[feed]]\nname = 'best'\nvenue = 'consolidated'\nsources = ['sim']\nsymbols = ['ETH-USD']\n"+
		"[[token]]\nname = 'desk'\nsecret = 'a-secret-of-some-length'\nstreams = ['best:*:*']\n")
	read := d.Dial("token=a-secret-of-some-length&streams=*:*:*").Until("live")
	quote := read[len(read)-2]
	equal(t, "the quote", fmt.Sprintln(quote.Stream, quote.BidExchange, quote.Simulated), "best:quotes:ETH-USD sim true\n")
}

func TestConsolidatedFeedDrawsOnOtherNodesAndMovesToItsStandby(t *testing.T) {
	t.Parallel()
	a, b := binance(t), binance(t)
	cluster := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\ndrain = '0s'\n", natstest.Start(t, 1, "")[0].Address)
	far := daemontest.Start(t, cluster+feedOn(a, "a", quotesOnly))
	connA := accept(a)
	connA.Send(venuetest.BinanceQuote("BTCUSDT", 1, "100", "1", "103", "1"))
	owner := daemontest.Start(t, cluster+bestOf("['a', 'b']")+feedOn(b, "b", quotesOnly))
	accept(b).Send(venuetest.BinanceQuote("BTCUSDT", 1, "99", "1", "102", "1"))
	first := awaitBest(owner.Subscribe(bestStream), "a 100 b 102 of 2")
	s := daemontest.Start(t, cluster+bestOf("['a', 'b']")).Subscribe(bestStream)
	equal(t, "seq at the standby", awaitBest(s, "a 100 b 102 of 2").Seq, first.Seq)
	connA.Send(venuetest.BinanceQuote("BTCUSDT", 2, "101", "1", "103", "1"))
	awaitBest(s, "a 101 b 102 of 2")

	equal(t, "stop", owner.Call("POST /v1/tree/stop?path=feeds/best", nil), http.StatusOK)
	testkit.Eventually(t, "the feed is handed over", func() bool { return strings.Contains(owner.Log(), "handed the feed over") })
	connA.Send(venuetest.BinanceQuote("BTCUSDT", 3, "101.5", "1", "103", "1"))
	for m := s.Next(); m.Bid.String() != "101.5"; m = s.Next() {
		equal(t, "an object in the handover", m.Type, "quote")
	}
	former := owner.Subscribe(bestStream)
	must(t, far.Stop())
	awaitBest(s, "b 99 b 102 of 1")
	awaitBest(former, "b 99 b 102 of 1")
}
