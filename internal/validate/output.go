package validate

import (
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// emit adds a record of the stream to the output.
func (s *stream) emit(body record.Body, time, received int64, flags record.Flags) {
	r := s.validator.out.Add()
	r.Body, r.Channel, r.Symbol, r.Slot = body, s.channel, s.symbol.name, s.slot
	r.Time, r.Received, r.Flags = time, received, flags
}

// deliver passes on a good value, which makes the stream live unless it is late. A late trade follows
// the status that says so. Any other late value is withheld, since the next will replace it.
func (s *stream) deliver(e *event.Event, body record.Body, flags record.Flags) {
	late := s.judgeLateness(e)
	if s.isServed() && !s.topOnly && (!late || s.channel.Keeps == channel.Log) {
		s.validator.counts.Events++
		s.emit(body, e.Time, e.Received, flags)
	}
	s.delivered, s.time, s.doubted, s.owesValue = s.now(), e.Time, 0, late
	if s.contradiction != (contradiction{}) {
		s.contradiction = contradiction{}
	}
	if s.leader != nil {
		s.deliveredBy = s.leader.conn
	}
	if s.condition != market.Live || s.told.State != market.Live {
		s.set(market.Live, "")
	}
}

func (s *stream) gap(reason string, missed uint64) {
	s.validator.counts.Gaps++
	s.emit(&record.Gap{Reason: reason, Missed: missed}, 0, s.now(), 0)
}

// restateLog gives no object twice. Live comes only after one, so with none since the stream became late
// it is quiet until its next.
func (s *stream) restateLog() {
	if s.delivered <= s.lateness.Since {
		s.condition = market.Quiet
	}
	s.lateness = lateness{}
	s.announce()
}

func (s *stream) set(condition market.State, reason string) {
	if s.condition, s.reason = condition, reason; !condition.Actionable() {
		s.lateness = lateness{}
	}
	s.announce()
	if derived := s.derived(); derived != nil && !condition.Actionable() {
		derived.set(condition, reason)
	}
}

// announce tells subscribers the status, if it has changed. This alone decides what they are told.
func (s *stream) announce() {
	status := record.Status{State: s.condition, Reason: s.reason}
	switch halt := s.symbol.halt; {
	case s.isLate():
		status = record.Status{State: market.Stale, Reason: s.lateness.Reason}
	case s.repairing && (s.condition.Actionable() || s.condition == market.Waiting):
		status = record.Status{State: market.Stale, Reason: repairReason}
	case halt != nil && (s.condition.Actionable() || s.condition == market.Waiting):
		status = record.Status{State: market.Halted, Reason: halt.reason}
	case s.topOnly && s.condition.Actionable():
		status = record.Status{State: market.Waiting, Reason: topOnlyReason}
	case s.symbol.remark.Reason != "" && s.hasNoSignOfTrading():
		status = record.Status{State: market.Rejected, Reason: s.symbol.remark.Reason}
	}
	if status != s.told && s.isServed() {
		s.tell(status)
	}
}

// hasNoSignOfTrading reports whether the stream has nothing to set against a list that lacks its symbol.
func (s *stream) hasNoSignOfTrading() bool {
	return s.condition == market.Waiting || s.condition == market.Rejected || s.condition == market.Stale && s.delivered == 0
}

func (s *stream) tell(status record.Status) {
	s.told, s.owesValue = status, s.owesValue || !status.ServesValue()
	s.emit(&status, 0, s.now(), 0)
}
