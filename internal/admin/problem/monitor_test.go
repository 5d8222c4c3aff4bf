package problem

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/subscriber"
	"github.com/tickd/tickd/supervise"
)

// A rig is a daemon with one feed, x, which is healthy until a test says otherwise.
type rig struct {
	admin.Daemon
	monitor           *Monitor
	feed              admin.Feed
	heldUp            string
	unusable          []broadcast.Unusable
	connected, closed []subscriber.Info
}

func newRig(more ...Source) *rig {
	r := &rig{feed: admin.Feed{Status: feed.Status{Name: "x", Connected: true, Connections: []feed.ConnectionStatus{{Connected: true}}}}}
	r.monitor = NewMonitor(r, r, more...)
	return r
}

func (r *rig) Tree() *supervise.Supervisor           { return supervise.New(supervise.Options{}) }
func (r *rig) Feeds() []admin.Feed                   { return []admin.Feed{r.feed} }
func (r *rig) Cluster() *cluster.Status              { return nil }
func (r *rig) Reloads() admin.ReloadState            { return admin.ReloadState{} }
func (r *rig) Subscribers() []subscriber.Info        { return r.connected }
func (r *rig) ClosedSubscribers() []subscriber.Info  { return r.closed }
func (r *rig) Suspension(string) (string, time.Time) { return r.heldUp, time.Time{} }

func (r *rig) EachUnusable(visit func(broadcast.Unusable)) map[string]int {
	for _, u := range r.unusable {
		visit(u)
	}
	return nil
}

func (r *rig) spoil(channel market.Channel, state market.State, reason string) {
	r.unusable = append(r.unusable, broadcast.Unusable{
		Stream: market.Stream{Feed: "x", Channel: channel, Symbol: fmt.Sprint("S", len(r.unusable))},
		Status: record.Status{State: state, Reason: reason}, IsBook: channel == market.Books, Since: time.Now(),
	})
}

// history calls step each second for seven minutes, and returns the changes to the list, as second:kinds.
func (r *rig) history(step func(r *rig, second int)) string {
	var changes []string
	var last string
	for second := range 420 {
		r.feed.Frames++
		step(r, second)
		var kinds []string
		for _, p := range r.monitor.List() {
			kinds = append(kinds, string(p.Kind))
		}
		if now := strings.Join(kinds, "+"); now != last {
			changes, last = append(changes, fmt.Sprint(second, ":", now)), now
		}
		time.Sleep(time.Second)
	}
	return strings.Join(changes, " ")
}

func atStart(do func(*rig)) func(*rig, int) {
	return func(r *rig, second int) {
		if second == 0 {
			do(r)
		}
	}
}

