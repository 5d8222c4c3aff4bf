package cluster

import (
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// standbySilence is how long an owner may hear no standby before it says that there is none.
	standbySilence = 3 * time.Second
	promiseEvery   = 100 * time.Millisecond
	reviewEvery    = time.Second
	// noResponders is the status with which NATS answers a request that nobody is subscribed to.
	noResponders = "503"
)

// announce tells the feed's owner that this node would take over. An owner that does not know the kind
// passes it over, as it does any message without its term.
func (n *Node) announce(feed string) {
	_ = n.send(n.syncSubject(feed, n.id), envelope{Kind: standbyKind}, nil) // it is said again
}

// promise answers a journal: this node will not ask for the lease within takeAfter. It abstains even when it
// cannot say so, since an owner goes on by the other standbys' promises after its key has expired.
func (n *Node) promise(feed string, journal *envelope) {
	var due bool
	n.record(feed, func(r *feedRecord) {
		r.abstainUntil = time.Now().Add(takeAfter)
		if due = r.fit && !r.contends; due {
			r.promised = true
		}
	})
	if due {
		_ = n.send(n.syncSubject(feed, n.id), envelope{Kind: standbyKind, Heard: journal.Term, Age: journal.Age}, nil) // it is said again
	}
}

// standbys is what an owner knows of the nodes that could take its feed over.
type standbys struct {
	lease *lease
	// heard is when there last was one, or the term began.
	heard time.Time
	// unannounced are the nodes of a release that does not announce itself. Any may be a standby.
	unannounced map[string]bool
}

// note takes a message on the sync subject of that node.
func (s *standbys) note(node string, e *envelope) {
	switch {
	case e.Kind == standbyKind:
		s.heard = time.Now()
		if s.lease.noteStandby(node, 0); e.Heard == s.lease.term {
			s.lease.noteStandby(node, e.Age)
		}
	case e.Kind == syncKind && e.Node == "":
		s.unannounced[node] = true
		s.lease.noteUnannounced(true)
	}
}

// noteGone reports whether the message is NATS's word that a probed node has gone.
func (s *standbys) noteGone(message *nats.Msg) bool {
	gone := message.Header.Get("Status") == noResponders
	if gone {
		delete(s.unannounced, lastToken(message.Subject))
		s.lease.noteUnannounced(len(s.unannounced) > 0)
	}
	return gone
}

// review works out what the next journals say of the feed's standbys and venue.
func (s *sender) review() {
	n, feed := s.node, s.lease.feed
	for node := range s.standbys.unannounced {
		s.standbys.heard = time.Now()
		if conn := n.link.Load(); conn != nil { // a probe that fails is made again
			_ = conn.PublishRequest(n.stateSubject(node, feed), n.syncSubject(feed, node), envelope{Kind: probeKind}.seal(nil, nil))
		}
	}
	s.outlook = outlook{}
	if time.Since(s.standbys.heard) > standbySilence {
		s.outlook.Alone = max(s.standbys.heard.Sub(s.lease.began), 1)
	}
	if next := s.source.Status().NextAttempt; !next.IsZero() {
		s.outlook.Redial = next.Sub(s.lease.began)
	}
	n.record(feed, func(r *feedRecord) { r.noteOutlook(s.outlook, s.lease.began) })
}

// An outlook is what an owner adds to its journals when something is amiss. Its times are ages of the term.
type outlook struct {
	// Alone is since when the feed has had no standby, and Redial is the owner's next dial.
	Alone  time.Duration `json:"alone,omitzero"`
	Redial time.Duration `json:"redial,omitzero"`
}

func (r *feedRecord) noteOutlook(o outlook, began time.Time) {
	r.NoStandbySince, r.NextAttempt = time.Time{}, time.Time{}
	if o.Alone != 0 {
		r.NoStandbySince = began.Add(o.Alone).UTC()
	}
	if o.Redial != 0 {
		r.NextAttempt = began.Add(o.Redial).UTC()
	}
}
