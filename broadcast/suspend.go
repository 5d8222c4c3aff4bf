package broadcast

import (
	"math"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A feed's validator decides whether its data can be trusted. The hub overrides that in one way: a feed
// is suspended while tickd itself is behind or cut off, which no status could say in time, since it
// would have to pass the same queues. Its streams are then stale, and only trades are delivered. The
// hub never brings one back: the validator, or the feed's owner, gives each value and status again.

const (
	// behindReason is that of a feed whose data has waited too long inside tickd.
	behindReason = "tickd itself is more than max_lag behind"
	// leastSilence allows for the time between a connected feed's batches, whatever its max_lag.
	leastSilence = time.Second
	never        = time.Duration(math.MaxInt64)
)

// clock is the time by which deadlines are kept.
func (h *Hub) clock() time.Duration { return time.Since(h.started) }

func (f *feed) isSuspended() bool { return f.suspension.State != "" }

// Suspend makes the feed's streams stale until a batch that Restates them.
func (h *Hub) Suspend(feed, reason string) {
	h.locked(func() {
		if f := h.feeds[feed]; f != nil && !f.follows() && f.consolidation == nil {
			h.suspend(f, reason)
		}
	})
	h.Expire()
}

// Interrupt is Suspend for a feed of which a batch was lost. Each log also gets a gap.
func (h *Hub) Interrupt(name, reason string) {
	h.Suspend(name, reason)
	h.writeTo(name, func(f *feed) {
		gap := record.Record{Body: &record.Gap{Reason: reason}, Received: time.Now().UnixNano()}
		h.eachOf(f, func(s *stream) {
			if gap.Channel = s.channel; s.present && s.channel.Keeps == channel.Log && !f.follows() && !f.inherits {
				s.publish(&gap, nil)
			}
		})
	})
}

// Suspension returns why and since when the feed is suspended, or "" if it is not or another node runs it.
func (h *Hub) Suspension(feed string) (reason string, since time.Time) {
	h.locked(func() {
		if f := h.feeds[feed]; f != nil && !f.follows() {
			reason, since = f.suspension.Reason, f.suspended
		}
	})
	return reason, since
}

// suspend leaves it to Expire to tell the subscribers.
func (h *Hub) suspend(f *feed, reason string) {
	if !f.isSuspended() {
		f.suspension, f.untold, f.due = record.Status{State: market.Stale, Reason: reason}, true, never
		f.suspended = time.Now()
		h.nextDeadline.Store(0)
	}
}

// setDeadlines notes by when the records in hand must have gone out, and by when more must have come.
func (h *Hub) setDeadlines(f *feed, arrived time.Time, delay time.Duration, connected bool) {
	h.checkDeadline(f)
	f.arrived, f.due, f.deadline = arrived, never, never
	if f.MaxLag == 0 || f.isSuspended() {
		return
	}
	at := arrived.Sub(h.started)
	// What the validator has only just let through still gets a moment to leave.
	if f.due = at + max(f.MaxLag-delay, f.MaxLag/20); connected {
		h.setDeadline(f, at+max(f.MaxLag, leastSilence))
	}
}

func (h *Hub) setDeadline(f *feed, deadline time.Duration) {
	f.deadline = deadline
	h.nextDeadline.Store(min(h.nextDeadline.Load(), int64(deadline)))
}

func (h *Hub) checkDeadline(f *feed) {
	if h.now > f.deadline {
		h.suspend(f, behindReason)
	}
}

// checkDue suspends the feed if its records in hand are late, and reports whether it is suspended.
func (h *Hub) checkDue(f *feed) bool {
	if h.now > f.due {
		h.suspend(f, behindReason)
	}
	return f.isSuspended()
}

// Expire suspends each feed that has stopped bringing batches, and returns once the subscribers of every
// suspended feed have been told. Whatever hands out a status calls it first, so that after a pause of
// the process it does not matter which goroutine wakes first. It mostly takes no lock.
func (h *Hub) Expire() { h.expireAt(h.clock()) }

func (h *Hub) expireAt(now time.Duration) {
	for int64(now) >= h.nextDeadline.Load() {
		var untold *feed
		h.locked(func() {
			next := never
			for _, f := range h.feeds {
				if h.checkDeadline(f); f.untold {
					untold, next = f, 0
				} else if !f.isSuspended() {
					next = min(next, f.deadline)
				}
			}
			h.nextDeadline.Store(int64(next))
		})
		if untold == nil {
			return
		}
		h.tellSuspension(untold)
	}
}

func (h *Hub) tellSuspension(f *feed) {
	var turn int
	h.locked(func() { turn = f.resumptions })
	h.eachOf(f, (*stream).suspend)
	h.locked(func() { f.untold = f.untold && f.resumptions != turn })
}

func (f *feed) resume() {
	f.suspension, f.untold, f.due, f.deadline = record.Status{}, false, never, never
	f.resumptions++
}

// suspend brings the stream in line with its feed's suspension, if there is one.
func (s *stream) suspend() {
	f := s.feed
	if !f.isSuspended() || !f.follows() && !isCurrent(s.status) {
		return
	}
	held := s.channel.Keeps != channel.Log && s.status.ServesValue()
	if s.setStatus(f.suspension, 0); held && f.follows() {
		// A client that has been told stale is owed a fresh value, which a node that was not cut off
		// would not send after this position.
		s.startEpoch(f.suspension.Reason)
		s.setStatus(f.suspension, 0)
	}
}

// isCurrent reports whether a status says that the value is being kept up.
func isCurrent(status record.Status) bool {
	return status.ServesValue() && status.State != market.Ended
}
