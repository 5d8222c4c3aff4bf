package feed

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/wake"
)

const (
	// longestOverlap is how long a connection runs beside its subscribed successor.
	longestOverlap = 5 * time.Second
	never          = time.Duration(math.MaxInt64)
)

// A link keeps one line of one shard connected. It outlives a run.
type link struct {
	feed  *Feed
	shard *shard
	line  int
	// changed is sent when the shard may have new topics, and when a run starts.
	changed wake.Signal
	// afresh means that the decoder has lost what the next connection would go on from.
	afresh atomic.Bool

	// These are guarded by the feed's lock.
	routes []*route
	// route and url are those of the latest attempt.
	route *route
	url   string
	// up counts open connections: two during a handover. attempts also counts those being dialled.
	up, attempts int
	everUp       bool
	// down is how the last attempt ended, unless one has succeeded since.
	down *ending
	// reporter is the latest attempt's protocol, if its transport counts anything.
	reporter transport.Reporter
}

func newLink(f *Feed, s *shard, line int) *link {
	l := &link{feed: f, shard: s, line: line, changed: wake.NewSignal()}
	l.startAfresh()
	if len(f.settings.URLs) > 0 {
		l.url = f.secrets.publicURL(f.settings.URLs[0])
	}
	return l
}

// startAfresh forgets the link's failures, and the pauses that they have earned.
func (l *link) startAfresh() {
	l.routes, l.down = nil, nil
	for range max(1, len(l.feed.settings.URLs)) {
		l.routes = append(l.routes, newRoute(&l.feed.settings))
	}
	l.route = l.routes[0]
}

// maintain makes one connection after another until ctx ends.
func (l *link) maintain(ctx context.Context, r *run) {
	var old *connection // is due to be replaced, and serves until then
	var last *connection
	for {
		c := l.attempt(ctx, r, l.protocolToFollow(last))
		if last = c; c == nil {
			return
		}
		if old != nil && !l.handOver(old, c) {
			continue
		}
		old = nil
		select {
		case <-c.done:
		case <-c.retiring.passed:
			old = c
			if l.feed.settings.Limits.Exclusive {
				c.retire()
				old = nil
			}
		}
	}
}

// protocolToFollow returns that of a connection that has ended. With several lines there is none, since
// the others have brought what this one missed.
func (l *link) protocolToFollow(last *connection) venue.Protocol {
	if last == nil || l.feed.settings.Lines > 1 || l.afresh.Swap(false) {
		return nil
	}
	select {
	case <-last.done:
		return last.protocol
	default:
		return nil
	}
}

// handOver closes old once its successor is subscribed and has run beside it. It reports false
// if the successor ended first.
func (l *link) handOver(old, successor *connection) bool {
	overlap := longestOverlap
	if age := l.feed.settings.Limits.MaxAge; age > 0 {
		overlap = min(overlap, age/2)
	}
	subscribed := successor.subscribed.passed
	var proving, overlapped <-chan time.Time
	for {
		select {
		case <-subscribed:
			subscribed, proving, overlapped = nil, time.After(overlap/2), time.After(overlap)
		case <-proving:
			old.pingNow() // its pong shows that the two overlapped, even if the market is silent
		case <-overlapped:
			old.retire()
			return true
		case <-old.done:
			return true
		case <-successor.done:
			return false
		}
	}
}

// attempt starts a connection as soon as a route and its host allow. It returns nil if ctx ends.
func (l *link) attempt(ctx context.Context, r *run, previous venue.Protocol) *connection {
	for ctx.Err() == nil {
		var i int
		var wait time.Duration
		l.feed.locked(func() {
			i, wait = l.choose(r)
			l.explainWait(r, i)
		})
		if wait > 0 {
			select {
			case <-time.After(wait):
			case <-l.changed:
				l.repeatDown()
			case <-ctx.Done():
			}
			continue
		}
		if r.shares[i].Wait(ctx, budget.Dials, 1) != nil {
			break
		}
		if c := l.begin(ctx, r, i); c != nil {
			c.previous = previous
			spawn(ctx, &r.goroutines, c.serve)
			return c
		}
	}
	return nil
}

// choose returns the route to dial next, and the wait; after a wait the choice
// must be made again. The feed's lock is held.
func (l *link) choose(r *run) (index int, wait time.Duration) {
	wait = never
	for i, route := range l.routes {
		held, _ := r.shares[i].Held()
		pause := max(held, time.Until(route.notBefore))
		if pause < wait {
			index, wait = i, pause
		}
		if pause == 0 || held == 0 && !route.skipped {
			break
		}
	}
	return index, wait
}

// explainWait says what holds back a link that has had no failure of its own. The feed's lock is held.
func (l *link) explainWait(r *run, index int) {
	if l.up > 0 || l.down != nil {
		return
	}
	_, reason := r.shares[index].Held()
	if reason == "" && r.shares[index].Delay(budget.Dials, 1) > l.feed.settings.Timeout {
		reason = "the host's budget of dials is spent"
	}
	if reason != "" {
		l.down = &ending{reason: "cannot connect: " + reason}
		l.feed.health.noteError(l.down.reason)
		l.reportDown(lastConn.Add(1), frame.Detail{URL: l.url}, l.down)
	}
}

// begin returns a connection that is yet to be dialled, or nil if the breaker does not allow one.
func (l *link) begin(ctx context.Context, r *run, index int) *connection {
	l.feed.mu.Lock()
	defer l.feed.mu.Unlock()
	route := l.routes[index]
	settle, err := route.breaker.Allow()
	if err != nil {
		route.scheduleRetry(&ending{})
		return nil
	}
	l.attempts++
	l.route, l.url = route, l.feed.secrets.publicURL(l.shard.load().urlAt(r.urls[index]))
	return newConnection(ctx, r, l, index, settle)
}

// repeatDown repeats why the link is down, for streams that have been added since.
func (l *link) repeatDown() {
	l.feed.locked(func() {
		if l.up == 0 && l.down != nil {
			l.reportDown(lastConn.Add(1), frame.Detail{URL: l.url}, l.down)
		}
	})
}

// reportDown reports the ending for all the shard's topics. The feed's lock is held.
func (l *link) reportDown(conn uint32, detail frame.Detail, end *ending) {
	select {
	case <-l.changed: // this report covers the change
	default:
	}
	detail.Line, detail.Reason, detail.Topics = l.line, end.reason, l.shard.load().topics
	if end.blame == denied {
		l.feed.report(frame.Refused, conn, detail)
	}
	l.feed.report(frame.Dropped, conn, detail)
}
