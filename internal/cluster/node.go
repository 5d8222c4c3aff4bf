// Package cluster lets several tickd nodes share their feeds through NATS.
//
// A lease in JetStream's key-value store picks the node that runs a feed. That owner publishes the
// feed's journal, in numbered messages, over plain NATS. Every other node mirrors it; one that misses
// a message, or hears none, says stale and asks the owner to bring it up to date.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/supervise"
)

// A Node is this daemon's place in a cluster. It is safe for concurrent use.
type Node struct {
	settings config.Cluster
	hub      *broadcast.Hub
	log      zerolog.Logger
	// id tells this process from any other of the same name.
	id         string
	supervisor *supervise.Supervisor
	conn       atomic.Pointer[nats.Conn]
	leases     leases
	// inbox is one queue for all that the follower hears, which keeps an owner's answer in its
	// place among the journal.
	inbox chan *nats.Msg

	leaving        chan struct{}
	settled        atomic.Bool
	sent, received atomic.Uint64

	mu        sync.Mutex
	feeds     map[string]*feedRecord
	lastError string
}

// New returns a node that is not yet connected.
func New(settings config.Cluster, hub *broadcast.Hub, log zerolog.Logger) *Node {
	n := &Node{
		settings: settings, hub: hub, log: log, id: rand.Text()[:12], feeds: map[string]*feedRecord{},
		inbox: make(chan *nats.Msg, inboxMessages), leaving: make(chan struct{}),
	}
	n.leases.node = n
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
func (n *Node) Ready() bool { return n.isConnected() && n.settled.Load() && !n.isLeaving() }

// Leave gives up every lease, and returns after the drain time. Meanwhile the node is not ready, but
// serves its subscribers from the new owners, so that they can resume elsewhere.
func (n *Node) Leave() {
	close(n.leaving)
	n.log.Info().Stringer("drain", n.settings.Drain).Msg("leaving the cluster")
	time.Sleep(n.settings.Drain)
}

func (n *Node) isLeaving() bool {
	select {
	case <-n.leaving:
		return true
	default:
		return false
	}
}

func (n *Node) isConnected() bool {
	conn := n.conn.Load()
	return conn != nil && conn.IsConnected()
}

// connect keeps trying for as long as it runs. An outage of NATS is no crash.
func (n *Node) connect(ctx context.Context) error {
	closed := make(chan struct{})
	conn, err := nats.Connect(strings.Join(n.settings.URLs, ","), append(n.credentials(),
		nats.Name("tickd "+n.settings.Node), nats.NoEcho(),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 250*time.Millisecond),
		nats.ReconnectBufSize(-1), // what could not be sent is repaired by a sync, and must not arrive late
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(silence),
		nats.ConnectHandler(n.noteConnected), nats.ReconnectHandler(n.noteConnected),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { n.noteError("lost NATS", err) }),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { n.noteError("cannot reach NATS", err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.noteError("NATS reports", err) }),
		nats.ClosedHandler(func(*nats.Conn) { close(closed) }),
	)...)
	if err != nil {
		return fmt.Errorf("[cluster]: %w", err)
	}
	defer conn.Close()
	n.conn.Store(conn)
	supervise.Ready(ctx)
	select {
	case <-ctx.Done():
		return nil
	case <-closed:
		return errors.Join(errors.New("the connection to NATS was closed"), conn.LastError())
	}
}

func (n *Node) credentials() (options []nats.Option) {
	s := &n.settings
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.User != "" {
		options = append(options, nats.UserInfo(s.User, s.Password))
	}
	if s.Token != "" {
		options = append(options, nats.Token(s.Token))
	}
	if s.TLSCA != "" {
		options = append(options, nats.RootCAs(s.TLSCA))
	}
	if s.TLSCert != "" {
		options = append(options, nats.ClientCert(s.TLSCert, s.TLSKey))
	}
	return options
}

func (n *Node) noteConnected(conn *nats.Conn) {
	n.log.Info().Str("server", conn.ConnectedAddr()).Msg("connected to NATS")
}

// noteError logs only what is new, so that an outage takes few lines.
func (n *Node) noteError(doing string, err error) {
	if err == nil {
		return
	}
	text := doing + ": " + err.Error()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !strings.HasPrefix(n.lastError, doing) {
		n.log.Warn().Msg(text)
	}
	n.lastError = text
}
