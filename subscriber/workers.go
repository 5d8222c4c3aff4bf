package subscriber

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/yield"
)

// A small request has at most this many bytes and names, and no pattern.
const (
	smallBytes = 4 << 10
	smallNames = 16
)

// A resume from a node that was a little ahead of this one waits, with no worker, for pauses that double
// between these.
const leastCatchUp, mostCatchUp = 10 * time.Millisecond, 320 * time.Millisecond

// workers limit how many requests are carried out at once. Thousands queue up here, with no goroutine
// each, and not in the scheduler, ahead of market data.
type workers struct {
	mu      sync.Mutex
	free    []*yield.Pacer
	waiting []job
}

// A job runs as part of its session's child, so that a panic ends that session alone.
type job struct {
	session *session
	work    func()
}

func newWorkers(count int) *workers {
	w := new(workers)
	for range count {
		w.free = append(w.free, new(yield.Pacer))
	}
	return w
}

// submit has the job done once a worker is free. It does not wait for that.
func (w *workers) submit(j job) {
	w.mu.Lock()
	w.waiting = append(w.waiting, j)
	w.mu.Unlock()
	w.startNext()
}

func (w *workers) startNext() {
	w.mu.Lock()
	if len(w.free) == 0 || len(w.waiting) == 0 {
		w.mu.Unlock()
		return
	}
	j, pacer := w.waiting[0], w.free[len(w.free)-1]
	w.waiting[0] = job{}
	w.waiting, w.free = w.waiting[1:], w.free[:len(w.free)-1]
	w.mu.Unlock()

	j.session.spawn(func() {
		defer w.release(pacer)
		defer pacer.Step()
		j.work()
	})
}

// drop takes the session's job out of the queue.
func (w *workers) drop(c *session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.DeleteFunc(w.waiting, func(j job) bool { return j.session == c })
}

func (w *workers) release(pacer *yield.Pacer) {
	w.mu.Lock()
	w.free = append(w.free, pacer)
	w.mu.Unlock()
	w.startNext()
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
		c.submitNext(0)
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

// dropRequests lets go of those of a connection that has ended.
func (c *session) dropRequests() {
	c.mu.Lock()
	some := c.queue.done != nil
	c.queue.waiting = nil
	c.mu.Unlock()
	if some {
		c.server.smallWorkers.drop(c)
		c.server.largeWorkers.drop(c)
	}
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

// submitNext frees the bytes of the request before, and hands the next to the workers. Small ones have
// workers of their own, and never wait for large ones.
func (c *session) submitNext(freed int) {
	p, ok := c.nextRequest(freed)
	if !ok {
		return
	}
	var r request
	var refusal *broadcast.Refusal
	var carryOut func()
	pause := leastCatchUp
	carryOut = func() {
		if pause <= mostCatchUp && refusal == nil && c.outbox.IsAhead(r.Resume) {
			wait := pause
			pause *= 2
			time.AfterFunc(wait, func() { c.server.largeWorkers.submit(job{c, carryOut}) })
			return
		}
		defer c.submitNext(p.size + pendingOverhead)
		c.requesting.Lock()
		defer c.requesting.Unlock()
		if c.ending.Load() == nil {
			r.carryOut(c.outbox, refusal)
		}
	}
	if p.size > smallBytes {
		c.server.largeWorkers.submit(job{c, func() {
			refusal = p.parse(&r)
			carryOut()
		}})
		return
	}
	c.server.smallWorkers.submit(job{c, func() {
		if refusal = p.parse(&r); refusal == nil && r.isLarge() {
			c.server.largeWorkers.submit(job{c, carryOut})
		} else {
			carryOut()
		}
	}})
}

// isLarge reports whether the request may touch many streams, as even the shortest pattern can.
func (r *request) isLarge() bool {
	return max(len(r.Streams), len(r.Resume)) > smallNames ||
		slices.ContainsFunc(r.Streams, func(name string) bool { return strings.Contains(name, "*") })
}
