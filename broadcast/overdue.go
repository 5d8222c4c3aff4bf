package broadcast

import (
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const overdueReason = "data waited for more than max_lag to be written to this connection"

// NoteFullSocket says that the subscriber's socket was full. Until it has taken all that waits, the age of that
// is its own affair: it is owed every object, and no warning could overtake those in the socket.
func (o *Outbox) NoteFullSocket() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue.socketFull = o.queue.peek() != nil
}

// warnOfDelay deals with objects that have grown late in this queue, as when the process was paused.
// Their stream is stale from there on. A log keeps its objects, and then gets its status; any other
// stream starts afresh.
func (o *Outbox) warnOfDelay() {
	o.hub.locked(func() {
		for _, s := range o.markOverdue() {
			switch {
			case !o.takes(s):
			case s.channel.Keeps != channel.Log:
				o.answer(codec.Reset(s.label, overdueReason))
				o.greet(s)
			default:
				o.confirm(s)
			}
		}
	})
}

// markOverdue rebuilds the queue, and returns the streams that it has made stale.
func (o *Outbox) markOverdue() (streams []*stream) {
	o.mu.Lock()
	defer o.mu.Unlock()
	h, old, late := o.hub, o.queue, map[*stream]bool{}
	o.queue = queue{}
	for it := range old.drain {
		t := it.tag
		if t == nil || t.epoch == nil {
			o.queue.push(it)
			continue
		}
		s, isLog := t.epoch.stream, t.epoch.stream.channel.Keeps == channel.Log
		first := !late[s] && h.now > t.due
		if first {
			late[s], streams = true, append(streams, s)
		}
		if first || late[s] && isLog && t.state.Actionable() {
			seq := t.seq
			if t.state == "" {
				seq--
			}
			stale := record.Status{State: market.Stale, Reason: overdueReason}
			o.queue.push(item{data: h.encoder.Status(s.label, t.epoch.name, seq, stale, time.Now().UnixNano()), account: answers})
		}
		// The subscriber has dropped its value, so it must not resume from there if it is cut off before the fresh start.
		if first && !isLog && o.latest[s] == nil {
			o.queue.push(item{data: codec.Reset(s.label, overdueReason), account: answers})
		}
		if late[s] && !isLog && t.state == market.Removed {
			o.queue.push(item{data: codec.Reset(s.label, overdueReason), account: answers})
		}
		if !late[s] {
			o.queue.push(it)
		} else if isLog && !t.state.Actionable() || t.state == market.Removed {
			o.queue.push(item{data: it.data, account: it.account})
		}
	}
	return streams
}
