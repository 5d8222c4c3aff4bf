package supervise

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestChildrenStartInOrderAndStopInReverseThroughNesting(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		slow := awaited("slow", func(ctx context.Context) error {
			time.Sleep(time.Minute)
			return r.lingerer("slow", 4*time.Second).Service.Serve(ctx)
		})
		inner := New(Options{}, r.lingerer("b", 4*time.Second), slow)
		root := New(Options{OnEvent: r.onEvent}, r.worker("a"), Child{Name: "inner", Service: inner}, r.worker("z"))
		r.serve(root)
		r.wantLog("a up", "b up")
		wantEqual(r, "state of inner/slow", root.Children()[1].Children[1].State, StateStarting)
		time.Sleep(time.Minute)
		r.wantLog("slow up", "z up")

		r.shutDown() // inner takes 8s, which is over a worker's default
		r.wantLog("z: shutting down", "slow: shutting down", "b: shutting down", "a: shutting down")
		wantEqual(r, "timeouts", len(r.eventsOf(EventStopTimedOut)), 0)
		wantEqual(r, "stops", len(r.eventsOf(EventStopped)), 5)
	})
}

func TestFailureBeforeReadyFailsTheFirstStartAtOnce(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		inner := New(Options{}, awaited("port", failAtOnce))
		r.serve(New(Options{}, r.worker("a"), Child{Name: "inner", Service: inner}, r.worker("z")))
		err := <-r.served
		r.wantErr(err, errBoom)
		wantEqual(r, "error", err.Error(), "inner failed to start: inner/port failed to start: boom")
		r.wantLog("a up", "a: a sibling failed")
		wantEqual(r, "starts of port", inner.Children()[0].Starts, 1)
	})
}

func TestGivingUpEscalatesAndNamesTheCause(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		flaky := Child{Name: "parser", Service: Func(func(context.Context) error {
			time.Sleep(time.Second)
			return errBoom
		})}
		inner := New(Options{MaxRestarts: 2, Window: time.Hour}, flaky)
		root := New(Options{MaxRestarts: 1, Window: time.Hour, OnEvent: r.onEvent},
			r.worker("a"), Child{Name: "pipeline", Service: inner})
		r.serve(root)

		err := <-r.served
		r.wantErr(err, errBoom)
		wantEqual(r, "error", err.Error(),
			"gave up on pipeline (restart limit: 1 in 1h0m0s): gave up on pipeline/parser (restart limit: 2 in 1h0m0s): boom")
		wantEqual(r, "starts of parser", inner.Children()[0].Starts, 6)
		wantEqual(r, "gave-up events", len(r.eventsOf(EventGaveUp)), 3)
		r.wantLog("a up", "a: a sibling failed")
	})
}

func TestDescendantsSeeTheRealReason(t *testing.T) {
	for reason, act := range map[error]func(*Supervisor) error{
		ErrTerminated:    func(s *Supervisor) error { return s.Terminate("outer") },
		ErrCrashed:       func(s *Supervisor) error { return s.Crash("outer") },
		ErrSiblingFailed: func(s *Supervisor) error { return s.Crash("first") },
	} {
		onFakeTime(t, func(r *rig) {
			outer := New(Options{}, Child{Name: "inner", Service: New(Options{}, r.worker("leaf"))})
			root := New(Options{Strategy: RestForOne},
				Child{Name: "first", Service: Func(idle)}, Child{Name: "outer", Service: outer})
			r.serve(root)
			r.wantErr(act(root), nil)
			wantEqual(r, "the leaf's note", r.takeLog()[1], "leaf: "+reason.Error())
		})
	}
}

func TestStuckChildIsReportedAndAbandoned(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.serve(New(Options{OnEvent: r.onEvent}, r.worker("a"), r.lingerer("stuck", time.Hour)))
		began := time.Now()
		r.shutDown()
		wantEqual(r, "time to stop", time.Since(began), 5*time.Second)
		r.wantEvent(EventStopTimedOut, "stuck")
		r.wantLog("a up", "stuck up", "a: shutting down")
		time.Sleep(time.Hour)
	})
}

