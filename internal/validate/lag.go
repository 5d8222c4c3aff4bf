package validate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

const (
	lagWindow = int64(time.Second)
	// lateRun is how many events in a row must be late, since single late prints are normal.
	lateRun = 3
	// latePrint is how old a print must be to count as a late report.
	latePrint = int64(10 * time.Second)
	// longestPingGap allows for venues that limit how often they may be pinged.
	longestPingGap = int64(1500 * time.Millisecond)
	// New connections are held to the lag that was usual. Once they are given up for it, that lasts for
	// as long as their data was late, and at least lagMemory. A lag that outlasts this, or is over
	// longestRealLag, is more likely a change of clock.
	lagMemory      = int64(5 * time.Minute)
	longestRealLag = int64(24 * time.Hour)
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

// A lastLag is the usual lag of the connection that was last prompt, and until when it binds new ones.
type lastLag struct{ usual, until int64 }

const forever = math.MaxInt64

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

func (m *lagMeter) isKnown() bool { return m.windows > 0 || m.inherited }

// isSound reports whether the usual lag can be relied on: it is small, or it has been borne out.
func (m *lagMeter) isSound(limit int64) bool { return m.usual <= limit/2 || m.windows > len(m.least) }

// showsClockPutRight reports whether stamps that were far ahead of our clock now agree with it.
func (m *lagMeter) showsClockPutRight(lag, limit int64) bool {
	return m.usual < -2*limit && max(lag, -lag) <= limit/2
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
	// Answers means that it has answered a ping.
	Answers bool `json:"answers,omitzero"`
}

func (c *connection) isBehind() bool { return c.pace.Behind != 0 }

func (v *Validator) maxLag() int64 { return int64(v.description.MaxLag) }

// doubtPatience is how long a stream stays live after a frame that may have held its next value.
func (v *Validator) doubtPatience() int64 { return min(patience, cmp.Or(v.maxLag(), patience)) }

// leaderPatience is how long the connection that a stream follows may bring nothing while another has
// something newer.
func (v *Validator) leaderPatience() int64 { return min(patience, cmp.Or(v.maxLag()/2, patience)) }

// measure sets the event's Delay by its timestamp, and reports whether the connection can still be trusted.
func (v *Validator) measure(conn *connection, s *stream, e *event.Event) bool {
	if conn.pace.Stamped > v.now() { // the clock has been set back
		conn.pace.Stamped = 0
	}
	if !v.showsLag(conn, s, e) {
		return v.checkPace(conn)
	}
	lag := v.now() - e.Time
	if v.counts.Lag = time.Duration(lag); v.maxLag() > 0 {
		if conn.lag.observe(v.now(), lag, v.maxLag()) {
			if v.giveUp(conn, lag-conn.lag.usual); conn.lag.showsClockPutRight(lag, v.maxLag()) {
				v.lastLag = lastLag{}
			}
			return false
		}
		if e.Delay = max(lag-conn.lag.usual, 0); e.Delay <= v.maxLag() && conn.lag.isSound(v.maxLag()) {
			v.lastLag = lastLag{conn.lag.usual, forever}
		}
		conn.pace.Stamped = max(conn.pace.Stamped, v.now()-e.Delay)
	}
	return v.checkPace(conn)
}

// showsLag reports whether the event's timestamp says when the venue sent it. It marks late prints.
func (v *Validator) showsLag(conn *connection, s *stream, e *event.Event) bool {
	switch {
	case s == nil || e.Time == 0 || e.Snapshot && !s.isRoutineSnapshot(conn, e) || e.Late || e.Backfill:
		return false
	case conn.lag.windows == 0 && int64(v.frame.Waited) > v.maxLag(): // which must not be learned as usual
		return false
	case e.Kind == event.Trade && v.maxLag() > 0:
		return !v.isOldPrint(conn, s, e)
	case e.Kind == event.Quote, e.Kind == event.Figures:
		value, isValue := s.checker.(interface {
			isStanding(*connection, *event.Event) bool
		})
		return isValue && !value.isStanding(conn, e) // the entries of a log may be reported late
	}
	return e.Kind == event.Trade || e.Kind == event.Book
}

// isRoutineSnapshot reports whether a snapshot stands in for an update. One that is repeated, or answers
// the subscription, may carry the time of the last change, however long ago.
func (s *stream) isRoutineSnapshot(conn *connection, e *event.Event) bool {
	switch v := s.validator; {
	case e.Kind != event.Book || !v.description.Venue.Rules.OnlySnapshots:
		return false
	case s.condition.Actionable() && e.Time == s.time:
		return s.lateness.Stamped != 0
	default:
		return !s.isOpening(conn) || !v.isOld(conn, e)
	}
}

// age is how much older the event is than is usual on the connection.
func (v *Validator) age(conn *connection, e *event.Event) int64 {
	if conn.lag.isKnown() {
		return v.now() - e.Time - conn.lag.usual
	}
	return v.now() - e.Time
}

func (v *Validator) isOld(conn *connection, e *event.Event) bool {
	return v.age(conn, e) > min(latePrint, v.maxLag())
}

func (v *Validator) isOffExchange(e *event.Event) bool {
	return e.Exchange != "" && e.Exchange == v.description.Venue.Rules.OffExchange
}

// isOldPrint reports whether a trade is old in itself, and not for its way here. It flags one that is
// known to be late.
func (v *Validator) isOldPrint(conn *connection, s *stream, e *event.Event) bool {
	if !v.isOld(conn, e) {
		return false
	}
	known, age := conn.lag.isKnown(), v.age(conn, e)
	if v.description.Venue.Stocks {
		// A connection that lags keeps its order, so it brings nothing from well before what it has brought.
		// What was traded off the exchanges is reported late every day.
		e.Late = age > latePrint && (v.isOffExchange(e) || v.now()-age < conn.pace.Stamped-latePrint)
		return e.Late
	}
	// Some venues answer a subscription with the last trade, however old.
	if !s.isOpening(conn) {
		return false
	}
	e.Late = known && age > latePrint
	return e.Late || !known
}

// isOpening reports whether the connection has only just been subscribed to the stream, and has brought
// it nothing yet.
func (s *stream) isOpening(conn *connection) bool {
	from := s.sourceOn(conn)
	return from == nil || from.activity.Heard == 0 && s.now()-from.since < patience || s.now()-from.activity.Renewed < patience
}

// checkSilence finds the connections whose pings are no longer answered in time, though nothing late has come.
func (v *Validator) checkSilence() {
	for _, conn := range v.connections {
		if p := &conn.pace; p.Answers && v.maxLag() > 0 && v.now()-p.Current > max(v.maxLag(), longestPingGap) {
			p.Behind = overLimit(v.now())
		}
	}
}

// checkPace takes the frame in hand as evidence of how current the connection is, and reports whether
// it can still be trusted.
func (v *Validator) checkPace(conn *connection) bool {
	p, limit, wasBehind := &conn.pace, v.maxLag(), conn.isBehind()
	if v.waited = int64(v.frame.Waited); conn.lag.isSound(limit) {
		v.waited = min(v.waited, v.now()-p.Stamped)
	}
	p.Current, v.counts.Waited = v.now()-v.waited, time.Duration(v.waited)
	if limit == 0 || v.waited <= limit {
		p.Overdue = streak{}
	} else if p.Overdue.extend(v.now(), lateRun, limit/20) {
		v.giveUp(conn, v.waited)
		return false
	}
	if p.Behind.update(v.now(), v.waited, limit) && !wasBehind {
		v.reviewLateness() // falling behind cannot wait for the next tick, as catching up does
	}
	return true
}

func (v *Validator) giveUp(conn *connection, late int64) {
	v.demands.Raise(frame.Demand{Conn: conn.id, Redial: v.lagReason})
	if late > longestRealLag {
		late = 0
	}
	if v.lastLag.until == forever || !conn.lag.inherited && conn.lag.windows > 0 {
		v.lastLag = lastLag{conn.lag.usual, v.now() + max(late, lagMemory)}
	}
	v.close(conn, market.Stale, v.lagReason)
}