func TestProblemsComeAndGoOnTime(t *testing.T) {
	for name, c := range map[string]struct {
		step func(r *rig, second int)
		want string
	}{
		"waiting book":  {atStart(func(r *rig) { r.spoil(market.Books, market.Waiting, "") }), "10:streams_waiting"},
		"closed market": {atStart(func(r *rig) { r.spoil(market.Trades, market.Waiting, "") }), "120:streams_silent"},
		"stale stream":  {atStart(func(r *rig) { r.spoil(market.Books, market.Stale, "checksum") }), "10:streams_stale"},
		"refusal":       {atStart(func(r *rig) { r.spoil(market.Trades, market.Rejected, "delisted") }), "0:streams_rejected"},
		"slow first dial hides its streams": {atStart(func(r *rig) {
			r.feed.Connected, r.feed.Connections[0].Connected = false, false
			r.spoil(market.Books, market.Waiting, "")
		}), "3:feed_down"},
		"spare line": {atStart(func(r *rig) { r.feed.Connections = append(r.feed.Connections, feed.ConnectionStatus{}) }), "3:line_down"},
		"dropped packets": {atStart(func(r *rig) {
			r.feed.Connections[0].Transport = &transport.Report{Sockets: []transport.SocketReport{{Drops: 3, DroppedAt: time.Now()}}}
		}), "0:socket_drops 60:"},
		"silent UDP line": {func(r *rig, second int) {
			last := time.Now().Add(-time.Duration(second) * time.Second)
			r.feed.Connections[0].Transport = &transport.Report{Sockets: []transport.SocketReport{{HeardAt: time.Now()}, {HeardAt: last}}}
		}, "5:line_down"},
		"absent source": {func(r *rig, second int) {
			r.feed.Connections, r.feed.Sources = nil, []feed.SourceStatus{{Name: "a", Offered: 1}, {Name: "b", Offered: second / 30}}
		}, "10:source_missing 30:"},
		"held up":       {atStart(func(r *rig) { r.heldUp = "the pipeline is down" }), "0:feed_held_up"},
		"quarantine":    {atStart(func(r *rig) { r.feed.Quarantined = true }), "0:feed_quarantined"},
		"idle replay":   {atStart(func(r *rig) { r.feed.Status = feed.Status{Name: "x"}; r.spoil(market.Books, market.Waiting, "") }), ""},
		"failed replay": {atStart(func(r *rig) { r.feed.Status = feed.Status{Name: "x", LastError: "no such file"} }), "0:replay_failed"},
		"flood":         {atStart(func(r *rig) { r.feed.Rejects = map[string]uint64{"a": 15, "b": 15} }), "0:rejects_flood 60:"},
		"a few rejects": {func(r *rig, second int) { r.feed.Rejects = map[string]uint64{"a": uint64(second / 10)} }, ""},
		"flapping":      {func(r *rig, second int) { r.feed.Reconnects = min(second, 4) }, "4:feed_flapping 61:"},
		"one outage":    {atStart(func(r *rig) { r.feed.Gaps = 500 }), ""},
		"steady loss":   {func(r *rig, _ int) { r.feed.Gaps++ }, "4:losing_trades"},
		"delayed feed":  {atStart(func(r *rig) { r.feed.LagSeconds = 900 }), ""},
		"lag":           {func(r *rig, second int) { r.feed.LagSeconds = map[int]float64{1: 3}[second/100] }, "105:feed_lagging 200:"},
		"hole":          {atStart(func(r *rig) { r.feed.Recording = &recording.RecorderStats{LastErrorAt: time.Now()} }), "0:recording_hole 300:"},
		"crash": {atStart(func(r *rig) {
			r.monitor.NoteEvent(supervise.Event{Kind: supervise.EventExited, Err: errors.New("bug")})
		}), "0:child_crashed 60:"},
		"stall":         {atStart(func(r *rig) { r.connected = []subscriber.Info{{Stalled: "it takes no data"}} }), "0:subscriber_stalled"},
		"cut off":       {atStart(func(r *rig) { r.closed = []subscriber.Info{{Code: 4008, ClosedAt: time.Now()}} }), "0:subscriber_cut_off 300:"},
		"expired token": {atStart(func(r *rig) { r.closed = []subscriber.Info{{Code: 4001, ClosedAt: time.Now()}} }), ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := newRig().history(c.step); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestListStaysShortHoweverManyStreamsFail(t *testing.T) {
	r := newRig()
	for i := range 1000 {
		r.spoil(market.Trades, market.Rejected, fmt.Sprint(i, strings.Repeat("\nlong", 1000)))
	}
	list, streams := r.monitor.List(), 0
	for _, p := range list {
		if streams += p.Count; len(p.Message) > 2*maxQuote || strings.Contains(p.Message, "\n") {
			t.Errorf("message = %q, want one short line", p.Message)
		}
	}
	if len(list) != maxReasons || streams != 1000 {
		t.Errorf("got %d problems for %d streams, want %d for 1000", len(list), streams, maxReasons)
	}
}

func TestAddedSourceKeepsItsStartAndOutlivesOneThatPanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(func(*Survey) { panic("bug") }, func(s *Survey) { s.Add(New(childDown, "store", "it is full")) })
		began := time.Now()
		supervise.Go(t.Context(), r.monitor.Watch)
		time.Sleep(time.Hour)
		got := r.monitor.List()
		if len(got) != 2 || got[0].Subject != "store" || !got[0].Since.Equal(began.Add(surveyEvery)) || got[1].Kind != childCrashed {
			t.Errorf("got %+v, want the store's since the first survey, and then the crash", got)
		}
	})
}
