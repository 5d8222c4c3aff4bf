package subscriber

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/supervise"
)

// A session is one subscriber's connection. Its own goroutine reads, its flusher writes, and its
// timer keeps it alive.
type session struct {
	server    *Server
	id        uint64
	query     string // of the URL, until it has been acted on
	since     time.Time
	ws        *websocket.Conn
	socket    *socket
	encrypted bool
	outbox    *broadcast.Outbox
	requests  *rate.Limiter

	grant      atomic.Pointer[access.Grant]
	requesting sync.Mutex // a change of grant must not fall in the middle of a request

	flusher *flusher
	place   place  // guarded by the flusher's lock
	writer  writer // used only by the flusher

	lastHeard, lastSent atomic.Int64 // as ages
	pingDue             atomic.Bool
	sent                atomic.Int64
	ending              atomic.Pointer[ending]

	mu       sync.Mutex
	timer    *time.Timer // nil once the session is over
	lastPing time.Duration
	hangUpAt time.Time
}

// An ending is a close that the server has begun.
type ending struct {
	*closeReason
	flushBy time.Duration // as an age
}

// age is the session's clock.
func (c *session) age() time.Duration { return time.Since(c.since) }

func (c *session) serve(ctx context.Context) {
	defer c.finish()
	c.start()
	defer context.AfterFunc(ctx, func() { c.end(reasonForStop(ctx)) })()

	c.renew() // the policy may have changed during the handshake
	if expires := c.grant.Load().Expires; !expires.IsZero() {
		defer c.closeOnExpiry(expires)()
	}

	if query := c.query; query != "" {
		c.query = ""
		c.handle(ctx, func(r *request) *broadcast.Refusal { return r.parseURL(query) })
	}
	for {
		kind, message, err := c.ws.NextReader()
		if err != nil {
			return
		}
		if !c.heard() {
			continue // only the peer's close frame is of interest now
		}
		text, err := io.ReadAll(io.LimitReader(message, maxRequest+1))
		switch {
		case err != nil:
			return
		case len(text) > maxRequest:
			c.end(&tooLarge)
		case kind != websocket.TextMessage:
			c.outbox.Refuse(nil, badRequest("the request is a binary message; send it as text"))
		default:
			c.handle(ctx, func(r *request) *broadcast.Refusal { return r.parse(text) })
		}
	}
}

func (c *session) start() {
	c.since, c.requests = time.Now(), rate.NewLimiter(requestRate, requestBurst)
	c.server.register(c)
	c.socket.stopBlocking(c.drained)
	c.ws.SetPongHandler(func(string) error {
		c.heard()
		return nil
	})
	c.ws.SetPingHandler(func(payload string) error {
		if !c.heard() {
			return nil
		}
		return c.ws.WriteControl(websocket.PongMessage, []byte(payload), time.Time{})
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(heartbeatAfter, c.tick)
}

func (c *session) finish() {
	_ = c.ws.Close() // nothing more can be done for this peer
	c.mu.Lock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
	c.mu.Unlock()
	c.outbox.Close()
}

func reasonForStop(ctx context.Context) *closeReason {
	orderly := []error{supervise.ErrShutdown, supervise.ErrTerminated, supervise.ErrCrashed, supervise.ErrSiblingFailed}
	if slices.ContainsFunc(orderly, func(reason error) bool { return errors.Is(context.Cause(ctx), reason) }) {
		return &shuttingDown
	}
	return &internalError
}

// heard counts a frame from the peer, and reports whether to act on it.
func (c *session) heard() bool {
	c.lastHeard.Store(int64(c.age()))
	if !c.requests.Allow() {
		c.end(&tooManyRequests)
	}
	return c.ending.Load() == nil
}

// handle acts on one request. It borrows a goroutine, so that the reader's stack, which every idle
// subscriber pays for, stays small.
func (c *session) handle(ctx context.Context, parse func(*request) *broadcast.Refusal) {
	done, desk := make(chan struct{}), <-c.server.desks
	supervise.Go(ctx, func(context.Context) error {
		defer close(done)
		defer func() { c.server.desks <- desk }()
		defer desk.Step()
		var r request
		refusal := parse(&r)
		c.requesting.Lock()
		defer c.requesting.Unlock()
		r.carryOut(c.outbox, refusal)
		return nil
	})
	<-done
}

// wake is called under the hub's locks.
func (c *session) wake(signal broadcast.Signal) {
	switch signal {
	case broadcast.Prompt:
		c.flusher.schedule(c, prompt)
	case broadcast.Unhurried:
		c.flusher.schedule(c, unhurried)
	case broadcast.Overflowed:
		go c.end(&tooSlow)
	}
}

// drained is called when a full socket has taken all that was written to it. That shows the peer
// to be alive, though our pings may be stuck behind the data.
func (c *session) drained(wasFull bool) {
	if wasFull {
		c.lastHeard.Store(int64(c.age()))
	}
	c.flusher.schedule(c, sameLane)
}

// tick does what has fallen due, and sets the timer for what is next. Traffic never touches the
// timer: it only moves the times that are read here.
func (c *session) tick() {
	now := c.age()
	if c.ending.Load() != nil {
		c.flusher.schedule(c, prompt)
		return
	}
	if now-time.Duration(c.lastHeard.Load()) >= silenceLimit {
		c.end(&stoppedAnswering)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil || c.ending.Load() != nil {
		return
	}
	if now-c.lastPing >= pingEvery {
		c.lastPing = now
		c.pingDue.Store(true)
	}
	idle := now - time.Duration(c.lastSent.Load())
	if idle >= heartbeatAfter || c.pingDue.Load() {
		c.flusher.schedule(c, sameLane)
	}
	c.timer.Reset(min(heartbeatAfter-max(idle, 0)%heartbeatAfter, c.lastPing+pingEvery-now))
}

// end closes the connection from our side. The first reason is the one that the peer is given, but
// a later one may cut the wait for its answer short.
func (c *session) end(reason *closeReason) {
	c.outbox.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return
	}
	if at := time.Now().Add(reason.linger); c.hangUpAt.IsZero() || at.Before(c.hangUpAt) {
		c.hangUpAt = at
		_ = c.socket.SetReadDeadline(at) // fails only if the socket is closed already
	}
	if !c.ending.CompareAndSwap(nil, &ending{reason, c.age() + reason.flush}) {
		return
	}
	c.timer.Reset(reason.flush)
	c.flusher.schedule(c, prompt)
	if reason != &shuttingDown {
		c.server.log.Warn().Stringer("address", c.socket.RemoteAddr()).Int("code", reason.code).
			Str("reason", reason.text).Msg("closing a subscriber")
	}
}
