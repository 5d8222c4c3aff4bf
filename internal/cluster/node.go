// Package cluster lets several tickd nodes share their feeds through NATS.
//
// A lease in JetStream's key-value store picks the node that runs a feed. That owner publishes the
// feed's journal, in numbered messages, over plain NATS. Every other node mirrors it; one that misses
// a message, or hears none, says stale and asks the owner to bring it up to date.
package cluster

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/supervise"
)

// errorPause is how long a kind of error must have stayed away before it is logged again.
const errorPause = 10 * time.Second

// A Node is this daemon's place in a cluster. It is safe for concurrent use.
type Node struct {
	settings config.Cluster
	hub      *broadcast.Hub
	log      zerolog.Logger
	// pipelineRuns reports whether this node could do anything with the feed.
	pipelineRuns func(feed string) bool
	// id tells this process from any other of the same name.
	id         string
	supervisor *supervise.Supervisor
	link       atomic.Pointer[link]
	login      atomic.Pointer[config.Login]
	leases     leases
	// inbox is one queue for all that the follower hears, which keeps an owner's answer in its
	// place among the journal.
	inbox *inbox

	// following means that the follower runs, and discovered that it has listened for long enough to have heard any owner.
	following, discovered atomic.Bool
	leaving               chan struct{}
	settled, stoodBy      atomic.Bool
	sent, received        atomic.Uint64

	mu        sync.Mutex
	feeds     map[string]*feedRecord
	lastError string
	nextDial  time.Time
	failedAt  map[string]time.Time // by what was being done
}

// New returns a node that is not yet connected.
func New(settings config.Cluster, hub *broadcast.Hub, pipelineRuns func(feed string) bool, log zerolog.Logger) *Node {
	n := &Node{
		settings: settings, hub: hub, log: log, pipelineRuns: pipelineRuns, id: rand.Text()[:12],
		feeds: map[string]*feedRecord{}, failedAt: map[string]time.Time{},
		inbox: newInbox(), leaving: make(chan struct{}),
	}
	n.leases.node = n
	n.SetLogin(settings.Login)
	n.supervisor = supervise.New(
		supervise.Options{Strategy: supervise.RestForOne, MaxRestarts: 3, Window: 5 * time.Second},
		supervise.Child{Name: "connection", Service: supervise.Func(n.connect), AwaitReady: true},
		supervise.Child{Name: "follower", Service: supervise.Func(n.follow), AwaitReady: true},
	)
	return n
}

// Supervisor runs the node. It must start before the feeds, and stop after them.
func (n *Node) Supervisor() *supervise.Supervisor { return n.supervisor }

// Ready reports whether the node is connected, has taken up the feeds that it found on joining,
// and is not leaving.
func (n *Node) Ready() bool {
	return n.isConnected() && n.settled.Load() && !n.isLeaving() && n.hasStoodBy()
}

// hasStoodBy reports whether the owners have heard, since this node started, that they can hand over to it.
func (n *Node) hasStoodBy() bool {
	unheard := func(r *feedRecord) bool { return r.candidate && !r.owned && r.InSync && !r.promised }
	if !n.stoodBy.Load() && len(n.feedsWhere(unheard)) == 0 {
		n.stoodBy.Store(true)
	}
	return n.stoodBy.Load()
}

// Leave hands every feed over, and returns the drain time after that. Meanwhile the node is not ready, but
// serves its subscribers, so that they can resume elsewhere.
func (n *Node) Leave() {
	close(n.leaving)
	n.log.Info().Stringer("drain", n.settings.Drain).Msg("leaving the cluster")
	holds := func(r *feedRecord) bool { return r.contends }
	for end := time.Now().Add(n.StopLimit()); len(n.feedsWhere(holds)) > 0 && time.Now().Before(end); {
		time.Sleep(stepEvery)
	}
	time.Sleep(n.settings.Drain)
}

// StopLimit is the longest that a Candidate may take to stop.
func (n *Node) StopLimit() time.Duration { return n.settings.Handover + 5*time.Second }

func (n *Node) isLeaving() bool {
	select {
	case <-n.leaving:
		return true
	default:
		return false
	}
}

// noteError logs only what is new, so that an outage takes few lines.
func (n *Node) noteError(doing string, err error) {
	if err == nil {
		return
	}
	text := doing + ": " + err.Error()
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.failedAt[doing]) > errorPause {
		n.log.Warn().Msg(text)
	}
	n.lastError, n.failedAt[doing] = text, time.Now()
}
