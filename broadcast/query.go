package broadcast

import (
	"cmp"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/market"
)

// Statuses returns the status of each stream in the scope. They are shared, and must not be changed.
func (h *Hub) Statuses(scope access.Scope) [][]byte {
	h.Expire()
	var listed []*stream
	h.locked(func() { listed = h.streams.listed })
	listed = within(scope, listed)
	objects := make([][]byte, 0, len(listed))
	inSlices(h, listed, func(s *stream) { objects = append(objects, s.statusObject()) })
	return objects
}

// A Query asks how streams stand now.
type Query struct {
	// Streams are names and patterns, as people type them.
	Streams []string
	// Values asks for each stream's last value before its status. Depth cuts books, unless it is 0.
	Values bool
	Depth  int
}

// An Answer has the objects of the streams that were found, even if other names were refused. They are
// shared, and must not be changed.
type Answer struct {
	Objects  [][]byte
	Refusals []*Refusal
	// Hint tells of patterns that match nothing.
	Hint string
}

// Ask answers a query.
func (h *Hub) Ask(q Query, scope access.Scope) Answer {
	names, refusal := spellAll(q.Streams)
	if refusal == nil && q.Depth > maxDepth {
		refusal = Refusef(Limit, "depth must be from 1 to %d; leave it out for the whole book", maxDepth)
	}
	if refusal != nil {
		return Answer{Refusals: []*Refusal{refusal}}
	}
	sel := h.resolve(names, scope)
	var items []item
	tell := func(id market.Stream) {
		s := h.streamOrStandIn(id, sel.advice[id])
		s.explainIfUnasked()
		if q.Values {
			if last, ok := s.lastValue(cmp.Or(q.Depth, wholeBook)); ok {
				items = append(items, last)
			}
		}
		items = append(items, item{data: s.statusObject()})
		h.streams.dropIfUnused(s)
	}
	inSlices(h, sel.ids, tell)
	inSlices(h, sel.matches, func(s *stream) { tell(s.id) })
	objects := make([][]byte, len(items))
	for i, it := range items {
		objects[i] = it.encoded()
	}
	return Answer{objects, sel.refusals(), sel.hint()}
}

// Snapshot returns what a subscription to the names and patterns would start with: each stream's
// last value, if it has one, and its status.
func (h *Hub) Snapshot(streams []string, scope access.Scope) ([][]byte, []*Refusal) {
	answer := h.Ask(Query{Streams: streams, Values: true}, scope)
	return answer.Objects, answer.Refusals
}
