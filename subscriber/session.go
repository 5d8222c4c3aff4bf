package subscriber

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/protobuf"
	"github.com/tickd/tickd/supervise"
)

// A session is one subscriber's connection. Its flusher writes. All other work for it, reading too,
// goes through spawn, so that a panic ends this session alone.
type session struct {
	// What each turn touches comes first and together.
	flusher                     *flusher
	place                       place // guarded by the flusher's lock
	socket                      *socket
	outbox                      *broadcast.Outbox
	protobuf                    *protobuf.Writer // nil for JSON
	encrypted                   bool
	since                       time.Time
	lastHeard, lastSent, tickAt atomic.Int64 // as ages
	sent                        atomic.Int64
	ending                      atomic.Pointer[ending]
	writer                      writer // used only by the flusher

	server    *Server
	ctx       context.Context // of its child in the supervision tree
	upgrading sync.WaitGroup
	id        uint64
	query     string // of the URL, until it has been acted on
	ws        *websocket.Conn
	requests  *rate.Limiter
	// finish calls these.
	finished                 func()
	stopWatching, stopExpiry func() bool

	input            *bufio.Reader // gorilla's
	reader           reader
	parked, mustRead atomic.Bool
	unansweredPing   atomic.Int64 // the age at the oldest, or 0

	grant      atomic.Pointer[access.Grant]
	requesting sync.Mutex // a change of grant must not fall in the middle of a request

	mu          sync.Mutex
	timer       *time.Timer // nil once the session is over
	lastPing    time.Duration
	queue       requestQueue
	readerWaits bool          // for room in the queue
	excusedTo   time.Duration // the age up to which nothing is held against the peer
	credit      time.Duration // socketFull time that has not been spent on frames yet
}

// An ending is a close that the server has begun.
type ending struct {
	*closeReason
	flushBy time.Duration // as an age
}

// age is the session's clock.
func (c *session) age() time.Duration { return time.Since(c.since) }

// Serve is the session's child in the supervision tree. It starts before the upgrade.
func (c *session) Serve(ctx context.Context) error {
	if c.upgrading.Wait(); c.ws == nil {
		c.server.release(c)
		return nil
	}
	c.ctx, c.finished = ctx, supervise.Linger(ctx)
	started := false
	defer func() {
		if !started {
			c.finish()
		}
	}()
	c.start()
	if started = true; !c.park() {
		c.read()
	}
	return nil
}

func (c *session) start() {
	c.since, c.requests = time.Now(), rate.NewLimiter(requestRate, requestBurst)
	c.tickAt.Store(int64(heartbeatAfter))
	c.server.register(c)
	c.socket.stopBlocking(c)
	c.handleControlFrames()
	c.mu.Lock()
	c.timer = time.AfterFunc(heartbeatAfter, func() { c.flusher.schedule(c, sameLane) })
	c.mu.Unlock()
	c.stopWatching = context.AfterFunc(c.ctx, func() { c.endAside(reasonForStop(c.ctx)) })

	c.renew() // the policy may have changed during the handshake
	if expires := c.grant.Load().Expires; !expires.IsZero() {
		c.stopExpiry = c.closeOnExpiry(expires)
	}
	if query := c.query; query != "" {
		c.query = ""
		c.enqueue(pending{len(query), func(r *request) *broadcast.Refusal { return r.parseURL(query) }})
	}
}

func (c *session) finish() {
	defer c.finished()
	defer c.server.release(c)
	for _, stop := range []func() bool{c.stopWatching, c.stopExpiry} {
		if stop != nil {
			stop()
		}
	}
	_ = c.ws.Close() // nothing more can be done for this peer
	c.mu.Lock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	c.mu.Unlock()
	c.dropRequests()
	c.outbox.Close()
}

func reasonForStop(ctx context.Context) *closeReason {
	orderly := []error{supervise.ErrShutdown, supervise.ErrTerminated, supervise.ErrCrashed, supervise.ErrSiblingFailed}
	if slices.ContainsFunc(orderly, func(reason error) bool { return errors.Is(context.Cause(ctx), reason) }) {
		return &shuttingDown
	}
	return &internalError
}

// spawn runs work on a goroutine of the session's child.
func (c *session) spawn(work func()) {
	supervise.Go(c.ctx, func(context.Context) error {
		work()
		return nil
	})
}

// endAside is end for a caller that holds locks, must not wait, or is not supervised.
func (c *session) endAside(reason *closeReason) { c.spawn(func() { c.end(reason) }) }

// wake is called under the hub's locks.
func (c *session) wake(signal broadcast.Signal) {
	switch signal {
	case broadcast.Prompt:
		c.flusher.schedule(c, prompt)
	case broadcast.Unhurried:
		c.flusher.schedule(c, unhurried)
	case broadcast.Overflowed:
		c.endAside(&tooSlow)
	}
}

// drained is called when a full socket has taken all that was written to it. That shows the peer
// to be alive, though our pings may be stuck behind the data.
func (c *session) drained(wasFull bool) {
	if wasFull {
		c.outbox.NoteFullSocket()
		c.unansweredPing.Store(0)
		c.lastHeard.Store(int64(c.age()))
	}
	c.flusher.schedule(c, sameLane)
}

// end closes the connection from our side. The first reason is the one that the peer is given, but
// a later one may cut the wait for its answer short.
func (c *session) end(reason *closeReason) {
	defer c.beginClose(reason) // also if the outbox panics
	c.outbox.Close()
}

func (c *session) beginClose(reason *closeReason) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return
	}
	c.socket.hangUpBy(time.Now().Add(reason.linger))
	c.keepReading()
	if !c.ending.CompareAndSwap(nil, &ending{reason, c.age() + reason.flush}) {
		return
	}
	c.timer.Reset(reason.flush)
	c.flusher.schedule(c, prompt)
	if reason != &shuttingDown {
		c.server.closed.add(c.describe())
		c.server.log.Warn().Stringer("address", c.socket.RemoteAddr()).Int("code", reason.code).
			Str("reason", reason.text).Msg("closing a subscriber")
	}
}
