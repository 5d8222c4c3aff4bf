package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/tickd/tickd/internal/cluster/replication"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/supervise"
)

// A term is one candidate's time as the owner.
type term struct {
	*Candidate
	lease  *lease
	sender *sender
	// run is nil until the source has been started.
	run *run
	// lost ends when the feed must stop at once: the lease is lost, or the pipeline is down.
	lost context.Context
	// lasting is the helpers' context, which ends only after the feed has stopped.
	lasting context.Context
	helpers sync.WaitGroup

	lose, endHelpers context.CancelFunc
}

// own runs the feed for one term. With a pass, it goes on from there if it can, and with the run that has
// been shadowing the last owner, if there is one.
func (c *Candidate) own(ctx context.Context, held *lease, from *pass, shadow *run) (err error) {
	n := c.node
	t := &term{Candidate: c, lease: held, run: shadow}
	t.sender = &sender{node: n, lease: held, replica: c.replica, journal: replication.NewJournal(), source: c.Source}
	t.lost, t.lose = context.WithCancel(context.Background())
	t.lasting, t.endHelpers = context.WithCancel(context.WithoutCancel(ctx))
	t.spawn(held.keep)
	t.spawn(held.watch)
	t.spawn(t.watchPipeline)
	var successor *parting
	defer func() { err = errors.Join(err, t.end(context.Cause(ctx), successor)) }()

	if from != nil && t.continueFrom(from) {
		t.sender.from = from
	} else if !t.startAfresh() {
		return nil
	}
	if t.run == nil {
		t.run = c.start(ctx)
	}
	context.AfterFunc(t.lost, func() { t.run.stop(nil) })
	n.record(c.name, func(r *feedRecord) {
		if r.owned, r.Owner, r.Terms, r.HandingOver = true, n.settings.Node, r.Terms+1, false; t.sender.from != nil {
			r.Handovers++
		}
		r.note(true, "")
	})
	n.log.Info().Str("feed", c.name).Bool("handover", t.sender.from != nil).Msg("now the feed's owner")
	t.spawn(t.sender.run)
	successor = t.serve(ctx)
	return nil
}

// spawn starts a helper that the term cannot do without.
func (t *term) spawn(do func(context.Context)) {
	t.helpers.Add(1)
	supervise.Go(t.lasting, func(context.Context) error {
		defer t.helpers.Done()
		defer t.lose()
		do(t.lasting)
		return nil
	})
}

// watchPipeline returns when the feed is better left to others, or ctx ends.
func (t *term) watchPipeline(ctx context.Context) {
	for t.node.pipelineRuns(t.name) && pause(ctx, tryEvery) {
	}
}

func (t *term) dropRun() {
	_ = t.run.end(nil) // a source that fails will do so again
	t.run = nil
}

// continueFrom reports whether the streams go on in the last owner's epochs.
func (t *term) continueFrom(p *pass) bool {
	if p.Subscribed == 0 { // it dials with the owner's trade ids in hand, and so can count or fetch what was missed
		t.dropRun()
	}
	if p.state == nil || t.run == nil && !t.prepare() {
		return false
	}
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.run == nil {
		t.Source.Update(t.settings) // which describes the feed, and dials nothing
	}
	if t.lease.left() <= 0 || !t.replica.Succeed(t.sender.journal, p.mark) {
		return false
	}
	if t.ask(handover.Step{Action: handover.Continue, State: p.state, Since: p.Subscribed}).Done {
		return true
	}
	t.replica.Resign("the feed has a new owner")
	t.sender.journal.Take()
	return false
}

// startAfresh has the validator start from nothing, so that its first batch states every stream. It fails
// if the pipeline is down, and then the feed is better left to another node.
func (t *term) startAfresh() bool {
	t.dropRun()
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.clear(); !t.flush() || t.lease.left() <= 0 {
		return false
	}
	t.replica.Lead(t.sender.journal)
	return true
}

// end passes the lease to the successor, if there is one. Otherwise the lease is kept until the feed has
// stopped, and freed before the end is announced, so that a standby can take it at once.
func (t *term) end(cause error, successor *parting) error {
	n, reason := t.node, "this node has handed the feed over"
	if successor != nil {
		t.run.stop(cause)
	} else {
		_ = t.run.end(cause) // it is returned below
		if reason = "this node has given the feed up"; t.lease.left() <= 0 {
			reason = errLeaseLost.Error()
		}
	}
	// This does not wait for the helpers, since a renewal may hang for a second after the lease is lost.
	n.record(t.name, func(r *feedRecord) {
		if r.owned, r.HandingOver = false, false; successor == nil {
			r.note(false, reason)
		}
	})
	if successor == nil {
		t.flush()                // what does not get through is lost with the epoch
		t.replica.Resign(reason) // only now can the mirror be in sync, and note it
	}
	t.endHelpers()
	if t.helpers.Wait(); successor != nil {
		t.sender.pass(successor)
	}
	n.log.Info().Str("feed", t.name).Str("reason", reason).Msg("no longer the feed's owner")
	err := t.run.end(cause)
	if successor == nil || !t.lease.isTakenWithin(silence) {
		t.lease.release()
		t.sender.end(t.removed.Load())
	}
	return err
}
