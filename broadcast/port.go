package broadcast

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/market"
)

const (
	// maxExport bounds what waits to be sent to other nodes. Past it, they must sync.
	maxExport = 64 << 20
	// maxRefill bounds the history in one sync. Streams beyond it are reset.
	maxRefill = 32 << 20
)

// A Port shares one feed between the hubs of a cluster, as a journal: the protocol's own objects,
// encoded once, and a profile whenever that changes. While the port leads, the feed comes from this
// node's pipeline and the journal is exported. At all other times it is imported, and the pipeline
// is ignored. A Port is safe for concurrent use, but for one importer at a time.
type Port struct {
	hub      *Hub
	name     string
	exported wake.Signal
	importer importer

	// Guarded by the hub's lock.
	leading bool
	// inherits means that the feed's streams are still those of the last leader.
	inherits bool
	// intact means that nothing has cut the feed since a Restore began.
	intact  bool
	journal [][]byte
	bytes   int
	torn    bool
}

// A profile is what a journal says of the feed as a whole.
type profile struct {
	Type      string                       `json:"type"`
	History   int                          `json:"history"`
	Simulated bool                         `json:"simulated,omitzero"`
	Wildcard  []market.Channel             `json:"wildcard,omitempty"`
	Unseen    map[market.Channel][2]string `json:"unseen,omitempty"` // state and reason
}

const profileType = "feed"

// Port returns the named feed's port, which is the same for as long as the hub lives.
func (h *Hub) Port(name string) *Port {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ports[name] == nil {
		h.ports[name] = &Port{hub: h, name: name, exported: wake.NewSignal()}
	}
	return h.ports[name]
}

func (p *Port) imports() bool { return p != nil && !p.leading }

func (p *Port) isInheriting() bool { return p != nil && p.inherits }

// Lead lets the pipeline in. Its first batch must give every stream's status, and starts new epochs.
func (p *Port) Lead() {
	p.withFeed(func(f *feed) {
		p.cut(f, "the feed has a new owner")
		p.leading, p.inherits = true, true
	})
}

// Resign shuts the pipeline out again, and cuts the feed.
func (p *Port) Resign(reason string) {
	p.withFeed(func(f *feed) {
		p.leading, p.inherits = false, false
		p.journal, p.bytes, p.torn = nil, 0, false
		for s := range p.hub.streams.of(f) {
			s.unbind()
			s.masked, s.doubt = false, condition{}
		}
		p.cut(f, reason)
	})
}

// disown ends, after a leader's first batch, the streams that only the one before it had.
func (p *Port) disown(f *feed) {
	if p.isInheriting() {
		p.inherits = false
		p.hub.retire(f, func(s *stream) bool { return s.slot < 0 })
	}
}

func (p *Port) export(object []byte) {
	if p == nil || !p.leading || p.torn {
		return
	}
	if p.torn = p.bytes > maxExport; p.torn {
		p.journal = nil
	} else {
		p.journal, p.bytes = append(p.journal, object), p.bytes+len(object)
	}
	if len(p.journal) <= 1 {
		p.exported.Send()
	}
}

func (f *feed) exportProfile() {
	if f.port != nil {
		f.port.export(f.profile())
	}
}

func (f *feed) profile() []byte {
	described := profile{Type: profileType, History: f.History, Simulated: f.Simulated, Wildcard: f.Wildcard, Unseen: map[market.Channel][2]string{}}
	for channel, c := range f.unseen {
		described.Unseen[channel] = [...]string{string(c.state), c.reason}
	}
	object, _ := json.Marshal(described) // it holds nothing that cannot be encoded
	return object
}

// Exported is ready when there may be something to Take.
func (p *Port) Exported() <-chan struct{} { return p.exported }

// Take returns the journal since the last call. It is not whole if too much had piled up.
func (p *Port) Take() (journal [][]byte, whole bool) {
	p.hub.locked(func() { journal, whole = p.take() })
	return journal, whole
}

func (p *Port) take() (journal [][]byte, whole bool) {
	journal, whole = p.journal, !p.torn
	p.journal, p.bytes, p.torn = make([][]byte, 0, min(len(journal), 4*roundSize)), 0, false
	return journal, whole
}

// Sync is Take, and also returns what brings another node from its positions to the end of that
// journal. Per stream that is the objects missed or else a reset, then the last value and the status.
// It returns no state until the pipeline has described the feed.
func (p *Port) Sync(positions map[string]Position) (journal [][]byte, whole bool, state [][]byte) {
	var items []item
	p.hub.locked(func() {
		journal, whole = p.take()
		f := p.hub.feeds[p.name]
		if f == nil || p.inherits {
			return
		}
		items = append(items, item{data: f.profile()})
		room := maxRefill
		for s := range p.hub.streams.of(f) {
			items = s.appendState(items, positions[s.name], &room)
		}
	})
	for _, it := range items {
		if it.snapshot != nil {
			it.data = it.snapshot.encode()
		}
		for at := bytes.Index(it.data, boundary); at >= 0; at = bytes.Index(it.data, boundary) {
			state, it.data = append(state, it.data[:at]), it.data[at+1:]
		}
		state = append(state, it.data)
	}
	return journal, whole, state
}

func (s *stream) appendState(items []item, at Position, room *int) []item {
	var runs [][]byte
	size, held := 0, at.Epoch == s.epoch && at.Seq == s.seq
	if at.Epoch == s.epoch && at.Seq < s.seq {
		runs, size, held = s.chunks.after(at.Seq)
	}
	if held && size <= *room {
		*room -= size
		for _, run := range runs {
			items = append(items, item{data: run})
		}
	} else {
		reset := appendText(appendType(nil, "reset", s.label), `,"epoch":`, s.epoch)
		items = append(items, item{data: append(strconv.AppendUint(append(reset, `,"seq":`...), s.seq, 10), '}')})
	}
	if last, ok := s.lastValue(wholeBook); ok {
		items = append(items, last)
	} else if s.value.retracted && s.shown.servesValue() {
		items = append(items, item{data: s.value.markedObject()}) // for those who hold the trade
	}
	return append(items, item{data: s.issueStatus()})
}

// retire ends the feed's streams that match. One that a wildcard may bring back stays with its
// subscribers as a placeholder.
func (h *Hub) retire(f *feed, matches func(*stream) bool) {
	for _, s := range slices.Collect(h.streams.of(f)) {
		switch {
		case !matches(s):
		case s.hasMembers() && f.takesAnySymbol(s.id.Channel):
			f.present--
			h.streams.unlist(s)
			s.startEpoch("the feed has a new owner")
			s.setStatus(f.unseenStatus(s.id.Channel))
		default:
			h.remove(s, "the feed's owner does not have the stream")
		}
	}
}
