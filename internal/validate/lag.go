package validate

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
)

const (
	lagWindow = int64(time.Second)
	// lateRun is how many events in a row must be late, since single late prints are normal.
	lateRun = 3
	// latePrint is how far back in time a stock's print must lie to be a late report.
	latePrint = int64(10 * time.Second)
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
type streak checkpoint.Streak

// extend adds an event, and reports whether the run has reached both count and span.
func (s *streak) extend(now int64, count int, span int64) bool {
	if s.Count++; s.Count == 1 {
		s.Since = now
	}
	return s.Count >= count && now-s.Since >= span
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

// A pace is how current a connection is. Its JSON is part of the checkpoint.
type pace struct {
	// All that the venue sent before Current has been read. Stamped is the same by timestamps alone.
	Current int64 `json:"current,omitzero"`
	Stamped int64 `json:"stamped,omitzero"`
	// Behind holds for all that it carries, and Overdue is the run of frames that were over the limit.
	Behind  overLimit `json:"behind,omitzero"`
	Overdue streak    `json:"overdue,omitzero"`
}

func (c *connection) isBehind() bool { return c.pace.Behind != 0 }

func (v *Validator) maxLag() int64 { return int64(v.description.MaxLag) }

// leaderPatience is how long the connection that a stream follows may bring nothing while another has
// something newer.
func (v *Validator) leaderPatience() int64 { return min(patience, cmp.Or(v.maxLag()/2, patience)) }

// measure sets the event's Delay by its timestamp, and reports whether the connection can still be trusted.
func (v *Validator) measure(conn *connection, s *stream, e *event.Event) bool {
	waited := int64(v.frame.Waited)
	if !showsLag(conn, s, e) || conn.lag.windows == 0 && waited > v.maxLag() { // which must not be learned as usual
		return v.checkPace(conn)
	}
	lag := v.now() - e.Time
	v.counts.Lag = time.Duration(lag)
	if v.maxLag() == 0 {
		return true
	}
	if conn.lag.observe(v.now(), lag, v.maxLag()) {
		v.giveUp(conn)
		return false
	}
	e.Delay = max(lag-conn.lag.usual, 0)
	conn.pace.Stamped = max(conn.pace.Stamped, v.now()-e.Delay)
	return v.checkPace(conn)
}

// showsLag reports whether the event's timestamp says when the venue sent it. It marks a late print: a
// connection that lags keeps its order, so a trade from well before what it has brought is old in itself.
func showsLag(conn *connection, s *stream, e *event.Event) bool {
	if s == nil || e.Time == 0 || e.Snapshot {
		return false
	}
	switch e.Kind {
	case event.Trade:
		e.Late = e.Late || s.validator.description.Venue.Stocks && e.Time+conn.lag.usual < conn.pace.Stamped-latePrint
		return !e.Late
	case event.Quote, event.Figures:
		return !s.checker.(*values).isStanding(conn, e)
	}
	return e.Kind == event.Book
}

// checkPace takes the frame in hand as evidence of how current the connection is, and reports whether
// it can still be trusted.
func (v *Validator) checkPace(conn *connection) bool {
	p, limit, wasBehind := &conn.pace, v.maxLag(), conn.isBehind()
	v.waited = min(int64(v.frame.Waited), v.now()-p.Stamped)
	p.Current, v.counts.Waited = v.now()-v.waited, time.Duration(v.waited)
	if limit == 0 || v.waited <= limit {
		p.Overdue = streak{}
	} else if p.Overdue.extend(v.now(), lateRun, limit/20) {
		v.giveUp(conn)
		return false
	}
	if p.Behind.update(v.now(), v.waited, limit) && !wasBehind {
		v.reviewLateness() // while catching up waits for a tick, by when more of the backlog has gone
	}
	return true
}

func (v *Validator) giveUp(conn *connection) {
	v.demands.Raise(frame.Demand{Conn: conn.id, Redial: v.lagReason})
	if !conn.lag.inherited && conn.lag.windows > 0 {
		v.lastLag = lastLag{conn.lag.usual, v.now() + lagMemory}
	}
	v.close(conn, v.lagReason)
}
