package supervise

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thejerf/suture/v4"
)

// A group is a suture supervisor for goroutines that stop under one timeout:
// those of one run of a child, or those of all the children of a Dynamic.
type group struct {
	place
	run    *run // nil for temporary children, of which only panics are reported
	suture *suture.Supervisor
	token  suture.ServiceToken // of the group's own Serve
	quit   context.CancelFunc  // ends the suture supervisor
	over   chan struct{}       // closed when the scopes have ended or been abandoned
	once   sync.Once
	scopes sync.WaitGroup
	active atomic.Int64 // how many scopes there are
}

// newGroup returns a running group, which must be stopped. A timeout of zero is no limit.
func newGroup(at place, timeout time.Duration, r *run) *group {
	ctx, quit := context.WithCancel(context.Background())
	g := &group{place: at, run: r, quit: quit, over: make(chan struct{})}
	g.suture = suture.New(at.path, suture.Spec{
		EventHook:        g.hook,
		Timeout:          cmp.Or(max(timeout, 0), math.MaxInt64),
		FailureThreshold: math.Inf(1), // its backoff would hold back the siblings too
	})
	g.suture.ServeBackground(ctx)
	g.token = g.suture.Add(g)
	return g
}

// start runs service in a scope of its own.
func (g *group) start(parent context.Context, service Service) *scope {
	g.scopes.Add(1)
	g.active.Add(1)
	s := &scope{group: g, goroutines: 1}
	s.Context, s.cancel = context.WithCancelCause(parent)
	g.suture.Add(&task{scope: s, ctx: s, service: service})
	return s
}

// Serve stands for all of the group's goroutines, and is what stop removes. They
// are not removed themselves, because suture drops the panic of a removed service.
func (g *group) Serve(ctx context.Context) error {
	<-ctx.Done()
	g.scopes.Wait()
	g.once.Do(func() { close(g.over) })
	g.quit()
	return suture.ErrDoNotRestart
}

// stop waits until the scopes have ended, or suture has given up on them.
func (g *group) stop() {
	_ = g.suture.Remove(g.token) // fails only for another supervisor's token
	<-g.over
}

// hook must not wait, since suture starts nothing meanwhile.
func (g *group) hook(event suture.Event) {
	switch e := event.(type) {
	case suture.EventServicePanic:
		go e.Service.(*task).leave(panicError(e.PanicMsg, e.Stacktrace))
	case suture.EventServiceTerminate: // a task that returns is never reported
		go e.Service.(*task).leave(errGoexit)
	case suture.EventStopTimeout:
		g.once.Do(func() { close(g.over) })
	}
}

// ended is called once for each scope, by the last of its goroutines.
func (g *group) ended(exit error) {
	defer g.scopes.Done()
	defer g.active.Add(-1)
	if reported := g.run != nil && g.run.ended(exit); !reported && errors.Is(exit, errPanic) {
		g.report(EventExited, exit)
	}
}

// A task is one goroutine of a scope, as a service of suture's.
type task struct {
	scope   *scope
	ctx     context.Context
	service Service
	helper  bool // started by Go
	called  bool
}

// Serve calls the service once. Suture restarts a task that panics, but restarts are ours to decide.
func (t *task) Serve(context.Context) error {
	if !t.called {
		t.called = true
		t.leave(t.service.Serve(t.ctx))
	}
	return suture.ErrDoNotRestart
}

// String keeps suture from naming a service by printing its fields.
func (g *group) String() string { return g.path }
func (t *task) String() string  { return t.scope.group.path }
