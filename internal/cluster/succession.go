package cluster

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/handover"
)

// maxEarly bounds the messages that a mirror keeps for a term whose predecessor's end is still on its way.
const maxEarly = 1024

// A pass is an owner's last word to its successor.
type pass struct {
	envelope
	arrived time.Time
	// state is nil unless this node's copy, as of mark, ends where the owner's did.
	state *handover.State
	mark  broadcast.Mark
}

// prepare has the validator start from nothing, and tell subscribers nothing.
func (c *Candidate) prepare() bool {
	c.starting.Lock()
	defer c.starting.Unlock()
	c.clear()
	return c.ask(handover.Step{Action: handover.Shadow}).Done
}

// shadow runs the feed beside its owner for as long as that offers it, and says how far it has got.
func (c *Candidate) shadow(ctx context.Context, seen *sighting, passes chan *pass) error {
	n := c.node
	if !c.prepare() {
		return nil
	}
	n.log.Info().Str("feed", c.name).Msg("getting in step with the feed's owner")
	n.record(c.name, func(r *feedRecord) { r.HandingOver = true })
	defer n.record(c.name, func(r *feedRecord) { r.HandingOver = false })
	run := c.start(ctx)
	defer c.clear()
	defer func() { _ = run.end(nil) }() // its failure is returned below
	looks := time.NewTicker(tryEvery)
	defer looks.Stop()
	for _, offer := c.review(); offer != ""; _, offer = c.review() {
		select {
		case p := <-passes:
			return c.succeed(ctx, p, run)
		case <-looks.C: // in case the owner dies meanwhile
			n.noteError("cannot ask for a lease", n.leases.look(context.WithoutCancel(ctx), c.name, seen))
		case <-time.After(stepEvery):
			c.answer(offer)
		case <-run.done:
			return run.err
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (c *Candidate) answer(offer string) {
	n, step := c.node, c.ask(handover.Step{Action: handover.Compare, Streams: c.replica.Served()})
	e := envelope{Kind: standbyKind, Term: offer, Successor: n.id, Subscribed: step.Since, InStep: step.Done && c.Source.Status().Connected}
	n.record(c.name, func(r *feedRecord) { e.InStep = e.InStep && r.InSync })
	_ = n.send(n.syncSubject(c.name, n.id), e, nil) // it is said again
}

// succeed takes the lease that was passed. The write is conditional on the owner's last, so it can be done once only.
func (c *Candidate) succeed(ctx context.Context, p *pass, shadow *run) error {
	n := c.node
	if fit, _ := c.review(); !fit || ctx.Err() != nil || time.Since(p.arrived) > silence {
		return nil
	}
	n.record(c.name, func(r *feedRecord) { r.contends, r.offered = true, "" })
	defer n.record(c.name, func(r *feedRecord) { r.contends = false })
	held, err := n.leases.take(context.WithoutCancel(ctx), c.name, newTerm(), p.Revision)
	if n.noteError("cannot ask for a lease", err); held == nil {
		return nil
	}
	return c.own(ctx, held, p, shadow)
}

func (m *mirror) noteOffer(offered bool) {
	if offered == m.offered {
		return
	}
	m.offered = offered
	m.node.record(m.feed, func(r *feedRecord) {
		if r.offered = ""; offered {
			r.offered = m.term
			r.vacated.Send()
		}
	})
}

func (m *mirror) takePass(e *envelope, part []byte) {
	body, whole, _ := m.passing.add(e, part)
	if !whole || e.Revision == 0 {
		return
	}
	p := &pass{envelope: *e, arrived: time.Now(), mark: m.replica.Mark()}
	if m.lacksState() || m.number != e.Number || json.Unmarshal(body, &p.state) != nil {
		p.state = nil
	}
	m.node.record(m.feed, func(r *feedRecord) {
		select {
		case <-r.passes: // one that no candidate took
		default:
		}
		r.passes <- p
	})
}

// changeTerm follows a new owner, with no break if that goes on from the journal that was applied last.
func (m *mirror) changeTerm(e *envelope) {
	continues := e.Follows == m.term && e.At == m.number && !m.lacksState()
	if !continues {
		m.cut("the feed has a new owner")
	}
	if m.enterTerm(e); continues {
		m.inSync = true
		m.node.record(m.feed, func(r *feedRecord) {
			r.Owner = e.Node
			r.noteOutlook(outlook{}, m.began)
		})
	}
}

func (m *mirror) enterTerm(e *envelope) {
	m.noteOffer(false)
	*m = mirror{node: m.node, feed: m.feed, replica: m.replica, reader: m.reader, term: e.Term, rank: e.Rank}
}

// An earlyJournal is a message of a successor's. NATS keeps the order only of what one node sends.
type earlyJournal struct {
	envelope
	part []byte
}

func (m *mirror) isEarly(e *envelope) bool {
	if len(m.early) > 0 {
		return e.Term == m.early[0].Term && len(m.early) < maxEarly
	}
	return e.Follows == m.term && e.At > m.number && !m.lacksState()
}

func (m *mirror) takeEarly() {
	if early := m.early; len(early) > 0 && early[0].At == m.number {
		m.early = nil
		for i := range early {
			m.take(&early[i].envelope, early[i].part)
		}
	}
}
