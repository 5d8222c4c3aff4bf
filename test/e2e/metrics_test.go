package e2e

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nasdaqtest"
	"github.com/tickd/tickd/internal/testkit/natstest"
)

func adminText(t *testing.T, d *daemontest.Daemon, path string) string {
	t.Helper()
	reply, err := http.Get("http://" + d.Admin + path)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("GET %s = %d %.300q, %v", path, reply.StatusCode, body, err)
	}
	return string(body)
}

// awaitSamples waits until /metrics has each line, without its prefix.
func awaitSamples(t *testing.T, d *daemontest.Daemon, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		testkit.Eventually(t, "/metrics has tickd_"+sample, func() bool {
			return strings.Contains(adminText(t, d, "/metrics"), "\ntickd_"+sample+"\n")
		})
	}
}

// captured returns the first group of each match.
func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestMetricsFollowAFeedThroughAnOutage(t *testing.T) {
	b := newBench(t, `breaker = {failures = 2, open_for = "1h", probation = "1h"}`)
	b.conn.Send(trades(1, 2, 2, 5)...)
	b.Expect("t1 live t2 gap(2) t5")
	awaitSamples(t, b.daemon, `ready 1`, `feed_info{feed="x",simulated="false",venue="binance"} 1`,
		`feed_events_total{feed="x"} 3`, `feed_repeats_total{feed="x"} 1`, `feed_gaps_total{feed="x"} 1`,
		`feed_connected{feed="x"} 1`, `streams{feed="x",state="live"} 1`, `subscribers 1`)
	for _, name := range []string{`subscriber_sent_bytes_total`, `feed_frames_total\{feed="x"\}`} {
		value := captured(`\ntickd_`+name+` (.*)`, adminText(t, b.daemon, "/metrics"))
		if number, err := strconv.ParseFloat(strings.Join(value, ""), 64); err != nil || number <= 0 {
			t.Errorf("%s = %q, want more than 0", name, value)
		}
	}

	b.conn.Drop()
	second := accept(b.venue)
	second.Send("{broken")
	awaitSamples(t, b.daemon, `feed_reconnects_total{feed="x"} 1`, `feed_rejects_total{feed="x",reason="unreadable"} 1`)
	second.Drop()
	must(t, b.Socket.Close())
	awaitSamples(t, b.daemon, `feed_breaker_state{feed="x",state="open"} 1`, `feed_breaker_state{feed="x",state="closed"} 0`,
		`feed_connected{feed="x"} 0`, `feed_connections{feed="x",state="down"} 1`, `streams{feed="x",state="stale"} 1`,
		`streams{feed="x",state="live"} 0`, `subscribers 0`, `subscriber_closes_total{reason="left"} 1`, `ready 1`)
}

func TestMetricsFollowRestartsAndReloads(t *testing.T) {
	t.Parallel()
	const unwatched = "[server]\nwatch_config = false\n"
	v := binance(t)
	d := daemontest.Start(t, unwatched+feedOn(v, "x"))
	d.Call("POST /v1/tree/crash?path=pipeline/validator", nil)
	d.Call("POST /v1/tree/stop?path=feeds/x", nil)
	awaitSamples(t, d, `child_restarts_total{child="pipeline/validator"} 1`, `child_restarts_total{child="pipeline/parser"} 0`,
		`child_running{child="feeds/x"} 0`, `config_last_reload_successful 1`)

	d.Save(unwatched + "nonsense")
	d.Call("POST /v1/reload", nil)
	awaitSamples(t, d, `config_reloads_total{result="failure"} 1`, `config_last_reload_successful 0`)

	d.Save(unwatched + feedOn(v, "y"))
	d.Call("POST /v1/reload", nil)
	awaitSamples(t, d, `config_reloads_total{result="success"} 1`, `config_last_reload_successful 1`, `feed_connected{feed="y"} 1`)
	equal(t, "the removed feed has series", strings.Contains(adminText(t, d, "/metrics"), `"x"`), false)
}

func TestMetricsAgreeWithTheirConventionsRulesPanelsAndDocs(t *testing.T) {
	t.Parallel()
	cluster := "[cluster]\ndrain = '0s'\nnats = 'nats://" + natstest.Start(t, 1, "")[0].Address + "'\n"
	d := daemontest.Exec(t, program(t), cluster+"[store]\n"+feedOn(binance(t), "x", `record = "captures"`)+nasdaqtest.Feed("n", `url = "udp://`+daemontest.FreeAddress(t)+`"`))
	awaitSamples(t, d, `feed_connected{feed="x"} 1`, `feed_connected{feed="n"} 1`, `cluster_feed_owned{feed="x"} 1`, `cluster_feed_terms_total{feed="x"} 1`)
	scraped := adminText(t, d, "/metrics")
	problems, err := promlint.New(strings.NewReader(scraped)).Lint()
	must(t, err)
	for _, problem := range problems {
		t.Errorf("%s: %s", problem.Metric, problem.Text)
	}
	equal(t, "a symbol is in a label", strings.Contains(scraped, "BTC"), false)

	manual := repositoryFile(t, "docs/operating.md")
	equal(t, "the metrics in docs/operating.md", strings.Join(captured("(?m)^\\| `(tickd_\\w+)`", manual), " "),
		strings.Join(captured(`# TYPE (tickd_\w+)`, scraped), " "))

	rules := repositoryFile(t, "deploy/prometheus/alerts.yml")
	alerts := strings.Join(captured(`alert: (\w+)`, rules), " ")
	equal(t, "the alerts in docs/operating.md", strings.Join(captured("(?m)^\\| `(Tickd\\w+)`", manual), " "), alerts)
	equal(t, "the alerts with tests", strings.Join(captured(`alertname: (\w+)`, repositoryFile(t, "deploy/prometheus/alerts_test.yml")), " "), alerts)

	series := captured(`(?m)^(\w+)`, scraped)
	for _, name := range captured(`\b((?:tickd|process|go)_\w+)`, rules+repositoryFile(t, "deploy/grafana/tickd.json")) {
		if !slices.Contains(series, name) {
			t.Errorf("a rule or panel names %s, which the daemon does not export", name)
		}
	}
}

func TestProfilesAreOnTheAdminListenerAlone(t *testing.T) {
	b := newBench(t)
	equal(t, "the goroutines include the daemon's", strings.Contains(adminText(t, b.daemon, "/debug/pprof/goroutine?debug=1"), "internal/daemon"), true)
	for _, path := range []string{"/debug/pprof/", "/metrics"} {
		reply, err := http.Get("http://" + b.daemon.Public + path)
		must(t, err)
		must(t, reply.Body.Close())
		equal(t, "status of "+path+" on the public listener", reply.StatusCode, http.StatusNotFound)
	}
}
