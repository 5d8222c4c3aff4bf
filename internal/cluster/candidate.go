package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/supervise"
)

const (
	noOwner = "no node owns the feed"
	// flushWait bounds the wait for a feed's frames to pass the pipeline.
	flushWait = time.Second
)

// A Pipe is as much of a frame.Pipe as a change of owner needs.
type Pipe interface {
	Report(frame.Frame)
	Flush(context.Context) error
}

// A Candidate is a feed's source in a cluster. It runs the real one while this node holds the lease.
type Candidate struct {
	feed.Source
	node    *Node
	name    string
	replica broadcast.Replica
	pipe    Pipe
	// removed means that the feed has left the config, and hurried that a reload waits for the stop.
	removed, hurried atomic.Bool
	// patience is how long the venue may be out of reach before the feed is offered to a standby.
	patience time.Duration
	// starting keeps an update out of the start of a term, where the hub would not hear of it.
	starting sync.Mutex
	settings feed.Options // under starting
}

// Candidate wraps a source whose frames go into pipe, and makes its streams exist.
func (n *Node) Candidate(settings config.Feed, source feed.Source, pipe Pipe) *Candidate {
	c := &Candidate{Source: source, node: n, name: settings.Name, replica: n.hub.Replica(settings.Name), pipe: pipe, settings: settings.Options}
	c.replica.Expect(settings.Streams(), settings.Offer(), noOwner)
	n.record(c.name, func(r *feedRecord) {
		if follow := n.settings.Follow; !r.named && len(follow) > 0 && !slices.Contains(follow, c.name) {
			r.abstainUntil = time.Now().Add(checkEvery + discovery) // the follower has yet to listen for its owner
		}
		r.named, r.removed = true, false
	})
	return c
}

// Hurry says, before the service is stopped, that no standby is to be given time to get in step.
func (c *Candidate) Hurry() { c.hurried.Store(true) }

// Withdraw says, before the service is stopped, that the feed has left this node's config.
func (c *Candidate) Withdraw() {
	c.Hurry()
	c.removed.Store(true)
	var stopped bool
	c.node.record(c.name, func(r *feedRecord) { r.named, r.removeAt, stopped = false, time.Now().Add(successorWait), !r.candidate })
	if stopped { // so no term is left whose end would say it
		_ = c.node.send(c.node.journalSubject(c.name), envelope{Kind: endKind, Removed: true}, nil) // or they stay stale
	}
}

// Update passes new settings on, whether the feed runs here or not.
func (c *Candidate) Update(settings feed.Options) bool {
	c.starting.Lock()
	defer c.starting.Unlock()
	applied := c.Source.Update(settings)
	if applied {
		c.settings = settings
	}
	return applied
}

func (c *Candidate) options() feed.Options {
	c.starting.Lock()
	defer c.starting.Unlock()
	return c.settings
}

// Status is the source's, and says if it is idle because another node serves the feed.
func (c *Candidate) Status() feed.Status {
	status := c.Source.Status()
	c.node.record(c.name, func(r *feedRecord) { status.Standby = !r.owned && r.InSync })
	return status
}

// Serve stands by for the lease until ctx ends.
func (c *Candidate) Serve(ctx context.Context) (err error) {
	n := c.node
	var vacated wake.Signal
	var passes chan *pass
	n.record(c.name, func(r *feedRecord) { r.candidate, vacated, passes = true, r.vacated, r.passes })
	defer n.record(c.name, func(r *feedRecord) { r.candidate, r.fit = false, false })
	supervise.Ready(ctx)

	var seen sighting
	for ctx.Err() == nil {
		if fit, offer := c.review(); offer != "" {
			err = c.shadow(ctx, &seen, passes)
		} else if fit {
			err = c.contend(ctx, &seen)
		}
		if err != nil {
			return err
		}
		select {
		case p := <-passes:
			if err := c.succeed(ctx, p, nil); err != nil {
				return err
			}
		case <-time.After(tryEvery):
		case <-vacated:
		case <-ctx.Done():
		}
	}
	return nil
}

// review reports whether this node could run the feed, and if so, which term's owner has offered it.
func (c *Candidate) review() (fit bool, offer string) {
	n := c.node
	fit = n.isConnected() && !n.isLeaving() && n.pipelineRuns(c.name)
	n.record(c.name, func(r *feedRecord) {
		if r.fit = fit; fit {
			offer = r.offered
		}
	})
	return fit, offer
}

// contend asks for the lease, unless the feed may have a live owner, and runs the feed if it gets it.
func (c *Candidate) contend(ctx context.Context, seen *sighting) error {
	n, asking, free := c.node, context.WithoutCancel(ctx), false
	n.record(c.name, func(r *feedRecord) {
		free = n.discovered.Load() && time.Now().After(r.abstainUntil)
		r.contends = free
	})
	defer n.record(c.name, func(r *feedRecord) { r.contends = false })
	var held *lease
	var err error
	if free && seen.revision != 0 && time.Since(seen.since) >= takeAfter {
		held, err = n.leases.take(asking, c.name, newTerm(), seen.revision)
	}
	if free && held == nil && err == nil {
		held, err = n.leases.take(asking, c.name, newTerm(), 0)
	}
	if held != nil {
		*seen = sighting{}
		return c.own(ctx, held, nil, nil)
	}
	if err == nil {
		err = n.leases.look(asking, c.name, seen)
	}
	if n.noteError("cannot ask for a lease", err); err == nil && n.following.Load() {
		n.announce(c.name)
	}
	return nil
}

// A run is one call of the source's Serve. It outlasts the candidate's context, to allow for a handover.
type run struct {
	stop context.CancelCauseFunc
	done chan struct{}
	// err is set, once it is done, if it was not stopped.
	err error
}

func (c *Candidate) start(ctx context.Context) *run {
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	r := &run{stop: stop, done: make(chan struct{})}
	supervise.Go(running, func(context.Context) error {
		defer close(r.done)
		if err := c.Source.Serve(running); running.Err() == nil {
			r.err = errors.Join(errors.New("the feed ended by itself"), err)
		}
		return nil
	})
	return r
}

// end stops a run, which may be nil, and waits for it.
func (r *run) end(cause error) error {
	if r == nil {
		return nil
	}
	r.stop(cause)
	<-r.done
	return r.err
}

// flush reports whether all that has been put in the pipe has come through, in a short time.
func (c *Candidate) flush() bool {
	ctx, cancel := context.WithTimeout(context.Background(), flushWait)
	defer cancel()
	return c.pipe.Flush(ctx) == nil
}

// clear has the validator start from nothing.
func (c *Candidate) clear() {
	c.pipe.Report(frame.Frame{Kind: frame.Removed, Time: time.Now().UnixNano()})
}

// ask returns the validator's answer to a step, which is not Done if the pipeline is down.
func (c *Candidate) ask(step handover.Step) handover.Step {
	c.pipe.Report(frame.Frame{Kind: frame.Handover, Time: time.Now().UnixNano(), Detail: &frame.Detail{Step: &step}})
	if !c.flush() {
		return handover.Step{}
	}
	return step
}
