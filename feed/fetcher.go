package feed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/transport/rest"
	"github.com/tickd/tickd/internal/venue"
)

const concurrentFetches = 4

// A fetcher makes the REST requests of all the connections of a run.
type fetcher struct {
	run    *run
	base   string
	host   *budget.Share
	client *rest.Client
	slots  chan struct{}

	// mu may be taken under a connection's lock.
	mu sync.Mutex
	// Each job has one goroutine.
	pending map[venue.Fetch]*fetchJob
}

// A fetchJob is a fetch that is not done. The fetcher's lock guards it.
type fetchJob struct {
	waiting []*connection
	weight  int
	// sent means that a request is under way.
	sent bool
	// failure is why the last request failed, if it did.
	failure string
	retryAt time.Time
	// refused means that the venue said that there is no such symbol.
	refused bool
}

func newFetcher(r *run) *fetcher {
	f := r.feed
	return &fetcher{
		run:     r,
		base:    strings.TrimSuffix(f.settings.RESTURL, "/"),
		host:    f.budgets.Join(f.settings.RESTURL, f.settings.Limits),
		client:  rest.NewClient(f.network, concurrentFetches),
		slots:   make(chan struct{}, concurrentFetches),
		pending: map[venue.Fetch]*fetchJob{},
	}
}

func (f *fetcher) close() {
	f.host.Leave()
	f.client.Close()
}

// add has the reply to a fetch sent to c. A request that is yet to be made for another connection
// serves both.
func (f *fetcher) add(c *connection, fetch venue.Fetch, request venue.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	job := f.pending[fetch]
	if job == nil {
		job = &fetchJob{weight: request.Weight}
		f.pending[fetch] = job
		spawn(f.run.ctx, &f.run.goroutines, func(ctx context.Context) { f.deliver(ctx, fetch, request) })
	}
	job.waiting = append(slices.DeleteFunc(job.waiting, func(other *connection) bool { return other.ctx.Err() != nil }), c)
	f.report(fetch, job, c)
}

func (f *fetcher) update(fetch venue.Fetch, change func(*fetchJob)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(f.pending[fetch])
}

// deliver tries until the reply is queued, or nobody wants it.
func (f *fetcher) deliver(ctx context.Context, fetch venue.Fetch, request venue.Request) {
	for failures := 1; ; failures++ {
		err := f.try(ctx, fetch, request)
		if ctx.Err() != nil || err == nil && f.finish(fetch) {
			return
		}
		if err == nil {
			failures = 0
			continue
		}
		select {
		case <-time.After(f.noteFailure(fetch, failures, err)):
		case <-ctx.Done():
			return
		}
	}
}

// try holds its slot until the reply is queued, which bounds the memory that replies take.
func (f *fetcher) try(ctx context.Context, fetch venue.Fetch, request venue.Request) error {
	unclaim := func() {}
	if fetch.Kind == venue.Snapshot { // so that pages of trades cannot spend what it will need
		unclaim = sync.OnceFunc(f.host.Claim(request.Weight))
	}
	defer unclaim()
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if waiting := f.waiting(fetch); !slices.ContainsFunc(waiting, func(c *connection) bool { return c.carries(fetch.Topic) }) {
		f.release(fetch, waiting)
		return nil
	}
	if err := f.host.Wait(ctx, budget.REST, request.Weight); err != nil {
		return err
	}
	unclaim()
	served := f.waiting(fetch) // the reply could be too old for a connection that asks after this
	f.update(fetch, func(job *fetchJob) { job.sent = true })
	body, err := f.client.Get(ctx, f.base+request.Path)
	if refused, ok := errors.AsType[*transport.StatusError](err); ok { // before the slot is free for another request
		return &refusedFetch{reason: f.run.feed.holdHost(f.host, refused), body: refused.Body}
	} else if err != nil {
		return err
	}
	f.release(fetch, served) // first, since the reply may bring the next demand
	for _, c := range served {
		if c.carries(fetch.Topic) {
			if fetch.Kind == venue.Polled && c.onlyPolls() { // otherwise it would hide a socket that has gone mute
				c.activity.fed.Store(int64(c.activity.clock()))
			}
			detail := &frame.Detail{Line: c.link.line, URL: c.feed.secrets.publicURL(f.base) + request.Path, Fetch: fetch}
			reply := frame.Frame{Kind: frame.Reply, Conn: c.number, Time: time.Now().UnixNano(), Data: body, Detail: detail}
			_, _ = c.feed.pipe.Put(c.ctx, reply) // fails only if the connection has ended
		}
	}
	return nil
}

func (f *fetcher) waiting(fetch venue.Fetch) []*connection {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.pending[fetch].waiting)
}

// release says that connections no longer wait for a fetch.
func (f *fetcher) release(fetch venue.Fetch, served []*connection) {
	f.update(fetch, func(job *fetchJob) {
		job.waiting = slices.DeleteFunc(job.waiting, func(c *connection) bool { return slices.Contains(served, c) })
		job.sent, job.failure, job.refused = false, "", false
	})
	for _, c := range served {
		c.noteFetched(fetch)
	}
}

// finish forgets a fetch that nobody waits for, and reports whether it did.
func (f *fetcher) finish(fetch venue.Fetch) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.pending[fetch].waiting) > 0 {
		return false
	}
	delete(f.pending, fetch)
	return true
}
