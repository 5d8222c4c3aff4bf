package validate

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
)

const (
	lagWindow = int64(time.Second)
	// lateRun is how many events in a row must be late, since single late prints are normal.
	lateRun = 3
	// lagMemory is how long new connections are held to the usual lag of one that was given up for
	// lagging. A lag that lasts longer is more likely a change of clock.
	lagMemory = int64(5 * time.Minute)
)

// A lagMeter learns how late a connection's data usually is. That absorbs a skewed clock and a
// delayed feed. The usual lag only ever falls, or a slow slide would become the new normal.
type lagMeter struct {
	usual     int64
	inherited bool
	// least holds the least lag of the newest windows that had data. A lag becomes usual only once
	// each of them has reached it, so a few wrong timestamps change nothing.
	least   [3]int64
	windows int
	opened  int64

	late streak
}

type lastLag struct{ usual, until int64 }

func (l lastLag) meter(now int64) lagMeter { return lagMeter{usual: l.usual, inherited: now < l.until} }

// A streak is a run of like events.
type streak struct {
	count int
	since int64
}

// extend adds an event, and reports whether the run has reached both count and span.
func (s *streak) extend(now int64, count int, span int64) bool {
	if s.count++; s.count == 1 {
		s.since = now
	}
	return s.count >= count && now-s.since >= span
}

// observe reports whether all data has lately been more than limit later than usual.
func (m *lagMeter) observe(now, lag, limit int64) bool {
	if m.windows == 0 || now-m.opened >= lagWindow {
		if m.windows >= len(m.least) {
			m.usual = min(m.usual, slices.Max(m.least[:]))
		}
		m.least[m.windows%len(m.least)], m.opened = lag, now
		m.windows++
	}
	current := &m.least[(m.windows-1)%len(m.least)]
	*current = min(*current, lag)
	if m.windows == 1 && !m.inherited {
		m.usual = max(*current, 0)
	}

	if lag-m.usual <= limit {
		m.late = streak{}
		return false
	}
	return m.late.extend(now, lateRun, limit/20)
}

// lags reports whether the event shows the connection to be too far behind, and if so gives it up.
func (v *Validator) lags(conn *connection, e *event.Event) bool {
	if e.Time == 0 || e.Snapshot || e.Kind != event.Trade && e.Kind != event.Quote && e.Kind != event.Book {
		return false
	}
	v.counts.Lag = time.Duration(v.now() - e.Time)
	limit := v.description.MaxLag
	if limit == 0 || !conn.lag.observe(v.now(), int64(v.counts.Lag), int64(limit)) {
		return false
	}
	reason := fmt.Sprintf("data lags by more than max_lag (%v)", limit)
	v.demands.Raise(frame.Demand{Conn: conn.id, Redial: reason})
	if !conn.lag.inherited {
		v.lastLag = lastLag{conn.lag.usual, v.now() + lagMemory}
	}
	v.close(conn, reason)
	return true
}
