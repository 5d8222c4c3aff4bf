package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

const everySymbol = `symbols = ["*"]`

func TestStockFeedWithOnlyPongsAllNightIsQuiet(t *testing.T) {
	atEach(t, []dialect{alpaca, massive, finnhub}, func(t *testing.T, d dialect) {
		b := d.open(t, "trades", `timeout = "2s"`, `quiet_after = "300ms"`)
		b.conn.Send(d.tradeOf(0, 1))
		b.Until("live")
		b.Expect("quiet")
		testkit.Eventually(t, "pings have gone on for longer than timeout", func() bool { return b.conn.Pings() > 3 })
		b.conn.Send(d.tradeOf(0, 2))
		equal(t, "what follows the night", b.Next().Type, "trade")
		equal(t, "dials", b.venue.Dials(), 1)
		equal(t, "breaker", feedStatus(t, b.daemon, "x").Breaker, "closed")
	})
}

func TestEqualTradesWithNoIDAreAllDelivered(t *testing.T) {
	t.Parallel()
	b := finnhub.open(t, "trades")
	const trade = `{"p":251.37,"s":"S0","t":1797951845090,"v":200}`
	b.conn.Send(`{"data":[`+trade+`,`+trade+`],"type":"trade"}`, `{"data":[`+trade+`],"type":"trade"}`)
	b.Expect("t live t t")
}

func TestAlpacasCancelsCorrectionsAndHaltsReachTheSubscriber(t *testing.T) {
	t.Parallel()
	b := alpaca.open(t, "trades")
	b.conn.Send(alpaca.tradeOf(0, 1), alpaca.tradeOf(0, 2),
		`[{"T":"x","S":"S0","i":1,"x":"N","p":100,"s":1,"a":"C"}]`,
		`[{"T":"c","S":"S0","x":"N","oi":2,"op":100,"os":1,"oc":[" "],"ci":3,"cp":100.01,"cs":12,"cc":["I"]}]`,
		`[{"T":"s","S":"S0","sc":"H","sm":"Trading Halt","rc":"T1","rm":"News Pending"}]`)
	read := b.Expect("t1 live t2 cancel correction halted")
	equal(t, "trade", fmt.Sprintf("%s %q", read[0].Exchange, read[0].Conditions), `N [" " "I"]`)
	equal(t, "cancel", fmt.Sprintln(read[3].Seq, read[3].ID, read[3].Exchange, read[3].Price), "3 1 N 100\n")
	equal(t, "correction", fmt.Sprintln(read[4].Seq, read[4].Replaces, read[4].ID, read[4].Price, read[4].Size), "4 2 3 100.01 12\n")
	equal(t, "reason", read[5].Reason, "News Pending")

	b.conn.Drop()
	b.Expect("stale halted gap(0)")
	subscribed(b.venue).Send(`[{"T":"s","S":"S0","sc":"T","sm":"Trading Resumption"}]`, alpaca.tradeOf(0, 4))
	b.Expect("waiting t4 live")
}

func TestWildcardCarriesTenThousandSymbols(t *testing.T) {
	atEach(t, []dialect{alpaca, massive}, func(t *testing.T, d dialect) {
		const count = 10_000
		v := d.start(t, func(c call) []string { return []string{strings.Replace(c.fill(d.ack, 0), "S0", "*", 1)} })
		daemon := daemontest.Exec(t, program(t), d.feed(v, 0, everySymbol))
		conn, all, last := subscribed(v), daemon.Subscribe("x:trades:*"), daemon.Subscribe("x:trades:S9999")
		last.Expect("waiting")
		for n := range count {
			conn.Send(d.tradeOf(n, 1))
		}
		for n := range count {
			read := all.Until("live")
			if trade := read[max(0, len(read)-2)]; trade.ID != "1" || trade.Stream != "x:trades:"+d.symbol(n) {
				t.Fatalf("got %+v, want the trade of %s", read, d.symbol(n))
			}
		}
		last.Until("t1")
		conn.Drop()
		awaitStates(all, market.Stale, count)
	})
}

