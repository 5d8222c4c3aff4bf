package feed

import (
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// behindLately is how long after we were behind that lag is not held against the venue.
	behindLately = 30 * time.Second
	// shortestSleep keeps a loop from spinning on a deadline while the activity's clock stands still.
	shortestSleep = time.Millisecond
	// checksPerTimeout is how often the watchdog wakes. It sees a pause of the process by waking
	// late, so it misses at most one such interval of it.
	checksPerTimeout = 6
)

// activity is what the reader leaves for the watchdog. Its clock starts with the connection and
// stands still while the reader is blocked on our own queue, which is no fault of the venue.
type activity struct {
	start time.Time
	// heard is the clock at the last sign of life, and fed at the last market data.
	heard, fed atomic.Int64
	putting    atomic.Bool
	// blocked is the time spent on a full queue. behind is the connection's age when we last kept
	// the venue waiting, by that or by being paused or short of CPU.
	blocked, behind atomic.Int64
}

func (a *activity) age() time.Duration { return time.Since(a.start) }

func (a *activity) hear(age time.Duration) { a.heard.Store(int64(age) - a.blocked.Load()) }

// lastHeard is in Unix nanoseconds, and may be too early by the time spent blocked.
func (a *activity) lastHeard() int64 {
	if a.start.IsZero() {
		return 0
	}
	return a.start.UnixNano() + a.heard.Load()
}

// noteBlocked takes the time since the last sign of life off the clock.
func (a *activity) noteBlocked() {
	age := int64(a.age())
	a.blocked.Store(age - a.heard.Load())
	a.behind.Store(max(1, age))
}

func (a *activity) clock() time.Duration {
	age := a.age()
	if a.putting.Load() {
		return time.Duration(a.heard.Load())
	}
	return age - time.Duration(a.blocked.Load())
}

func (a *activity) wasBehind() bool {
	at := time.Duration(a.behind.Load())
	return at > 0 && a.age()-at < behindLately
}

// A silence is the time since something last happened, less the pauses of the process.
type silence struct{ since, paused time.Duration }

// measure is told how long the process was paused since its last call.
func (s *silence) measure(now, since, paused time.Duration) time.Duration {
	if since != s.since {
		*s = silence{since: since}
	}
	s.paused = min(s.paused+paused, now-since)
	return now - since - s.paused
}

// watch ends the connection's probation, has it replaced at max_age, and ends it if it falls silent.
func (c *connection) watch() {
	settings := &c.feed.settings
	check := time.NewTimer(0)
	defer check.Stop()
	due := time.Now()
	probation, leaving := time.After(settings.Breaker.Probation), c.leaving.passed
	var asked <-chan struct{}
	var aged <-chan time.Time
	if settings.Limits.MaxAge > 0 {
		aged = time.After(settings.Limits.MaxAge)
	}
	for {
		select {
		case <-check.C:
			wait := max(shortestSleep, c.checkSilence(time.Since(due)))
			due = time.Now().Add(wait)
			check.Reset(wait)
		case <-probation:
			asked = c.asked.passed
		case <-asked:
			asked = nil
			c.noteSuccess()
		case <-aged:
			c.noteSuccess()
			c.retiring.pass()
		case <-leaving:
			leaving = nil
			c.noteLeaving()
			c.retiring.pass()
		case <-c.ctx.Done():
			return
		}
	}
}

// checkSilence ends a connection that has been silent for too long, or says when to check again.
func (c *connection) checkSilence(paused time.Duration) time.Duration {
	settings, now := &c.feed.settings, c.activity.clock()
	left := settings.Timeout - c.unheard.measure(now, time.Duration(c.activity.heard.Load()), paused)
	if left <= 0 {
		c.end(&ending{reason: fmt.Sprintf("nothing heard from the venue for %v", settings.Timeout), blame: unhealthy})
	}
	if settings.RedialAfter > 0 {
		unfed := settings.RedialAfter - c.unfed.measure(now, time.Duration(c.activity.fed.Load()), paused)
		if unfed <= 0 {
			c.end(&ending{reason: fmt.Sprintf("no market data for %v", settings.RedialAfter), blame: unhealthy})
		}
		left = min(left, unfed)
	}
	return min(left, settings.Timeout/checksPerTimeout)
}
