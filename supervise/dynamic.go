package supervise

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// DynamicOptions configure a Dynamic.
type DynamicOptions struct {
	// MaxChildren is how many children may run at once. Zero sets no limit.
	MaxChildren int
	// Shutdown is how long the children, all together, may take to stop. The default is 5s.
	Shutdown time.Duration
	// OnEvent replaces the one inherited from the parent; see [Options].
	OnEvent func(Event)
}

// A Dynamic supervises any number of unnamed, temporary children. Each costs about
// 1 KB of heap, and a goroutine unless it uses [Linger]. Only panics and an overrun of the shutdown
// timeout are reported: a child that returns, with or without an error, is just gone.
// Make one with [NewDynamic].
type Dynamic struct {
	options DynamicOptions
	serving chan struct{} // held for the length of a Serve

	mu    sync.Mutex
	group *group          // nil between calls of Serve
	ctx   context.Context // the parent of the children's
}

// NewDynamic returns a Dynamic, which takes children while its Serve runs.
func NewDynamic(options DynamicOptions) *Dynamic {
	if options.Shutdown <= 0 {
		options.Shutdown = defaultShutdown
	}
	return &Dynamic{options: options, serving: make(chan struct{}, 1)}
}

// Serve takes children until ctx ends, then stops them all at once and returns
// nil. It may be called again, and then begins with none. A call that overlaps
// another waits for it to return.
func (d *Dynamic) Serve(ctx context.Context) error {
	select {
	case d.serving <- struct{}{}:
		defer func() { <-d.serving }()
	case <-ctx.Done():
		return nil
	}
	shared, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	g := newGroup(placeOf(ctx, d.options.OnEvent), d.options.Shutdown, nil)
	d.mu.Lock()
	d.group, d.ctx = g, shared
	d.mu.Unlock()
	Ready(ctx)

	<-ctx.Done()
	d.mu.Lock()
	stop(stopReason(ctx))
	d.mu.Unlock()
	g.stop()

	d.mu.Lock()
	d.group = nil
	d.mu.Unlock()
	if stuck := g.active.Load(); stuck > 0 {
		g.report(EventStopTimedOut, fmt.Errorf("children still running %s after they were asked to stop: %d", d.options.Shutdown, stuck))
	}
	return nil
}

// Start runs service as a child. If it returns nil, the service's Serve is
// called exactly once. If it returns [ErrFull] or [ErrNotRunning], Serve is never
// called, and whatever the service holds is still the caller's to release.
func (d *Dynamic) Start(service Service) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.group == nil || d.ctx.Err() != nil:
		return ErrNotRunning
	case d.options.MaxChildren > 0 && int(d.group.active.Load()) >= d.options.MaxChildren:
		return ErrFull
	}
	d.group.start(d.ctx, service)
	return nil
}

// Active returns the number of children, not counting abandoned ones.
func (d *Dynamic) Active() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.group == nil {
		return 0
	}
	return int(d.group.active.Load())
}

func (d *Dynamic) describe(status *Status) {
	status.Strategy, status.Active = "dynamic", new(d.Active())
}
