package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/supervise"
)

const (
	checkEvery = 100 * time.Millisecond
	// discovery is long enough to hear from every owner.
	discovery = 3 * heartbeatEvery
	// joinWait is how long the node's start may wait for NATS and the owners.
	joinWait = 3 * time.Second
)

// A follower keeps a mirror of each feed that the node hears of and wants.
type follower struct {
	node     *Node
	listener listener
	mirrors  map[string]*mirror
	// feeds are those that it wants, or nil for all.
	feeds []string
}

func (n *Node) follow(ctx context.Context) error {
	f := &follower{node: n, listener: listener{node: n, into: n.inbox.arriving}, mirrors: map[string]*mirror{}}
	supervise.Go(ctx, n.inbox.fill)
	supervise.Go(ctx, n.exchangeLists)
	f.subscribe()
	defer func() { f.stop(context.Cause(ctx)) }()
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	started := time.Now()
	listening := started // since
	for {
		select {
		case message := <-n.inbox.waiting:
			n.inbox.release(message)
			f.take(message)
		case <-checks.C:
			f.subscribe()
			n.following.Store(true)
			connected := n.isConnected()
			synced := f.check(connected)
			f.removeOrphans()
			if !connected {
				listening = time.Now()
			}
			waited := time.Since(listening)
			if n.discovered.Store(waited >= discovery); waited >= discovery && synced || waited >= joinWait {
				n.settled.Store(true)
			}
			if n.settled.Load() || time.Since(started) >= joinWait {
				supervise.Ready(ctx)
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// subscribe listens to every feed or, given a list, to those and any that the config names.
func (f *follower) subscribe() {
	n := f.node
	subjects := []string{n.stateSubject(n.id, "*")}
	if len(n.settings.Follow) == 0 {
		subjects = append(subjects, n.journalSubject("*"))
	} else {
		f.feeds = slices.Concat(n.settings.Follow, n.feedsWhere(func(r *feedRecord) bool { return r.named }))
	}
	for _, feed := range f.feeds {
		subjects = append(subjects, n.journalSubject(feed))
	}
	f.listener.listen(subjects...)
}

func (f *follower) wants(feed string) bool { return f.feeds == nil || slices.Contains(f.feeds, feed) }

// check cuts the mirrors that cannot be trusted, and reports whether all that have an owner are in sync.
func (f *follower) check(connected bool) (synced bool) {
	synced = true
	for feed, m := range f.mirrors {
		if !connected || !m.isHeard() || !f.wants(feed) {
			m.noteOffer(false)
		}
		switch {
		case !f.wants(feed):
			m.cut("this node no longer follows the feed")
			delete(f.mirrors, feed)
		case !connected:
			m.cut("this node is cut off from NATS")
		case !m.isHeard():
			m.cut("the feed's owner has gone silent")
		case m.lacksState():
			synced = false
		}
	}
	return synced
}

// removeOrphans ends the feeds that have left a config, and that no other node has taken up since.
func (f *follower) removeOrphans() {
	orphans := f.node.feedsWhere(func(r *feedRecord) bool {
		if r.removeAt.IsZero() || time.Now().Before(r.removeAt) || r.owned {
			return false
		}
		m := f.mirrors[r.Name]
		r.removeAt, r.removed = time.Time{}, !r.named && (m == nil || !m.isHeard())
		return r.removed
	})
	for _, feed := range orphans {
		delete(f.mirrors, feed)
		f.node.hub.Replica(feed).Remove()
		f.node.hub.Lists().Remove(feed)
	}
}

func (f *follower) take(message *nats.Msg) {
	e, part, err := f.node.open(message)
	if err != nil {
		f.node.noteError("cannot read a message", err) // a mirror that depends on it goes stale
		return
	}
	feed := lastToken(message.Subject)
	if !f.wants(feed) {
		return
	}
	if f.mirrors[feed] == nil {
		f.mirrors[feed] = newMirror(f.node, feed)
	}
	f.mirrors[feed].take(&e, part)
}

func (f *follower) stop(cause error) {
	f.node.settled.Store(false)
	f.node.following.Store(false)
	f.node.discovered.Store(false)
	for _, m := range f.mirrors {
		// The subscribers of a node that leaves are about to be closed, and resume elsewhere from where they are.
		if m.noteOffer(false); !f.node.isLeaving() || !errors.Is(cause, supervise.ErrShutdown) {
			m.cut("this node has stopped following the cluster")
		}
	}
	f.listener.listen()
}
