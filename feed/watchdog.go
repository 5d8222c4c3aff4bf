package feed

import (
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// blockedLately is how long after our own queue was full that lag is not held against the venue.
	blockedLately = 30 * time.Second
	// shortestNap keeps a loop from spinning on a deadline while the pulse's clock stands still.
	shortestNap = time.Millisecond
)

// A pulse is what the reader leaves for the watchdog. Its clock starts with the connection and
// stands still while the reader is blocked on our own queue, which is no fault of the venue.
type pulse struct {
	start time.Time
	// heard is the clock at the last sign of life, and fed at the last market data.
	heard, fed atomic.Int64
	putting    atomic.Bool
	// excused is the time spent blocked, and unblocked the connection's age when that last ended.
	excused, unblocked atomic.Int64
}

func (p *pulse) hear(now time.Time) int64 {
	at := int64(now.Sub(p.start)) - p.excused.Load()
	p.heard.Store(at)
	return at
}

// lastHeard is in Unix nanoseconds, and may be too early by the time spent blocked.
func (p *pulse) lastHeard() int64 {
	if p.start.IsZero() {
		return 0
	}
	return p.start.UnixNano() + p.heard.Load()
}

func (p *pulse) excuse(since time.Time) {
	now := time.Now()
	p.excused.Add(int64(now.Sub(since)))
	p.unblocked.Store(max(1, int64(now.Sub(p.start))))
}

func (p *pulse) clock() time.Duration {
	age := time.Since(p.start)
	if p.putting.Load() {
		return time.Duration(p.heard.Load())
	}
	return age - time.Duration(p.excused.Load())
}

func (p *pulse) wasBlocked() bool {
	at := time.Duration(p.unblocked.Load())
	return at > 0 && time.Since(p.start)-at < blockedLately
}

// watch follows the connection through probation and old age, and ends it if it falls silent.
func (c *connection) watch() {
	settings := &c.feed.settings
	check := time.NewTimer(0)
	defer check.Stop()
	probation, leaving := time.After(settings.Breaker.Probation), c.leaving.passed
	var asked <-chan struct{}
	var aged <-chan time.Time
	if settings.Limits.MaxAge > 0 {
		aged = time.After(settings.Limits.MaxAge)
	}
	for {
		select {
		case <-check.C:
			check.Reset(max(shortestNap, c.checkPulse()))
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

// checkPulse ends a connection that has been silent for too long, or says when to check again.
func (c *connection) checkPulse() time.Duration {
	settings, now := &c.feed.settings, c.pulse.clock()
	left := settings.Timeout - (now - time.Duration(c.pulse.heard.Load()))
	if left <= 0 {
		c.end(&ending{reason: fmt.Sprintf("nothing heard from the venue for %v", settings.Timeout), blame: unhealthy})
	}
	if settings.RedialAfter > 0 {
		unfed := settings.RedialAfter - (now - time.Duration(c.pulse.fed.Load()))
		if unfed <= 0 {
			c.end(&ending{reason: fmt.Sprintf("no market data for %v", settings.RedialAfter), blame: unhealthy})
		}
		left = min(left, unfed)
	}
	return left
}
