package feed

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// maxDoublings caps the pause between resubscriptions, at 16 minutes by default.
const maxDoublings = 5

// A resync is a fetch for a topic or, with no kind, a new subscription to it.
type resync venue.Fetch

// resyncs are a connection's small breakers, one for each resync that has been demanded.
type resyncs struct {
	breakers map[resync]*resyncBreaker
	// due holds when each resync that is waiting may start.
	due map[resync]time.Time
}

// A resyncBreaker paces the repeats of one resync. It has failed if it is demanded again soon after.
type resyncBreaker struct {
	failures int
	fetching bool
	// since is the first demand of the present run of failures.
	since, lastDone time.Time
}

// retryPause is the pause after so many failures in a row: back-off, and then an open breaker's.
func retryPause(settings *Options, failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	pause := backoff(settings.Backoff, failures)
	if failures >= settings.Breaker.Failures {
		pause = max(pause, settings.Breaker.OpenFor)
	}
	return pause
}

// resubscribePause goes on growing once the breaker is open, since a resubscription spends requests
// that the connection's other topics need, and OKX allows only 480 an hour.
func resubscribePause(settings *Options, failures int) time.Duration {
	pause := retryPause(settings, failures)
	if doublings := failures - settings.Breaker.Failures; doublings > 0 {
		pause = max(pause, jitter(settings.Breaker.OpenFor<<min(doublings, maxDoublings)))
	}
	return pause
}

// queueResync has a resync started as soon as its breaker allows.
func (c *connection) queueResync(wanted resync) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, settings := &c.resyncs, &c.feed.settings
	if r.breakers == nil {
		r.breakers, r.due = map[resync]*resyncBreaker{}, map[resync]time.Time{}
	}
	if r.breakers[wanted] == nil {
		r.breakers[wanted] = &resyncBreaker{}
	}
	breaker := r.breakers[wanted]
	if breaker.fetching {
		c.run.fetcher.remind(c, venue.Fetch(wanted))
	}
	if _, waiting := r.due[wanted]; waiting || breaker.fetching {
		return
	}
	pause, probation := retryPause, settings.Breaker.Probation
	if wanted.Kind == "" {
		// A topic that fails just after each probation, or never restarts, spends as many requests.
		pause, probation = resubscribePause, max(probation, 2*settings.Breaker.OpenFor)
	}
	if wanted.Kind == venue.Polled || time.Since(breaker.lastDone) > probation { // a poll's repeat is no failure
		breaker.failures, breaker.since = 0, time.Now()
	} else if breaker.failures++; breaker.failures == settings.Breaker.Failures {
		c.log.Warn().Str("symbol", wanted.Topic.Symbol).Msgf("a %s keeps failing its checks; resyncing it less often", wanted.Topic.Channel)
	}
	if breaker.failures > 1 { // a snapshot may well be too old once
		c.requests.explain([]venue.Topic{wanted.Topic}, "the venue has been asked several times, and has sent nothing usable")
	}
	r.due[wanted] = time.Now().Add(pause(settings, breaker.failures))
	c.work.Send()
}

// startResyncs starts those that are due, and returns when the next will be.
func (c *connection) startResyncs() time.Duration {
	next := never
	var again []venue.Topic
	for wanted, due := range c.resyncs.due {
		if wait := time.Until(due); wait > 0 {
			next = min(next, wait)
			continue
		}
		delete(c.resyncs.due, wanted)
		breaker := c.resyncs.breakers[wanted]
		breaker.lastDone = time.Now()
		if wanted.Kind == "" {
			again = append(again, wanted.Topic)
		} else {
			breaker.fetching = c.startFetch(venue.Fetch(wanted))
		}
	}
	c.requests.resubscribe(again)
	return next
}

// startFetch reports false if the venue offers no such thing.
func (c *connection) startFetch(fetch venue.Fetch) bool {
	if fetcher, ok := c.protocol.(venue.Fetcher); ok {
		if request, ok := fetcher.Request(fetch); ok {
			c.run.fetcher.add(c, fetch, request)
			return true
		}
	}
	c.log.Error().Str("symbol", fetch.Topic.Symbol).Msgf("the venue has no REST request for a %s", fetch.Kind)
	return false
}

// noteFetched says that the connection no longer waits for a fetch.
func (c *connection) noteFetched(fetch venue.Fetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	breaker := c.resyncs.breakers[resync(fetch)]
	breaker.fetching, breaker.lastDone = false, time.Now()
}

// carries reports whether the connection is still open and has the topic assigned to it.
func (c *connection) carries(topic venue.Topic) bool {
	assigned := c.link.shard.load()
	topic.Channel = c.feed.settings.Venue.Carrier(topic.Channel)
	return c.ctx.Err() == nil && (assigned.has(topic) || assigned.has(venue.Topic{Channel: topic.Channel, Symbol: market.Any}))
}

// onlyPolls reports whether the connection's socket is to bring no market data.
func (c *connection) onlyPolls() bool {
	isStreamed := func(topic venue.Topic) bool { return !c.feed.settings.Venue.IsOnlyPolled(topic.Channel) }
	return !slices.ContainsFunc(c.link.shard.load().topics, isStreamed)
}
