package subscriber

import (
	"context"
	"slices"
	"strings"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/supervise"
)

// A small request has at most this many bytes and names, and no pattern.
const (
	smallBytes = 4 << 10
	smallNames = 16
)

// workers limit how many requests are carried out at once, so that thousands queue up here and not
// in the scheduler, ahead of market data.
type workers chan *yield.Pacer

func newWorkers(count int) workers {
	w := make(workers, count)
	for range count {
		w <- new(yield.Pacer)
	}
	return w
}

// run does the work once a worker is free, unless ctx ends first.
func (w workers) run(ctx context.Context, work func()) {
	select {
	case pacer := <-w:
		defer func() { w <- pacer }()
		defer pacer.Step()
		work()
	case <-ctx.Done():
	}
}

// A pending is a request that has been read from the connection, but not yet parsed.
type pending struct {
	size  int
	parse func(*request) *broadcast.Refusal
}

// A requestQueue holds one connection's requests, so that its reader can go on to the pongs behind
// them. The session's lock guards it.
type requestQueue struct {
	waiting []pending
	bytes   int           // of those, and of the one under way
	done    chan struct{} // closed when none is left, and nil until there is another
}

// enqueue adds a request. It waits only while the connection has more than maxPending queued.
func (c *session) enqueue(p pending) {
	c.mu.Lock()
	q := &c.queue
	q.waiting, q.bytes = append(q.waiting, p), q.bytes+p.size+pendingOverhead
	first := q.done == nil
	if first {
		q.done = make(chan struct{})
	}
	done, full := q.done, q.bytes > maxPending
	c.readerWaits = full
	c.mu.Unlock()

	if first {
		// On a goroutine of its own, the work leaves the reader's stack small, which every idle subscriber pays for.
		supervise.Go(c.ctx, c.serveRequests)
	}
	if !full {
		return
	}
	began := c.age()
	select {
	case <-done:
	case <-c.ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readerWaits = false
	c.excuse(began, c.age())
}

func (c *session) serveRequests(ctx context.Context) error {
	for p, ok := c.nextRequest(0); ok; p, ok = c.nextRequest(p.size + pendingOverhead) {
		if ctx.Err() == nil && c.ending.Load() == nil {
			c.handle(ctx, p)
		}
	}
	return nil
}

// nextRequest frees the bytes of the request before, and returns the next if there is one.
func (c *session) nextRequest(freed int) (p pending, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := &c.queue
	if len(q.waiting) == 0 {
		close(q.done)
		*q = requestQueue{}
		return p, false
	}
	p, q.waiting[0] = q.waiting[0], pending{}
	q.waiting, q.bytes = q.waiting[1:], q.bytes-freed
	return p, true
}

// handle acts on one request. Small ones have workers of their own, and never wait for large ones.
func (c *session) handle(ctx context.Context, p pending) {
	var r request
	var refusal *broadcast.Refusal
	carryOut := func() {
		c.requesting.Lock()
		defer c.requesting.Unlock()
		r.carryOut(c.outbox, refusal)
	}
	long, large := p.size > smallBytes, true
	if !long {
		c.server.smallWorkers.run(ctx, func() {
			refusal = p.parse(&r)
			if large = refusal == nil && r.isLarge(); !large {
				carryOut()
			}
		})
	}
	if large && ctx.Err() == nil {
		c.server.largeWorkers.run(ctx, func() {
			if long {
				refusal = p.parse(&r)
			}
			carryOut()
		})
	}
}

// isLarge reports whether the request may touch many streams, as even the shortest pattern can.
func (r *request) isLarge() bool {
	return max(len(r.Streams), len(r.Resume)) > smallNames ||
		slices.ContainsFunc(r.Streams, func(name string) bool { return strings.Contains(name, "*") })
}
