package broadcast

import (
	"fmt"
	"slices"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
)

// A selection is what a list of names and patterns stands for.
type selection struct {
	ids      []market.Stream         // of the streams that are named: canonical, and each once
	named    map[market.Stream]bool  // ids, as a set
	matches  []*stream               // the other streams, which the patterns take in
	patterns glob.Set[market.Stream] // folded, each with itself
	unknown  []spelling
	// aliases are the names that were not typed as they are written, which is as in canonical.
	aliases, canonical []string
	advice             map[market.Stream]string // on those of ids that a venue does not list
	// doubtful are the patterns that should match something by now, and matched has those that do.
	doubtful []spelling
	matched  map[market.Stream]bool

	scope     access.Scope // nothing outside it is selected, or hinted at
	forbidden []string     // as typed

	listed []*stream // when the patterns were expanded
	births uint64
}

func (h *Hub) resolve(names []spelling, scope access.Scope) *selection {
	h.Expire()
	sel := &selection{scope: scope, named: make(map[market.Stream]bool, len(names)), patterns: glob.Set[market.Stream]{}, matched: map[market.Stream]bool{}}
	var unlisted []market.Stream
	inSlices(h, names, func(name spelling) {
		if name.typed.IsPattern() && channel.AnyMatches(name.typed.Channel) {
			if _, repeated := sel.patterns.Get(name.folded); !repeated && !h.awaitsFirstData(name.typed, scope) {
				sel.doubtful = append(sel.doubtful, name)
			}
			sel.patterns.Put(name.folded, name.folded)
		} else if !name.typed.IsPattern() && !scope.Covers(name.typed) {
			sel.forbidden = append(sel.forbidden, name.text)
		} else if id, known := h.canonical(name, scope); !known {
			sel.unknown = append(sel.unknown, name)
		} else if sel.add(name, id) {
			if f := h.feeds[id.Feed]; h.streams.exact[id] == nil && f.Offer != nil && h.lists.List(id.Feed).Get(id.Symbol) == nil {
				unlisted = append(unlisted, id)
			}
		}
	})
	sel.advice = h.adviseOn(unlisted, scope)
	h.locked(func() { sel.listed, sel.births = h.streams.listed, h.streams.births })
	sel.expand()
	return sel
}

// add notes what a name stands for, and reports whether no earlier one stood for that.
func (sel *selection) add(name spelling, id market.Stream) (first bool) {
	if canonical := id.String(); canonical != name.text {
		sel.aliases, sel.canonical = append(sel.aliases, name.text), append(sel.canonical, canonical)
	}
	if sel.named[id] {
		return false
	}
	sel.named[id], sel.ids = true, append(sel.ids, id)
	return true
}

func (h *Hub) canonical(name spelling, scope access.Scope) (id market.Stream, known bool) {
	if s := h.streams.lookup(name, func(s *stream) bool { return s.present && scope.Holds(s.id) }); s != nil {
		return s.id, true
	}
	if f := h.feeds[name.typed.Feed]; f != nil && f.Offer != nil && !name.typed.IsPattern() {
		id, known = h.offered(f, name.typed)
		return id, known && scope.Holds(id)
	}
	return name.ticker, name.ticker.Symbol != "" && h.feeds[name.typed.Feed].takesAnySymbol(name.typed.Channel) && scope.Holds(name.ticker)
}

// awaitsFirstData reports whether the pattern names a wildcard feed, whose streams appear with their data,
// or a feed that has yet to get its list.
func (h *Hub) awaitsFirstData(pattern market.Stream, scope access.Scope) bool {
	f := h.feeds[pattern.Feed]
	if f != nil && f.Offer != nil && len(f.Offer.Globs) > 0 && h.lists.List(f.name) == nil {
		return scope.Holds(pattern)
	}
	return f != nil && scope.Holds(pattern) && matchesAny(pattern.Channel, f.Wildcard)
}

// expand finds the listed streams that the patterns take in. It needs no lock.
func (sel *selection) expand() {
	if len(sel.patterns) == 0 {
		return
	}
	sel.matches = make([]*stream, 0, len(sel.listed))
	patterns := sel.patterns.Len()
	for _, s := range yield.All(sel.listed) {
		if !sel.scope.Holds(s.id) {
			continue
		}
		matches := false
		for pattern := range sel.patterns.Matching(s.folded) {
			if matches = true; len(sel.matched) == patterns {
				break
			}
			sel.matched[pattern] = true
		}
		if matches && !sel.named[s.id] {
			sel.matches = append(sel.matches, s)
		}
	}
}

// names returns those of all of the streams. It needs no lock.
func (sel *selection) names() []string {
	names := make([]string, 0, len(sel.ids)+len(sel.matches))
	for _, id := range yield.All(sel.ids) {
		names = append(names, id.String())
	}
	for _, s := range sel.matches {
		names = append(names, s.name)
	}
	return names
}

// refusals name the forbidden streams and the unknown ones, if there are any. It needs no lock.
func (sel *selection) refusals() (all []*Refusal) {
	if len(sel.forbidden) > 0 {
		message := "the token does not allow " + sel.forbidden[0]
		if more := len(sel.forbidden) - 1; more > 0 {
			message += fmt.Sprintf(" and %d more", more)
		}
		all = append(all, &Refusal{Code: Forbidden, Streams: sel.forbidden, Message: message + "; GET /v1/streams lists what it does"})
	}
	if len(sel.unknown) > 0 {
		all = append(all, sel.refuseUnknown())
	}
	return all
}

// within returns the streams that the scope holds. It needs no lock.
func within(scope access.Scope, streams []*stream) []*stream {
	if scope == nil {
		return streams
	}
	return slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return !scope.Holds(s.id) })
}
