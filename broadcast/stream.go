package broadcast

import (
	"cmp"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A condition is a state and the reason for it.
type condition struct {
	state  market.State
	reason string
}

func (c condition) servesValue() bool {
	return c.state.Actionable() || c.state == market.Halted || c.state == market.Ended
}

// A stream is guarded by the hub's lock, except for its names, which never change.
type stream struct {
	hub        *Hub
	id, folded market.Stream
	name       string

	feed    *feed // nil once removed
	slot    int   // or -1
	present bool  // false for a placeholder, and once removed
	listed  bool

	label []byte // the fields that name the stream in each of its objects
	epoch string
	seq   uint64
	reset []byte // announces the current epoch

	stated condition // by the validator
	doubt  condition // overrides an actionable state until the next value
	masked bool      // by a suspension, until the next value that arrived after it
	shown  condition // to subscribers
	status []byte    // encodes shown and seq, or is nil

	value  value
	chunks chunkQueue

	all      []seat
	latest   []seat // the first watching of these have had the newest value
	watching int
}

func newStream(h *Hub, id market.Stream) *stream {
	return &stream{hub: h, id: id, folded: fold(id), name: id.String(), slot: -1}
}

func (s *stream) hasMembers() bool { return len(s.all)+len(s.latest) > 0 }

// startEpoch forgets the stream's past, and resets its subscribers. A status must follow.
func (s *stream) startEpoch(reason string) { s.enterEpoch(s.hub.newEpoch(), 0, reason) }

func (s *stream) enterEpoch(epoch string, seq uint64, reason string) {
	s.epoch = epoch
	s.feed.history.forget(s)
	s.dropValue()
	s.label, s.seq, s.shown = encodeLabel(s.name, s.feed.Simulated), seq, condition{}
	if !s.hasMembers() {
		return
	}
	s.reset = encodeReset(s.label, reason)
	s.deliver(item{data: s.reset})
	for _, seat := range s.all {
		seat.member.from = seq
	}
	for _, seat := range s.latest {
		seat.member.sent, seat.member.owedReset = 0, true
	}
}

// publish takes any event but a Status. It is current unless it was queued during a suspension.
func (s *stream) publish(e *event.Event, current bool) {
	switch e.Kind {
	case event.Trade, event.Quote:
		s.setValue(s.emit(e), e)
	case event.Book:
		if !s.applyToBook(e, current) {
			return
		}
	case event.Cancel, event.Correction:
		s.retract(s.emit(e), e)
		return
	case event.Gap:
		s.emit(e)
		return
	default:
		return
	}
	if s.doubt.state != "" || s.masked && current {
		s.doubt, s.masked = condition{}, s.masked && !current
		s.announce()
	}
}

func (s *stream) emit(e *event.Event) []byte {
	h := s.hub
	h.scratch = h.encoder.appendEvent(h.scratch[:0], s.label, s.seq+1, e)
	return s.number(h.scratch, flow)
}

// number makes object the stream's next, and returns the lasting copy that subscribers share.
func (s *stream) number(object []byte, charged account) []byte {
	s.seq++
	s.status = nil
	object = s.feed.history.add(s, object)
	s.feed.port.export(object)
	if charged == flow {
		s.hub.round.add(object, s.all)
	} else {
		s.deliver(item{data: object, account: charged})
	}
	return object
}

func (s *stream) deliver(it item) {
	s.hub.round.commit()
	for _, seat := range s.all {
		seat.outbox.push(it)
	}
}

func (s *stream) setStatus(c condition) {
	changed := c != s.stated
	s.stated = c
	s.announce()
	if changed && !c.servesValue() {
		s.dropValue()
	}
}

// truth is the validator's word, unless the hub has its own grounds to say less.
func (s *stream) truth() condition {
	switch {
	case !s.stated.state.Actionable():
		return s.stated
	case s.masked:
		return s.hub.suspension
	case s.id.Channel == market.Books && s.value.book == nil:
		return cmp.Or(s.doubt, condition{market.Stale, "waiting for a snapshot"})
	}
	return cmp.Or(s.doubt, s.stated)
}

// announce tells subscribers the status, if it has changed.
func (s *stream) announce() {
	now := s.truth()
	if now == s.shown {
		return
	}
	if now.servesValue() && s.value.owesSnapshot && s.value.book != nil {
		s.emitSnapshot()
	}
	s.hub.round.commit()
	s.shown, s.status = now, nil
	for _, seat := range s.latest {
		seat.member.sendPending()
	}
	if s.deliver(item{data: s.issueStatus()}); s.present {
		s.feed.port.export(s.status)
	}
	for _, seat := range s.latest {
		seat.member.tell()
	}
}

// issueStatus returns the status object. Whoever reads one that serves no value may drop the book,
// so the next that is sent must be a snapshot.
func (s *stream) issueStatus() []byte {
	if !s.shown.servesValue() {
		s.value.owesSnapshot = true
	}
	if s.status == nil {
		s.status = encodeStatus(s.label, s.epoch, s.seq, s.shown)
	}
	return s.status
}
