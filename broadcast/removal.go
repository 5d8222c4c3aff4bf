package broadcast

import (
	"hash/crc32"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// remove ends a stream. Those who named it stay attached, to be reset if it comes back. Those whose
// patterns took it in let it go, or they would pile up every stream that ever was.
func (h *Hub) remove(s *stream, reason string, at int64) {
	s.setStatus(record.Status{State: market.Removed, Reason: reason}, at)
	for _, o := range s.outboxes() {
		if o.named[s].mode == "" {
			if m := o.latest[s]; m != nil && m.owedStatus {
				m.sendStatus()
			}
			o.stop(s)
			if o.removed == nil {
				o.removed = new(nameFilter)
			}
			o.removed.add(s.name)
		}
	}
	s.unbind()
	s.feed.history.forget(s)
	s.feed.present--
	s.feed = nil
	h.streams.unlist(s)
	h.streams.dropIfUnused(s)
}

// retire ends the feed's streams that match. One that a wildcard or a list may bring back stays with its
// subscribers as a placeholder.
func (h *Hub) retire(f *feed, matches func(*stream) bool) {
	h.eachOf(f, func(s *stream) {
		switch {
		case !s.present || !matches(s):
		case s.hasMembers() && f.takesAnySymbol(s.id.Channel), s.named > 0 && f.expects(s.id):
			f.present--
			h.streams.unlist(s)
			f.placeholders[s] = struct{}{}
			s.startEpoch("the feed has a new owner")
			s.setStatus(h.placeholderStatus(f, s.id), 0)
		default:
			h.remove(s, "the feed's owner does not have the stream", 0)
		}
	})
}

// A nameFilter remembers stream names in a fixed space, and may be wrong that it has one. That costs
// only a reset which was not needed.
type nameFilter [256]byte

func (*nameFilter) place(name string) (index uint32, bit byte) {
	sum := crc32.ChecksumIEEE([]byte(name))
	return sum >> 3 & 255, 1 << (sum & 7)
}

func (n *nameFilter) add(name string) {
	index, bit := n.place(name)
	n[index] |= bit
}

func (n *nameFilter) mayHave(name string) bool {
	if n == nil {
		return false
	}
	index, bit := n.place(name)
	return n[index]&bit != 0
}
