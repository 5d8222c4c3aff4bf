package supervise

import (
	"context"
	"errors"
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

// A Dynamic supervises any number of unnamed, temporary children. Each costs one
// goroutine and about 1 KB of heap. Only panics and an overrun of the shutdown
// timeout are reported: a child that returns, with or without an error, is just gone.
// Make one with [NewDynamic].
type Dynamic struct {
	options DynamicOptions
	turn    chan struct{} // held for the length of a Serve

	mu    sync.Mutex
	brood *brood // nil between calls of Serve
}

// A brood is the children of one call of Serve. They are never restarted or
// stopped singly, so they run on bare goroutines, without suture's bookkeeping.
type brood struct {
	dynamic *Dynamic
	at      place
	ctx     context.Context
	active  int           // guarded by the Dynamic's lock
	gone    chan struct{} // closed when ctx has ended and active is zero
}

// NewDynamic returns a Dynamic, which takes children while its Serve runs.
func NewDynamic(options DynamicOptions) *Dynamic {
	if options.Shutdown <= 0 {
		options.Shutdown = defaultShutdown
	}
	return &Dynamic{options: options, turn: make(chan struct{}, 1)}
}

// Serve takes children until ctx ends, then stops them all at once and returns
// nil. It may be called again, and then begins with none. A call that overlaps
// another waits for it to return.
func (d *Dynamic) Serve(ctx context.Context) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil
	}
	shared, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	b := &brood{dynamic: d, at: placeOf(ctx, d.options.OnEvent), ctx: shared, gone: make(chan struct{})}
	d.mu.Lock()
	d.brood = b
	d.mu.Unlock()
	Ready(ctx)

	<-ctx.Done()
	reason := stopReason(ctx)
	d.mu.Lock()
	stop(reason)
	b.closeIfGone()
	d.mu.Unlock()

	select {
	case <-b.gone:
	case <-time.After(d.options.Shutdown):
	}
	d.mu.Lock()
	stuck := b.active
	d.brood = nil
	d.mu.Unlock()
	if stuck > 0 {
		b.at.report(EventStopTimedOut, fmt.Errorf("children still running %s after they were asked to stop: %d", d.options.Shutdown, stuck))
	}
	return nil
}

// Start runs service as a child. If it returns nil, the service's Serve is
// called exactly once. If it returns [ErrFull] or [ErrNotRunning], Serve is never
// called, and whatever the service holds is still the caller's to release.
func (d *Dynamic) Start(service Service) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := d.brood
	switch {
	case b == nil || b.ctx.Err() != nil:
		return ErrNotRunning
	case d.options.MaxChildren > 0 && b.active >= d.options.MaxChildren:
		return ErrFull
	}
	b.active++
	go newScope(b.ctx, b).serve(service)
	return nil
}

// Active returns the number of children, not counting abandoned ones.
func (d *Dynamic) Active() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.brood == nil {
		return 0
	}
	return d.brood.active
}

func (d *Dynamic) describe(status *Status) {
	status.Strategy, status.Active = "dynamic", new(d.Active())
}

func (b *brood) position() place { return b.at }

func (b *brood) ready() {}

func (b *brood) ended(exit error) {
	if errors.Is(exit, errPanic) {
		b.at.report(EventExited, exit)
	}
	b.dynamic.mu.Lock()
	defer b.dynamic.mu.Unlock()
	b.active--
	b.closeIfGone()
}

func (b *brood) closeIfGone() {
	if b.active == 0 && b.ctx.Err() != nil {
		close(b.gone)
	}
}
