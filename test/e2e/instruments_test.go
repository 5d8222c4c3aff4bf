package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func awaitCensus(t *testing.T, d *daemontest.Daemon, want string) {
	t.Helper()
	counts := map[market.State]int{}
	if !testkit.Within(testkit.Patience, func() bool {
		var statuses []market.Message
		d.Call("GET /market/v1/streams", &statuses)
		clear(counts)
		for i := range statuses {
			counts[statuses[i].State]++
		}
		return fmt.Sprint(counts) == "map["+want+"]"
	}) {
		t.Fatalf("the streams are %v, want %s", counts, want)
	}
}

func expectReason(t *testing.T, s *daemontest.Subscriber, state, want string) {
	t.Helper()
	if read := s.Until(state); read[len(read)-1].Reason != want {
		t.Errorf("the reason for %s is %q, want %q", state, read[len(read)-1].Reason, want)
	}
}

func TestGlobStartsFiveHundredBooksAndFollowsTheList(t *testing.T) {
	t.Parallel()
	pairs := []string{"C0-BTC", "USDT-TRY"}
	for i := range 500 {
		pairs = append(pairs, fmt.Sprintf("C%d-USDT", i))
	}
	venue := venuetest.StartExchange(t, pairs...)
	settings := "symbols = ['*-USDT']\nchannels = ['trades', 'quotes', 'book']\ndepth = 100\n"
	d := daemontest.Start(t, venue.Feed(settings))
	steady, leaving := d.Subscribe("x:trades:C7-USDT"), d.Subscribe("x:trades:C499-USDT")
	awaitCensus(t, d, "live:1500")
	if lists, weight := venue.Requests(); lists != 1 || weight != 20+500*5 {
		t.Errorf("the start took %d lists and a weight of %d, want 1 and 2520", lists, weight)
	}
	steady.Until("live")

	d.Save(venue.Feed(settings + "list_every = '300ms'"))
	arriving := d.Subscribe("x:book:NEW-*")
	venue.List(append(pairs[:501:501], "NEW-USDT")...)
	arriving.Until("live")
	expectReason(t, leaving, "removed", "binance does not list C499-USDT")
	testkit.Eventually(t, "the delisted symbol is unsubscribed", func() bool { return !venue.Carries("c499usdt@trade") })

	for _, fault := range []struct {
		status     int
		body, want string
	}{
		{http.StatusBadGateway, "", "HTTP 502"},
		{http.StatusOK, venuetest.BinanceList(), "it is empty"},
		{http.StatusOK, venuetest.BinanceList(pairs...)[:9000], "not a list of instruments"},
		{http.StatusOK, venuetest.BinanceList(pairs[:100]...), "lacks 402 of the 502"},
	} {
		venue.AnswerList(fault.status, fault.body)
		testkit.Eventually(t, "a problem says "+fault.want, func() bool { return strings.Contains(d.AwaitProblems("list_failed")[0].Message, fault.want) })
	}
	before, _ := venue.Requests()
	testkit.Eventually(t, "the short list has come again", func() bool { lists, _ := venue.Requests(); return lists >= before+2 })
	awaitCensus(t, d, "live:1500")
	venue.List(append(pairs[:501:501], "NEW-USDT")...)
	d.AwaitProblems("")

	venue.Publish("c7usdt@trade", venuetest.BinanceTrade("C7USDT", 2, "10", "1"))
	steady.Expect("t2")
	if got := venue.Dials(); got != 2 {
		t.Errorf("the venue was dialled %d times, want 2, for 1,500 streams", got)
	}
}

