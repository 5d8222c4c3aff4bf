package cluster

import (
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/broadcast"
)

const (
	// silence is how long a mirror may hear nothing, or how far behind it may be, before it is stale.
	silence = 2 * time.Second
	// askEvery is the least time between a mirror's syncs. It doubles, up to the most, while they fail.
	askEvery, askAtLeastEvery = 250 * time.Millisecond, 4 * time.Second
	// successorWait is how long a feed that its owner has removed waits for another node to have it.
	successorWait = 3 * time.Second
	// clockDrift is far more than two clocks differ by, as one part in so many.
	clockDrift = 1000
)

// A mirror follows one feed's owner. It is in sync only from an answer of a node that holds the
// lease, and only while that term's journals follow on, so a late message can change nothing.
type mirror struct {
	node *Node
	conn *nats.Conn
	feed string
	port *broadcast.Port

	term  string
	rank  uint64
	heard time.Time
	// began is when the term did on our clock, by the quickest message so far.
	began time.Time

	inSync         bool
	number         uint64 // of the last journal applied
	journal, state assembly

	attempt  uint64
	asked    time.Time
	patience time.Duration
	// removeAt is when the streams end, unless an owner is heard first.
	removeAt time.Time
}

func (m *mirror) isHeard() bool { return time.Since(m.heard) < silence }

func (m *mirror) take(e *envelope, part []byte) {
	switch {
	case e.Kind == endKind:
		m.takeEnd(e)
	case e.Kind == stateKind && e.Term == m.term && e.Attempt == m.attempt && !m.inSync:
		m.takeState(e, part)
	case e.Kind == journalKind && (e.Term == m.term || e.Rank > m.rank || !m.isHeard()):
		m.takeJournal(e, part)
	}
}

func (m *mirror) takeEnd(e *envelope) {
	if e.Term != m.term && m.isHeard() {
		return
	}
	m.cut("the feed's owner has given it up")
	m.heard = time.Time{}
	if e.Removed {
		m.removeAt = time.Now().Add(successorWait)
	}
	m.node.record(m.feed, func(r *feedRecord) {
		select {
		case r.vacated <- struct{}{}:
		default:
		}
	})
}

func (m *mirror) takeJournal(e *envelope, part []byte) {
	if e.Term != m.term {
		m.cut("the feed has a new owner")
		*m = mirror{node: m.node, conn: m.conn, feed: m.feed, port: m.port, term: e.Term, rank: e.Rank}
	}
	switch {
	case m.isLate(e):
		m.cut("this node has fallen behind the feed's owner")
		return
	case !m.inSync:
	case e.Number != m.number+1:
		m.cut("a message from the feed's owner was lost")
	default:
		if m.apply(&m.journal, e, part, m.port.Import) {
			m.number++
		}
	}
	if !m.inSync && time.Since(m.asked) >= m.patience {
		m.ask()
	}
}

// isLate notes that the owner has been heard, and reports whether the message was long on its way.
func (m *mirror) isLate(e *envelope) bool {
	now := time.Now()
	began := now.Add(-e.Age)
	if !m.heard.IsZero() {
		m.began = m.began.Add(now.Sub(m.heard) / clockDrift)
	}
	if m.began.IsZero() || began.Before(m.began) {
		m.began = began
	}
	m.heard, m.removeAt = now, time.Time{}
	return began.Sub(m.began) > silence
}

func (m *mirror) takeState(e *envelope, part []byte) {
	m.asked, m.heard = time.Now(), time.Now() // a long answer is given its time
	if !m.apply(&m.state, e, part, m.port.Restore) {
		return
	}
	m.inSync, m.number, m.patience = true, e.Number, askEvery
	m.node.record(m.feed, func(r *feedRecord) {
		r.Owner, r.Syncs, r.removed = e.Node, r.Syncs+1, false
		r.note(true, "")
	})
	m.node.log.Info().Str("feed", m.feed).Str("owner", e.Node).Msg("in sync with the feed's owner")
}

// apply hands a body to the port once it is whole, and reports whether the port took it.
func (m *mirror) apply(a *assembly, e *envelope, part []byte, into func([]byte) error) bool {
	body, whole, err := a.add(e, part)
	if whole {
		err = into(body)
	}
	if err != nil {
		m.node.noteError("cannot follow "+m.feed, err)
		m.inSync = true // a part may have been applied
		m.cut("a message from the feed's owner could not be applied")
	}
	return whole && err == nil
}

func (m *mirror) ask() {
	m.attempt, m.asked, m.patience = rand.Uint64()>>12, time.Now(), min(max(askEvery, 2*m.patience), askAtLeastEvery)
	positions, _ := json.Marshal(m.port.Positions()) // it holds nothing that cannot be encoded
	request := envelope{Kind: syncKind, Term: m.term, Number: m.attempt}
	_ = m.node.send(m.conn, m.node.syncSubject(m.feed, m.node.id), request, positions) // it is asked again
}

func (m *mirror) cut(reason string) {
	if !m.inSync {
		return
	}
	m.inSync, m.journal = false, assembly{}
	m.port.Cut(reason)
	m.node.record(m.feed, func(r *feedRecord) {
		if !r.owned {
			r.note(false, reason)
			m.node.log.Warn().Str("feed", m.feed).Str("reason", reason).Msg("out of sync with the feed's owner")
		}
	})
}

func (m *mirror) check(connected bool) {
	switch {
	case !connected:
		m.cut("this node is cut off from NATS")
	case !m.isHeard():
		m.cut("the feed's owner has gone silent")
	}
	if m.removeAt.IsZero() || time.Now().Before(m.removeAt) {
		return
	}
	m.removeAt = time.Time{}
	var unnamed bool
	m.node.record(m.feed, func(r *feedRecord) { unnamed, r.removed = !r.candidate, !r.candidate })
	if unnamed {
		m.port.Remove()
	}
}
