package history

import (
	"sync"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const (
	// maxQueued bounds the bytes that wait for a shelf. Each change counts as changeCost more than its object.
	maxQueued, changeCost = 32 << 20, 80

	overflowReason = "history could not be written fast enough"
)

// A change is one thing that has happened to a stream.
type change struct {
	tap    *tap
	kind   changeKind
	object []byte
	at     int64  // when, unless it has an object
	reason string // of a loss, or of a status that serves no value
	maxLag time.Duration
	// sighting goes with a stored candle, and may be nil.
	sighting *sighting
}

type changeKind uint8

const (
	published changeKind = iota
	restated             // a last value
	usable
	unusable
	lost // some of the stream's objects will never be given
	removed
)

// A queue holds what a keeper has yet to take. Once it is full, it holds only each stream's newest state.
type queue struct {
	mu      sync.Mutex
	changes []change
	bytes   int
	// overflows are in order, so that a stream's epochs are.
	overflows []*overflow
	dropped   uint64
	droppedAt time.Time
}

// An overflow stands for the changes to a stream that found no room.
type overflow struct{ loss, value change }

func (q *queue) add(c change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := c.tap
	if c.maxLag = t.feed.MaxLag; c.object == nil {
		// Another node's status may have begun long before this one took the stream up.
		c.at = max(c.at, t.status.at)
		t.status = c
	}
	if q.bytes < maxQueued {
		q.changes, q.bytes = append(q.changes, c), q.bytes+len(c.object)+changeCost
		return
	}
	if t.overflow == nil {
		t.overflow = &overflow{loss: change{tap: t, kind: lost, at: t.now(), reason: overflowReason, maxLag: c.maxLag}}
		q.overflows = append(q.overflows, t.overflow)
	}
	if c.object == nil {
		return
	}
	if q.dropped, q.droppedAt = q.dropped+1, time.Now(); t.channel.Keeps == channel.LastValue {
		c.kind = restated
		t.overflow.value = c // since no other may come for hours
	}
}

// take empties the queue. The caller holds its lock.
func (q *queue) take() []change {
	changes := q.changes
	for _, o := range q.overflows {
		t := o.loss.tap
		t.status.at, t.overflow = max(t.status.at, t.now()), nil
		if changes = append(changes, o.loss); o.value.tap != nil {
			changes = append(changes, o.value)
		}
		changes = append(changes, t.status)
	}
	q.changes, q.bytes, q.overflows = make([]change, 0, len(q.changes)/2), 0, nil
	return changes
}

// A tap queues what happens to a stream in one epoch.
type tap struct {
	queue   *queue
	name    name
	channel *channel.Channel
	epoch   string
	replay  bool
	feed    *record.Feed // under the hub's lock

	// witnesses is nil unless the stream is of stored candles, which are made from trades.
	witnesses witnesses
	trades    market.Stream
	// fromStart means that it has had its epoch's first object. It is set before any is queued.
	begun, fromStart bool

	// These are under the queue's lock. status is the newest change that has no object.
	status   change
	overflow *overflow

	// seen is the keeper's: the newest status that it has taken.
	seen change
}

func newTap(q *queue, feed *record.Feed, id market.Stream, epoch string) *tap {
	t := &tap{queue: q, name: nameOf(feed, id), channel: channel.Named(id.Channel), epoch: epoch, replay: feed.Replay, feed: feed}
	t.status = change{tap: t, kind: unusable, at: t.now(), reason: "the stream is " + string(market.Waiting), maxLag: feed.MaxLag}
	t.seen = t.status
	return t
}

// now is 0 in a replay, whose times are those of its recording.
func (t *tap) now() int64 {
	if t.replay {
		return 0
	}
	return time.Now().UnixNano()
}

func (t *tap) Object(object []byte) {
	c := change{tap: t, kind: published, object: object}
	if t.witnesses != nil {
		if !t.begun {
			t.begun, t.fromStart = true, seqOf(object) == 1
		}
		c.sighting = t.witnesses.sight(t.trades)
	}
	t.queue.add(c)
}

func (t *tap) LastValue(object []byte) {
	if t.channel.Keeps == channel.LastValue || t.channel.Interval > 0 { // a lone trade would seem to be the only one
		t.queue.add(change{tap: t, kind: restated, object: object})
	}
}

func (t *tap) Status(status record.Status, since int64) {
	c := change{tap: t, kind: usable, at: since}
	if !status.ServesValue() {
		if c.kind, c.reason = unusable, "the stream is "+string(status.State); status.Reason != "" {
			c.reason += ": " + status.Reason
		}
	}
	if status.State == market.Removed {
		c.kind = removed
	}
	t.queue.add(c)
}

func (t *tap) Close(reason string) {
	t.queue.add(change{tap: t, kind: lost, at: t.now(), reason: reason})
}
