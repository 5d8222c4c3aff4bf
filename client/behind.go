package client

import (
	"maps"
	"slices"

	"github.com/tickd/tickd/market"
)

const behindReason = "this program is behind: its data has waited too long to be read"

// isLate reports whether the caller is more than MaxLag behind at this moment.
func (c *Client) isLate() bool {
	return c.link != nil && c.link.gauge.lag(c.taken) > c.options.MaxLag
}

// reviewLag notes that the caller has fallen behind or has caught up, and queues the news for one stream.
// One at a time, so that a caller who is slow to read the good news is not given it late. Beyond half
// of MaxLag that news waits for the data, or working on it could put the caller behind again, for ever.
func (c *Client) reviewLag() (queued bool) {
	if c.link == nil {
		return false
	}
	limit := c.options.MaxLag
	if c.behind {
		limit /= 2 // or a caller at the limit would be told at every message
	}
	lag := c.link.gauge.lag(c.taken)
	if behind := lag > limit; behind != c.behind {
		c.behind, c.untold = behind, slices.Sorted(maps.Keys(c.streams.byName))
	}
	if !c.behind && lag > c.options.MaxLag/2 {
		return false
	}
	for len(c.untold) > 0 && len(c.own) == 0 {
		name := c.untold[0]
		c.own, c.untold = c.streams.byName[name].tellLag(name, c.behind), c.untold[1:]
	}
	return len(c.own) > 0
}

// ages reports whether being behind makes the stream unfit to act on.
func (s *stream) ages() bool { return s.state.Actionable() && !s.paced }

// tellLag returns the messages, if any are needed, that make the stream stale or give it back its status.
func (s *stream) tellLag(name string, behind bool) []object {
	if s.toldBehind == behind || !s.ages() {
		return nil
	}
	if s.toldBehind = behind; !behind {
		return []object{s.ownStatus(name, CaughtUp, s.state, s.reason)}
	}
	told := []object{s.ownStatus(name, Behind, market.Stale, behindReason)}
	if s.book != nil {
		told = append(told, s.ownSnapshot(name, Behind))
	}
	return told
}