func TestLateExitOfAnAbandonedRunLeavesItsReplacementAlone(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{}, r.lingerer("stuck", time.Minute))
		r.serve(root)
		r.wantErr(root.Crash("stuck"), nil)
		time.Sleep(time.Hour)
		r.wantLog("stuck up", "stuck up", "stuck: crashed on request")
		wantEqual(r, "state", root.Children()[0].State, StateRunning)
		r.shutDown()
		time.Sleep(time.Minute)
	})
}

func TestRestartedSupervisorStartsFromItsCurrentList(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		feeds := New(Options{}, r.worker("old"), r.worker("kept"), r.worker("doomed"))
		root := New(Options{}, Child{Name: "feeds", Service: feeds})
		r.serve(root)
		r.wantErr(feeds.Remove("old"), nil)
		r.wantErr(feeds.Add(r.worker("new")), nil)
		r.wantErr(root.Terminate("feeds"), nil)
		r.wantErr(feeds.Remove("doomed"), nil)
		r.wantErr(feeds.Add(r.worker("newer")), nil)
		r.takeLog()

		r.wantErr(root.Restart("feeds"), nil)
		r.wantLog("kept up", "new up", "newer up")
	})
}

func TestTreeAsJSON(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{},
			Child{Name: "subscribers", Service: NewDynamic(DynamicOptions{})},
			Child{Name: "pipeline", Service: New(Options{Strategy: RestForOne}, r.worker("parser"))},
			Child{Name: "feeds", Service: New(Options{})},
			r.worker("admin"))
		r.serve(root)
		time.Sleep(time.Second)
		r.wantErr(root.Crash("pipeline"), nil)
		time.Sleep(time.Second)
		r.wantErr(root.Terminate("admin"), nil)

		got, err := json.Marshal(root.Status("app"))
		r.wantErr(err, nil)
		wantEqual(r, "tree", string(got), `{"name":"app","state":"running","starts":1,"strategy":"one_for_one","children":[`+
			`{"name":"subscribers","state":"running","since":"2000-01-01T00:00:00Z","starts":1,"strategy":"dynamic","active":0},`+
			`{"name":"pipeline","state":"running","since":"2000-01-01T00:00:01Z","starts":2,"strategy":"rest_for_one",`+
			`"children":[{"name":"parser","state":"running","since":"2000-01-01T00:00:01Z","starts":2}],`+
			`"last_error":"crashed on request","last_error_at":"2000-01-01T00:00:01Z"},`+
			`{"name":"feeds","state":"running","since":"2000-01-01T00:00:00Z","starts":1,"strategy":"one_for_one","children":[]},`+
			`{"name":"admin","state":"stopped","since":"2000-01-01T00:00:02Z","starts":1}]}`)
		wantEqual(r, "counts", root.Count(), Counts{Specs: 4, Active: 3, Supervisors: 3, Workers: 1})
	})
}

func TestInvalidSpecStartsNothing(t *testing.T) {
	for want, bad := range map[string]Child{
		"not empty":      {Service: Func(idle)},
		"no slash":       {Name: "x/y", Service: Func(idle)},
		"Service is nil": {Name: "x"},
		"use Permanent":  {Name: "x", Service: Func(idle), Restart: 7},
		"already in use": {Name: "a", Service: Func(idle)},
	} {
		onFakeTime(t, func(r *rig) {
			r.serve(New(Options{}, r.worker("a"), bad))
			if err := <-r.served; err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("error = %v, want one with %q", err, want)
			}
			r.wantLog()
		})
	}
}

func TestPanicInOnEventStopsTheChildrenInOrder(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.serve(New(Options{OnEvent: func(Event) { panic("bad listener") }}, r.worker("a")))
		r.wantErr(<-r.served, errPanic)
		r.wantLog("a up", "a: a sibling failed")
	})
}
