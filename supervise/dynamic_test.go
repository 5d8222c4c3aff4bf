package supervise

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestDynamicHolds20000ChildrenAndStopsThemTogether(t *testing.T) {
	const children = 20_000
	onFakeTime(t, func(r *rig) {
		var toldWhy atomic.Int32
		child := Func(func(ctx context.Context) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			if errors.Is(context.Cause(ctx), ErrShutdown) {
				toldWhy.Add(1)
			}
			return nil
		})
		d := NewDynamic(DynamicOptions{MaxChildren: children})
		r.serve(New(Options{}, Child{Name: "pool", Service: d}))
		before := runtime.NumGoroutine()
		for range children {
			r.wantErr(d.Start(child), nil)
		}
		synctest.Wait()
		if got := runtime.NumGoroutine() - before; got > children+10 {
			r.Errorf("new goroutines = %d, want about %d", got, children)
		}
		wantEqual(r, "active", d.Active(), children)
		r.wantErr(d.Start(child), ErrFull)

		began := time.Now()
		r.shutDown()
		wantEqual(r, "time to stop", time.Since(began), time.Second)
		wantEqual(r, "children told why", toldWhy.Load(), children)
	})
}

func TestDynamicReportsOnlyPanicsAndFreesEverySlot(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		d := NewDynamic(DynamicOptions{})
		r.serve(New(Options{OnEvent: r.onEvent}, Child{Name: "pool", Service: d}))
		for _, child := range []Func{idle, failAtOnce, inGoroutine(explode), func(context.Context) error { return nil }} {
			r.wantErr(d.Start(child), nil)
		}
		r.wantErr(r.wantEvent(EventExited, "pool").Err, errPanic)
		wantEqual(r, "active", d.Active(), 1)
	})
}

func TestDynamicAbandonsStuckChildrenAndServesAgain(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		d := NewDynamic(DynamicOptions{MaxChildren: 1, Shutdown: 10 * time.Second})
		r.wantErr(d.Start(Func(idle)), ErrNotRunning)
		root := New(Options{OnEvent: r.onEvent}, Child{Name: "pool", Service: d})
		r.serve(root)
		r.wantErr(d.Start(r.lingerer("stuck", time.Minute).Service), nil)

		r.wantErr(root.Crash("pool"), nil)
		r.wantErr(d.Start(Func(idle)), ErrNotRunning)
		time.Sleep(10 * time.Second)
		r.wantEvent(EventStopTimedOut, "pool")
		r.wantErr(d.Start(Func(idle)), nil)
		time.Sleep(time.Minute)
		r.wantLog("stuck up", "stuck: crashed on request")
		wantEqual(r, "active", d.Active(), 1)
	})
}

// BenchmarkDynamicChild reports what an idle child holds. Run it with -benchtime 20000x.
func BenchmarkDynamicChild(b *testing.B) {
	d := NewDynamic(DynamicOptions{})
	go func() { _ = d.Serve(b.Context()) }()
	waiting := make(chan struct{})
	child := Func(func(ctx context.Context) error {
		done := ctx.Done()
		waiting <- struct{}{}
		<-done
		return nil
	})
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for b.Loop() {
		for d.Start(child) != nil {
			runtime.Gosched()
		}
		<-waiting
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/float64(b.N), "heap-B/child")
	b.ReportMetric((float64(after.StackInuse)-float64(before.StackInuse))/float64(b.N), "stack-B/child")
}
