package cluster

import (
	"encoding/json"
	"errors"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/cluster/replication"
	"github.com/tickd/tickd/internal/record"
)

const (
	// silence is how long a mirror may hear nothing, or how far behind it may be, before it is stale.
	silence = 2 * time.Second
	// askEvery is the least time between a mirror's syncs. It doubles, up to the most, while they fail.
	askEvery, askAtLeastEvery = 250 * time.Millisecond, 4 * time.Second
	// steady is how long a sync must last to count as a success, and the time between the syncs of a
	// mirror that is behind.
	steady = 10 * time.Second
	// successorWait is how long a feed that its owner has removed waits for another node to have it.
	successorWait = 3 * time.Second
	// pageBytes is about how much of a state is asked for at once.
	pageBytes = 4 << 20
	// clockDrift is far more than two clocks differ by, as one part in so many.
	clockDrift = 1000
)

const (
	behindOwner = "this node has fallen behind the feed's owner"
	lostMessage = "a message from the feed's owner was lost"
)

var errLateState = errors.New("the owner's state took over 2 s to arrive; this node, or its link to NATS, is too slow for the feed")

// A mirror follows one feed's owner. It is in sync only from an answer of a node that holds the
// lease, and only while that term's journals follow on, so a late message can change nothing.
type mirror struct {
	node    *Node
	feed    string
	replica broadcast.Replica
	reader  *replication.Reader

	term string
	rank uint64
	// heard is when the owner last was, and promised when it was last answered.
	heard, promised time.Time
	// began is when the term did on our clock, by the quickest message so far.
	began time.Time
	// delay is how much longer than that one the newest message took.
	delay time.Duration

	// inSync means that journals are applied: to the streams up to the name upto, if that is not empty.
	inSync         bool
	upto           string
	number         uint64 // of the last journal applied
	journal, state assembly
	outlook        outlook

	// offered means that the owner's last journal asked this node to get in step.
	offered bool
	passing assembly
	// early are the next term's journals that have overtaken this one's last.
	early []earlyJournal

	// attempt names the sync that is under way, or is 0. Asking again keeps it, so that a slow answer counts.
	attempt           uint64
	firstAsked, asked time.Time
	patience          time.Duration
}

func newMirror(node *Node, feed string) *mirror {
	return &mirror{node: node, feed: feed, replica: node.hub.Replica(feed), reader: &replication.Reader{Feed: feed}}
}

func (m *mirror) isHeard() bool { return time.Since(m.heard) < silence }

// lacksState reports whether there are streams that the journal does not keep up.
func (m *mirror) lacksState() bool { return !m.inSync || m.upto != "" }

func (m *mirror) take(e *envelope, part []byte) {
	switch {
	case e.Kind == endKind:
		m.takeEnd(e)
	case e.Kind == passKind && e.Term == m.term:
		m.takePass(e, part)
	case e.Kind == passedKind:
		m.enterTerm(e)
		m.inSync, m.number, m.heard = true, e.Number, time.Now()
	case e.Kind == journalKind && m.isEarly(e):
		m.early = append(m.early, earlyJournal{*e, part})
	case e.Kind == stateKind && e.Term == m.term && e.Attempt == m.attempt && m.lacksState():
		m.takeState(e, part)
	case e.Kind == journalKind && (e.Term == m.term || e.Rank > m.rank || !m.isHeard()):
		m.takeJournal(e, part)
		m.takeEarly()
	}
}

func (m *mirror) takeEnd(e *envelope) {
	if e.Term != m.term && m.isHeard() {
		return
	}
	m.cut("the feed's owner has given it up")
	m.heard = time.Time{}
	m.noteOffer(false)
	m.node.record(m.feed, func(r *feedRecord) {
		if e.Removed {
			r.removeAt = time.Now().Add(successorWait)
		}
		r.abstainUntil, r.promised = time.Time{}, false
		r.vacated.Send()
	})
}

