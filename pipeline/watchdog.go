package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/frame"
)

const (
	watchEvery = 100 * time.Millisecond
	// maxDowntime is how long a stage may be down before subscribers are told.
	maxDowntime = time.Second
	// defaultPatience stands in for max_lag where a feed has none.
	defaultPatience = 10 * time.Second

	downReason  = "tickd's pipeline is down"
	stuckReason = "tickd's pipeline is not keeping up with the feed"
)

// Watch tells the hub directly of each feed that is held up, since no status can then get through the
// queues, and has the feed's validator say everything again once it has caught up. It is a service of
// its own, so that it runs while the stages do not.
func (p *Pipeline) Watch(ctx context.Context) error {
	ticks := time.NewTicker(watchEvery)
	defer ticks.Stop()
	for missed := time.Duration(0); ; {
		select {
		case <-ticks.C:
		case <-ctx.Done():
			return nil
		}
		running := !slices.ContainsFunc(p.stages[:], func(s *stage) bool { return !s.running.Load() })
		if missed += watchEvery; running {
			missed = 0
		}
		p.down.Store(missed >= maxDowntime)
		p.dropClosed()
		p.hub.Expire()
		for _, e := range p.all() {
			e.watch(running)
		}
	}
}

func (e *Engine) watch(running bool) {
	p, patience, waited := e.pipeline, e.patience(), time.Duration(0)
	if oldest := e.oldest(); !oldest.IsZero() {
		waited = time.Since(oldest)
	}
	switch e.stuck.Store(waited > max(patience, maxDowntime)); {
	case p.down.Load():
		p.hub.Suspend(e.name, downReason)
	case waited > patience:
		p.hub.Suspend(e.name, stuckReason)
	case running && waited <= patience/2:
		e.catchUp()
	}
}

func (e *Engine) patience() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	if d := e.description; d != nil && d.Live && d.MaxLag > 0 {
		return d.MaxLag
	}
	return defaultPatience
}

// catchUp ends the feed's suspension, if it has one.
func (e *Engine) catchUp() {
	e.mu.Lock()
	underWay := e.catchingUp != 0 // asked first, since the hub may be about to take that batch
	e.mu.Unlock()
	if reason, since := e.pipeline.hub.Suspension(e.name); reason != "" && !underWay {
		e.mu.Lock()
		defer e.mu.Unlock()
		f := reasonFrame(frame.CaughtUp, e.now(), reason)
		f.Heard = since.UnixNano()
		e.catchingUp = e.append(f).number
	}
}

// Serves reports whether the stages are up, or have been down for only a moment, and keep up with the feed.
func (p *Pipeline) Serves(feed string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.down.Load() && (p.engines[feed] == nil || !p.engines[feed].stuck.Load())
}

// ServesAll is Serves for every feed.
func (p *Pipeline) ServesAll() bool {
	return !p.down.Load() && !slices.ContainsFunc(p.all(), func(e *Engine) bool { return e.stuck.Load() })
}
