package broadcast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// maxSlot bounds a feed's index. A stream with a slot beyond it is found by name.
const maxSlot = 1 << 22

// A feed is the streams of one source, which share a budget for history.
type feed struct {
	event.Feed
	slots   []*stream
	present int
	history history
	wanted  bool
	port    *Port // nil outside a cluster
	// unseen is the status, by channel, of a wildcard feed's symbols that have had no data yet.
	unseen map[market.Channel]condition
}

func (f *feed) takesAnySymbol(channel market.Channel) bool {
	return f != nil && slices.Contains(f.Wildcard, channel)
}

func (f *feed) unseenStatus(channel market.Channel) condition {
	return cmp.Or(f.unseen[channel], condition{state: market.Waiting})
}

func (h *Hub) feedNamed(name string) *feed {
	if h.feeds[name] == nil {
		h.feeds[name] = &feed{Feed: event.Feed{Name: name}, port: h.ports[name], unseen: map[market.Channel]condition{}}
	}
	return h.feeds[name]
}

// describe returns the feed of that name, brought in line with its newest description.
func (h *Hub) describe(description *event.Feed) *feed {
	f := h.feedNamed(description.Name)
	moved := f.port.isInheriting() || f.Origin != description.Origin || f.Simulated != description.Simulated
	if !moved && f.History == description.History && slices.Equal(f.Wildcard, description.Wildcard) {
		return f
	}
	f.History, f.Origin, f.Simulated = description.History, description.Origin, description.Simulated
	if !slices.Equal(f.Wildcard, description.Wildcard) {
		h.setWildcard(f, description.Wildcard)
	}
	if f.exportProfile(); moved {
		for _, s := range slices.Concat(slices.Collect(h.streams.of(f)), h.streams.placeholders(f)) {
			if s.doubt = (condition{state: market.Waiting}); f.port.isInheriting() {
				s.stated = s.doubt // it was the word of another node's validator
			}
			s.startEpoch("the feed has a new source")
			s.announce()
		}
	}
	return f
}

func (h *Hub) setWildcard(f *feed, channels []market.Channel) {
	f.Wildcard = slices.Clone(channels)
	for _, s := range h.streams.placeholders(f) {
		if !f.takesAnySymbol(s.id.Channel) {
			s.feed = nil
			s.setStatus(condition{state: market.Removed})
		}
	}
	h.wantIfAwaited(f)
}

// wantIfAwaited counts a pattern as a subscription to a wildcard feed, which has no streams to
// attach to before its first data.
func (h *Hub) wantIfAwaited(f *feed) {
	if f.wanted || len(f.Wildcard) == 0 {
		return
	}
	for p := range h.patterns {
		if (p.Feed == market.Any || p.Feed == f.Name) && (p.Channel == market.Any || f.takesAnySymbol(p.Channel)) {
			h.want(f)
			return
		}
	}
}

// find returns the stream that an event is about, or nil. A slot alone is not trusted, since the
// batch that gave it a new meaning may have been lost.
func (h *Hub) find(f *feed, e *event.Event) *stream {
	if uint(e.Slot) < uint(len(f.slots)) {
		if s := f.slots[e.Slot]; s != nil && s.id.Symbol == e.Symbol && s.id.Channel == e.Channel {
			return s
		}
	}
	if s := h.streams.exact[market.Stream{Feed: f.Name, Channel: e.Channel, Symbol: e.Symbol}]; s != nil && s.present {
		return s
	}
	return nil
}

// restate applies a Status event to s, which is nil if the event creates it.
func (h *Hub) restate(f *feed, s *stream, e *event.Event, current bool) {
	switch {
	case e.State == market.Removed:
		if s != nil {
			h.remove(s, strings.Clone(e.Reason))
		}
	case s == nil:
		s = h.open(f, market.Stream{Feed: f.Name, Channel: e.Channel, Symbol: strings.Clone(e.Symbol)})
		h.streams.list(s)
		f.present++
		h.bind(s, e.Slot)
		s.masked = !current
		s.setStatus(condition{e.State, strings.Clone(e.Reason)})
		f.port.export(s.issueStatus()) // also if, as a placeholder's, it has not changed
		h.offerToPatterns(s)
	default:
		h.bind(s, e.Slot)
		s.setStatus(condition{e.State, strings.Clone(e.Reason)})
	}
}

func (h *Hub) restateUnseen(f *feed, e *event.Event) {
	defer f.exportProfile()
	if e.State == market.Removed {
		delete(f.unseen, e.Channel)
		return
	}
	f.unseen[e.Channel] = condition{e.State, strings.Clone(e.Reason)}
	for _, s := range h.streams.placeholders(f) {
		if s.id.Channel == e.Channel {
			s.setStatus(f.unseen[e.Channel])
		}
	}
}

// open returns the stream of that name in f: a placeholder as it is, and any other in a new epoch.
func (h *Hub) open(f *feed, id market.Stream) *stream {
	s := h.streams.exact[id]
	if s == nil {
		s = newStream(h, id)
		h.streams.exact[id] = s
	}
	if s.feed != f {
		s.feed = f
		s.startEpoch("the stream was removed and has come back")
	}
	return s
}

func (h *Hub) bind(s *stream, slot int) {
	f := s.feed
	if slot == s.slot || slot < 0 || slot >= maxSlot {
		return
	}
	if missing := slot + 1 - len(f.slots); missing > 0 {
		f.slots = append(f.slots, make([]*stream, missing)...)
	}
	if former := f.slots[slot]; former != nil {
		h.remove(former, "") // the event that said so was lost
	}
	s.unbind()
	f.slots[slot], s.slot = s, slot
}

func (s *stream) unbind() {
	if s.slot >= 0 {
		s.feed.slots[s.slot], s.slot = nil, -1
	}
}

// remove ends a stream. Its subscribers stay attached, to be reset if it comes back.
func (h *Hub) remove(s *stream, reason string) {
	s.setStatus(condition{market.Removed, reason})
	s.unbind()
	s.feed.history.forget(s)
	s.feed.present--
	s.feed, s.doubt = nil, condition{}
	h.streams.unlist(s)
	h.streams.dropIfUnused(s)
}

func (h *Hub) offerToPatterns(s *stream) {
	for _, pattern := range patternsOf(s.folded) {
		for o := range h.patterns[pattern] {
			o.reconcile(s)
		}
	}
	if s.hasMembers() {
		h.want(s.feed)
	}
}

// tidy does once for a batch what would be wasteful for each event.
func (h *Hub) tidy(f *feed) {
	h.round.commit()
	f.history.trim(f.History)
	h.streams.compact()
	if f.present == 0 && len(f.Wildcard) == 0 && f.port == nil { // a journal does not repeat its profile
		delete(h.feeds, f.Name)
		if f.wanted {
			delete(h.wanted, f.Name)
		}
	}
}
