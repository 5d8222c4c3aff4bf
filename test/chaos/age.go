package chaos

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// ageSlack is how far past max_lag a value may be, since tickd needs time to notice and to tell.
	ageSlack = time.Second
	lapSpan  = 20 * time.Millisecond
)

// A stopwatch runs only while its client waits on an empty socket, so the time that it counts is
// not the client's own. It is for the goroutine that reads.
type stopwatch struct {
	total time.Duration
	// laps hold what was counted in each of the latest spans of lapSpan.
	laps [2048]lap
}

type lap struct {
	number int64
	waited time.Duration
}

func lapAt(at time.Time) int64 { return at.UnixNano() / int64(lapSpan) }

// add counts one read. Reads give up after lapSpan, so in a much longer one the client was not running.
func (s *stopwatch) add(began, ended time.Time) {
	number, waited := lapAt(began), min(ended.Sub(began), 2*lapSpan)
	l := &s.laps[number%int64(len(s.laps))]
	if l.number != number {
		*l = lap{number: number}
	}
	l.waited += waited
	s.total += waited
}

func (s *stopwatch) between(from, to time.Time) (waited time.Duration) {
	last := lapAt(to)
	for number := max(lapAt(from)+1, last-int64(len(s.laps))); number < last; number++ {
		if l := s.laps[number%int64(len(s.laps))]; l.number == number {
			waited += l.waited
		}
	}
	return waited
}

// A timedConn runs a stopwatch during its reads.
type timedConn struct {
	net.Conn
	ctx   context.Context
	watch *stopwatch
}

func (c timedConn) Read(p []byte) (int, error) {
	for c.ctx.Err() == nil {
		began := time.Now()
		_ = c.SetReadDeadline(began.Add(lapSpan)) // the read reports a closed socket
		n, err := c.Conn.Read(p)
		if c.watch.add(began, time.Now()); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, c.ctx.Err()
}

// ages are what a view needs to tell whether its values are too old.
type ages struct {
	// newest is when the venue made the newest value that has come.
	newest time.Time
	// given is the first value of the present message that was live or quiet, or 0.
	given int64
	// overdue is for how long tickd has talked since the value held passed max_lag.
	overdue time.Duration
}

// give notes that the view's value is now offered as fit to act on.
func (v *view) give() {
	if v.given == 0 {
		v.given = v.number
	}
}

// age counts from when a trade was made, or a quote or book replaced: the venue's current one is
// right however long it has stood.
func (v *view) age(n int64, watch *stopwatch, at time.Time) time.Duration {
	if !v.channel.isLog() {
		n++
	}
	if n > v.listing.newest(v.channel) {
		return 0
	}
	return watch.between(v.listing.time(v.channel, n), at)
}

// checkAge follows each message, which tickd put together no sooner than composed, and for which the
// client waited so long.
func (v *view) checkAge(watch *stopwatch, composed time.Time, waited time.Duration) error {
	maxLag := v.venue.maxLag()
	if n := v.given; n != 0 {
		v.given = 0
		age := v.age(n, watch, composed)
		if v.venue.world.oldest.note(age); age > maxLag+ageSlack {
			return fmt.Errorf("value %d was given as fit to act on when %v old, and max_lag is %v", n, age.Round(time.Millisecond), maxLag)
		}
	}
	var age time.Duration
	if !v.channel.isLog() && v.isActionable() {
		age = v.age(v.number, watch, composed)
	}
	if age <= maxLag {
		v.overdue = 0
		return nil
	}
	// A long silence may be a pause of tickd's process, in which it could say nothing.
	if v.overdue += min(waited, ageSlack/4); v.overdue > ageSlack && age > maxLag+ageSlack {
		return fmt.Errorf("value %d is still %s %v after the venue moved on, and max_lag is %v", v.number, v.state, age.Round(time.Millisecond), maxLag)
	}
	return nil
}

// checkAges follows each message. tickd may be paused between putting a message together and writing
// it, which nothing can mend. So a message is dated by the one before it, or by its newest value.
func (c *client) checkAges() error {
	composed, waited := c.lastMessage, c.watch.total-c.waitedBefore
	c.lastMessage, c.waitedBefore = time.Now(), c.watch.total
	for _, v := range c.views {
		if v.newest.After(composed) {
			composed = v.newest
		}
	}
	for _, v := range c.views {
		if err := v.checkAge(&c.watch, composed, waited); err != nil {
			return v.explain(err)
		}
	}
	return nil
}

// A peak is the longest of many durations.
type peak struct {
	mu      sync.Mutex
	longest time.Duration
}

// note returns the longest so far.
func (p *peak) note(d time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.longest = max(p.longest, d)
	return p.longest
}

// Oldest returns the greatest age of a value that was given as fit to act on.
func (w *World) Oldest() time.Duration { return w.oldest.note(0).Round(time.Millisecond) }

// Slowest returns the longest that a trade took from its venue to a client, in any state and
// whoever was at fault.
func (w *World) Slowest() time.Duration { return w.slowest.note(0).Round(time.Millisecond) }
