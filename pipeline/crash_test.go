package pipeline

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/frame"
)

func TestCrashRestartsTheLaterStagesAndIsAnnouncedOnItsFeedAlone(t *testing.T) {
	for _, c := range []struct {
		frame, want string
		starts      []int
	}{
		{crashParser, "stale gap(0) gap(1) 667 live", []int{2, 2, 2}},
		{crashValidator, "stale gap(0) gap(1) 667 live", []int{1, 2, 2}},
		{crashBroadcaster, "stale gap(0) quiet 667 live", []int{1, 1, 2}},
	} {
		run(t, func(r *rig) {
			r.send("a", "665")
			r.expect("a:trades", "665 live")
			r.send("b", "1")
			r.send("a", c.frame)
			r.send("b", "2")
			r.pass(frame.TickEvery)
			r.expect("b:trades", "1 live 2")
			r.send("a", "667")
			r.expect("a:trades", c.want)
			var starts []int
			for _, child := range r.Supervisor().Children() {
				starts = append(starts, child.Starts)
			}
			if !slices.Equal(starts, c.starts) {
				r.t.Errorf("after frame %q, starts = %v, want %v", c.frame, starts, c.starts)
			}
		})
	}
}

func TestValuesThatTheBroadcasterLostAreGivenAgain(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.must(r.Supervisor().Terminate("parser")) // so that these make one batch
		r.send("a", "quote 50", "bid 50", crashBroadcaster)
		r.must(r.Supervisor().Restart("parser"))
		r.pass(frame.TickEvery)
		r.expect("a:quotes", "stale q50 live")
		r.expect("a:book", "stale book[100,50] live")
	})
}

func TestFeedThatKeepsCrashingAStageIsQuarantinedUntilRestarted(t *testing.T) {
	run(t, func(r *rig) {
		r.send("a", slices.Repeat([]string{crashParser}, 500)...)
		r.send("b", "1")
		r.expect("b:trades", "1 live")
		r.send("a", "1")
		r.expect("a:trades", "gap(0) gap(0) stale")
		if !r.Open("a").Stats().Quarantined {
			r.t.Error("Quarantined = false, want true")
		}

		r.report("a", frame.Stopped, frame.Detail{})
		r.connect("a")
		r.send("a", "2")
		r.expect("a:trades", "stale waiting gap(0) 2 live")
	})
}

func TestFeedsThatHangAStageAreStaleAndHoldUpNoOther(t *testing.T) {
	for _, hang := range []string{hangParser, hangValidator, hangBroadcaster} {
		run(t, func(r *rig) {
			r.start("a")
			r.start("b")
			for i := range min(runtime.GOMAXPROCS(0), maxExtraWorkers-1) { // with a, more than there are workers
				r.add(fmt.Sprint("c", i))
			}
			for _, feed := range r.feeds {
				if feed != "b" {
					r.send(feed, hang)
				}
			}
			r.send("b", "quote 50")
			r.report("b", frame.Dropped, frame.Detail{Reason: "connection lost"})
			r.pass(frame.TickEvery)
			r.expect("b:quotes", "q50 stale")

			r.pass(maxLag)
			r.expect("a:quotes", "stale")
			if r.Serves("a") || r.ServesAll() || !r.Serves("b") {
				r.t.Errorf("with %q, a is served: %t, b: %t, all: %t; want b alone", hang, r.Serves("a"), r.Serves("b"), r.ServesAll())
			}

			r.wake()
			r.pass(time.Second)
			r.expect("a:quotes", "q100 live")
			if !r.ServesAll() {
				r.t.Errorf("after %q has ended, not all feeds are served", hang)
			}
		})
	}
}

func TestRunThatWasAbandonedChangesNothingWhenItWakes(t *testing.T) {
	for _, c := range []struct{ stage, hang, want string }{
		{"parser", hangParser, "stale stale gap(0) gap(1) 102 stale quiet 103 live"},
		{"validator", hangValidator, "stale reset waiting stale gap(0) waiting 103 live"},
		{"broadcaster", hangBroadcaster, "stale gap(0) 102 quiet 103 live"},
	} {
		run(t, func(r *rig) {
			r.start("a")
			r.send("a", c.hang)
			synctest.Wait()
			r.send("a", "102")
			r.must(r.Supervisor().Crash(c.stage))
			r.pass(6 * time.Second)
			r.wake()
			r.pass(time.Second)
			if slices.ContainsFunc(r.Open("a").Demands().Take(), func(d frame.Demand) bool { return d.Redial != "" }) {
				r.connect("a")
			}
			r.send("a", "103")
			r.expect("a:trades", c.want)
			r.send("a", "book 7")
			if words := r.heard("a:book"); !slices.Contains(words, "book[7]") || !slices.Contains(words[len(words)-2:], "live") {
				r.t.Errorf("after the %s was abandoned, the book gave %q, want it live", c.stage, words)
			}
			if !r.ServesAll() {
				r.t.Errorf("after the %s was abandoned, not all feeds are served", c.stage)
			}
		})
	}
}