func TestWrittenSymbolThatTheListLacksIsRejectedUntilItTrades(t *testing.T) {
	t.Parallel()
	venue := venuetest.StartExchange(t, "BTC-USDT", "ETH-USDT", "SOL-USDT")
	d := daemontest.Start(t, venue.Feed("symbols = ['BTC-USTD', 'ETH-USDT']\nchannels = ['trades', 'book']\nlist_every = '100ms'"))
	typo, delisted := d.Subscribe("x:trades:BTC-USTD"), d.Subscribe("x:book:ETH-USDT")
	expectReason(t, typo, "rejected", "binance does not list BTC-USTD; did you mean BTC-USDT?")
	testkit.Eventually(t, "the symbol trades all the same", func() bool {
		return venue.Publish("btcustd@trade", venuetest.BinanceTrade("BTCUSTD", 1, "10", "1"))
	})
	typo.Expect("t1 live")

	delisted.Until("live")
	venue.List("BTC-USDT", "SOL-USDT")
	expectReason(t, delisted, "rejected", "binance does not list ETH-USDT")
	venue.Publish("ethusdt@depth@100ms", venuetest.BinanceDepth("ETHUSDT", 12, 12, venuetest.Levels{{"8", "2"}}, nil))
	delisted.Expect("snapshot live")
}

func TestListThatNeverComesStopsNoWrittenSymbol(t *testing.T) {
	t.Parallel()
	venue := venuetest.StartExchange(t, "BTC-USDT", "ETH-USDT")
	venue.AnswerList(http.StatusInternalServerError, "")
	d := daemontest.Start(t, venue.Feed("symbols = ['BTC-USDT', '*-USDT', '*-USTD']\nchannels = ['trades']\nlist_every = '100ms'"))
	early := d.Subscribe("x:trades:eth/usdt")
	d.Subscribe("x:trades:BTC-USDT").Until("live")
	d.AwaitProblems("list_missing")
	if got, _ := getPublic(t, d, "/v1/instruments?feed=x"); got != http.StatusServiceUnavailable {
		t.Errorf("/v1/instruments gave %d, want 503", got)
	}
	venue.List("BTC-USDT", "ETH-USDT")
	early.Until("live")
	if got := d.AwaitProblems("pattern_unmatched")[0].Message; !strings.Contains(got, "*-USTD") {
		t.Errorf("the problem is %q, want it to name *-USTD", got)
	}
}

func TestOnDemandIsBoundedByItsLimitAndTheToken(t *testing.T) {
	t.Parallel()
	venue := venuetest.StartExchange(t, "BTC-USDT", "ETH-USDT", "SOL-USDT", "XRP-USDT", "BTC-EUR")
	d := daemontest.Start(t, "[[token]]\nname = 'a'\nsecret = 'tether-only'\nstreams = ['x:*:*-USDT']\n"+
		venue.Feed("on_demand = true\nmax_on_demand = 2\nchannels = ['trades']"))
	ask := func(stream string) *daemontest.Subscriber {
		return d.Dial("token=tether-only&streams=x:trades:" + stream)
	}
	ask("XRP-*").Expect("subscribed")
	ask("BTC-EUR").Expect("error")
	first := ask("btc/usdt")
	first.Until("live")
	expectReason(t, ask("SLO-USDT"), "rejected", "binance does not list SLO-USDT; did you mean SOL-USDT?")
	ask("ETH-USDT").Until("live")
	third := ask("SOL-USDT")
	expectReason(t, third, "rejected", "the feed is at its max_on_demand of 2; the symbol starts when another is given up")
	d.AwaitProblems("on_demand_full")
	for _, stream := range []string{"xrpusdt@trade", "btceur@trade", "slousdt@trade", "solusdt@trade"} {
		if venue.Carries(stream) {
			t.Errorf("%s was subscribed at the venue", stream)
		}
	}
	first.Send(`{"op":"unsubscribe","streams":["x:trades:BTC-USDT"]}`)
	third.Until("live")
	if got := venue.Dials(); got != 1 {
		t.Errorf("the venue was dialled %d times, want 1", got)
	}
}

func getPublic(t *testing.T, d *daemontest.Daemon, path string) (int, string) {
	t.Helper()
	reply, err := http.Get("http://" + d.Public + path)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, strings.TrimSpace(string(body))
}