func (m *mirror) takeJournal(e *envelope, part []byte) {
	if e.Term != m.term {
		m.changeTerm(e)
	}
	m.noteOffer(e.Successor == m.node.id)
	late := m.isLate(e)
	if m.heard.Sub(m.promised) >= promiseEvery {
		m.promised = m.heard
		m.node.promise(m.feed, e)
	}
	switch {
	case late:
		m.cut(behindOwner)
	case !m.inSync:
	case e.Number != m.number+1:
		m.cut(lostMessage)
	default:
		if m.reader.Upto = m.upto; m.apply(&m.journal, e, part, m.replica.Follow) {
			m.number++
		}
		if e.outlook != m.outlook {
			m.outlook = e.outlook
			m.node.record(m.feed, func(r *feedRecord) { r.noteOutlook(e.outlook, m.began) })
		}
	}
	if waited := time.Since(m.asked); m.lacksState() && waited >= m.patience && (!late || waited >= steady) {
		m.patience = min(max(askEvery, 2*m.patience), askAtLeastEvery)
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
	m.heard, m.delay = now, began.Sub(m.began)
	return m.delay > silence
}

func (m *mirror) takeState(e *envelope, part []byte) {
	// An answer is younger than its question, which sets us right if the owner's clock has stood still.
	if earliest := m.firstAsked.Add(-e.Age); earliest.After(m.began) {
		m.began = earliest
	}
	if m.asked = time.Now(); m.isLate(e) { // a long answer is given its time, but an old one is not served
		m.attempt, m.state = 0, assembly{}
		m.node.noteError("cannot follow "+m.feed, errLateState)
		m.cut(behindOwner)
		return
	}
	if m.inSync && e.Number != m.number {
		m.cut(lostMessage)
		return
	}
	restore := func(runs iter.Seq2[[]record.Record, error], timing broadcast.Timing) error {
		return m.replica.Restore(runs, timing, broadcast.Span{After: m.upto, Upto: e.Upto})
	}
	if m.reader.Upto = ""; !m.apply(&m.state, e, part, restore) {
		return
	}
	if m.inSync, m.upto, m.number, m.attempt = true, e.Upto, e.Number, 0; m.lacksState() {
		m.ask()
		return
	}
	m.node.record(m.feed, func(r *feedRecord) {
		r.Owner, r.Syncs, r.removed = e.Node, r.Syncs+1, false
		r.note(true, "")
	})
	m.node.log.Info().Str("feed", m.feed).Str("owner", e.Node).Msg("in sync with the feed's owner")
}

// apply hands a body to the hub once it is whole, and reports whether the hub took it.
func (m *mirror) apply(a *assembly, e *envelope, part []byte, into func(iter.Seq2[[]record.Record, error], broadcast.Timing) error) bool {
	body, whole, err := a.add(e, part)
	if whole {
		err = into(m.reader.Runs(body), broadcast.Timing{Delay: m.delay, Silence: silence + checkEvery})
	}
	if err != nil {
		m.node.noteError("cannot follow "+m.feed, err)
		m.inSync = true // a part may have been applied
		m.cut("a message from the feed's owner could not be applied")
	}
	return whole && err == nil
}

func (m *mirror) ask() {
	if m.asked = time.Now(); m.attempt == 0 {
		m.attempt, m.firstAsked = 1+rand.Uint64()>>12, m.asked
	}
	positions, _ := json.Marshal(m.replica.Positions()) // it holds nothing that cannot be encoded
	request := envelope{Kind: syncKind, Term: m.term, Node: m.node.settings.Node, Number: m.attempt, Page: pageBytes, After: m.upto}
	m.node.record(m.feed, func(r *feedRecord) { request.Past = r.Syncs+r.Terms == 0 })
	_ = m.node.send(m.node.syncSubject(m.feed, m.node.id), request, positions) // it is asked again
}

func (m *mirror) cut(reason string) {
	if m.early = nil; !m.inSync {
		return
	}
	m.inSync, m.upto, m.attempt, m.journal, m.state, m.outlook = false, "", 0, assembly{}, assembly{}, outlook{}
	if time.Since(m.asked) >= steady {
		m.patience = 0
	}
	m.replica.Cut(reason)
	m.node.record(m.feed, func(r *feedRecord) {
		if !r.owned {
			r.note(false, reason)
			m.node.log.Warn().Str("feed", m.feed).Str("reason", reason).Msg("out of sync with the feed's owner")
		}
	})
}
