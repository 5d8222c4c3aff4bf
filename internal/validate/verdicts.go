package validate

import (
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const topOnlyReason = "the data has only the best bid and ask, which are served as quotes"

// takeVerdict acts on what a decoder has found out about one stream, or about all on a channel.
func (v *Validator) takeVerdict(conn *connection, e *event.Event) {
	e.Reason = strings.Clone(e.Reason)
	if e.Symbol == market.Any {
		for _, s := range v.streams {
			if t, ok := s.checker.(*trades); ok && t.resumable && e.Kind == event.Continued {
				s.attach(conn) // ahead of its subscription
			}
			if from := s.sourceOn(conn); from != nil && s.channel.Name == e.Channel {
				s.takeVerdict(from, e)
			}
		}
	} else if sym := v.symbolOf(e); sym != nil {
		if s := sym.stream(e.Channel); s != nil && !s.isDerived() {
			s.takeVerdict(s.attach(conn), e)
		}
	}
}

func (s *stream) takeVerdict(from *source, e *event.Event) {
	switch checker := s.checker.(type) {
	case *books:
		if e.Kind == event.Untrusted {
			checker.distrust(from, e)
		}
	case *trades:
		checker.takeVerdict(from, e)
	case interface{ distrustFigures(*source, *event.Event) }:
		if e.Kind == event.Untrusted {
			checker.distrustFigures(from, e)
		}
	}
}

// distrustFigures gives up the source's value, and has it subscribed again unless that would not help.
func (v *values) distrustFigures(from *source, e *event.Event) {
	from.values.newest = nil
	switch {
	case v.leader == nil && v.condition == market.Waiting:
		v.set(market.Waiting, e.Reason)
	case v.leader == nil, v.leader == from:
		v.leader, v.doubted = nil, 0
		v.set(market.Stale, e.Reason)
	}
	if !e.Repairing && from.activity.Frozen == 0 {
		from.activity.Frozen = v.now()
		v.renew(from)
	}
}

// distrust discards the source's book. One that has yet to be served goes on waiting, with the reason.
func (b *books) distrust(from *source, e *event.Event) {
	r := from.replica
	if r.book != nil {
		b.validator.counts.Resyncs++
		if !e.Repairing {
			b.validator.reject(FailedCheck, b.stream, e.Reason)
		}
	}
	r.book, r.repairing, from.since = nil, e.Repairing, b.now()
	switch {
	case b.leader == nil && b.condition == market.Waiting:
		b.set(market.Waiting, e.Reason)
	case b.leader == nil, b.leader == from:
		b.replaceLeader(e.Reason)
	}
	if !e.Repairing {
		b.ask(from)
	}
}

func (t *trades) takeVerdict(from *source, e *event.Event) {
	if t.isUnkeyed() && t.leader != nil && t.leader != from {
		return // its trades are not those delivered
	}
	switch e.Kind {
	case event.TradesLost:
		t.symbol.mayMissResume()
		t.lost(e.Reason)
	case event.Untrusted:
		if t.condition == market.Waiting {
			t.set(market.Waiting, e.Reason)
		} else {
			t.set(market.Stale, e.Reason)
		}
	case event.Continued:
		if t.resumable && len(t.sources) == 1 {
			t.owed, from.trades.behind = "", false
		}
	case event.CaughtUp:
		if t.settle(); !t.condition.Actionable() && t.delivered != 0 {
			if from.conn.isBehind() { // the decoder cannot know how long its frames waited in the socket
				t.becomeLate(t.validator.lagReason)
			}
			t.set(market.Quiet, "") // live comes only after a trade that is new
		} else if t.condition == market.Waiting {
			t.set(market.Waiting, "")
		}
	}
}

// noteResumable marks the trades that would be whole if the next connection went on where this one is
// about to end. That is never so of one that was given up, whose last frames were ignored.
func (v *Validator) noteResumable(conn *connection) {
	if conn.dropped = v.description.Venue.Rules.BuildsBooks; !conn.dropped {
		return
	}
	for _, s := range v.streams {
		if t, ok := s.checker.(*trades); ok && s.sourceOn(conn) != nil {
			s.checkUnreadable()
			t.resumable = t.owed == "" && len(s.sources) == 1
		}
	}
}

// resyncTopic returns the topic to subscribe again for a new snapshot of the book. Where that brings all
// books, it is the same for each, so that their demands merge and are paced as one.
func (b *books) resyncTopic() venue.Topic {
	v := b.validator
	if d := v.description; d.Venue.Rules.BuildsBooks && (d.Venue.Rules.ResyncsAll || v.isWildcard()) {
		return venue.Topic{Channel: market.Books, Symbol: d.Symbols[0]}
	}
	return b.topic()
}

// lose follows a loss of frames, or of a decoder's state, inside tickd.
func (v *Validator) lose(reason string) {
	for _, s := range v.streams {
		s.lost(reason)
	}
	if v.description.Venue.Rules.BuildsBooks {
		for id := range v.connections {
			v.demands.Raise(frame.Demand{Conn: id, Redial: reason, Afresh: true})
		}
	}
}
