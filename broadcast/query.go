package broadcast

import "github.com/tickd/tickd/market"

// Statuses returns every stream's status object. They are shared, and must not be changed.
func (h *Hub) Statuses() [][]byte {
	var listed []*stream
	h.locked(func() { listed = h.streams.listed })
	objects := make([][]byte, 0, len(listed))
	inSlices(h, listed, func(s *stream) { objects = append(objects, s.issueStatus()) })
	return objects
}

// Snapshot returns what a subscription to the names and patterns would start with: each stream's
// last value, if it has one, and its status. With a refusal of unknown names it still returns the
// rest. The objects are shared, and must not be changed.
func (h *Hub) Snapshot(streams []string) ([][]byte, *Refusal) {
	names, refusal := spellAll(streams)
	if refusal != nil {
		return nil, refusal
	}
	sel := h.resolve(names)
	var items []item
	inSlices(h, sel.ids, func(id market.Stream) {
		s := h.streamOrStandIn(id)
		if last, ok := s.lastValue(wholeBook); ok {
			items = append(items, last)
		}
		items = append(items, item{data: s.issueStatus()})
		h.streams.dropIfUnused(s)
	})
	objects := make([][]byte, len(items))
	for i, it := range items {
		if objects[i] = it.data; it.snapshot != nil {
			objects[i] = it.snapshot.encode()
		}
	}
	return objects, sel.refusal()
}
