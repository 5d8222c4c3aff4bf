package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errBoom = errors.New("boom")

// A rig runs a tree on fake time and records what its children and OnEvent see.
type rig struct {
	*testing.T
	cancel context.CancelFunc
	served chan error

	mu     sync.Mutex
	log    []string
	events []Event
}

func onFakeTime(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&rig{T: t}) })
}

// serve starts root and lets it settle. It is stopped when the test ends.
func (r *rig) serve(root Service) {
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	r.cancel, r.served = cancel, served
	go func() {
		served <- root.Serve(ctx)
		close(served)
	}()
	r.Cleanup(func() {
		cancel()
		r.wantErr(<-served, nil) // nil too if the test has taken the result
	})
	synctest.Wait()
}

func (r *rig) shutDown() {
	r.Helper()
	r.cancel()
	r.wantErr(<-r.served, nil)
}

func (r *rig) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, fmt.Sprintf(format, args...))
}

func (r *rig) onEvent(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

func (r *rig) eventsOf(kind EventKind) []Event {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Kind != kind })
}

// takeLog returns what was noted since the last call.
func (r *rig) takeLog() []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	log := r.log
	r.log = nil
	return log
}

func (r *rig) wantLog(want ...string) {
	r.Helper()
	if got := r.takeLog(); !slices.Equal(got, want) {
		r.Errorf("log = %q, want %q", got, want)
	}
}

// wantEvent returns the one event of its kind.
func (r *rig) wantEvent(kind EventKind, path string) Event {
	r.Helper()
	got := r.eventsOf(kind)
	if len(got) != 1 || got[0].Path != path {
		r.Fatalf("%q events = %v, want one for %q", kind, got, path)
	}
	return got[0]
}

func (r *rig) wantErr(got, want error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Errorf("error = %v, want %v", got, want)
	}
}

func wantEqual[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s = %v, want %v", what, got, want)
	}
}

// worker notes its start and the reason for its stop.
func (r *rig) worker(name string) Child { return r.lingerer(name, 0) }

// lingerer is a worker that takes a while to stop.
func (r *rig) lingerer(name string, linger time.Duration) Child {
	return awaited(name, func(ctx context.Context) error {
		r.note("%s up", name)
		Ready(ctx)
		<-ctx.Done()
		time.Sleep(linger)
		r.note("%s: %v", name, context.Cause(ctx))
		return ctx.Err()
	})
}

func awaited(name string, serve Func) Child {
	return Child{Name: name, Service: serve, AwaitReady: true}
}

func failAtOnce(context.Context) error { return errBoom }

func idle(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
