package broadcast

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A stream is guarded by the hub's lock, except for its names and channel, which never change.
type stream struct {
	hub        *Hub
	id, folded market.Stream
	name       string
	channel    *channel.Channel

	feed    *feed // nil once removed
	slot    int   // or -1
	present bool  // false for a placeholder, and once removed
	listed  bool
	named   int // how many outboxes have subscribed to it by name

	label codec.Label
	epoch *epoch
	seq   uint64
	reset []byte // announces the current epoch

	// status is the zero Status between a reset and the status that must follow it.
	status        record.Status
	since         int64
	unusableSince int64  // or 0
	encodedStatus []byte // with seq, or nil

	value  value
	chunks chunkQueue
	tap    Tap // or nil

	// best keeps the stream up, if it is consolidated. legs are those of the streams that draw on it.
	best *best
	legs []*leg

	all      []seat
	latest   []*member // the first watching of these have had the newest value
	watching int
}

// An epoch is one run of a stream's numbering.
type epoch struct {
	stream *stream
	name   string
}

func newStream(h *Hub, id market.Stream) *stream {
	// A channel that only a newer node knows is passed on as a log.
	c := cmp.Or(channel.Named(id.Channel), &channel.Channel{Name: id.Channel})
	return &stream{hub: h, id: id, folded: fold(id), name: id.String(), channel: c, slot: -1, legs: h.legs[id]}
}

func (s *stream) hasMembers() bool { return len(s.all)+len(s.latest) > 0 }

// outboxes returns those to which the stream is delivered, in either mode.
func (s *stream) outboxes() []*Outbox {
	outboxes := slices.Collect(s.eachFollower)
	for _, m := range s.latest {
		outboxes = append(outboxes, m.outbox)
	}
	return outboxes
}

// startEpoch forgets the stream's past, and resets its subscribers. A status must follow.
func (s *stream) startEpoch(reason string) { s.enterEpoch(s.hub.newEpoch(), 0, reason) }

func (s *stream) enterEpoch(name string, seq uint64, reason string) {
	s.epoch = &epoch{s, name}
	s.feed.history.forget(s)
	s.label, s.seq, s.status, s.value = codec.NewLabel(s.name, s.feed.Simulated), seq, record.Status{}, value{}
	s.retap(reason)
	s.offerStatus()
	if !s.hasMembers() {
		return
	}
	s.reset = codec.Reset(s.label, reason)
	s.deliver(item{data: s.reset, account: answers})
	for o := range s.eachFollower {
		o.followingOf(s).from = seq
	}
	for _, m := range s.latest {
		m.sent, m.owedReset = 0, true
	}
}

// publish makes a record the stream's next. applied is the book that it leads to, if that is at hand.
func (s *stream) publish(r *record.Record, applied *market.Book) {
	h, object := s.hub, r.Object
	if object == nil {
		object = h.encoder.Append(h.scratch[:0], s.label, s.seq+1, r)
		if cap(object) <= maxScratch {
			h.scratch = object
		}
		if r.Last {
			object = codec.MarkLast(object)
		}
	}
	s.seq++
	s.encodedStatus = nil
	// What was prepared is ours to keep, and too large to be copied under the lock.
	object = s.feed.history.add(s, object, r.Object != nil && r.Levels() > largeRecord)
	h.export(s, r, object)
	if charged := s.accountOf(r); charged == flow {
		h.round.add(object, s)
	} else {
		s.deliver(item{data: object, account: charged, tag: &tag{position: position{s.epoch, s.seq}, due: s.feed.due}})
	}
	if r.Last && s.channel.Keeps != channel.Book {
		object = codec.UnmarkLast(object)
	}
	if s.tap != nil {
		s.tap.Object(object)
	}
	s.keep(r, object, applied)
}

// accountOf charges a subscriber's backlog only with what comes at the market's pace. An outage brings
// a gap, or a first value, on every stream at once.
func (s *stream) accountOf(r *record.Record) account {
	switch r.Body.(type) {
	case record.Snapshot:
		return bulk
	case *record.Gap:
		return answers
	}
	switch {
	case r.Levels() > largeRecord, s.feed.Paced, s.feed.follows() && !s.status.ServesValue():
		return bulk
	case s.channel.Keeps == channel.LastValue && !s.status.ServesValue():
		return answers
	}
	return flow
}

func (s *stream) deliver(it item) {
	s.hub.round.commit()
	for o := range s.eachFollower {
		o.push(it)
	}
}

// setStatus tells subscribers the status, if it has changed. since is when it began, or 0 for now.
func (s *stream) setStatus(status record.Status, since int64) {
	if status == s.status {
		return
	}
	s.hub.round.commit()
	if s.feed == nil || !s.feed.isSuspended() { // or the value that waits may be late
		for _, m := range s.latest {
			m.sendPending()
		}
	}
	s.noteStatus(status, since)
	if len(s.all) > 0 {
		s.deliver(s.statusItem())
	}
	s.exportStatus()
	for _, m := range s.latest {
		m.tell()
	}
	s.offerStatus()
}

func (s *stream) noteStatus(status record.Status, since int64) {
	if s.status, s.since, s.encodedStatus = status, since, nil; since == 0 {
		s.since = time.Now().UnixNano()
	}
	s.noteUsability()
	if s.tap != nil {
		s.tap.Status(status, s.since)
	}
	// A log's last trade outlasts a time of being stale in which none was lost, and is not sent again.
	if !status.ServesValue() && (status.State != market.Stale || s.channel.Keeps != channel.Log) {
		s.value = value{}
	}
	if !status.State.Actionable() {
		s.offerStatus()
	}
}

func (s *stream) statusObject() []byte {
	if s.encodedStatus == nil {
		s.encodedStatus = s.hub.encoder.Status(s.label, s.epoch.name, s.seq, s.status, s.since)
		if s.feed != nil && s.feed.Paced {
			s.encodedStatus = codec.MarkPaced(s.encodedStatus)
		}
	}
	return s.encodedStatus
}

// statusItem returns the status to be queued.
func (s *stream) statusItem() item {
	return item{data: s.statusObject(), tag: &tag{position: position{s.epoch, s.seq}, due: s.trustedUntil(), state: s.status.State}, account: answers}
}

// trustedUntil is when what is queued now grows late. A status that invites action holds only as long as its feed does.
func (s *stream) trustedUntil() time.Duration {
	switch {
	case !s.status.State.Actionable():
		return never
	case s.best != nil:
		return max(s.best.deadline(), s.hub.now)
	}
	return max(s.feed.deadline, s.hub.now)
}
