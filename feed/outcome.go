package feed

import (
	"github.com/sony/gobreaker/v2"

	"github.com/tickd/tickd/internal/frame"
)

// noteOpened makes the connection known to its link, to demands and to the pipeline.
func (c *connection) noteOpened() {
	f, l := c.feed, c.link
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.everUp && l.up == 0 {
		f.health.reconnects++
	}
	l.up++
	l.everUp = true
	c.run.open[c.number] = c
	f.noteConnected()
	f.report(frame.Opened, c.number, c.detail())
	if c.route.failures == 0 {
		c.log.Info().Msg("connected")
	}
}

// noteSuccess ends the connection's probation.
func (c *connection) noteSuccess() {
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	if c.settle == nil {
		return
	}
	c.settle(nil)
	c.settle = nil
	if c.route.failures > 0 {
		c.log.Info().Int("failures", c.route.failures).Msg("recovered; breaker closed")
	}
	if !c.spacesDials.Load() {
		c.host.SpaceDials(0)
	}
	c.route.failures = 0
	c.link.down = nil
}

// noteLeaving settles an attempt that the venue is about to end, so that the next may begin. One
// that is still on probation has failed, or a venue that says so at once would be dialled in a storm.
func (c *connection) noteLeaving() {
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	c.log.Info().Msg("the venue will close the connection; replacing it")
	if c.settle != nil {
		c.recordEnding(&ending{reason: "the venue is closing the connection"})
	}
}

// noteEnded settles the attempt, and tells the pipeline why it is over.
func (c *connection) noteEnded(end *ending) {
	f, l := c.feed, c.link
	f.mu.Lock()
	defer f.mu.Unlock()
	l.attempts--
	if c.run.open[c.number] != nil {
		delete(c.run.open, c.number)
		l.up--
		f.noteConnected()
	}
	end = &ending{reason: f.secrets.clean(end.reason), blame: end.blame}
	wasClosed := c.route.breaker.State() == gobreaker.StateClosed
	c.recordEnding(end)

	if end.blame != nobody {
		c.logChange(end, wasClosed)
		if c.route.isOpen() {
			end.reason = "breaker open: " + end.reason
		}
		l.down = end
		f.health.noteError(end.reason)
	}
	if c.run.ctx.Err() == nil { // otherwise Stopped covers every connection
		l.reportDown(c.number, frame.Detail{URL: c.url, Heard: c.activity.lastHeard()}, end)
	}
}

// logChange logs an ending only if it changes the link's state, so that an outage takes few lines.
func (c *connection) logChange(end *ending, wasClosed bool) {
	isNewKind := c.link.down == nil || c.link.down.blame != end.blame
	switch {
	case end.blame == denied:
		if isNewKind {
			c.log.Error().Str("reason", end.reason).Stringer("retry_every", deniedPause).
				Msg("the venue refused the credentials; check the feed's key, secret and url")
		}
	case c.route.isOpen() && wasClosed:
		c.log.Warn().Str("reason", end.reason).Stringer("open_for", c.feed.settings.Breaker.OpenFor).Msg("breaker open")
	case isNewKind:
		c.log.Warn().Str("reason", end.reason).Msg("not connected; trying again")
	}
}

// recordEnding tells the breaker how the attempt ended, and sets the time of the next. The feed's lock is held.
func (c *connection) recordEnding(end *ending) {
	settle := c.settle
	c.settle = nil
	if settle == nil && !end.isOurs() && end.blame != outage {
		settle, _ = c.route.breaker.Allow() // nil if the breaker is open
	}
	if settle != nil {
		settle(end)
		if !end.isOurs() {
			c.route.failures++
		}
	}
	// The end of a connection that is being replaced must not delay its successor.
	if end.blame != nobody && (settle != nil || !c.retiring.isPassed()) {
		c.route.scheduleRetry(end)
	}
}
