package subscriber

import (
	"time"

	"github.com/gorilla/websocket"
)

// heard counts a frame from the peer, and reports whether to act on it.
func (c *session) heard() bool {
	now := c.age()
	c.lastHeard.Store(int64(now))
	if !c.withinRate(now) {
		c.end(&tooManyRequests)
	}
	return c.ending.Load() == nil
}

func (c *session) withinRate(now time.Duration) bool {
	const cost = time.Second / requestRate
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.excuseStall(now); c.credit >= cost {
		c.credit -= cost
		return true
	}
	return c.requests.Allow()
}

// excuseStall excuses the time since the last tick if the next is overdue, as it is after a pause
// of the process. It needs mu held.
func (c *session) excuseStall(now time.Duration) {
	if due := time.Duration(c.tickAt.Load()); now-due > stallAfter {
		c.excuse(due-heartbeatAfter, now)
	}
}

// excuse notes a time in which we were not listening. The peer's silence starts afresh, and it may
// exceed the burst by as many frames as the rate allows in that time. It needs mu held.
func (c *session) excuse(from, to time.Duration) {
	c.credit += max(to-max(from, c.excusedTo), 0)
	c.excusedTo = max(c.excusedTo, to)
}

// tick does what has fallen due, and sets the timer for what is next. Traffic never touches the
// timer: it only moves the times that are read here. It is part of the flusher's turn, so silence
// counts only while pings go out.
func (c *session) tick(now time.Duration) error {
	ping, silence := c.setTimer(now)
	switch {
	case silence >= silenceLimit:
		c.endAside(&stoppedAnswering)
	case ping:
		c.unansweredPing.CompareAndSwap(0, int64(now))
		return c.ws.WriteControl(websocket.PingMessage, nil, time.Time{})
	}
	return nil
}

// setTimer sets the next tick, and returns whether a ping is due and how long the peer has been silent.
func (c *session) setTimer(now time.Duration) (ping bool, silence time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil || c.ending.Load() != nil {
		return false, 0
	}
	if c.excuseStall(now); !c.readerWaits {
		silence = now - max(time.Duration(c.lastHeard.Load()), c.excusedTo)
	}
	if ping = now-c.lastPing >= pingEvery; ping {
		c.lastPing = now
	}
	idle := max(now-time.Duration(c.lastSent.Load()), 0)
	wait := min(heartbeatAfter-idle%heartbeatAfter, c.lastPing+pingEvery-now)
	c.tickAt.Store(int64(now + wait))
	c.timer.Reset(wait)
	return ping, silence
}
