package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/wake"
)

// The parts that a node can play for a feed.
const (
	Owner   = "owner"   // it runs the feed
	Standby = "standby" // it would, if the owner went
	Edge    = "edge"    // it only serves the streams
)

// Status is a node as an operator sees it. It holds no secret.
type Status struct {
	Name      string `json:"name"`
	Node      string `json:"node"`
	Connected bool   `json:"connected"`
	Leaving   bool   `json:"leaving"`
	// Server is the address of the NATS server in use. LastError stays after a recovery.
	Server    string `json:"server"`
	LastError string `json:"last_error"`
	// NextAttempt is about when NATS is dialled next, while there is no connection.
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	// Sent and Received count bytes.
	Sent     uint64       `json:"sent"`
	Received uint64       `json:"received"`
	Feeds    []FeedStatus `json:"feeds"`
	// Unheard are the feeds in follow that no owner has been heard for.
	Unheard []string `json:"unheard,omitzero"`
}

// FeedStatus is one feed, as this node knows it.
type FeedStatus struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// Owner is the node last heard from.
	Owner string `json:"owner"`
	// InSync means that this node owns the feed, or has all that its owner has sent. Since is when
	// that last changed, and Reason why it does not hold.
	InSync bool      `json:"in_sync"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
	// Syncs counts the times that this node was brought up to date, and Terms those it became the owner.
	Syncs uint64 `json:"syncs"`
	Terms uint64 `json:"terms"`
	// Handovers counts the terms in which it went on with another's epochs.
	Handovers uint64 `json:"handovers"`
	// HandingOver means that this node is passing the feed on, or is getting in step to take it.
	HandingOver bool `json:"handing_over,omitzero"`
	// NoStandbySince is set while the owner knows that no node would take over, and NextAttempt while it
	// waits to dial the venue.
	NoStandbySince time.Time `json:"no_standby_since,omitzero"`
	NextAttempt    time.Time `json:"next_attempt,omitzero"`
}

// A feedRecord is what the follower and a feed's candidate share. The node's lock guards it.
type feedRecord struct {
	FeedStatus
	// named means that the config has the feed, and candidate that its service runs.
	named, candidate, owned, removed bool
	// fit means that the candidate could run the feed, and contends that it is asking for the lease or has it.
	fit, contends bool
	// abstainUntil is when this node may next ask for the lease, and promised means that it has told this owner that it abstains.
	abstainUntil time.Time
	promised     bool
	// offered is the term whose owner wants this node to get in step, and passes brings that owner's last word.
	offered string
	passes  chan *pass
	// removeAt is when the streams end, unless some node still has the feed.
	removeAt time.Time
	// vacated rings when the owner has given its lease up, or has offered it.
	vacated wake.Signal
}

func (r *feedRecord) note(inSync bool, reason string) {
	if inSync != r.InSync {
		r.Since = time.Now().UTC()
		r.noteOutlook(outlook{}, r.Since)
	}
	r.InSync, r.Reason = inSync, reason
}

// record calls change under the node's lock.
func (n *Node) record(feed string, change func(*feedRecord)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.feeds[feed] == nil {
		n.feeds[feed] = &feedRecord{FeedStatus: FeedStatus{Name: feed, Since: time.Now().UTC(), Reason: noOwner}, vacated: wake.NewSignal(), passes: make(chan *pass, 1)}
	}
	change(n.feeds[feed])
}

// feedsWhere calls matches for each record under the node's lock.
func (n *Node) feedsWhere(matches func(*feedRecord) bool) (names []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, r := range n.feeds {
		if matches(r) {
			names = append(names, name)
		}
	}
	return names
}

// Status describes the node, and its feeds in order of name.
func (n *Node) Status() Status {
	server := n.server()
	status := Status{
		Name: n.settings.Name, Node: n.settings.Node, Connected: server != "", Server: server, Leaving: n.isLeaving(),
		Sent: n.sent.Load(), Received: n.received.Load(), Feeds: []FeedStatus{},
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if status.LastError = n.lastError; !status.Connected {
		status.NextAttempt = n.nextDial.UTC()
	}
	for _, name := range slices.Sorted(maps.Keys(n.feeds)) {
		r := n.feeds[name]
		switch {
		case r.owned:
			r.Role = Owner
		case r.candidate:
			r.Role = Standby
		case r.removed:
			continue
		default:
			r.Role = Edge
		}
		status.Feeds = append(status.Feeds, r.FeedStatus)
	}
	for _, name := range n.settings.Follow {
		if r := n.feeds[name]; r == nil || r.removed {
			status.Unheard = append(status.Unheard, name)
		}
	}
	return status
}
