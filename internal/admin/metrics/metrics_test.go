package metrics

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/histogram"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/subscriber"
	"github.com/tickd/tickd/supervise"
)

type fakeDaemon struct{ admin.Daemon }

func (fakeDaemon) Tree() *supervise.Supervisor { return supervise.New(supervise.Options{}) }
func (fakeDaemon) Ready() bool                 { return false }
func (fakeDaemon) Subscribers() []subscriber.Info {
	return []subscriber.Info{{Backlog: 30}, {Backlog: 12}}
}

func (fakeDaemon) Cluster() *cluster.Status {
	return &cluster.Status{Connected: true, Sent: 640, Feeds: []cluster.FeedStatus{{Name: "a", Role: cluster.Owner}, {Name: "far", Role: cluster.Edge, InSync: true, Syncs: 3}}}
}

func (fakeDaemon) Feeds() []admin.Feed {
	return []admin.Feed{{
		Status:    feed.Status{Name: "a"},
		Stats:     pipeline.Stats{Resyncs: 4, Backfilled: 30, Repaired: 6, Unrepaired: 1, LagSeconds: 0.25, Quarantined: true},
		Recording: &recording.RecorderStats{Written: 9, Dropped: 2},
	}}
}

func (fakeDaemon) Reloads() admin.ReloadState {
	var reloads admin.Reloads
	reloads.Note([]string{"server.listen"}, nil)
	reloads.Note(nil, errors.New("broken"))
	return reloads.State()
}

func TestTotalsKeepTheirValuesAndUnits(t *testing.T) {
	reply := httptest.NewRecorder()
	Handler(Sources{
		Daemon: fakeDaemon{}, Version: "1.2.3", DroppedLogLines: func() uint64 { return 7 },
		Problems: func() []problem.Problem { return []problem.Problem{{Kind: "no_standby"}, {Kind: "no_standby"}} },
		Census: func() map[string]map[market.State]int {
			return map[string]map[market.State]int{"a": {market.Halted: 1}}
		},
		Delivery: func() subscriber.Stats {
			return subscriber.Stats{
				Closes: map[int]uint64{4008: 3, 4998: 1, 4999: 1},
				Delays: histogram.Totals{Count: 5, Sum: 1.5, AtMost: map[float64]uint64{0.001: 4}},
			}
		},
	}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))

	for _, want := range []string{
		`version="1.2.3"} 1`, `ready 0`, `log_dropped_lines_total 7`, `config_restart_needed 1`, `config_last_reload_successful 0`,
		`feed_resyncs_total{feed="a"} 4`, `feed_lag_seconds{feed="a"} 0.25`, `feed_quarantined{feed="a"} 1`, `streams{feed="a",state="halted"} 1`,
		`feed_backfilled_trades_total{feed="a"} 30`, `feed_backfills_total{feed="a",outcome="repaired"} 6`, `feed_backfills_total{feed="a",outcome="failed"} 1`,
		`recording_written_frames_total{feed="a"} 9`, `recording_dropped_frames_total{feed="a"} 2`,
		`cluster_connected 1`, `cluster_sent_bytes_total 640`, `cluster_feed_owned{feed="a"} 1`, `cluster_feed_owned{feed="far"} 0`,
		`cluster_feed_in_sync{feed="far"} 1`, `cluster_feed_syncs_total{feed="far"} 3`, `streams{feed="far",state="live"} 0`,
		`problems{kind="no_standby",severity="warning"} 2`, `problems{kind="feed_down",severity="critical"} 0`,
		`subscriber_backlog_bytes 42`, `subscriber_largest_backlog_bytes 30`,
		`closes_total{reason="too_slow"} 3`, `closes_total{reason="other"} 2`, `closes_total{reason="left"} 0`,
		`delay_seconds_bucket{le="0.001"} 4`, `delay_seconds_bucket{le="+Inf"} 5`, `delay_seconds_sum 1.5`,
	} {
		if !strings.Contains(reply.Body.String(), want+"\n") {
			t.Errorf("no line ends in %s", want)
		}
	}
	if t.Failed() {
		t.Logf("got:\n%s", reply.Body)
	}
}

func TestProfileOutlastsTheServersTimeouts(t *testing.T) {
	server := httptest.NewUnstartedServer(Profiles())
	server.Config.ReadTimeout, server.Config.WriteTimeout = 2*time.Second, 2*time.Second
	server.Start()
	defer server.Close()

	began := time.Now()
	reply, err := http.Get(server.URL + ProfilesPath + "profile?seconds=3")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	profile, err := io.ReadAll(reply.Body)
	if took := time.Since(began); err != nil || reply.StatusCode != http.StatusOK || len(profile) == 0 || took < 3*time.Second {
		t.Errorf("got status %d and %d bytes after %v (%v), want a profile of 3 s", reply.StatusCode, len(profile), took, err)
	}
}
