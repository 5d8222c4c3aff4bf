package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

const simulatedFeed = "[[feed]]\nname = 'demo'\nvenue = 'sim'\nsymbols = ['SOL-USDT']\n"

func TestStatusShowsProblemsAndCountsAndExplainsAStream(t *testing.T) {
	venue := venuetest.Start(t)
	venue.Refuse(http.StatusServiceUnavailable, nil)
	d := daemontest.Start(t, simulatedFeed+fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nurl = %q\nrest_url = %q\n"+
		"breaker = {failures = 1, open_for = '1h'}\n", venue.URL(), venue.RESTURL()))
	for _, c := range []struct{ argument, want string }{
		{"--json=false", `(?s)STREAMS +LIVE +QUIET +WAITING +STALE.*\ndemo +2 +0 +0 +0 .*\ncritical +feeds/x +\d+s +in \w+ +it has no connection.*503`},
		{"--json", `"problems":\[\{"severity":"critical".*"next_attempt".*"stream_counts":\{"demo":\{"live":2\}`},
		{"X:trades:btc/usdt", `(?s)^x:trades:BTC-USDT is (waiting|stale), for .*reason .*503.*next attempt +in .*\ncritical +feeds/x`},
		{"demo:quotes:*", `^demo:quotes:SOL-USDT \(simulated\) is live, for \w+\n +meaning +data is arriving\n +position .*\n$`},
	} {
		var got result
		if !testkit.Within(testkit.Patience, func() bool {
			got = tickd(t, "status", "--admin", d.Admin, c.argument)
			return got.code == exitOK && regexp.MustCompile(c.want).MatchString(got.stdout)
		}) {
			t.Fatalf("status %s gave %+v, want a match for %s", c.argument, got, c.want)
		}
	}
	for name, want := range map[string]string{
		"demo:trade:SOL-USDT":   "did you mean demo:trades:SOL-USDT?",
		"dmeo:trades:*":         "did you mean demo:trades:*?",
		"demo:trades:DOGE-USDT": "no stream demo:trades:DOGE-USDT; demo:trades:* has SOL-USDT. Another symbol must first be added",
	} {
		tickd(t, "status", "--admin", d.Admin, name).expect(t, result{code: exitFailure, stderr: want})
	}
}

func TestTailHintsAtAPatternThatMatchesNothing(t *testing.T) {
	d := daemontest.Start(t, simulatedFeed)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var stderr bytes.Buffer
	code := run(ctx, []string{"tail", "--url", d.Public, "demo:quotes:*", "dmeo:trades:*"}, io.Discard, writerFunc(func(p []byte) {
		stderr.Write(p)
		cancel()
	}))
	result{code: code, stderr: stderr.String()}.expect(t, result{stderr: "no stream matches dmeo:trades:* yet; did you mean demo:trades:*?"})
}
