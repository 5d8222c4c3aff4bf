package client

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tickd/tickd/market"
)

const (
	pingID      = "ping"
	pingRequest = `{"op":"ping","id":"` + pingID + `"}`
	// pingsPerLag is how many pings go out in MaxLag. No more may be unanswered, so a caller that has
	// stopped reading falls silent, and the daemon can drop it.
	pingsPerLag = 4
	// leastMaxLag keeps pings well within the daemon's limit on requests.
	leastMaxLag = 100 * time.Millisecond
	// heartbeatAfter is the daemon's, whose own heartbeats do not come while it has pings to answer.
	heartbeatAfter = 5 * time.Second
)

// A gauge measures how far behind one connection's caller is, by this machine's clock alone. The daemon
// answers a ping behind all that it owes, so a caller who has got that far has the market as of that ping.
type gauge struct {
	mu         sync.Mutex
	asOf       time.Time   // zero until the subscription is answered
	unanswered []time.Time // when each ping was sent
	ahead      []milestone // answers that the caller has yet to reach
}

// A milestone is an answer to the ping sent at asOf, which came after so many objects.
type milestone struct {
	objects int
	asOf    time.Time
}

// start begins to measure, from when the subscription was sent. Later calls do nothing.
func (g *gauge) start(subscribed time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asOf.IsZero() {
		g.asOf = subscribed
	}
}

// ask reports whether a ping is to be sent now.
func (g *gauge) ask() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.asOf.IsZero() || len(g.unanswered) == pingsPerLag {
		return false
	}
	g.unanswered = append(g.unanswered, time.Now())
	return true
}

// answer notes that the oldest ping was answered after so many objects.
func (g *gauge) answer(objects int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.unanswered) == 0 {
		return
	}
	if last := len(g.ahead) - 1; last >= 0 && g.ahead[last].objects == objects {
		g.ahead = g.ahead[:last]
	}
	g.ahead, g.unanswered = append(g.ahead, milestone{objects, g.unanswered[0]}), g.unanswered[1:]
}

// lag returns the most that a caller who has taken so many objects can be behind.
func (g *gauge) lag(taken int) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.ahead) > 0 && g.ahead[0].objects <= taken {
		g.asOf, g.ahead = g.ahead[0].asOf, g.ahead[1:]
	}
	if g.asOf.IsZero() {
		return 0
	}
	return max(time.Since(g.asOf), time.Since(g.asOf.Round(0))) // the monotonic clock stops while the machine sleeps
}

// answersPing is also true of the error with which an older daemon answers, in the same place.
func (o *object) answersPing() bool { return o.Stream == "" && o.ID == pingID }

func (l *link) keepPinging(ctx context.Context, every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if l.gauge.ask() {
			_ = l.send([]byte(pingRequest)) // the read reports a broken connection
		}
		l.beat()
	}
}

func (l *link) beat() {
	select {
	case l.pulse <- struct{}{}:
	default:
	}
}

// sift gives the answers to pings to the gauge, and returns the objects that are for the caller.
func (l *link) sift(frame []object, subscribed time.Time) []object {
	kept, now := frame[:0], time.Now()
	for _, o := range frame {
		switch {
		case o.Type == "subscribed", o.Code == "unknown_stream": // the stream may be asked for again, much later
			l.gauge.start(subscribed)
		case o.answersPing():
			l.gauge.answer(l.passed)
			if l.beat(); now.Sub(l.passedAt) < heartbeatAfter || len(l.frames) > 0 {
				continue
			}
			o = object{Message: market.Message{Type: "heartbeat", Time: cmp.Or(o.Time, now.UTC())}}
		}
		if kept, l.passedAt = append(kept, o), now; o.Type != "heartbeat" {
			l.passed++
		}
	}
	return kept
}
