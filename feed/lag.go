package feed

import (
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// maxOwedPongs bounds the pings remembered for a venue that does not answer them.
	maxOwedPongs = 1024
	// inStepPongs is how many pongs in a row must keep step with the newest ping to be taken for
	// its answers.
	inStepPongs = 4
)

// A lagMeter bounds how long a connection's frames have waited, with no help from their timestamps.
// A connection keeps order, so whatever follows the answer to a ping was sent after that ping, and
// whatever is read after the socket was empty arrived after that.
//
// Its times are ages of the connection. The connection's lock guards all but the atomic fields.
type lagMeter struct {
	// limit is max_lag, and pingEvery the longest pause between pings.
	limit, pingEvery time.Duration
	// floor is the earliest that a frame is taken to have been sent. It covers a change of limit.
	floor time.Duration
	// empty is when the socket was last found empty.
	empty atomic.Int64
	// dialTook is two round trips or more.
	dialTook time.Duration

	// answered is when the newest ping that has its answer was sent, and roundTrip is the shortest seen.
	hasAnswered         bool
	answered, roundTrip time.Duration
	// owed holds when each unanswered ping was sent, oldest first.
	owed []time.Duration
	// inStep counts the pongs in a row that came stepDelay after a new ping, the last of them stepPing.
	inStep              int
	stepDelay, stepPing time.Duration
}

func (m *lagMeter) setLimit(now, limit, pingEvery time.Duration) {
	m.floor = now - m.waited(now)
	m.limit, m.pingEvery = limit, pingEvery
}

// waited is frame.Frame.Waited for a frame that is read now.
func (m *lagMeter) waited(now time.Duration) time.Duration {
	if m.limit == 0 {
		return 0
	}
	bound, slack := m.unread(now), m.limit/4
	if m.hasAnswered {
		byPong := now - max(m.floor, m.answered+m.roundTrip)
		// Where the venue allows too few pings, the time between them must not pass for lag.
		bound = max(byPong-max(0, m.pingEvery-slack), min(bound, byPong))
	}
	if bound <= m.limit/2 {
		return max(0, bound-slack) // in health the bound is just the time since the last ping
	}
	return bound
}

// unread is the longest that data can have waited on this machine.
func (m *lagMeter) unread(now time.Duration) time.Duration {
	return now - max(m.floor, time.Duration(m.empty.Load()))
}

// notePing returns a payload by which the ping's answer can be known.
func (m *lagMeter) notePing(now time.Duration) []byte {
	if len(m.owed) == maxOwedPongs {
		m.owed = slices.Delete(m.owed, 0, 1)
	}
	m.owed = append(m.owed, now)
	return strconv.AppendInt(nil, int64(now), 10)
}

// noteEcho takes a pong that repeats its ping's payload. Any other proves nothing.
func (m *lagMeter) noteEcho(now time.Duration, payload []byte) {
	sent, err := strconv.ParseInt(string(payload), 10, 64)
	if i := slices.Index(m.owed, time.Duration(sent)); err == nil && i >= 0 {
		m.settle(now, i)
	}
}

// notePong takes a pong that does not name its ping, and so answers the oldest. After a lost pong
// that would be wrong for good. So pings are spaced at random while any is owed, and pongs that
// keep step with the newest one all the same must be its answers.
func (m *lagMeter) notePong(now time.Duration) {
	if len(m.owed) == 0 {
		return
	}
	newest := len(m.owed) - 1
	sent := m.owed[newest]
	if newest == 0 || sent == m.stepPing || (now-sent-m.stepDelay).Abs() > m.pingEvery/32 {
		m.inStep, m.stepDelay = 0, now-sent
	} else {
		m.inStep++
	}
	m.stepPing = sent
	if m.inStep < inStepPongs {
		m.settle(now, 0)
		return
	}
	m.inStep = 0
	m.settle(now, newest)
}

// settle takes the ping at i as answered, and those before it as skipped.
func (m *lagMeter) settle(now time.Duration, i int) {
	if !m.hasAnswered { // the first pong may be late itself
		m.hasAnswered, m.roundTrip = true, max(m.dialTook, m.pingEvery)
	}
	m.answered, m.roundTrip = m.owed[i], min(m.roundTrip, now-m.owed[i])
	m.owed = slices.Delete(m.owed, 0, i+1)
}
