package broadcast

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// maxSlot bounds a feed's index. A stream with a slot beyond it is found by name.
const maxSlot = 1 << 22

const returnReason = "the stream is new, or was removed and has come back"

// A feed is the streams of one source, which share a budget for history. It is guarded by the hub's lock.
type feed struct {
	name string
	// writing is held by whoever publishes to the feed, and is taken before the hub's lock. It alone
	// guards inherits and continues, and either lock is enough to read sink.
	writing sync.Mutex

	record.Feed
	slots        []*stream
	present      int
	placeholders map[*stream]struct{}
	history      history
	wanted       bool
	// reoffered and renamed say what WatchDemand has yet to look at: the Offer, and what subscribers name.
	reoffered, renamed bool
	// unseen is the status, by channel, of a wildcard feed's symbols that have had no data yet.
	unseen map[market.Channel]record.Status
	// unseenFailed is since when one of those has been stale or rejected.
	unseenFailed time.Time

	// The records in hand arrived then, and are late after due. The next must come by deadline.
	arrived       time.Time
	due, deadline time.Duration
	// suspension is the zero Status unless the feed is suspended. untold means that some streams may
	// not say so yet.
	suspension  record.Status
	suspended   time.Time
	untold      bool
	resumptions int

	// shared means that the feed is one of a cluster's. sink is set while this node leads it.
	shared bool
	sink   Sink
	// inherits means that the streams are still those of another validator.
	inherits bool
	// continues means the same, but that they keep their epochs.
	continues bool
	// consolidation is set while this node makes the feed from others. Either lock is enough to read the pointer.
	consolidation *consolidation
}

// follows reports whether the feed's records come numbered from another node.
func (f *feed) follows() bool { return f.shared && f.sink == nil }

func (f *feed) takesAnySymbol(channel market.Channel) bool {
	return f != nil && slices.Contains(f.Wildcard, channel)
}

func matchesAny(pattern market.Channel, channels []market.Channel) bool {
	return slices.ContainsFunc(channels, func(c market.Channel) bool { return glob.Match(string(pattern), string(c)) })
}

func (f *feed) unseenStatus(channel market.Channel) record.Status {
	return cmp.Or(f.unseen[channel], record.Status{State: market.Waiting})
}

func (h *Hub) feedNamed(name string) *feed {
	if h.feeds[name] == nil {
		h.feeds[name] = &feed{
			name: name, placeholders: map[*stream]struct{}{}, unseen: map[market.Channel]record.Status{},
			history: history{total: &h.historyBytes}, due: never, deadline: never,
		}
	}
	return h.feeds[name]
}

// describe brings the feed in line with what a batch says of it as a whole.
func (h *Hub) describe(f *feed, b *record.Batch) {
	d := b.Feed
	f.inherits = f.inherits || b.Afresh
	moved := f.inherits || f.Origin != d.Origin && !f.continues || f.Simulated != d.Simulated || f.Replay != d.Replay
	h.locked(func() {
		if moved || f.continues || f.Name == "" || f.History != d.History || f.MaxLag != d.MaxLag || f.Offer != d.Offer || !slices.Equal(f.Wildcard, d.Wildcard) {
			h.setFeed(f, d)
			h.exportProfile(f)
		}
		if b.Restates {
			f.resume()
		}
		h.setDeadlines(f, b.Arrived, b.Delay, b.Connected)
	})
	if !moved {
		return
	}
	h.eachOf(f, func(s *stream) {
		status, since := s.status, s.since
		if f.inherits {
			s.unbind()
		}
		if f.inherits || status.State.Actionable() {
			status, since = record.Status{State: market.Waiting}, 0
		}
		s.startEpoch("the feed has a new source")
		s.setStatus(status, since)
	})
}

func (h *Hub) setFeed(f *feed, description *record.Feed) {
	f.reoffered = f.Offer != nil || description.Offer != nil
	f.Feed = *description
	for s := range f.placeholders {
		if !f.expects(s.id) {
			delete(f.placeholders, s)
			s.feed = nil
			s.setStatus(record.Status{State: market.Removed}, 0)
		}
	}
	h.wantIfAwaited(f)
}

