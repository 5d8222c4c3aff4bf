package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/supervise"
)

const (
	redialPause = 250 * time.Millisecond
	// pingEvery finds a server that has gone silent in time to reach another within shortHold.
	pingEvery = 300 * time.Millisecond
)

// A link is one run of the connection to NATS. Nothing may rely on one, since it can be restarted alone.
type link struct {
	*nats.Conn
	// server is the address in use, or nil. The Conn would tell only under a lock that it holds
	// through a blocked write or a dial.
	server atomic.Pointer[string]
}

// server returns the address of the NATS server in use, or "".
func (n *Node) server() string {
	if l := n.link.Load(); l != nil {
		if address := l.server.Load(); address != nil {
			return *address
		}
	}
	return ""
}

func (n *Node) isConnected() bool { return n.server() != "" }

// connect keeps trying for as long as it runs. An outage of NATS is no crash.
func (n *Node) connect(ctx context.Context) error {
	l, closed := new(link), make(chan struct{})
	connected := func(conn *nats.Conn) {
		address := conn.ConnectedAddr()
		l.server.Store(&address)
		n.log.Info().Str("server", address).Msg("connected to NATS")
	}
	disconnected := func(_ *nats.Conn, err error) {
		l.server.Store(nil)
		n.noteError("lost NATS", err)
	}
	conn, err := nats.Connect(strings.Join(n.settings.URLs, ","), append(n.credentials(),
		nats.Name("tickd "+n.settings.Node), nats.NoEcho(), nats.CustomInboxPrefix(n.subject("reply")),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(n.planDial),
		nats.ReconnectBufSize(-1), // what could not be sent is repaired by a sync, and must not arrive late
		nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(silence),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.DisconnectErrHandler(disconnected),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { n.noteError("cannot reach NATS", err) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { n.noteError("NATS reports", err) }),
		nats.ClosedHandler(func(*nats.Conn) { close(closed) }),
	)...)
	if err != nil {
		return fmt.Errorf("[cluster]: %w", err)
	}
	defer conn.Close()
	l.Conn = conn
	n.link.Store(l)
	defer n.link.Store(nil)
	supervise.Ready(ctx)
	select {
	case <-ctx.Done():
		return nil
	case <-closed:
		return errors.Join(errors.New("the connection to NATS was closed"), conn.LastError())
	}
}

// SetLogin gives the login for each connection to NATS from now on. One that is open stays.
func (n *Node) SetLogin(login config.Login) { n.login.Store(&login) }

// planDial returns the pause before the servers are tried again. It varies, so that nodes do not come at once.
func (n *Node) planDial(int) time.Duration {
	pause := redialPause + rand.N(redialPause/2)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nextDial = time.Now().Add(pause)
	return pause
}

func (n *Node) credentials() (options []nats.Option) {
	s := &n.settings
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	options = append(options, nats.TokenHandler(func() string { return n.login.Load().Token }), nats.UserInfoHandler(func() (string, string) {
		login := n.login.Load()
		return login.User, login.Password
	}))
	if s.TLSCA != "" {
		options = append(options, nats.RootCAs(s.TLSCA))
	}
	if s.TLSCert != "" {
		options = append(options, nats.ClientCert(s.TLSCert, s.TLSKey))
	}
	return options
}

// A listener keeps subscriptions that feed one channel, in the order in which NATS sends.
type listener struct {
	node *Node
	into chan *nats.Msg

	link          *link
	subscriptions map[string]*nats.Subscription
}

// listen subscribes to these subjects and no others. It must be called now and then, to move them to
// a new link.
func (l *listener) listen(subjects ...string) {
	if current := l.node.link.Load(); current != l.link {
		l.link, l.subscriptions = current, map[string]*nats.Subscription{}
	}
	for subject, subscription := range l.subscriptions {
		if !slices.Contains(subjects, subject) {
			_ = subscription.Unsubscribe() // it fails only if the link is closed
			delete(l.subscriptions, subject)
		}
	}
	for _, subject := range subjects {
		if l.link == nil || l.subscriptions[subject] != nil {
			continue
		}
		subscription, err := l.link.ChanSubscribe(subject, l.into)
		if l.node.noteError("cannot subscribe", err); err == nil {
			l.subscriptions[subject] = subscription
		}
	}
}
