package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/broadcast"
)

const (
	heartbeatEvery = 250 * time.Millisecond
	// syncMessages may wait for an owner. A mirror whose request is dropped asks again.
	syncMessages = 1024
)

// A sender publishes one term of a feed.
type sender struct {
	node  *Node
	lease *lease
	port  *broadcast.Port

	number uint64
	body   []byte
	// requests are those that are arriving, by node.
	requests map[string]*assembly
}

// run sends the journal and answers syncs until ctx ends, and then sends what is left.
func (s *sender) run(ctx context.Context) {
	requests, subject := make(chan *nats.Msg, syncMessages), s.node.syncSubject(s.lease.feed, "*")
	listener := listener{node: s.node, into: requests}
	listener.listen(subject)
	defer listener.listen()
	s.requests = map[string]*assembly{}
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for {
		select {
		case <-s.port.Exported():
			s.sendJournal(s.port.Take())
		case <-heartbeat.C:
			listener.listen(subject)
			s.sendJournal(s.port.Take())
		case request := <-requests:
			s.answer(request)
		case <-ctx.Done():
			s.sendJournal(s.port.Take())
			return
		}
	}
}

func (s *sender) envelope(kind string) envelope {
	return envelope{Kind: kind, Term: s.lease.term, Rank: s.lease.rank, Node: s.node.settings.Node, Number: s.number, Age: time.Since(s.lease.began)}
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
	_ = s.node.send(s.node.journalSubject(s.lease.feed), s.envelope(journalKind), s.body)
}

// answer passes over a request that is damaged or meant for another term. Its mirror asks again.
func (s *sender) answer(message *nats.Msg) {
	request, part, err := s.node.open(message)
	if err != nil || request.Term != s.lease.term {
		return
	}
	asker := lastToken(message.Subject)
	if s.requests[asker] == nil {
		s.requests[asker] = new(assembly)
	}
	body, whole, err := s.requests[asker].add(&request, part)
	if whole || err != nil {
		delete(s.requests, asker)
	}
	var positions map[string]broadcast.Position
	if !whole || json.Unmarshal(body, &positions) != nil {
		return
	}

	journal, whole, state := s.port.Sync(positions)
	if s.sendJournal(journal, whole); state != nil && s.lease.left() > 0 {
		reply := s.envelope(stateKind)
		reply.Attempt = request.Number
		_ = s.node.send(s.node.stateSubject(asker, s.lease.feed), reply, bytes.Join(state, []byte("\n")))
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
