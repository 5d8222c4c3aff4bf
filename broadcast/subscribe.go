package broadcast

import (
	"maps"
	"slices"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
)

// Subscribe adds subscriptions, or changes the terms of those made under the same names. It queues
// the reply, or an error object, and then each stream's last value and status.
func (o *Outbox) Subscribe(r Request) {
	if refusal := o.subscribe(&r); refusal != nil {
		o.Refuse(r.ID, refusal)
	}
}

func (o *Outbox) subscribe(r *Request) *Refusal {
	t, refusal := r.terms()
	if refusal != nil {
		return refusal
	}
	names, refusal := spellAll(r.Streams)
	if refusal != nil {
		return refusal
	}
	if !o.rights.allow(t) {
		return &Refusal{Code: Forbidden, Streams: r.Streams, Message: `the token allows only mode "latest"; ask for that mode`}
	}
	positions, refusal := o.hub.resolvePositions(r.Resume, o.rights.scope)
	if refusal != nil {
		return refusal
	}
	sel := o.hub.resolve(names, o.rights.scope)
	if refusal := o.checkLimits(sel); refusal != nil {
		return refusal
	}
	for _, partial := range sel.refusals() {
		o.Refuse(r.ID, partial)
	}
	if len(sel.unknown)+len(sel.forbidden) == len(names) {
		return nil
	}
	reply := codec.Reply("subscribed", r.ID, string(t.mode), sel.names())
	o.answer(codec.WithMessage(codec.WithAliases(reply, sel.aliases, sel.canonical), sel.hint()))
	o.resetAbsent(sel, positions)
	o.attach(sel, t, positions)
	return nil
}

// resolvePositions keys a request's positions by canonical name.
func (h *Hub) resolvePositions(resume map[string]Position, scope access.Scope) (map[market.Stream]Position, *Refusal) {
	if len(resume) == 0 {
		return nil, nil
	}
	names, refusal := spellAll(slices.Sorted(maps.Keys(resume)))
	if refusal != nil {
		refusal.Message = "resume: " + refusal.Message
		return nil, refusal
	}
	if i := slices.IndexFunc(names, func(name spelling) bool { return name.typed.IsPattern() }); i >= 0 {
		return nil, Refusef(BadRequest, "resume: %s is a pattern; give each stream its own position", names[i].typed)
	}
	positions := make(map[market.Stream]Position, len(names))
	inSlices(h, names, func(name spelling) {
		id, known := h.canonical(name, scope)
		if !known || !scope.Covers(name.typed) {
			id = name.typed
		}
		positions[id] = resume[name.text]
	})
	return positions, nil
}

func (o *Outbox) checkLimits(sel *selection) *Refusal {
	var total, absent, unseen, shapes, allShapes int
	o.hub.locked(func() {
		total, absent = len(o.named)+o.patterns.Len(), o.hub.streams.absent()
		if sel.patterns.Shapes() > 0 {
			allShapes = glob.ShapesWith(o.hub.patterns, sel.patterns)
		}
		shapes = glob.ShapesWith(o.patterns, sel.patterns)
		for pattern := range sel.patterns.All() {
			if _, has := o.patterns.Get(pattern); !has {
				total++
			}
		}
	})
	inSlices(o.hub, sel.ids, func(id market.Stream) {
		s := o.hub.streams.exact[id]
		if o.named[s].mode == "" {
			total++
		}
		if s == nil {
			unseen++
		}
	})
	switch {
	case shapes > glob.MaxShapes:
		return tooManyShapes(shapes)
	case allShapes > maxShapes:
		return Refusef(Limit, "all subscribers together may use %d shapes of pattern, and this would make %d; let each * stand for a whole part", maxShapes, allShapes)
	case total > maxSubscriptions:
		return Refusef(Limit, "this would make %d subscriptions and the limit is %d; use a pattern", total, maxSubscriptions)
	case unseen > 0 && absent+unseen > maxAbsent:
		return Refusef(Limit, "all subscribers together may wait for %d streams that have had no data, and this would make %d; use a pattern", maxAbsent, absent+unseen)
	}
	return nil
}

// resetAbsent refuses to resume the streams that a pattern would take in but that do not exist,
// since one that appears later will be in a new epoch.
func (o *Outbox) resetAbsent(sel *selection, positions map[market.Stream]Position) {
	if len(positions) == 0 || len(sel.patterns) == 0 {
		return
	}
	absent := maps.Clone(positions)
	for _, s := range yield.All(sel.matches) {
		delete(absent, s.id)
	}
	for id := range absent {
		if !sel.named[id] && sel.patterns.Matches(fold(id)) {
			reason := "the stream does not exist at present"
			if !sel.scope.Covers(id) {
				reason = notAllowed
			}
			o.answer(codec.Reset(codec.NewLabel(id.String(), false), reason))
			delete(positions, id)
		}
	}
}

