package cluster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/cluster/replication"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/frame"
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
	removed atomic.Bool
	// starting keeps an update out of the start of a term, where the hub would not hear of it.
	starting sync.Mutex
}

// Candidate wraps a source whose frames go into pipe, and makes its streams exist.
func (n *Node) Candidate(settings config.Feed, source feed.Source, pipe Pipe) *Candidate {
	c := &Candidate{Source: source, node: n, name: settings.Name, replica: n.hub.Replica(settings.Name), pipe: pipe}
	c.replica.Expect(settings.Streams(), settings.Offer(), noOwner)
	n.record(c.name, func(r *feedRecord) { r.named, r.removed = true, false })
	return c
}

// Withdraw says, before the service is stopped, that the feed has left this node's config.
func (c *Candidate) Withdraw() {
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
	return c.Source.Update(settings)
}

// Status is the source's, and says if it is idle because another node serves the feed.
func (c *Candidate) Status() feed.Status {
	status := c.Source.Status()
	c.node.record(c.name, func(r *feedRecord) { status.Standby = !r.owned && r.InSync })
	return status
}

// Serve stands by for the lease until ctx ends.
func (c *Candidate) Serve(ctx context.Context) error {
	n := c.node
	var vacated wake.Signal
	n.record(c.name, func(r *feedRecord) { r.candidate, vacated = true, r.vacated })
	defer n.record(c.name, func(r *feedRecord) { r.candidate, r.fit = false, false })
	supervise.Ready(ctx)

	var seen sighting
	for ctx.Err() == nil {
		fit := n.isConnected() && !n.isLeaving() && n.pipelineRuns(c.name)
		if n.record(c.name, func(r *feedRecord) { r.fit = fit }); fit {
			if err := c.contend(ctx, &seen); err != nil {
				return err
			}
		}
		select {
		case <-time.After(tryEvery):
		case <-vacated:
		case <-ctx.Done():
		}
	}
	return nil
}

// contend asks for the lease, unless a promise stands in the way, and runs the feed if it gets it.
func (c *Candidate) contend(ctx context.Context, seen *sighting) error {
	n, asking, free := c.node, context.WithoutCancel(ctx), false
	n.record(c.name, func(r *feedRecord) {
		free = time.Since(r.promised) >= takeAfter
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
		return c.own(ctx, held)
	}
	if err == nil {
		err = n.leases.look(asking, c.name, seen)
	}
	if n.noteError("cannot ask for a lease", err); err == nil {
		n.announce(c.name)
	}
	return nil
}

// own runs the feed for one term. The lease is kept until the feed has stopped, and freed before
// the end is announced, so that a standby can take it at once.
func (c *Candidate) own(ctx context.Context, held *lease) error {
	n, log := c.node, c.node.log.With().Str("feed", c.name).Logger()
	running, stop := context.WithCancel(ctx)
	defer stop()
	term, end := context.WithCancel(context.WithoutCancel(ctx))
	sender := &sender{node: n, lease: held, replica: c.replica, journal: replication.NewJournal(), source: c.Source}
	var helpers sync.WaitGroup
	spawn := func(do func()) {
		helpers.Add(1)
		supervise.Go(ctx, func(context.Context) error {
			defer helpers.Done()
			defer stop()
			do()
			return nil
		})
	}
	spawn(func() { held.keep(term) })
	spawn(func() { held.watch(term) })
	spawn(func() { n.awaitUnfit(term, c.name) })
	defer func() {
		flush, cancel := context.WithTimeout(term, flushWait)
		_ = c.pipe.Flush(flush) // what does not get through is lost with the epoch
		cancel()
		end()
		helpers.Wait()

		reason := "this node has given the feed up"
		if held.left() <= 0 {
			reason = errLeaseLost.Error()
		}
		n.record(c.name, func(r *feedRecord) {
			r.owned = false
			r.note(false, reason)
		})
		c.replica.Resign(reason) // only now can the mirror be in sync, and note it
		log.Info().Str("reason", reason).Msg("no longer the feed's owner")
		held.release()
		sender.end(c.removed.Load())
	}()

	if held.left() <= 0 || !c.lead(running, sender.journal) {
		return nil
	}
	n.record(c.name, func(r *feedRecord) {
		r.owned, r.Owner, r.Terms = true, n.settings.Node, r.Terms+1
		r.note(true, "")
	})
	log.Info().Msg("now the feed's owner")
	spawn(func() { sender.run(term) })

	if err := c.Source.Serve(running); running.Err() == nil {
		return errors.Join(errors.New("the feed ended by itself"), err)
	}
	return nil
}

// awaitUnfit returns when the feed is better left to others, or ctx ends.
func (n *Node) awaitUnfit(ctx context.Context, feed string) {
	for n.pipelineRuns(feed) {
		select {
		case <-time.After(tryEvery):
		case <-n.leaving:
			return
		case <-ctx.Done():
			return
		}
	}
}

// lead has the validator start from nothing, so that its first batch states every stream. It fails
// if the pipeline is down, and then the feed is better left to another node.
func (c *Candidate) lead(ctx context.Context, sink broadcast.Sink) bool {
	c.starting.Lock()
	defer c.starting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, flushWait)
	defer cancel()
	c.pipe.Report(frame.Frame{Kind: frame.Removed, Time: time.Now().UnixNano()})
	if c.pipe.Flush(ctx) != nil {
		return false
	}
	c.replica.Lead(sink)
	return true
}
