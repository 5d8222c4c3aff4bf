package broadcast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/suggest"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
)

// maxSuggestions bounds the work that a request full of unknown names can cause.
const maxSuggestions = 3

// A selection is what a list of names and patterns stands for.
type selection struct {
	ids      []market.Stream        // canonical, each once: those named, then those matched
	named    map[market.Stream]bool // has a key for each of ids
	patterns map[market.Stream]bool // folded
	unknown  []spelling

	scope     access.Scope // nothing outside it is selected, or hinted at
	forbidden []string     // as typed

	listed []*stream // when the patterns were expanded
	births uint64
}

func (h *Hub) resolve(names []spelling, scope access.Scope) *selection {
	h.Expire()
	sel := &selection{scope: scope, named: make(map[market.Stream]bool, len(names)), patterns: map[market.Stream]bool{}}
	inSlices(h, names, func(name spelling) {
		if name.typed.IsPattern() && (name.typed.Channel == market.Any || channel.Named(name.typed.Channel) != nil) {
			sel.patterns[name.folded] = true
		} else if !name.typed.IsPattern() && !scope.Covers(name.typed) {
			sel.forbidden = append(sel.forbidden, name.text)
		} else if id, known := h.canonical(name, scope); !known {
			sel.unknown = append(sel.unknown, name)
		} else if !sel.named[id] {
			sel.named[id], sel.ids = true, append(sel.ids, id)
		}
	})
	h.locked(func() { sel.listed, sel.births = h.streams.listed, h.streams.births })
	sel.expand()
	return sel
}

func (h *Hub) canonical(name spelling, scope access.Scope) (id market.Stream, known bool) {
	if s := h.streams.lookup(name, func(s *stream) bool { return s.present && scope.Holds(s.id) }); s != nil {
		return s.id, true
	}
	return name.ticker, name.ticker.Symbol != "" && h.feeds[name.typed.Feed].takesAnySymbol(name.typed.Channel) && scope.Holds(name.ticker)
}

// expand adds the listed streams that the patterns take in. It needs no lock.
func (sel *selection) expand() {
	if len(sel.patterns) == 0 {
		return
	}
	for _, s := range yield.All(sel.listed) {
		if _, has := sel.named[s.id]; !has && sel.matches(s.folded) && sel.scope.Holds(s.id) {
			sel.named[s.id], sel.ids = false, append(sel.ids, s.id)
		}
	}
}

func (sel *selection) matches(folded market.Stream) bool {
	patterns := patternsOf(folded)
	return slices.ContainsFunc(patterns[:], func(p market.Stream) bool { return sel.patterns[p] })
}

// patternsOf returns every folded pattern that takes in the stream with that folded name.
func patternsOf(folded market.Stream) (patterns [7]market.Stream) {
	for i := range patterns {
		p, wild := folded, i+1
		if wild&1 != 0 {
			p.Symbol = market.Any
		}
		if wild&2 != 0 {
			p.Channel = market.Any
		}
		if wild&4 != 0 {
			p.Feed = market.Any
		}
		patterns[i] = p
	}
	return patterns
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

func (sel *selection) refuseUnknown() *Refusal {
	visible := within(sel.scope, sel.listed)
	r := &Refusal{Code: UnknownStream}
	var sentences []string
	for i, name := range sel.unknown {
		r.Streams = append(r.Streams, name.text)
		if i >= maxSuggestions {
			continue
		}
		hint := "GET /v1/streams lists them."
		if meant, found := nearest(name.folded, visible); found {
			hint = fmt.Sprintf("did you mean %s?", meant)
		}
		sentences = append(sentences, fmt.Sprintf("no stream %s; %s", name.typed, hint))
	}
	if more := len(sel.unknown) - maxSuggestions; more > 0 {
		sentences = append(sentences, fmt.Sprintf("%d more are unknown.", more))
	}
	r.Message = strings.Join(sentences, " ")
	return r
}

// within returns the streams that the scope holds. It needs no lock.
func within(scope access.Scope, streams []*stream) []*stream {
	if scope == nil {
		return streams
	}
	return slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return !scope.Holds(s.id) })
}

// nearest mends a name part by part, which compares far less text than whole names would.
func nearest(typed market.Stream, streams []*stream) (meant market.Stream, found bool) {
	streams = slices.Clone(streams)
	mend := func(word string, part func(*stream) string) string {
		if word == market.Any {
			return word
		}
		word, _ = suggest.Nearest(word, func(yield func(string) bool) {
			seen := map[string]bool{}
			for _, s := range streams {
				if known := part(s); !seen[known] && !yield(known) {
					return
				}
				seen[part(s)] = true
			}
		})
		streams = slices.DeleteFunc(streams, func(s *stream) bool { return part(s) != word })
		return word
	}
	meant.Feed = mend(typed.Feed, func(s *stream) string { return s.id.Feed })
	meant.Channel = market.Channel(mend(string(typed.Channel), func(s *stream) string { return string(s.id.Channel) }))
	meant.Symbol = mend(typed.Symbol, func(s *stream) string { return s.id.Symbol })
	return meant, len(streams) > 0
}