func (o *Outbox) attach(sel *selection, t terms, positions map[market.Stream]Position) {
	h, expandedAt := o.hub, sel.births
	h.locked(func() {
		for pattern := range sel.patterns.All() {
			o.addPattern(pattern, t)
		}
		sel.listed, sel.births = h.streams.listed, h.streams.births
		if t.mode == All && len(o.followed) == 0 {
			o.followed = make([]following, 0, len(sel.ids)+len(sel.matches))
		}
	})
	if sel.births != expandedAt {
		sel.expand()
	}
	feeds := map[*feed]bool{}
	start := func(s *stream, named, merged terms) {
		taken, afresh := o.seatOn(s, named, merged)
		switch at, resumed := positions[s.id]; {
		case !taken:
			return
		case resumed:
			o.resume(s, at, afresh)
		case afresh:
			o.greet(s)
		default:
			o.confirm(s)
		}
		feeds[s.feed] = true
	}
	inSlices(h, sel.ids, func(id market.Stream) {
		s := h.streamOrStandIn(id, sel.advice[id])
		start(s, t, o.termsFor(s, t))
	})
	inSlices(h, sel.matches, func(s *stream) {
		switch named := o.named[s]; {
		case !s.present:
		case t.mode == All: // which no other subscription can add to
			start(s, named, t)
		default:
			start(s, named, o.termsFor(s, named))
		}
	})
	// Only now, so that a replay does not start with half of the request attached.
	h.locked(func() {
		for _, f := range h.feeds {
			if feeds[f] {
				h.want(f)
			} else if len(sel.patterns) > 0 {
				h.wantIfAwaited(f)
			}
		}
	})
}

// streamOrStandIn returns the stream of that name. In its absence that is a placeholder on a feed
// that expects it, and otherwise a stream that was removed while the request was under way.
func (h *Hub) streamOrStandIn(id market.Stream, advice string) *stream {
	s, f := h.streams.exact[id], h.feeds[id.Feed]
	switch {
	case s != nil && s.feed != nil:
	case f.expects(id):
		s = h.open(f, id)
		s.setStatus(withAdvice(h.placeholderStatus(f, id), advice), 0)
	case s == nil:
		s = newStream(h, id)
		s.label, s.epoch = codec.NewLabel(s.name, false), &epoch{s, h.newEpoch()}
		s.setStatus(record.Status{State: market.Removed}, 0)
		h.streams.exact[id] = s
	}
	return s
}

func (o *Outbox) addPattern(pattern market.Stream, t terms) {
	if o.left {
		return
	}
	if o.patterns == nil {
		o.patterns = glob.Set[terms]{}
	}
	o.patterns.Put(pattern, t)
	outboxes, found := o.hub.patterns.Get(pattern)
	if !found {
		outboxes = map[*Outbox]struct{}{}
		o.hub.patterns.Put(pattern, outboxes)
	}
	outboxes[o] = struct{}{}
}

func (o *Outbox) dropPattern(pattern market.Stream) {
	o.patterns.Delete(pattern)
	outboxes, _ := o.hub.patterns.Get(pattern)
	if delete(outboxes, o); len(outboxes) == 0 {
		o.hub.patterns.Delete(pattern)
	}
}

// Unsubscribe ends the subscriptions that were made under the request's names and patterns. It
// queues a reply that lists the streams that stopped, after which nothing of theirs follows.
func (o *Outbox) Unsubscribe(r Request) {
	names, refusal := spellAll(r.Streams)
	if refusal != nil {
		o.Refuse(r.ID, refusal)
		return
	}
	var stopped []string
	reseat := func(s *stream, named terms) {
		if taken, afresh := o.seat(s, named); !taken {
			stopped = append(stopped, s.name)
		} else if afresh {
			o.greet(s)
		}
	}
	h, droppedPattern := o.hub, false
	inSlices(h, names, func(name spelling) {
		if _, has := o.patterns.Get(name.folded); has {
			o.dropPattern(name.folded)
			droppedPattern = true
		}
	})
	inSlices(h, names, func(name spelling) {
		// A name that is some stream's own does not also stand for a stream spelled much like it.
		own := h.streams.exact[name.typed]
		if s := h.streams.lookup(name, func(s *stream) bool {
			return o.named[s].mode != "" && (own == nil || own == s || !own.present || !o.rights.scope.Holds(own.id))
		}); s != nil {
			reseat(s, terms{})
		}
	})
	if droppedPattern {
		var streams []*stream
		h.locked(func() { streams = o.takenStreams() })
		inSlices(h, streams, func(s *stream) {
			if o.takes(s) {
				reseat(s, o.named[s])
			}
		})
	}
	slices.Sort(stopped)
	o.answer(codec.Reply("unsubscribed", r.ID, "", stopped))
}