func TestVenueThatAllowsOneConnectionNeverGetsASecond(t *testing.T) {
	t.Parallel()
	b := alpaca.open(t, "trades")
	const inUse = `[{"T":"error","code":406,"msg":"connection limit exceeded"}]`
	b.venue.Respond(func(request string) []string {
		if !strings.Contains(request, `"auth"`) {
			return []string{alpaca.ack}
		}
		// The mock may not yet have noticed that the old connection is closed.
		if !testkit.Within(3*time.Second, func() bool { return b.venue.Connections() <= 1 }) {
			return []string{inUse}
		}
		return []string{alpaca.login}
	})
	changed := alpaca.feed(b.venue, 1, `timeout = "20s"`)
	for _, config := range []string{changed, strings.Replace(changed, `name = "x"`, `name = "y"`, 1)} {
		b.daemon.Save(config)
		b.conn = subscribed(b.venue)
	}

	s := b.daemon.Subscribe("y:trades:S0")
	b.conn.Send(inUse)
	read := s.Until("stale")
	if reason := read[len(read)-1].Reason; !strings.Contains(reason, "in use elsewhere") {
		t.Errorf("reason = %q, want it to say that the key is in use elsewhere", reason)
	}
	_, redialled := b.venue.AcceptWithin(500 * time.Millisecond) // ten times the longest back-off
	equal(t, "redialled", redialled, false)
	equal(t, "dials", b.venue.Dials(), 3)
}

func TestRefusedKeyIsRejectedOnceAndShownNowhere(t *testing.T) {
	denials := map[string]string{
		"alpaca":  `[{"T":"error","code":402,"msg":"auth failed for ` + apiKey + `"}]`,
		"massive": `[{"ev":"status","status":"auth_failed","message":"no such key: ` + apiKey + `"}]`,
	}
	atEach(t, []dialect{alpaca, massive, finnhub}, func(t *testing.T, d dialect) {
		v, symbols := venuetest.Start(t), everySymbol
		v.Respond(func(login string) []string {
			return []string{"cannot read " + login, apiKey + " is unknown", `{"key":` + apiKey, login, denials[d.name]}
		})
		if d.name == "finnhub" {
			v.Refuse(http.StatusUnauthorized, nil)
			symbols = d.symbols(0, 1)
		}
		daemon := daemontest.Start(t, d.feed(v, 0, symbols, `record = "captures"`))
		s := daemon.Subscribe("x:trades:S0")
		statuses := s.Until("rejected")
		if symbols == everySymbol {
			s.Send(`{"op":"subscribe","streams":["x:trades:UNSEEN"]}`)
			s.Expect("subscribed rejected")
			equal(t, "rejects", len(rejects(daemon)), 3)
		}
		must(t, s.Socket.Close())
		time.Sleep(500 * time.Millisecond) // ten times the longest back-off
		equal(t, "dials", v.Dials(), 1)

		shown := map[string]string{"the statuses": fmt.Sprint(statuses)}
		for _, route := range []string{"GET /v1/feeds", "GET /v1/rejects", "GET /v1/tree"} {
			var body json.RawMessage
			daemon.Call(route, &body)
			shown[route] = string(body)
		}
		must(t, daemon.Stop())
		shown["the log"], shown["the recording"] = daemon.Log(), recordedText(t, filepath.Join(filepath.Dir(daemon.Path), "captures", "x"))
		equal(t, "log lines about the key", strings.Count(shown["the log"], "check the feed's key"), 1)
		equal(t, "the recording has the refusal", strings.Contains(shown["the recording"], "refused the credentials"), true)
		for place, text := range shown {
			if strings.Contains(text, apiKey[:8]) || strings.Contains(text, apiSecret[:8]) {
				t.Errorf("%s shows a credential, or its start:\n%s", place, text)
			}
		}
	})
}

func recordedText(t *testing.T, folder string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.gz"))
	must(t, err)
	var text strings.Builder
	for _, path := range paths {
		file, err := os.Open(path)
		must(t, err)
		plain, err := gzip.NewReader(file)
		must(t, err)
		_, err = io.Copy(&text, plain)
		must(t, err)
		must(t, file.Close())
	}
	return text.String()
}
