package broadcast

import (
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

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

// An Unusable is a stream that is waiting, stale or rejected.
type Unusable struct {
	// Stream has the symbol * for those of a wildcard feed that have had no data yet.
	Stream market.Stream
	record.Status
	IsBook bool
	// Since is when the stream last had a value, or began, however its status has changed since.
	Since time.Time
}

// EachUnusable calls visit for each stream that has no value to serve, and returns how many of each feed's
// streams do have one. visit runs under the hub's lock, so it must be quick.
func (h *Hub) EachUnusable(visit func(Unusable)) (usable map[string]int) {
	h.Expire()
	var listed []*stream
	h.locked(func() {
		listed = h.streams.listed
		for _, f := range h.feeds {
			for name, status := range f.unseen {
				if hasFailed(status) {
					visit(Unusable{Stream: market.Stream{Feed: f.name, Channel: name, Symbol: market.Any}, Status: status, Since: f.unseenFailed})
				}
			}
		}
	})
	usable = map[string]int{}
	inSlices(h, listed, func(s *stream) {
		switch {
		case s.status.ServesValue():
			usable[s.id.Feed]++
		case s.present && s.status.State != "":
			visit(Unusable{s.id, s.status, s.channel.Keeps == channel.Book, time.Unix(0, s.unusableSince)})
		}
	})
	return usable
}

// noteUsability follows a change of status. Only a feed with a max_lag is sure to keep the real time.
func (s *stream) noteUsability() {
	switch {
	case s.status.ServesValue(), s.status.State == market.Removed:
		s.unusableSince = 0
	case s.unusableSince != 0:
	case s.feed != nil && s.feed.MaxLag > 0:
		s.unusableSince = s.since
	default:
		s.unusableSince = time.Now().UnixNano()
	}
}

func hasFailed(status record.Status) bool {
	return status.State == market.Stale || status.State == market.Rejected
}

// noteUnseen follows a change to the statuses of a wildcard feed's unseen symbols.
func (f *feed) noteUnseen() {
	if !slices.ContainsFunc(slices.Collect(maps.Values(f.unseen)), hasFailed) {
		f.unseenFailed = time.Time{}
	} else if f.unseenFailed.IsZero() {
		f.unseenFailed = time.Now()
	}
}
