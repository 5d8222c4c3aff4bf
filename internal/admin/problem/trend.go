package problem

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/admin"
)

const (
	// A feed is flooded with floodRejects within window, and flaps with flapReconnects for each connection.
	window         = time.Minute
	floodRejects   = 30
	flapReconnects = 4
	// It keeps losing trades with gaps in that many seconds of it. One outage makes many gaps at once.
	lossySeconds = 5

	// A feed lags once it has been lagLimit later than usual for lagSpan. What is usual is the least lag
	// that has held for lagSpan within lagMemory, since clocks differ and some feeds are delayed by design.
	lagLimit  = 2 * time.Second
	lagSpan   = 5 * time.Second
	lagMemory = time.Hour
)

var (
	feedLagging  = Declare("feed_lagging", Warning)
	feedFlapping = Declare("feed_flapping", Warning)
	rejectsFlood = Declare("rejects_flood", Warning)
	losingTrades = Declare("losing_trades", Warning)
)

// A trend is what shows of a feed only over time.
type trend struct {
	rejects, reconnects, gaps rate
	lag                       lagHistory
}

func checkTrend(s *Survey, feed *admin.Feed, t *trend) {
	subject := FeedSubject(feed.Name)
	var rejects uint64
	for _, count := range feed.Rejects {
		rejects += count
	}
	if count, since := t.rejects.observe(s.Now, rejects); count >= floodRejects {
		s.Add(New(rejectsFlood, subject, "%d frames or events were rejected in the last minute; /v1/rejects has the newest, with the reasons", count).since(since))
	}
	if count, since := t.reconnects.observe(s.Now, uint64(feed.Reconnects)); count >= flapReconnects*uint64(max(len(feed.Connections), 1)) {
		s.Add(New(feedFlapping, subject, "it has reconnected %d times in the last minute%s", count, because(feed.LastError)).since(since))
	}
	if count, since := t.gaps.observe(s.Now, feed.Gaps); len(t.gaps.rises) >= lossySeconds {
		s.Add(New(losingTrades, subject, "it keeps losing trades, with %d gaps in the last minute", count).since(since))
	}
	if len(feed.Connections) > 0 { // a replay's lag is long past
		lag := time.Duration(feed.LagSeconds * float64(time.Second))
		if excess := t.lag.observe(s.Now, lag, feed.Frames); excess > lagLimit && feed.Connected {
			s.Add(New(feedLagging, subject, "its data is %v later than usual", excess.Round(100*time.Millisecond)).after(lagSpan))
		}
	}
}

// A rate follows a counter that starts at 0.
type rate struct {
	total uint64
	// rises are those within the window, oldest first, and at most one for each surveyEvery.
	rises []rise
}

type rise struct {
	at time.Time
	by uint64
}

// observe returns by how much the counter has risen within the window, and when it first did.
func (r *rate) observe(now time.Time, total uint64) (count uint64, since time.Time) {
	if total < r.total { // the counter has been replaced
		r.total = 0
	}
	r.rises = slices.DeleteFunc(r.rises, func(old rise) bool { return now.Sub(old.at) >= window })
	if last := len(r.rises) - 1; last >= 0 && now.Sub(r.rises[last].at) < surveyEvery {
		r.rises[last].by += total - r.total
	} else if total > r.total {
		r.rises = append(r.rises, rise{now, total - r.total})
	}
	r.total = total
	for _, rise := range r.rises {
		count, since = count+rise.by, earliest(since, rise.at)
	}
	return count, since
}

// A lagHistory learns a feed's usual lag.
type lagHistory struct {
	usual   time.Duration
	learned time.Time
	// most is the greatest lag since opened.
	most   time.Duration
	opened time.Time
	// frames is the feed's count, which last rose at heard.
	frames uint64
	heard  time.Time
}

// observe returns how much later than usual the feed is. One that has gone quiet is not late, whatever
// its last frame was.
func (h *lagHistory) observe(now time.Time, lag time.Duration, frames uint64) (excess time.Duration) {
	if frames != h.frames {
		h.frames, h.heard = frames, now
	}
	if now.Sub(h.heard) >= lagSpan {
		return 0
	}
	if h.opened.IsZero() {
		h.opened, h.most = now, lag
	}
	if h.most = max(h.most, lag); now.Sub(h.opened) >= lagSpan {
		if h.most <= h.usual || now.Sub(h.learned) >= lagMemory {
			h.usual, h.learned = h.most, now
		}
		h.opened, h.most = now, lag
	}
	if h.learned.IsZero() {
		return 0
	}
	return lag - h.usual
}
