// Package pipeline turns frames into published records. Each feed has an [Engine], which holds its
// queue, decoders and validator. Three supervised stages, parser, validator and broadcaster, give the
// engines turns on their workers. The stages keep nothing, so a restart loses only the frame that caused it.
//
// It is a part of the tickd daemon, built from internal types, and not a library.
package pipeline

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/supervise"
)

// A Hub is where records go. *broadcast.Hub is one, and says what these do.
type Hub interface {
	Publish(*record.Batch)
	Suspend(feed, reason string)
	Interrupt(feed, reason string)
	Suspension(feed string) (reason string, since time.Time)
	Expire()
}

// The stages, in order.
const (
	parsing = iota
	validating
	publishing
	stages
)

// A Pipeline serves every feed of a daemon.
type Pipeline struct {
	hub        Hub
	log        zerolog.Logger
	stages     [stages]*stage
	supervisor *supervise.Supervisor
	rejects    rejectLog
	// spares are kept for their memory. A sync.Pool would lose them to every garbage collection.
	spares chan *results
	// inFlight counts the batches, of all feeds, that hold results.
	inFlight atomic.Int32
	// room is how many bytes each feed may have waiting.
	room atomic.Int64
	down atomic.Bool

	mu      sync.Mutex
	engines map[string]*Engine
}

// New returns a pipeline that is not yet running.
func New(hub Hub, log zerolog.Logger) *Pipeline {
	p := &Pipeline{hub: hub, log: log, engines: map[string]*Engine{}, spares: make(chan *results, sharedInFlight)}
	var children []supervise.Child
	for i, name := range [stages]string{"parser", "validator", "broadcaster"} {
		p.stages[i] = newStage(i, name)
		children = append(children, supervise.Child{Name: name, Service: p.service(p.stages[i]), AwaitReady: true})
	}
	p.supervisor = supervise.New(supervise.Options{Strategy: supervise.RestForOne, MaxRestarts: 3, Window: 5 * time.Second}, children...)
	return p
}

// Supervisor runs the stages.
func (p *Pipeline) Supervisor() *supervise.Supervisor { return p.supervisor }

func (p *Pipeline) service(s *stage) supervise.Func {
	return func(ctx context.Context) error {
		for _, e := range p.all() {
			e.abandonTurn(s)
		}
		s.serve(ctx)
		// The first stage is the last to stop, and the feeds have stopped before it.
		if s.index == parsing && errors.Is(context.Cause(ctx), supervise.ErrShutdown) {
			p.Drain()
		}
		return nil
	}
}

// Drain takes everything that is queued through all the stages, on the caller's goroutine. The
// stages must not be running.
func (p *Pipeline) Drain() {
	for busy := true; busy; {
		busy = false
		for _, s := range p.stages {
			if e := s.poll(); e != nil {
				e.takeTurn(s)
				busy = true
			}
		}
	}
}

// Open returns the engine of the named feed, which is the same until KeepOnly leaves the name out.
func (p *Pipeline) Open(feed string) *Engine {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engines[feed] == nil {
		p.engines[feed] = newEngine(p, feed)
		p.shareRoom()
	}
	p.engines[feed].closed = false
	return p.engines[feed]
}

// KeepOnly lets go of all other feeds' engines, once what they hold has been published.
func (p *Pipeline) KeepOnly(wanted func(feed string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, e := range p.engines {
		e.closed = !wanted(name)
	}
}

func (p *Pipeline) dropClosed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.engines, func(_ string, e *Engine) bool { return e.closed && e.oldest().IsZero() })
	p.shareRoom()
}

func (p *Pipeline) shareRoom() {
	p.room.Store(int64(min(max(sharedRoom/max(len(p.engines), 1), leastRoom), mostRoom)))
}

func (p *Pipeline) all() []*Engine {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.engines))
}
