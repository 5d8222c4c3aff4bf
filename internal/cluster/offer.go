package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/supervise"
)

const (
	// stepEvery is how often each side of a handover looks at how far the other has got.
	stepEvery = 25 * time.Millisecond
	// A feed whose venue is out of reach is offered after leastPatience. That doubles with each offer, in
	// case the venue is down for all.
	leastPatience, mostPatience = 5 * time.Second, time.Minute
)

// An answer is how far a standby has got since it was offered the feed.
type answer struct {
	node       string
	subscribed int64
	inStep     bool
}

// A parting is what an owner that has stopped leaves to its successor.
type parting struct {
	answer
	state *handover.State
}

// serve returns when the term is to end, with the successor if the feed has been yielded to one.
func (t *term) serve(ctx context.Context) *parting {
	for offers, reached := 0, time.Now(); ; {
		select {
		case <-t.lost.Done():
			return nil
		case <-t.run.done:
			return nil
		case <-t.node.leaving:
		case <-ctx.Done():
		case <-time.After(tryEvery):
		}
		switch {
		case t.isStopping(ctx):
			return t.offer(ctx, offers)
		case t.Source.Status().Connected:
			if reached = time.Now(); t.lease.age() > mostPatience {
				t.patience = 0
			}
		case time.Since(reached) >= max(t.patience, leastPatience) && len(t.lease.heirs()) > 0:
			t.patience = min(2*max(t.patience, leastPatience), mostPatience)
			if successor := t.offer(ctx, offers); successor != nil {
				return successor
			}
			offers, reached = offers+1, time.Now()
		}
	}
}

func (t *term) isStopping(ctx context.Context) bool { return ctx.Err() != nil || t.node.isLeaving() }

// offer returns nil unless the feed has been yielded. Turn picks among the standbys. An owner that is not
// stopping keeps the feed, unless the standby shows that it can do better or cannot be asked to.
func (t *term) offer(ctx context.Context, turn int) *parting {
	settings, limit := t.options(), t.node.settings.Handover
	// Each node has a market of its own in a replay, or in a simulator that it runs itself.
	private := settings.Replay != "" || len(settings.URLs)+len(settings.Sources) == 0
	crashed := func() bool { return ctx.Err() != nil && !errors.Is(context.Cause(ctx), supervise.ErrTerminated) }
	if limit == 0 || private || crashed() || !t.ask(handover.Step{Action: handover.Watch}).Done {
		return nil
	}
	t.node.record(t.name, func(r *feedRecord) { r.HandingOver = true })
	var successor answer
	var subscribed int64 // when this node learned of the successor's subscriptions
	for began := time.Now(); !crashed(); {
		if heirs := t.lease.heirs(); len(heirs) == 0 {
			if !t.lease.mayHaveHeirs(time.Since(began)) || time.Since(began) >= limit || !pause(t.lost, stepEvery) {
				break
			}
			continue
		} else if !slices.Contains(heirs, successor.node) {
			successor, subscribed = answer{node: heirs[turn%len(heirs)]}, 0
		}
		if settings.Limits.Exclusive || t.hurried.Load() {
			_ = t.run.end(errors.Join(feed.ErrMoving, context.Cause(ctx))) // the term's end returns it
			return t.yield(successor, 0)
		}
		t.sender.offerTo(successor.node)
		if newest := t.sender.answer.Load(); newest != nil && newest.node == successor.node {
			if newest.subscribed != successor.subscribed {
				subscribed = time.Now().UnixNano()
			}
			successor = *newest
		}
		late := time.Since(began) >= limit
		if successor.inStep && (late || t.ask(handover.Step{Action: handover.Cover, Since: subscribed}).Done) || late && t.isStopping(ctx) {
			return t.yield(successor, subscribed)
		}
		if late || !t.isStopping(ctx) && t.Source.Status().Connected || !pause(t.lost, stepEvery) {
			break
		}
	}
	t.sender.offerTo("")
	t.sender.answer.Store(nil)
	t.node.record(t.name, func(r *feedRecord) { r.HandingOver = false })
	t.ask(handover.Step{Action: handover.Unwatch})
	return nil
}

// yield ends this node's numbering for good. If it fails, so does the term.
func (t *term) yield(successor answer, subscribed int64) *parting {
	if !t.Source.Status().Connected && len(t.replica.Served()) == 0 {
		successor.subscribed, subscribed = 0, 0 // there is nothing for its connection to overlap
	}
	step := t.ask(handover.Step{Action: handover.Yield, Since: subscribed})
	if !step.Done || t.lost.Err() != nil || !t.replica.Yield(silence+checkEvery) {
		t.lose()
		return nil
	}
	return &parting{successor, step.State}
}

// offerTo names the successor in the journals, from now on.
func (s *sender) offerTo(node string) {
	if before := s.successor.Swap(&node); before == nil || *before != node {
		s.journal.Grown.Send()
	}
}

// pass follows the last journal. This node's mirror hears of it first, and so is ready for the successor's.
func (s *sender) pass(to *parting) {
	n, feed := s.node, s.lease.feed
	select {
	case n.inbox.arriving <- &nats.Msg{Subject: n.journalSubject(feed), Data: s.envelope(passedKind).seal(nil, nil)}:
	default: // it syncs instead
	}
	e := s.envelope(passKind)
	e.Revision, e.Subscribed = s.lease.revision, to.subscribed
	body, _ := json.Marshal(to.state)                  // it holds nothing that cannot be encoded
	_ = n.send(n.stateSubject(to.node, feed), e, body) // or the lease is not taken, and is then freed
}
