package broadcast

// Readers reports on the subscribers of the feeds that are paced by them: the most bytes that wait for
// any one in mode all, and whether there is a subscriber at all.
func (h *Hub) Readers() (backlog int, subscribed bool) {
	var paced []*feed
	h.locked(func() {
		for _, f := range h.feeds {
			if f.Paced {
				paced, subscribed = append(paced, f), subscribed || h.isAwaited(f)
			}
		}
	})
	readers := map[*Outbox]struct{}{}
	for _, f := range paced {
		h.eachOf(f, func(s *stream) {
			subscribed = subscribed || s.hasMembers()
			for o := range s.eachFollower {
				readers[o] = struct{}{}
			}
		})
	}
	for o := range readers {
		backlog = max(backlog, o.Backlog())
	}
	return backlog, subscribed
}