func TestInstrumentsAreListedUnderTokensAndByTheCommand(t *testing.T) {
	t.Parallel()
	venue := venuetest.StartExchange(t, "BTC-USDT", "BTC-EUR")
	d := daemontest.Start(t, "[[token]]\nname = 'a'\nsecret = 'tether-only'\nstreams = ['x*:book:*-USDT']\n"+venue.Feed("symbols = ['BTC-USDT']")+
		fmt.Sprintf("[[feed]]\nname = 'x-mock'\nvenue = 'okx'\nsymbols = ['BTC-USDT']\nurl = %q\n", venuetest.Start(t).URL())+
		"[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USDT']\n")
	const listed = `{"feed":"x","symbol":"BTC-USDT","venue_symbol":"BTCUSDT","kind":"spot","base":"BTC","quote":"USDT",` +
		`"tick_size":"0.01","lot_size":"0.001","size_unit":"base","trading":true}`
	for _, c := range []struct {
		query  string
		status int
		want   string
	}{
		{"feed=x", http.StatusUnauthorized, "token"},
		{"token=tether-only&feed=X", http.StatusOK, "[" + listed + "]"},
		{"token=tether-only", http.StatusOK, "[" + listed + "]"},
		{"token=tether-only&feed=sim", http.StatusForbidden, "forbidden"},
		{"token=tether-only&feed=none", http.StatusForbidden, "forbidden"},
		{"token=tether-only&feed=xx", http.StatusNotFound, "did you mean x?"},
		{"token=tether-only&feed=x-mock", http.StatusNotFound, "rest_url"},
	} {
		if status, body := getPublic(t, d, "/v1/instruments?"+c.query); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s gave %d %s, want %d with %s", c.query, status, body, c.status, c.want)
		}
	}

	must(t, conforms(loadSpecification(t).instruments, "["+listed+"]"))

	before, _ := venue.Requests()
	for _, c := range [][2]string{
		{"check", "x:trades:BTC-USDT"},
		{"instruments --json x", "," + listed + "]"},
		{"instruments Binance", "BTC-EUR spot BTC EUR 0.01 0.001 base - yes"},
		{"instruments sim", "BTC-USD spot BTC USD 0.1 0.0001 base - yes"},
		{"instruments x-mock", "rest_url"},
		{"instruments x-mack", `did you mean "x-mock"`},
		{"instruments alpaca", "only for a key"},
		{"instruments finnhub", "no list"},
	} {
		output, _ := exec.Command(program(t), append(strings.Fields(c[0]), "--config", d.Path)...).CombinedOutput()
		if got := strings.Join(strings.Fields(string(output)), " "); !strings.Contains(got, c[1]) {
			t.Errorf("tickd %s printed %s, want %s in it", c[0], got, c[1])
		}
	}
	if after, _ := venue.Requests(); after != before+2 {
		t.Errorf("the commands fetched %d lists, want 2, and none for check", after-before)
	}
}

func TestRecordingReplaysTheSymbolsThatTheListGave(t *testing.T) {
	t.Parallel()
	venue, folder := venuetest.StartExchange(t, "BTC-USDT", "ETH-USDT", "BTC-EUR"), t.TempDir()
	const symbols = "symbols = ['*-USDT', 'BTC-EUT']\nchannels = ['trades']\n"
	d := daemontest.Start(t, venue.Feed(symbols+fmt.Sprintf("list_every = '100ms'\nrecord = %q", folder)))
	awaitCensus(t, d, "live:2 rejected:1")
	s := d.Subscribe("x:trades:ETH-USDT")
	venue.List("BTC-USDT", "NEW-USDT", "BTC-EUR")
	s.Until("removed")
	awaitCensus(t, d, "live:2 rejected:1")
	if err := d.Stop(); err != nil {
		t.Fatal(err)
	}

	told := map[string]string{}
	replay := daemontest.Start(t, fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nreplay = %q\nspeed = 1000\n%s", filepath.Join(folder, "x"), symbols))
	for s, ended := replay.Subscribe("x:*:*"), 0; ended < 3; {
		m := s.Next()
		switch word := daemontest.Word(m); word {
		case "ended":
			ended++
		case "t1", "rejected", "removed":
			told[m.Stream] += word + " "
		}
	}
	got, _ := json.Marshal(told)
	if want := `{"x:trades:BTC-EUT":"rejected ","x:trades:BTC-USDT":"t1 ","x:trades:ETH-USDT":"t1 removed ","x:trades:NEW-USDT":"t1 "}`; string(got) != want {
		t.Errorf("the replay gave %s, want %s", got, want)
	}
}
