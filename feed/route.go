package feed

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/sony/gobreaker/v2"
)

const (
	// deniedPause is the pause after the venue refuses the credentials.
	deniedPause = 15 * time.Minute
	// busyPause is the pause, before jitter, when the key's one connection is in use. A venue may
	// hold the slot of a dead connection for 90 seconds.
	busyPause = 2 * time.Minute
)

// An ending is why a connection ended or could not be made.
type ending struct {
	reason string
	blame  blame
}

func (e *ending) Error() string { return e.reason }

func (e *ending) isOurs() bool { return e.blame == nobody || e.blame == overload }

// blame says how an ending counts.
type blame uint8

const (
	outage    blame = iota // a failure during probation, and none after it
	nobody                 // our own doing
	overload               // lag that our own full queue, pause or lack of CPU explains
	unhealthy              // lag or silence: a failure at any age
	denied                 // the credentials are refused
	busy                   // the key is in use elsewhere
)

// A route is one link's record with one URL. It is guarded by the feed's lock.
type route struct {
	settings *Options
	breaker  *gobreaker.TwoStepCircuitBreaker[struct{}]
	// failures counts on where the breaker's own count starts afresh, so that back-off keeps growing.
	failures  int
	notBefore time.Time
	// skipped means that the wait is long, so that a later route should be taken meanwhile.
	skipped bool
}

func newRoute(settings *Options) *route {
	return &route{settings: settings, breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: max(1, settings.Breaker.OpenFor), // 0 would mean a minute
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return int(counts.ConsecutiveFailures) >= settings.Breaker.Failures
		},
		IsExcluded: func(err error) bool {
			end, ok := errors.AsType[*ending](err)
			return ok && end.isOurs()
		},
	})}
}

func (r *route) isOpen() bool { return r.breaker.State() == gobreaker.StateOpen }

// state is the breaker's as an operator sees it: half-open only while a probe is under way.
func (r *route) state() gobreaker.State {
	state, counts := r.breaker.State(), r.breaker.Counts()
	if state == gobreaker.StateHalfOpen && counts.Requests == counts.TotalExclusions {
		return gobreaker.StateOpen
	}
	return state
}

// scheduleRetry sets the time of the next attempt, after one that ended as given.
func (r *route) scheduleRetry(end *ending) {
	pause := backoff(r.settings.Backoff, r.failures)
	r.skipped = true
	switch end.blame {
	case denied:
		pause = max(pause, deniedPause)
	case busy:
		pause = max(pause, jitter(busyPause))
	default:
		r.skipped = r.isOpen()
	}
	if r.isOpen() {
		pause = max(pause, r.settings.Breaker.OpenFor+time.Millisecond) // at exactly OpenFor it is still open
	}
	r.notBefore = time.Now().Add(pause)
}

// backoff is the pause after so many failures in a row. Its range doubles with each, from Min to
// twice that, and never passes Max.
func backoff(bounds Backoff, failures int) time.Duration {
	ceiling := bounds.Min
	for n := max(1, failures); n > 0 && ceiling < bounds.Max; n-- {
		ceiling *= 2
	}
	return max(bounds.Min, jitter(min(ceiling, bounds.Max)))
}

// jitter returns between half of d and all of it.
func jitter(d time.Duration) time.Duration {
	return d - rand.N(d/2+1)
}
