package broadcast

import (
	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// An Archive keeps the past of some streams. It and its taps are called under the hub's lock, on the
// feed's owner and on every node that follows it. They must not wait, or call the hub.
type Archive interface {
	// Tap is called as a stream enters an epoch. It returns nil for one that is not kept.
	Tap(feed *record.Feed, id market.Stream, epoch string) Tap
}

// A Tap is told all that happens to one stream in one epoch. The objects never change, and may be kept.
type Tap interface {
	Object(object []byte)
	// LastValue gives an object that another node numbered earlier, and that may have been given before.
	LastValue(object []byte)
	// Status gives the status, and when it began.
	Status(status record.Status, since int64)
	// Close says that the stream has left the epoch.
	Close(reason string)
}

func (s *stream) retap(reason string) {
	if s.tap != nil {
		s.tap.Close(reason)
	}
	if archive := s.hub.archive; archive != nil {
		s.tap = archive.Tap(&s.feed.Feed, s.id, s.epoch.name)
	}
}

// Identify returns the canonical name of one stream, as people type it, and its feed.
func (h *Hub) Identify(text string, scope access.Scope) (id market.Stream, source record.Feed, refusal *Refusal) {
	name, err := spell(text)
	switch {
	case err != nil:
		return id, source, Refusef(BadRequest, "%v", err)
	case name.typed.IsPattern():
		return id, source, Refusef(BadRequest, "%.100q is a pattern; name one stream", text)
	}
	sel := h.resolve([]spelling{name}, scope)
	if refusals := sel.refusals(); len(refusals) > 0 {
		return id, source, refusals[0]
	}
	h.locked(func() {
		if f := h.feeds[name.typed.Feed]; f != nil {
			source = f.Feed
		}
	})
	return sel.ids[0], source, nil
}