// wantIfAwaited counts a pattern as a subscription to a feed with a wildcard or an offer, which may
// have no streams to attach to before its first data.
func (h *Hub) wantIfAwaited(f *feed) {
	if !f.wanted && h.isAwaited(f) {
		h.want(f)
	}
}

func (h *Hub) isAwaited(f *feed) bool {
	channels := f.Wildcard
	if f.Offer != nil {
		channels = f.Offer.Channels
	}
	if len(channels) == 0 {
		return false
	}
	for p := range h.patterns.All() {
		if glob.Match(p.Feed, f.name) && matchesAny(p.Channel, channels) {
			return true
		}
	}
	return false
}

// find returns the stream that a record is about, or nil. A slot alone is not trusted, since the
// batch that gave it a new meaning may have been lost.
func (h *Hub) find(f *feed, r *record.Record) *stream {
	if uint(r.Slot) < uint(len(f.slots)) {
		if s := f.slots[r.Slot]; s != nil && s.id.Symbol == r.Symbol && s.channel == r.Channel {
			return s
		}
	}
	if s := h.streams.exact[market.Stream{Feed: f.name, Channel: r.Channel.Name, Symbol: r.Symbol}]; s != nil && s.present {
		return s
	}
	return nil
}

// applyStatus applies the validator's status to s, which is nil if that creates the stream.
func (h *Hub) applyStatus(f *feed, s *stream, r *record.Record, status record.Status) {
	if status.Reason = strings.Clone(status.Reason); f.isSuspended() && isCurrent(status) {
		status = f.suspension
	}
	switch {
	case r.Symbol == market.Any:
		h.applyUnseenStatus(f, r.Channel.Name, status)
		h.exportProfile(f)
	case status.State == market.Removed:
		if s != nil {
			h.remove(s, status.Reason, r.Received)
		}
	case s == nil:
		s = h.open(f, market.Stream{Feed: f.name, Channel: r.Channel.Name, Symbol: strings.Clone(r.Symbol)})
		h.bind(s, r.Slot)
		s.setStatus(status, r.Received)
		h.streams.list(s)
		s.exportStatus()
		h.offerToPatterns(s)
		s.offerStatus()
	default:
		h.bind(s, r.Slot)
		s.setStatus(status, r.Received)
	}
}

func (h *Hub) applyUnseenStatus(f *feed, channel market.Channel, status record.Status) {
	defer f.noteUnseen()
	if status.State == market.Removed {
		delete(f.unseen, channel)
		return
	}
	f.unseen[channel] = status
	for s := range f.placeholders {
		if s.id.Channel == channel {
			s.setStatus(status, 0)
		}
	}
}

// open returns the stream of that name in f: a placeholder as it is, and any other in a new epoch.
// It is a placeholder until it is listed.
func (h *Hub) open(f *feed, id market.Stream) *stream {
	s := h.streams.exact[id]
	if s == nil {
		s = newStream(h, id)
		h.streams.exact[id] = s
	}
	if s.feed != f {
		s.feed, f.placeholders[s] = f, struct{}{}
		s.startEpoch(returnReason)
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
		h.remove(former, "", 0) // the record that said so was lost
	}
	s.unbind()
	f.slots[slot], s.slot = s, slot
}

func (s *stream) unbind() {
	if s.slot >= 0 {
		s.feed.slots[s.slot], s.slot = nil, -1
	}
}

func (h *Hub) offerToPatterns(s *stream) {
	for outboxes := range h.patterns.Matching(s.folded) {
		for o := range outboxes {
			o.reconcile(s)
		}
	}
	if s.hasMembers() {
		h.want(s.feed)
	}
}

// tidy does once for a batch what would be wasteful for each record.
func (h *Hub) tidy(f *feed) {
	f.history.trim(historyBudget(f.History, h.historyBytes, len(h.feeds)))
	h.streams.compact()
	if f.reoffered {
		h.demandChanged.Send()
	}
	if f.present == 0 && len(f.Wildcard) == 0 && f.Offer == nil && !f.shared && h.feeds[f.name] == f {
		delete(h.feeds, f.name)
		if f.wanted {
			delete(h.wanted, f.name)
		}
	}
}
