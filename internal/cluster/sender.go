package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/cluster/replication"
)

const (
	heartbeatEvery = 250 * time.Millisecond
	// syncMessages may wait for an owner. A mirror whose request is dropped asks again.
	syncMessages = 1024
	// repeatWait is how long after an answer the same question is taken to have crossed it on the way.
	repeatWait = time.Second
)

// A sender publishes one term of a feed.
type sender struct {
	node    *Node
	lease   *lease
	replica broadcast.Replica
	journal *replication.Journal
	source  feed.Source

	standbys standbys
	outlook  outlook

	// from is where the term's streams began, unless they are in new epochs.
	from *pass
	// successor is the id of the standby that is offered the feed, and answer its newest word.
	successor atomic.Pointer[string]
	answer    atomic.Pointer[answer]

	number uint64
	body   []byte
	// askers are by node, and waiting those that are owed an answer, oldest first.
	askers  map[string]*asker
	waiting []*asker
}

// An asker is a node that wants a sync. A large feed's state is costly, and a node that waits among
// many asks again and again, so only its newest question is kept.
type asker struct {
	node      string
	arriving  assembly
	attempt   uint64
	question  broadcast.Question
	positions []byte
	waits     bool
	// heard is when it last sent anything, or was answered.
	heard    time.Time
	answered bool
}

// run sends the journal and answers syncs until ctx ends, and then sends what is left.
func (s *sender) run(ctx context.Context) {
	requests, subject := make(chan *nats.Msg, syncMessages), s.node.syncSubject(s.lease.feed, "*")
	listener := listener{node: s.node, into: requests}
	listener.listen(subject)
	defer listener.listen()
	s.askers = map[string]*asker{}
	s.standbys = standbys{lease: s.lease, heard: time.Now(), unannounced: map[string]bool{}}
	reviews := time.NewTicker(reviewEvery)
	defer reviews.Stop()
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	always := make(chan struct{})
	close(always)
	for {
		var owed chan struct{}
		if len(s.waiting) > 0 && len(requests) == 0 {
			owed = always
		}
		select {
		case <-s.journal.Grown:
			s.sendJournal(s.journal.Take())
		case <-heartbeat.C:
			listener.listen(subject)
			maps.DeleteFunc(s.askers, func(_ string, a *asker) bool { return !a.waits && time.Since(a.heard) > repeatWait })
			s.sendJournal(s.journal.Take())
		case <-reviews.C:
			s.review()
		case request := <-requests:
			s.admit(request)
		case <-owed:
			s.answerOldest()
		case <-ctx.Done():
			s.sendJournal(s.journal.Take())
			return
		}
	}
}

func (s *sender) envelope(kind string) envelope {
	return envelope{
		Kind: kind, Term: s.lease.term, Rank: s.lease.rank, Node: s.node.settings.Node, Number: s.number,
		Age: time.Since(s.lease.began), outlook: s.outlook,
	}
}

// sendJournal reports no failure: the number is used up, which shows the loss to every mirror.
func (s *sender) sendJournal(objects [][]byte, whole bool) {
	if s.number++; !whole || s.lease.left() <= 0 {
		return
	}
	if s.body = s.body[:0]; cap(s.body) > 16*maxPart {
		s.body = nil
	}
	for _, object := range objects {
		s.body = append(append(s.body, object...), '\n')
	}
	e := s.envelope(journalKind)
	if successor := s.successor.Load(); successor != nil {
		e.Successor = *successor
	}
	if s.number == 1 && s.from != nil {
		e.Follows, e.At = s.from.Term, s.from.Number
	}
	_ = s.node.send(s.node.journalSubject(s.lease.feed), e, s.body)
}

// admit passes over a request that is damaged or meant for another term. Its mirror asks again.
func (s *sender) admit(message *nats.Msg) {
	if s.standbys.noteGone(message) {
		return
	}
	request, part, err := s.node.open(message)
	if err != nil {
		return
	}
	node := lastToken(message.Subject)
	if request.Kind == standbyKind && request.Successor != "" && request.Term == s.lease.term {
		s.answer.Store(&answer{node, request.Subscribed, request.InStep})
		return
	}
	if s.standbys.note(node, &request); request.Term != s.lease.term {
		return
	}
	if s.askers[node] == nil {
		s.askers[node] = &asker{node: node}
	}
	a := s.askers[node]
	if a.answered && a.attempt == request.Number {
		return
	}
	a.heard = time.Now()
	if body, whole, _ := a.arriving.add(&request, part); whole {
		if !a.waits {
			s.waiting = append(s.waiting, a)
		}
		a.question = broadcast.Question{After: request.After, Page: request.Page, Past: request.Past}
		a.attempt, a.positions, a.waits, a.answered = request.Number, body, true, false
	}
}

func (s *sender) answerOldest() {
	a := s.waiting[0]
	a.waits, s.waiting = false, s.waiting[1:]
	if json.Unmarshal(a.positions, &a.question.Positions) != nil {
		return
	}
	journal, whole, state, span := s.journal.Sync(s.replica, a.question)
	if s.sendJournal(journal, whole); state != nil && s.lease.left() > 0 {
		reply := s.envelope(stateKind)
		reply.Attempt, reply.Upto = a.attempt, span.Upto
		_ = s.node.send(s.node.stateSubject(a.node, s.lease.feed), reply, bytes.Join(state, []byte("\n")))
		a.answered, a.heard = true, time.Now()
	}
}

// end tells the other nodes that they need not wait for the lease to expire. If that fails, they do.
func (s *sender) end(removed bool) {
	last := s.envelope(endKind)
	last.Removed = removed
	if conn := s.node.link.Load(); conn != nil && s.node.send(s.node.journalSubject(s.lease.feed), last, nil) == nil {
		_ = conn.FlushTimeout(requestTimeout)
	}
}
