package cluster

import (
	"context"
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
	node          *Node
	conn          *nats.Conn
	mirrors       map[string]*mirror
	subscriptions map[string]*nats.Subscription
}

func (n *Node) follow(ctx context.Context) error {
	f := &follower{node: n, conn: n.conn.Load(), mirrors: map[string]*mirror{}, subscriptions: map[string]*nats.Subscription{}}
	defer f.stop()
	n.settled.Store(false)
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	started := time.Now()
	listening := started // since
	for err := f.subscribe(); ; {
		if err != nil {
			return err
		}
		select {
		case message := <-n.inbox:
			f.take(message)
		case <-checks.C:
			connected, synced := n.isConnected(), true
			for _, m := range f.mirrors {
				m.check(connected)
				synced = synced && (m.inSync || !m.isHeard())
			}
			if !connected {
				listening = time.Now()
			}
			if waited := time.Since(listening); waited >= discovery && synced || waited >= joinWait {
				n.settled.Store(true)
			}
			if n.settled.Load() || time.Since(started) >= joinWait {
				supervise.Ready(ctx)
			}
			err = f.subscribe()
		case <-ctx.Done():
			return nil
		}
	}
}

// subscribe listens to every feed or, given a list, to those and any that the node has named.
func (f *follower) subscribe() error {
	n := f.node
	subjects := []string{n.stateSubject(n.id, "*"), n.journalSubject("*")}
	if feeds := n.settings.Follow; len(feeds) > 0 {
		subjects = subjects[:1]
		for _, feed := range n.Status().Feeds {
			feeds = append(slices.Clip(feeds), feed.Name)
		}
		for _, feed := range feeds {
			subjects = append(subjects, n.journalSubject(feed))
		}
	}
	for _, subject := range subjects {
		if f.subscriptions[subject] == nil {
			subscription, err := f.conn.ChanSubscribe(subject, n.inbox)
			if err != nil {
				return err
			}
			f.subscriptions[subject] = subscription
		}
	}
	return nil
}

func (f *follower) take(message *nats.Msg) {
	e, part, err := f.node.open(message)
	if err != nil {
		f.node.noteError("cannot read a message", err) // a mirror that depends on it goes stale
		return
	}
	feed := lastToken(message.Subject)
	if f.mirrors[feed] == nil {
		f.mirrors[feed] = &mirror{node: f.node, conn: f.conn, feed: feed, port: f.node.hub.Port(feed)}
	}
	f.mirrors[feed].take(&e, part)
}

// tellFollower passes on word from this node, which NATS does not echo.
func (n *Node) tellFollower(feed string, e envelope) {
	select {
	case n.inbox <- &nats.Msg{Subject: n.journalSubject(feed), Data: e.seal(nil, nil)}:
	default: // the streams stay stale, which is true too
	}
}

func (f *follower) stop() {
	for _, subscription := range f.subscriptions {
		_ = subscription.Unsubscribe() // it fails only if the connection is closed
	}
	for _, m := range f.mirrors {
		m.cut("this node has stopped following the cluster")
	}
}
