package feed

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
)

// maxWaits bounds a Status, since a venue may refuse thousands of symbols at once.
const maxWaits = 100

// A Wait is a topic that the venue has refused, or that waits for a resync or a REST snapshot.
type Wait struct {
	Topic  venue.Topic `json:"topic"`
	Reason string      `json:"reason"`
	// Since is when the topic first had to wait, however many attempts have failed after that.
	Since time.Time `json:"since"`
	// NextAttempt is zero while an attempt is under way, or none can be made without a connection.
	// Where many wait for one budget, it is when the first of them may go.
	NextAttempt time.Time `json:"next_attempt,omitzero"`
}

// waits returns the longest wait of each topic, oldest first. No lock is held.
func (f *Feed) waits() []Wait {
	var open []*connection
	running := false
	f.locked(func() {
		if running = f.run != nil; running {
			for _, c := range f.run.open {
				open = append(open, c)
			}
		}
	})
	if !running {
		return nil
	}
	waits := f.refusals.waits()
	for _, c := range open {
		waits = append(waits, c.waits()...)
	}
	slices.SortFunc(waits, func(a, b Wait) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Topic.Symbol, b.Topic.Symbol), cmp.Compare(a.Topic.Channel, b.Topic.Channel))
	})
	seen := map[venue.Topic]bool{}
	return slices.DeleteFunc(waits, func(w Wait) bool {
		repeated := seen[w.Topic]
		seen[w.Topic] = true
		return repeated
	})
}

func (r *refusals) waits() (waits []Wait) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for topic, known := range r.known {
		waits = append(waits, Wait{topic, known.reason, known.since.UTC(), upcoming(known.retryAt)})
	}
	return waits
}

func (c *connection) waits() (waits []Wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for wanted, breaker := range c.resyncs.breakers {
		due, isDue := c.resyncs.due[wanted]
		if !isDue && !breaker.fetching || !c.carries(wanted.Topic) {
			continue
		}
		reason := "it failed a check, and waits for a resync"
		if breaker.fetching {
			reason, due = c.run.fetcher.progress(venue.Fetch(wanted))
		}
		if wanted.Kind == venue.Polled && time.Since(breaker.since) < c.feed.settings.Timeout {
			continue // one is under way much of the time
		}
		waits = append(waits, Wait{wanted.Topic, reason, breaker.since.UTC(), upcoming(due)})
	}
	return waits
}

// progress says why a fetch is not done, and when its next request may go.
func (f *fetcher) progress(fetch venue.Fetch) (reason string, next time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reason = "it waits for a " + string(fetch.Kind) + " over REST"
	job := f.pending[fetch]
	if job == nil {
		return reason, next
	}
	if !job.sent {
		next = time.Now().Add(max(time.Until(job.retryAt), f.host.Delay(budget.REST, job.weight)))
	}
	return cmp.Or(f.obstacle(fetch, job), reason), next
}

// nextDial is zero unless the link is waiting to dial. The feed's lock is held.
func (l *link) nextDial() time.Time {
	r := l.feed.run
	if r == nil || l.attempts > 0 {
		return time.Time{}
	}
	i, wait := l.choose(r)
	return upcoming(time.Now().Add(max(wait, r.shares[i].Delay(budget.Dials, 1))))
}

// upcoming returns a time in UTC, or zero if it has come.
func upcoming(t time.Time) time.Time {
	if !t.After(time.Now()) {
		return time.Time{}
	}
	return t.UTC()
}
