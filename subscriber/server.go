// Package subscriber is tickd's public endpoint: requests come in over WebSockets, and batches of
// a [broadcast.Hub]'s objects go out.
//
// A connection has a goroutine only while there is something to read. All writing is done by a few flushers, which never
// wait for a socket.
//
// It is a part of the tickd daemon, built from internal types, and not a library.
package subscriber

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/protobuf"
	"github.com/tickd/tickd/supervise"
)

// A Server serves a hub's streams. It needs both Writers and Subscribers to be running.
type Server struct {
	hub      *broadcast.Hub
	archive  *history.Archive // nil if the hub has none
	log      zerolog.Logger
	settings atomic.Pointer[config.Server]
	policy   atomic.Pointer[access.Policy]
	fetches  atomic.Int32 // answers under way over plain HTTP
	upgrader websocket.Upgrader
	protobuf protobuf.Translator
	children *supervise.Dynamic
	flushers []*flusher
	poller   *poller
	// Small requests have workers of their own.
	smallWorkers, largeWorkers *workers
	closed                     closeLog

	mu        sync.Mutex
	admitted  int                   // connected, or about to be
	byToken   map[access.Digest]int // admitted, by what their grant rests on
	joined    uint64
	connected map[uint64]*session // by id
	closes    map[int]uint64
}

// New returns a Server for the hub. A limit of zero in the settings is no limit.
func New(hub *broadcast.Hub, settings config.Server, log zerolog.Logger) *Server {
	s := &Server{
		hub:       hub,
		log:       log,
		children:  supervise.NewDynamic(supervise.DynamicOptions{Shutdown: shuttingDown.linger + time.Second}),
		connected: map[uint64]*session{},
		poller:    newPoller(),
		byToken:   map[access.Digest]int{},
		closes:    map[int]uint64{},
	}
	s.upgrader = websocket.Upgrader{
		WriteBufferSize:  maxMessage,
		WriteBufferPool:  new(sync.Pool),
		HandshakeTimeout: handshakeTimeout,
		CheckOrigin:      func(*http.Request) bool { return true }, // done before the routes
	}
	for range runtime.GOMAXPROCS(0) {
		s.flushers = append(s.flushers, newFlusher())
	}
	s.smallWorkers, s.largeWorkers = newWorkers(len(s.flushers)+1), newWorkers(len(s.flushers)+1)
	s.Configure(settings)
	s.SetPolicy(new(access.Policy))
	return s
}

// Configure applies new origins and limits. The backlog limit applies to those already connected;
// nobody is disconnected for the others.
func (s *Server) Configure(settings config.Server) {
	settings.AllowedOrigins = slices.Clone(settings.AllowedOrigins)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings.Store(&settings)
	for _, c := range s.connected {
		c.outbox.SetMaxBacklog(settings.MaxBacklog)
	}
}

// Writers returns the service that writes to all subscribers, and wakes those that have sent something.
// It must start before Subscribers and stop after it.
func (s *Server) Writers() supervise.Service {
	return supervise.Func(func(ctx context.Context) error {
		for _, f := range s.flushers[1:] {
			supervise.Go(ctx, f.serve)
		}
		supervise.Go(ctx, func(ctx context.Context) error { return s.poller.serve(ctx, s.unpark) })
		supervise.Ready(ctx)
		return s.flushers[0].serve(ctx)
	})
}

// Subscribers returns the supervisor that has a child for each connection.
func (s *Server) Subscribers() *supervise.Dynamic { return s.children }

// admit reserves a place for a connection, to be given back with release.
func (s *Server) admit(grant *access.Grant) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.settings.Load().MaxSubscribers; limit > 0 && s.admitted >= limit && !grant.Operator {
		return errors.New("the server is full: it has reached max_subscribers, or its limit of open files")
	}
	if limit := grant.MaxConnections; limit > 0 && s.byToken[grant.Secret] >= limit {
		return fmt.Errorf("the token has reached its max_connections, %d", limit)
	}
	s.admitted++
	s.byToken[grant.Secret]++
	return nil
}

func (s *Server) register(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joined++
	c.id, c.flusher = s.joined, s.flushers[s.joined%uint64(len(s.flushers))]
	c.outbox = s.hub.Join(broadcast.JoinOptions{MaxBacklog: s.settings.Load().MaxBacklog, Wake: c.wake, Go: c.spawn})
	if grant := c.grant.Load(); grant != access.Anyone {
		c.outbox.Restrict(grant)
	}
	s.connected[c.id] = c
}

func (s *Server) unpark(id uint64) {
	s.mu.Lock()
	c := s.connected[id]
	s.mu.Unlock()
	if c != nil {
		c.unpark()
	}
}

func (s *Server) release(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admitted--
	secret := c.grant.Load().Secret
	if s.byToken[secret]--; s.byToken[secret] == 0 {
		delete(s.byToken, secret)
	}
	if _, joined := s.connected[c.id]; !joined {
		return
	}
	delete(s.connected, c.id)
	if ending := c.ending.Load(); ending != nil {
		s.closes[ending.code]++
	} else {
		s.closes[0]++
	}
}
