package supervise

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestRefusalsSayWhatWouldWork(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{},
			Child{Name: "feeds", Service: New(Options{}, r.worker("x"), r.worker("y"))},
			Child{Name: "off", Service: New(Options{}, r.worker("z"))},
			r.worker("admin"))
		r.wantErr(root.Crash("admin"), ErrNotRunning)
		r.serve(root)
		r.wantErr(root.Terminate("off"), nil)

		for _, c := range []struct {
			got, want error
			text      string
		}{
			{root.Crash("feeds/q"), ErrNotFound, `no such child "feeds/q"; use one of feeds/x, feeds/y`},
			{root.Remove(""), ErrNotFound, `no such child ""; use one of feeds, off, admin`},
			{root.Crash("admin/q"), ErrNotFound, `no such child "admin/q"; admin has no named children`},
			{root.Restart("feeds/x"), ErrRunning, "feeds/x is already running; stop it first, or crash it"},
			{root.Crash("off"), ErrNotRunning, "off is not running; start it first"},
			{root.Terminate("off"), ErrNotRunning, "off is not running; it can only be started"},
			{root.Restart("off/z"), ErrNotRunning, "off/z: its supervisor is not running; start off first"},
			{root.Add(r.worker("admin")), ErrExists, `child "admin": name already in use; remove that child first, or use another name`},
		} {
			r.wantErr(c.got, c.want)
			wantEqual(r, "message", fmt.Sprint(c.got), c.text)
		}
	})
}

func TestAddAndRemoveWaitHoweverSlowTheChild(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{})
		r.serve(root)
		began := time.Now()
		r.wantErr(root.Add(awaited("slow", func(ctx context.Context) error {
			time.Sleep(time.Minute)
			return r.lingerer("slow", 4*time.Second).Service.Serve(ctx)
		})), nil)
		wantEqual(r, "time to add", time.Since(began), time.Minute)
		r.wantErr(root.Remove("slow"), nil)
		wantEqual(r, "time to add and remove", time.Since(began), 64*time.Second)
		r.wantLog("slow up", "slow: terminated")
	})
}

func TestAddOfAChildThatCannotStartChangesNothing(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{Strategy: OneForAll, Window: time.Second}, r.worker("a"))
		r.serve(root)
		r.wantErr(root.Add(awaited("bad", failAtOnce)), errBoom)
		r.wantLog("a up")
		wantEqual(r, "counts", root.Count(), Counts{Specs: 1, Active: 1, Workers: 1})
	})
}

func TestRestartAfterASlowTerminateNeverOverlapsTheOldRun(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := New(Options{}, r.lingerer("slow", 4*time.Second))
		r.serve(root)
		r.wantErr(root.Terminate("slow"), nil)
		wantEqual(r, "state", root.Children()[0].State, StateStopping)
		r.wantErr(root.Restart("slow"), nil)
		time.Sleep(time.Minute)
		r.wantLog("slow up", "slow: terminated", "slow up")
	})
}

// The admin child, like an HTTP server, cannot end until its call has returned.
func TestChildMayOperateTheTreeThatIsWaitingForIt(t *testing.T) {
	calls := map[string]func(*Supervisor) error{
		"terminate itself":   func(s *Supervisor) error { return s.Terminate("ops/admin") },
		"crash itself":       func(s *Supervisor) error { return s.Crash("ops/admin") },
		"terminate parent":   func(s *Supervisor) error { return s.Terminate("ops") },
		"crash parent":       func(s *Supervisor) error { return s.Crash("ops") },
		"crash a dependency": func(s *Supervisor) error { return s.Crash("a") },
		"restart itself":     func(s *Supervisor) error { return s.Restart("ops/admin") },
		"add an uncle":       func(s *Supervisor) error { return s.Add(Child{Name: "new", Service: Func(idle)}) },
		"remove an uncle":    func(s *Supervisor) error { return s.Remove("a") },
	}
	for name, call := range calls {
		for _, moment := range []string{"starting", "running", "in a group restart", "shutting down"} {
			t.Run(name+" while "+moment, func(t *testing.T) {
				onFakeTime(t, func(r *rig) { callFromInside(r, call, moment) })
			})
		}
	}
}

func callFromInside(r *rig, call func(*Supervisor) error, moment string) {
	var root *Supervisor
	var once sync.Once
	var returned atomic.Bool
	admin := awaited("admin", func(ctx context.Context) error {
		once.Do(func() {
			if moment != "starting" {
				Ready(ctx)
				time.Sleep(time.Second)
			}
			if moment != "starting" && moment != "running" {
				<-ctx.Done()
			}
			_ = call(root) // a refusal is fine; a hang is not
			returned.Store(true)
		})
		Ready(ctx)
		return idle(ctx)
	})
	root = New(Options{Strategy: RestForOne, OnEvent: r.onEvent},
		r.worker("a"), Child{Name: "ops", Service: New(Options{}, admin)})
	r.serve(root)
	time.Sleep(time.Minute)
	if moment == "in a group restart" {
		r.wantErr(root.Crash("a"), nil)
		time.Sleep(time.Minute)
	}
	r.cancel()
	if err := <-r.served; moment != "starting" { // a crash during the start fails Serve
		r.wantErr(err, nil)
	}
	wantEqual(r, "call returned", returned.Load(), true)
	wantEqual(r, "children abandoned", len(r.eventsOf(EventStopTimedOut)), 0)
}

func TestConcurrentCallsNeverRunAChildTwiceOrLeaveOneBehind(t *testing.T) {
	for _, strategy := range []Strategy{OneForOne, OneForAll, RestForOne} {
		onFakeTime(t, func(r *rig) {
			var alive [4]atomic.Int32
			child := func(i int) Child {
				return awaited(fmt.Sprint(i), func(ctx context.Context) error {
					wantEqual(r, "runs of one child", alive[i].Add(1), 1)
					defer alive[i].Add(-1)
					time.Sleep(time.Duration(i) * time.Second)
					Ready(ctx)
					return idle(ctx)
				})
			}
			inner := New(Options{Strategy: strategy, MaxRestarts: 5})
			root := New(Options{MaxRestarts: 1 << 20}, Child{Name: "in", Service: inner})
			r.serve(root)

			var callers sync.WaitGroup
			for seed := range uint64(6) {
				callers.Go(func() {
					random := rand.New(rand.NewPCG(seed, 0))
					for range 300 {
						c := child(random.IntN(len(alive)))
						calls := []func(string) error{root.Crash, root.Terminate, root.Restart,
							func(string) error { return inner.Add(c) },
							func(string) error { return inner.Remove(c.Name) },
						}
						_ = calls[random.IntN(len(calls))]("in/" + c.Name) // many are refused
						root.Status("root")
						time.Sleep(time.Duration(random.IntN(3)) * time.Second)
					}
				})
			}
			callers.Wait()
			r.shutDown()
			for i := range alive {
				wantEqual(r, "runs left", alive[i].Load(), 0)
			}
		})
	}
}
