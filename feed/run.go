package feed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/supervise"
)

// A run is what lasts for one call of Serve.
type run struct {
	feed       *Feed
	ctx        context.Context
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup
	urls       []string
	// shares are in the hosts of urls.
	shares  []*budget.Share
	fetcher *fetcher
	pager   *pager
	// dialsByList means that dials wait for listTried, which passes once a fetch of the list has had its effect.
	dialsByList bool
	listTried   milestone

	// These are guarded by the feed's lock.
	links map[*link]context.CancelCauseFunc
	open  map[uint32]*connection
}

// Serve keeps the feed connected until ctx ends. An outage is never an error. It may be called
// again. Counters carry over, and so do breakers and pauses, unless the feed was stopped on purpose.
func (f *Feed) Serve(ctx context.Context) error {
	select {
	case f.serving <- struct{}{}:
		defer func() { <-f.serving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r := &run{feed: f, urls: f.settings.URLs, links: map[*link]context.CancelCauseFunc{}, open: map[uint32]*connection{}}
	r.listTried = newMilestone()
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.stop()

	r.describe()
	if err := r.start(); err != nil {
		return err
	}
	supervise.Ready(ctx) // before any dial, so that a connection's panic is no failure to start
	f.locked(func() {
		f.run = r
		r.syncLinks()
	})
	if f.settings.Venue.List != nil {
		spawn(r.ctx, &r.goroutines, r.keepListed)
		spawn(r.ctx, &r.goroutines, f.followRoster)
	}

	ticks := time.NewTicker(frame.TickEvery)
	defer ticks.Stop()
	demands := f.pipe.Demands()
	for {
		select {
		case <-ticks.C:
			f.pipe.Report(frame.Frame{Kind: frame.Tick, Time: time.Now().UnixNano()})
		case <-demands.Raised():
			for _, demand := range demands.Take() {
				r.handle(demand)
			}
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
}

func (r *run) describe() {
	f := r.feed
	f.locked(func() {
		f.stopped = ""
		f.roster.consult(f.board)
		f.adopt(f.roster.describe(f.description))
		f.announce()
		r.dialsByList = f.settings.Venue.HangsUp && f.roster.list == nil && f.roster.settings.Listing.Every > 0
	})
}

func (r *run) start() error {
	f := r.feed
	if len(r.urls) == 0 {
		if err := r.simulate(); err != nil {
			return err
		}
	}
	for _, url := range r.urls {
		r.shares = append(r.shares, f.budgets.Join(url, f.settings.Limits))
	}
	r.fetcher, r.pager = newFetcher(r), newPager(f)
	return nil
}

func (r *run) simulate() error {
	if settings := &r.feed.settings; !settings.Venue.Simulated {
		return fmt.Errorf("feed %q has no url", settings.Name)
	}
	exchange, err := r.feed.simulate()
	if err != nil {
		return err
	}
	r.urls = []string{exchange.URL()}
	spawn(r.ctx, &r.goroutines, func(ctx context.Context) {
		r.cancel(errors.Join(errors.New("the simulator has stopped"), exchange.Serve(ctx)))
	})
	return nil
}

// syncLinks starts the links of new shards and stops those of shards that are gone. The feed's lock is held.
func (r *run) syncLinks() {
	for l, stop := range r.links {
		if len(l.shard.load().topics) == 0 {
			stop(&ending{reason: "the connection is no longer needed", blame: nobody})
			delete(r.links, l)
		}
	}
	for _, s := range r.feed.shards {
		for _, l := range s.links {
			if r.links[l] == nil {
				ctx, stop := context.WithCancelCause(r.ctx)
				r.links[l] = stop
				spawn(ctx, &r.goroutines, func(ctx context.Context) {
					r.feed.awaitDialling(ctx)
					r.awaitFirstList(ctx)
					l.maintain(ctx, r)
				})
			}
			l.changed.Send()
		}
	}
	for _, c := range r.open {
		c.work.Send()
	}
	r.feed.noteConnected()
}

func (r *run) handle(demand frame.Demand) {
	if demand.Fetch.Kind == venue.Missed {
		if r.feed.settings.Venue.TradePages != nil { // the demand may be from before a reload
			spawn(r.ctx, &r.goroutines, func(ctx context.Context) { r.pager.deliver(ctx, demand) })
		}
		return
	}
	if demand.Conn == frame.AllConnections {
		r.feed.locked(func() {
			for _, c := range r.open {
				c.end(&ending{reason: demand.Redial, blame: overload})
			}
		})
		return
	}
	var c *connection
	r.feed.locked(func() { c = r.open[demand.Conn] })
	switch {
	case c == nil:
	case demand.Redial != "":
		if demand.Afresh {
			c.link.afresh.Store(true)
		}
		c.end(&ending{reason: demand.Redial, blame: unhealthy})
	case demand.Fetch.Kind != "":
		c.queueResync(resync(demand.Fetch))
	default:
		c.queueResync(resync{Topic: demand.Resubscribe})
	}
}

func (r *run) stop() {
	f := r.feed
	cause := context.Cause(r.ctx)
	reason := whyStopped(cause)
	f.locked(func() { f.run = nil })
	r.cancel(nil)
	r.goroutines.Wait()
	for _, share := range r.shares {
		share.Leave()
	}
	if r.fetcher != nil {
		r.fetcher.close()
		r.pager.close()
	}
	f.locked(func() {
		f.stopped = reason
		f.report(frame.Stopped, 0, frame.Detail{Reason: reason})
		if errors.Is(cause, supervise.ErrTerminated) {
			f.forgetFailures()
		}
	})
}

// forgetFailures lets the next start try everything at once, but for a host that has asked to be
// left alone. The feed's lock is held.
func (f *Feed) forgetFailures() {
	f.refusals.keepOnly(newAssignment())
	for _, s := range f.shards {
		for _, l := range s.links {
			l.startAfresh()
		}
	}
}

func whyStopped(cause error) string {
	switch {
	case errors.Is(cause, ErrMoving):
		return ErrMoving.Error()
	case errors.Is(cause, supervise.ErrShutdown):
		return "the feed is shutting down"
	case errors.Is(cause, supervise.ErrTerminated), errors.Is(cause, context.Canceled):
		return "the feed is stopped"
	case errors.Is(cause, supervise.ErrSiblingFailed):
		return "the feed is restarting"
	default:
		return "the feed crashed"
	}
}

// spawn runs do in a goroutine of the group. A panic there is the feed's exit.
func spawn(ctx context.Context, group *sync.WaitGroup, do func(context.Context)) {
	group.Add(1)
	supervise.Go(ctx, func(ctx context.Context) error {
		defer group.Done()
		do(ctx)
		return nil
	})
}
