package broadcast

import (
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

// Census counts the streams by feed and state.
func (h *Hub) Census() map[string]map[market.State]int {
	h.Expire()
	var listed []*stream
	h.locked(func() { listed = h.streams.listed })
	census := map[string]map[market.State]int{}
	inSlices(h, listed, func(s *stream) {
		if census[s.id.Feed] == nil {
			census[s.id.Feed] = map[market.State]int{}
		}
		census[s.id.Feed][s.status.State]++
	})
	return census
}

// Snapshot returns what a subscription to the names and patterns would start with: each stream's
// last value, if it has one, and its status. With refusals of unknown or forbidden names it still
// returns the rest. The objects are shared, and must not be changed.
func (h *Hub) Snapshot(streams []string, scope access.Scope) ([][]byte, []*Refusal) {
	names, refusal := spellAll(streams)
	if refusal != nil {
		return nil, []*Refusal{refusal}
	}
	sel := h.resolve(names, scope)
	var items []item
	inSlices(h, sel.ids, func(id market.Stream) {
		s := h.streamOrStandIn(id)
		if last, ok := s.lastValue(wholeBook); ok {
			items = append(items, last)
		}
		items = append(items, item{data: s.statusObject()})
		h.streams.dropIfUnused(s)
	})
	objects := make([][]byte, len(items))
	for i, it := range items {
		objects[i] = it.encoded()
	}
	return objects, sel.refusals()
}
