package feed

import (
	"errors"
	"fmt"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// A refusedFetch is a reply whose status was not 200.
type refusedFetch struct{ reason, body string }

func (r *refusedFetch) Error() string { return r.reason }

// remind tells a connection that asks again why it is still waiting.
func (f *fetcher) remind(c *connection, fetch venue.Fetch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if job := f.pending[fetch]; job != nil && !f.report(fetch, job, c) && !job.sent {
		c.announce(frame.Overdue, []venue.Topic{fetch.Topic}, "it waits for its turn at the host's REST budget")
	}
}

// obstacle is what has gone wrong for a job, or "". The fetcher's lock is held.
func (f *fetcher) obstacle(fetch venue.Fetch, job *fetchJob) string {
	if _, held := f.host.Held(); held != "" && job.failure == "" && !job.sent {
		return cannotFetch(fetch, held)
	}
	return job.failure
}

func cannotFetch(fetch venue.Fetch, why string) string {
	return fmt.Sprintf("cannot fetch the %s of %s: %s", fetch.Topic.Channel, fetch.Topic.Symbol, why)
}

// report tells the pipeline of a job's obstacle, and reports whether it has one. The fetcher's lock is held.
func (f *fetcher) report(fetch venue.Fetch, job *fetchJob, to ...*connection) bool {
	reason := f.obstacle(fetch, job)
	for _, c := range to {
		if reason != "" && c.carries(fetch.Topic) {
			detail := frame.Detail{Line: c.link.line, Fetch: fetch, Reason: reason}
			if job.refused {
				detail.Topics = []venue.Topic{fetch.Topic}
			}
			c.feed.report(frame.FetchFailed, c.number, detail)
		}
	}
	return reason != ""
}

// noteFailure reports why a request failed, and returns the pause before the next.
func (f *fetcher) noteFailure(fetch venue.Fetch, failures int, err error) time.Duration {
	feed := f.run.feed
	reason := feed.secrets.clean(cannotFetch(fetch, err.Error()))
	pause, noSuchSymbol := retryPause(&feed.settings, failures), false
	if refused, ok := errors.AsType[*refusedFetch](err); ok && feed.settings.Venue.RefusesSymbol != nil && feed.settings.Venue.RefusesSymbol(refused.body) {
		pause, noSuchSymbol = backoff(Backoff{Min: firstRetry, Max: lastRetry}, failures), true
	}
	feed.locked(func() { feed.health.noteError(reason) })
	if failures == 1 {
		feed.log.Warn().Str("reason", reason).Msgf("a %s failed; trying again", fetch.Kind)
	}

	held, _ := f.host.Held()
	f.update(fetch, func(job *fetchJob) {
		job.sent, job.failure, job.refused, job.retryAt = false, reason, noSuchSymbol, time.Now().Add(pause)
		f.report(fetch, job, job.waiting...)
		for other, job := range f.pending {
			if held > 0 && job.failure == "" {
				f.report(other, job, job.waiting...)
			}
		}
	})
	return pause
}
