package validate

import (
	"cmp"
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// restatedPerFrame is about how many levels' worth of streams come back at a time. All at once could take
// so long to publish that they would be late again.
const restatedPerFrame = 100_000

// A lateness is why a stream whose data is otherwise sound must not be acted on. Its JSON is part of
// the checkpoint.
type lateness struct {
	// Reason is empty unless the stream is late.
	Reason string `json:"reason"`
	Since  int64  `json:"since"`
	// Stamped is set if only the timestamp of its own value shows that, which only its next value can
	// undo. Otherwise the stream comes back by itself, once its connection has caught up.
	Stamped overLimit `json:"stamped,omitzero"`
}

// An overLimit is when a delay was last above max_lag, or 0 if it has recovered since.
type overLimit int64

// update reports whether a delay counts as late. Recovery takes half the limit, so that a backlog that
// is draining does not turn live just under it, unless the delay has settled there.
func (o *overLimit) update(now, delay, limit int64) bool {
	if limit > 0 && delay > limit {
		*o = overLimit(now)
	} else if *o != 0 && (delay <= limit/2 || now-int64(*o) > limit) {
		*o = 0
	}
	return *o != 0
}

func (s *stream) isLate() bool { return s.lateness.Reason != "" }

// judgeLateness reports whether a value must not go out as live, and has then told subscribers so.
func (s *stream) judgeLateness(e *event.Event) bool {
	v := s.validator
	switch {
	case v.frame.Kind == frame.Checkpoint:
	case s.isDerived():
		s.lateness = s.symbol.stream(market.Books).lateness
	case s.leader != nil && s.leader.conn.isBehind():
		s.lateness.Stamped = 0
		s.becomeLate(v.lagReason)
	case s.lateness.Stamped.update(s.now(), e.Delay, v.maxLag()):
		s.becomeLate(v.lagReason)
	default:
		s.lateness, v.delay = lateness{}, max(v.delay, e.Delay, v.waited)
	}
	return s.isLate()
}

func (s *stream) becomeLate(reason string) {
	s.lateness.Reason, s.lateness.Since = reason, cmp.Or(s.lateness.Since, s.now())
	s.announce()
	if derived := s.derived(); derived != nil {
		derived.becomeLate(reason)
	}
}

// reviewLateness follows the stream's connections as they fall behind and catch up.
func (s *stream) reviewLateness() {
	prompt := slices.ContainsFunc(s.sources, func(source *source) bool { return !source.conn.isBehind() })
	switch {
	case len(s.sources) == 0:
	case !prompt && !s.isLate() && s.condition.Actionable():
		s.becomeLate(s.validator.lagReason)
	case !prompt, !s.isLate(), s.lateness.Stamped != 0, s.doubted != 0:
	case !s.condition.Actionable():
		s.set(s.condition, s.reason)
	case s.validator.restated < restatedPerFrame && (s.leader == nil || !s.leader.conn.isBehind()):
		before := len(s.validator.out.Records)
		s.checker.restate()
		for _, r := range s.validator.out.Records[before:] {
			s.validator.restated += 5 + r.Levels()
		}
	}
}

// caughtUp follows a time in which the hub said stale for tickd's own delay, and withheld values. What
// the sockets took in meanwhile may be unread, so only a connection that was heard lately counts as prompt.
func (v *Validator) caughtUp() {
	for _, conn := range v.connections {
		if limit := v.maxLag(); limit > 0 && v.now()-conn.pace.Current > limit/2 {
			conn.pace.Behind = overLimit(v.now())
		}
	}
	for _, s := range v.streams {
		if s.told = (record.Status{}); s.condition.Actionable() && !s.isLate() {
			s.lateness = lateness{Reason: v.frame.Reason, Since: cmp.Or(v.frame.Heard, v.now())}
		}
		s.announce()
	}
	v.reviewLateness()
}

func (v *Validator) reviewLateness() {
	for _, s := range v.streams {
		s.reviewLateness()
	}
}
