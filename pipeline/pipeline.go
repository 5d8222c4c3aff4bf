// Package pipeline turns frames into published events, in three supervised stages: parser,
// validator and broadcaster. The queues between them, and all that they remember, live outside the
// stages, so a restart loses nothing but the frame that caused it.
//
// It is a part of the tickd daemon, built from internal types, and not a library.
package pipeline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/supervise"
)

// A Hub is where validated events go. *broadcast.Hub is one.
type Hub interface {
	Publish(event.Batch)
	// Interrupt says that some of a feed's events were lost on their way in.
	Interrupt(feed, reason string)
	// Suspend makes every stream stale until data that arrived after Resume.
	Suspend(reason string)
	Resume(at time.Time)
}

// A Pipeline serves every feed of a daemon.
type Pipeline struct {
	hub Hub
	log zerolog.Logger

	received, parsed, checked *queue
	stages                    []*stage
	supervisor                *supervise.Supervisor
	downtime                  downtime
	rejects                   rejectLog

	mu      sync.Mutex
	inboxes map[string]*Inbox
}

// New returns a pipeline that is not yet running.
func New(hub Hub, log zerolog.Logger) *Pipeline {
	p := &Pipeline{
		hub: hub, log: log, inboxes: map[string]*Inbox{},
		received: newQueue(), parsed: newQueue(), checked: newQueue(),
	}
	p.stages = []*stage{
		{name: "parser", in: p.received, out: p.parsed, work: parse, salvage: skipFrame},
		{name: "validator", in: p.parsed, out: p.checked, work: check, salvage: skipFrame},
		{name: "broadcaster", in: p.checked, work: p.broadcast, salvage: skipEvents},
	}
	p.downtime = downtime{hub: hub}

	var children []supervise.Child
	for _, s := range p.stages {
		children = append(children, supervise.Child{Name: s.name, Service: p.service(s), AwaitReady: true})
	}
	p.supervisor = supervise.New(supervise.Options{Strategy: supervise.RestForOne, MaxRestarts: 3, Window: 5 * time.Second}, children...)
	return p
}

// Supervisor runs the stages.
func (p *Pipeline) Supervisor() *supervise.Supervisor { return p.supervisor }

// Running reports whether every stage is up, or has been down for only a moment.
func (p *Pipeline) Running() bool { return !p.downtime.isSuspended() }

func (p *Pipeline) service(s *stage) supervise.Func {
	return func(ctx context.Context) error {
		p.downtime.started(len(p.stages))
		defer p.downtime.stopped()
		supervise.Ready(ctx)
		s.serve(ctx)
		// The first stage is the last to stop, and the feeds have stopped before it.
		if s == p.stages[0] && errors.Is(context.Cause(ctx), supervise.ErrShutdown) {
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
			if b := s.in.poll(); b != nil {
				s.handle(b)
				busy = true
			}
		}
	}
}

// Open returns the inbox of the named feed, which is the same for as long as the pipeline lives.
func (p *Pipeline) Open(feed string) *Inbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inboxes[feed] == nil {
		p.inboxes[feed] = newInbox(p, feed)
	}
	return p.inboxes[feed]
}
