package supervise

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
)

func explode(context.Context) error { panic("kaboom") }

func inGoroutine(f Func) Func {
	return func(ctx context.Context) error {
		Go(ctx, f)
		<-ctx.Done()
		return ctx.Err()
	}
}

// serveOnce runs a temporary child called x.
func (r *rig) serveOnce(serve Func) *Supervisor {
	root := New(Options{OnEvent: r.onEvent}, Child{Name: "x", Service: serve, Restart: Temporary})
	r.serve(root)
	return root
}

func TestAnyFailureInAChildIsItsExit(t *testing.T) {
	goexit := func(context.Context) error { runtime.Goexit(); return nil }
	for name, c := range map[string]struct {
		serve Func
		want  string
	}{
		"panic":            {explode, "supervise.explode"},
		"panic in Go":      {inGoroutine(explode), "supervise.explode"},
		"panic in Go's Go": {inGoroutine(inGoroutine(explode)), "panic: kaboom"},
		"error in Go":      {inGoroutine(failAtOnce), "boom"},
		"Goexit":           {goexit, "Goexit"},
		"Goexit in Go":     {inGoroutine(goexit), "Goexit"},
		"another's cancel": {func(context.Context) error { return context.Canceled }, "canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				r.serveOnce(c.serve)
				if err := r.wantEvent(EventExited, "x").Err; err == nil || !strings.Contains(err.Error(), c.want) {
					r.Errorf("exit = %v, want one with %q", err, c.want)
				}
			})
		})
	}
}

func TestRunLastsUntilItsGoroutinesReturnAndIgnoresTheirLateErrors(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		root := r.serveOnce(func(ctx context.Context) error {
			Go(ctx, func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(time.Second)
				return errBoom
			})
			return nil
		})
		wantEqual(r, "state", root.Children()[0].State, StateStopping)
		time.Sleep(time.Second)
		r.wantErr(r.wantEvent(EventExited, "x").Err, nil)
	})
}

func TestStuckGoroutineCannotHoldBackAnExit(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.serveOnce(func(ctx context.Context) error {
			Go(ctx, func(context.Context) error { time.Sleep(time.Hour); return nil })
			return errBoom
		})
		time.Sleep(5 * time.Second)
		r.wantEvent(EventStopTimedOut, "x")
		r.wantErr(r.wantEvent(EventExited, "x").Err, errBoom)
		time.Sleep(time.Hour)
	})
}

func TestPanicAfterTheStopIsStillReported(t *testing.T) {
	for linger, kind := range map[time.Duration]EventKind{time.Second: EventStopped, time.Minute: EventExited} {
		onFakeTime(t, func(r *rig) {
			r.serveOnce(inGoroutine(func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(linger)
				return explode(ctx)
			}))
			r.shutDown()
			time.Sleep(linger)
			r.wantErr(r.wantEvent(kind, "x").Err, errPanic)
		})
	}
}

func TestGoAfterTheChildHasEndedIsStillGuarded(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		leaked := make(chan context.Context, 1)
		r.serveOnce(func(ctx context.Context) error {
			leaked <- ctx
			return idle(ctx)
		})
		r.shutDown()
		Go(<-leaked, explode)
		r.wantErr(r.wantEvent(EventExited, "x").Err, errPanic)
	})
}

func TestReadyAndGoWorkWithoutASupervisor(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		Ready(r.Context())
		Go(r.Context(), func(context.Context) error { r.note("ran"); return errBoom })
		r.wantLog("ran")
	})
}

// Suture's own policy would pause after five failures, and call a service again after its panic.
func TestManyPanicsNeitherDelayNorRepeatAnything(t *testing.T) {
	const children = 50
	onFakeTime(t, func(r *rig) {
		d := NewDynamic(DynamicOptions{OnEvent: r.onEvent})
		r.serve(d)
		for range children {
			r.wantErr(d.Start(Func(func(ctx context.Context) error { r.note("ran"); return explode(ctx) })), nil)
		}
		wantEqual(r, "panics reported", len(r.eventsOf(EventExited)), children)
		wantEqual(r, "active", d.Active(), 0)
		time.Sleep(time.Hour)
		wantEqual(r, "runs", len(r.takeLog()), children)
	})
}

// Suture's hook runs on its loop, where a call back into it would never return.
func TestOnEventMayReplaceAChildThatPanicked(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		var d *Dynamic
		d = NewDynamic(DynamicOptions{OnEvent: func(Event) { r.wantErr(d.Start(r.worker("next").Service), nil) }})
		r.serve(d)
		r.wantErr(d.Start(Func(explode)), nil)
		r.wantLog("next up")
	})
}
