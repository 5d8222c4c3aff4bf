package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/subscriber"
)

func says(t *testing.T, p problem.Problem, subject, text string) {
	t.Helper()
	if p.Subject != subject || !strings.Contains(p.Message, text) || p.Since.IsZero() {
		t.Errorf("got %+v, want a problem of %s with %q and a start", p, subject, text)
	}
}

func TestConfigThatIsNotInForceIsAProblemUntilItIs(t *testing.T) {
	b := newBench(t)
	d, good := b.daemon, feedOn(b.venue, "x")
	d.AwaitProblems("")
	d.Save(good + "symbls = 1\n")
	says(t, d.AwaitProblems("config_not_applied")[0], "config", "symbls")
	d.Save("[server]\nlisten = '" + daemontest.FreeAddress(t) + "'\n" + good)
	says(t, d.AwaitProblems("restart_needed")[0], "config", "server.listen")
	awaitSamples(t, d, `problems{kind="restart_needed",severity="warning"} 1`)
	d.Save(good)
	d.AwaitProblems("")
}

func TestFeedThatIsDownIsOneProblemWithItsNextAttempt(t *testing.T) {
	b := newBench(t, `breaker = {failures = 1, open_for = "1h", probation = "1h"}`)
	b.venue.Refuse(http.StatusServiceUnavailable, nil)
	b.conn.Drop()
	testkit.Eventually(t, "the next attempt is an hour away", func() bool {
		return time.Until(b.daemon.AwaitProblems("feed_down")[0].NextAttempt) > 50*time.Minute
	})
	b.daemon.Call("POST /v1/tree/stop?path=feeds/x", nil)
	says(t, b.daemon.AwaitProblems("feed_stopped")[0], "feeds/x", "tickd ctl start feeds/x")
}

func TestFloodOfRejectsAndACrashAreProblems(t *testing.T) {
	b := newBench(t)
	for id := range 40 {
		b.conn.Send(strings.Replace(trades(id + 1)[0], `"100"`, `"0"`, 1))
	}
	b.conn.Send(trades(41)...)
	b.Until("t41")
	says(t, b.daemon.AwaitProblems("rejects_flood")[0], "feeds/x", "40 frames or events")
	b.daemon.Call("POST /v1/tree/crash?path=watchdog", nil)
	says(t, b.daemon.AwaitProblems("rejects_flood child_crashed")[1], "watchdog", "crashed")
}

func TestBookThatWaitsForItsSnapshotIsAProblem(t *testing.T) {
	t.Parallel()
	v := binance(t)
	v.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	d := daemontest.Start(t, feedOn(v, "x", `channels = ["book"]`, `timeout = "5m"`))
	accept(v).Send(venuetest.BinanceDepth("BTCUSDT", 1, 1, nil, nil))
	p := d.AwaitProblems("streams_waiting")[0]
	says(t, p, "feeds/x", "x:book:BTC-USDT is waiting")
	atLeast(t, "the wait for the next attempt", time.Until(p.NextAttempt), 5*time.Minute)
}

func TestSubscriberThatWasCutOffIsAProblemAndIsRemembered(t *testing.T) {
	b := newBench(t)
	_ = b.Socket.WriteMessage(websocket.TextMessage, make([]byte, 4<<20+1)) // the close may come first
	says(t, b.daemon.AwaitProblems("subscriber_cut_off")[0], "subscribers", "request too large")
	var closed []subscriber.Info
	b.daemon.Call("GET /v1/subscribers?closed=true", &closed)
	if len(closed) != 1 || closed[0].Code != websocket.CloseMessageTooBig || closed[0].Address != b.Socket.LocalAddr().String() {
		t.Errorf("closed = %+v, want the subscriber, with 1009", closed)
	}
}

func TestEveryKindOfProblemIsInTheDocsAndTheRulesNameNoOther(t *testing.T) {
	var kinds, rows []string
	for kind, severity := range problem.Kinds() {
		kinds, rows = append(kinds, string(kind)), append(rows, fmt.Sprintf("`%s` | %s", kind, severity))
	}
	slices.Sort(rows)
	documented := captured("(?m)^\\| (`\\w+` \\| (?:critical|warning|info)) ", repositoryFile(t, "docs/operating.md"))
	equal(t, "the kinds in docs/operating.md", strings.Join(documented, ", "), strings.Join(rows, ", "))
	for kind := range strings.SplitSeq(strings.Join(captured(`kind!~"(.*?)"`, repositoryFile(t, "deploy/prometheus/alerts.yml")), "|"), "|") {
		equal(t, kind+", which a rule leaves out, exists", slices.Contains(kinds, kind), true)
	}
}
