package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// awaitReason reads until a status has all the words in its reason, and returns its state.
func awaitReason(s *daemontest.Subscriber, words ...string) market.State {
	for {
		m := s.Next()
		if m.Type == "status" && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(m.Reason, word) }) {
			return m.State
		}
	}
}

func TestRefusedSnapshotReachesTheReasonLiveAndInAReplay(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		body   string
		state  market.State
		words  []string
	}{
		{400, `{"code":-1121,"msg":"Invalid symbol."}`, market.Rejected, []string{"HTTP 400: Invalid symbol."}},
		{451, `{"code":0,"msg":"Service unavailable from a restricted location"}`, market.Waiting, []string{"restricted location", "binance.us"}},
		{403, `<html><title>Request blocked</title></html>`, market.Waiting, []string{"Request blocked", "firewall"}},
	} {
		var requests atomic.Int32
		folder, v := t.TempDir(), binance(t)
		v.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			http.Error(w, test.body, test.status)
		})
		d := daemontest.Start(t, feedOn(v, "x", onlyBooks, fmt.Sprintf("record = %q", folder)))
		s := d.Subscribe("x:book:BTC-USDT")
		equal(t, "state", awaitReason(s, test.words...), test.state)
		must(t, s.Socket.Close())
		must(t, d.Stop())
		equal(t, "requests", requests.Load(), 1)

		replay := daemontest.Start(t, feedOn(v, "x", onlyBooks, fmt.Sprintf("speed = 10\nreplay = %q", filepath.Join(folder, "x"))))
		equal(t, "state in the replay", awaitReason(replay.Subscribe("x:book:BTC-USDT"), test.words...), test.state)
	}
}

func TestLoginRefusedInUnfamiliarWordsIsRejected(t *testing.T) {
	refusals := map[string]string{
		"alpaca":  `[{"T":"error","code":412,"msg":"this API key is suspended"}]`,
		"massive": `[{"ev":"status","status":"error","message":"this API key is suspended"}]`,
		"finnhub": `{"type":"error","msg":"this API key is suspended"}`,
	}
	atEach(t, []dialect{alpaca, massive, finnhub}, func(t *testing.T, d dialect) {
		v := venuetest.Start(t)
		v.Respond(func(string) []string { return []string{refusals[d.name]} })
		s := daemontest.Start(t, d.feed(v, 1)).Subscribe("x:trades:S0")
		equal(t, "state", awaitReason(s, "is suspended"), market.Rejected)
	})
}

func TestStopAndStartDialsAtOnceAfterARefusedKey(t *testing.T) {
	t.Parallel()
	v := finnhub.start(t, finnhub.serves)
	v.Refuse(http.StatusUnauthorized, nil)
	d := daemontest.Start(t, finnhub.feed(v, 1, `breaker = {failures = 1, open_for = "1h"}`))
	s := d.Subscribe("x:trades:S0")
	s.Until("rejected")
	v.Admit()
	equal(t, "stop", d.Call("POST /v1/tree/stop?path=feeds/x", nil), http.StatusOK)
	equal(t, "start", d.Call("POST /v1/tree/start?path=feeds/x", nil), http.StatusOK)
	s.Until("live")
}

func TestAlpacasCapOnSubscriptionsLeavesWholeSymbols(t *testing.T) {
	t.Parallel()
	for _, count := range []int{30, 40} {
		var held, requests atomic.Int64
		v := venuetest.Start(t)
		v.Respond(func(request string) []string {
			c, data := callOf(request), strings.Replace(alpaca.trade, "$ID", "1", 1)
			if strings.Contains(request, `"quotes"`) {
				data = `[{"T":"q","S":"S$N","bp":99,"bs":1,"ap":101,"as":1}]`
			}
			switch asked := int64(len(c.symbols)); {
			case requests.Add(1) == 1:
				return []string{alpaca.login}
			case c.op == "unsubscribe":
				held.Add(-asked)
				return []string{c.fill(data, c.symbols[0]), alpaca.ack} // one was on its way
			case held.Load()+asked > 30:
				return []string{`[{"T":"error","code":405,"msg":"symbol limit exceeded"}]`}
			}
			frames := []string{alpaca.ack}
			for _, n := range c.symbols {
				held.Add(1)
				frames = append(frames, c.fill(data, n))
			}
			return frames
		})
		d := daemontest.Start(t, alpaca.feed(v, count, `channels = ["trades", "quotes"]`))
		awaitStates(d.Subscribe("x:quotes:*"), market.Live, 15)
		for _, channel := range []string{"trades", "quotes"} {
			d.Subscribe("x:" + channel + ":S14").Until("live")
			equal(t, channel+" of the sixteenth", awaitReason(d.Subscribe("x:"+channel+":S15"), "symbol limit exceeded", "30 subscriptions"), market.Rejected)
		}
		if got := requests.Load(); got > 7 {
			t.Errorf("requests for %d symbols = %d, want at most 7", count, got)
		}
	}
}

func TestProxyOfTheConfigIsUsedAndItsPasswordShownNowhere(t *testing.T) {
	t.Parallel()
	const password = "0pen-sesame"
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }))
	t.Cleanup(proxy.Close)
	v := binance(t)
	d := daemontest.Start(t, feedOn(v, "x", fmt.Sprintf(`proxy = "http://ann:%s@%s"`, password, proxy.Listener.Addr())))
	equal(t, "state", awaitReason(d.Subscribe("x:trades:BTC-USDT"), "the proxy answered with HTTP 407"), market.Stale)
	equal(t, "dials past the proxy", v.Dials(), 0)
	equal(t, "password shown", strings.Contains(fmt.Sprint(d.Log(), feedStatus(t, d, "x")), password), false)
}
