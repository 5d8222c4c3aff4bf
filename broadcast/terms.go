package broadcast

import (
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
)

// terms say how a stream is delivered. The zero value is not at all.
type terms struct {
	mode     Mode
	interval time.Duration
	depth    int
}

// everything is the terms of mode all.
var everything = terms{mode: All, depth: wholeBook}

// merge returns terms that give two overlapping subscriptions each at least what it asked for.
func (t terms) merge(other terms) terms {
	switch {
	case t.mode == All || other.mode == "":
		return t
	case other.mode == All || t.mode == "":
		return other
	}
	return terms{Latest, min(t.interval, other.interval), max(t.depth, other.depth)}
}

// termsFor merges all of the outbox's subscriptions that take in s.
func (o *Outbox) termsFor(s *stream, named terms) terms {
	if !o.rights.scope.Holds(s.id) {
		return terms{}
	}
	t := named
	if len(o.patterns) > 0 && (s.present || s.feed == nil) { // patterns pass over placeholders
		for matched := range o.patterns.Matching(s.folded) {
			t = t.merge(matched)
		}
	}
	if t.mode == Latest && s.channel.Keeps != channel.Book {
		t.depth = 0
	}
	return t
}

// termsOf returns how s is being delivered, however many subscriptions match it.
func (o *Outbox) termsOf(s *stream) terms {
	if m := o.latest[s]; m != nil {
		return m.terms
	} else if o.followingOf(s) != nil {
		return everything
	}
	return terms{}
}

func (o *Outbox) takes(s *stream) bool { return o.termsOf(s).mode != "" }

// takenStreams returns the streams that are being delivered.
func (o *Outbox) takenStreams() []*stream {
	streams := slices.AppendSeq(make([]*stream, 0, o.Streams()), maps.Keys(o.latest))
	for _, f := range o.followed {
		streams = append(streams, f.stream)
	}
	return streams
}

// reconcile brings the delivery of s in line with the outbox's subscriptions.
func (o *Outbox) reconcile(s *stream) {
	isNew := !o.takes(s)
	if _, afresh := o.seat(s, o.named[s]); afresh {
		if isNew && o.removed.mayHave(s.name) {
			o.answer(codec.Reset(s.label, returnReason))
		}
		o.greet(s)
	}
}

// seat sets the subscription that names s, and reports whether s is then delivered. Afresh says that
// this is new, or in another mode or depth.
func (o *Outbox) seat(s *stream, named terms) (taken, afresh bool) {
	return o.seatOn(s, named, o.termsFor(s, named))
}

// seatOn is seat for a caller that knows the resulting terms.
func (o *Outbox) seatOn(s *stream, named, t terms) (taken, afresh bool) {
	if t.mode == "" || o.left {
		o.drop(s)
		o.hub.streams.dropIfUnused(s)
		return false, false
	}
	was, old := o.termsOf(s), o.latest[s]
	if o.setNamed(s, named); was == t {
		return true, false
	}
	if was.mode != "" {
		o.stop(s)
	}
	afresh = was.mode != t.mode || was.depth != t.depth
	if afresh && old != nil {
		old.payReset()
	}
	if t.mode == All {
		o.follow(s)
	} else if m := o.sample(s, t); !afresh {
		m.inherit(old)
	}
	return true, afresh
}

// drop ends the delivery of s, and the subscription that names it.
func (o *Outbox) drop(s *stream) {
	o.setNamed(s, terms{})
	o.stop(s)
}

func (o *Outbox) stop(s *stream) {
	if m := o.latest[s]; m != nil {
		m.leave()
	} else {
		o.unfollow(s)
	}
}

func (o *Outbox) setNamed(s *stream, named terms) {
	before := len(o.named)
	if named.mode == "" {
		delete(o.named, s)
	} else if o.named == nil {
		o.named = map[*stream]terms{s: named}
	} else {
		o.named[s] = named
	}
	if change := len(o.named) - before; change != 0 {
		o.hub.countNamed(s, change)
	}
}

// greet queues the last value and the status.
func (o *Outbox) greet(s *stream) {
	if m := o.latest[s]; m != nil {
		m.greet()
		return
	}
	if last, ok := s.lastValue(wholeBook); ok {
		o.push(last)
	}
	o.followingOf(s).from = s.seq
	o.push(s.statusItem())
}

// confirm answers a subscription to a stream that is being delivered already.
func (o *Outbox) confirm(s *stream) {
	if m := o.latest[s]; m != nil {
		m.tell()
	} else {
		o.push(s.statusItem())
	}
}
