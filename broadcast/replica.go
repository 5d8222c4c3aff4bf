package broadcast

import (
	"maps"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
)

// A Sink is given a feed's records as the hub numbers them, with its statuses and profile. It is
// called under the hub's lock: it must not wait, call the hub, or keep more of a record than its Object.
type Sink interface {
	Append([]record.Record)
}

func (h *Hub) exportRecord(f *feed, r record.Record) {
	if f.sink != h.sink {
		h.flushExports()
	}
	h.sink, h.exports = f.sink, append(h.exports, r)
}

func (h *Hub) flushExports() {
	if exports := h.exports; len(exports) > 0 {
		defer clear(exports)
		h.exports = exports[:0]
		h.sink.Append(exports)
	}
}

func (h *Hub) export(s *stream, r *record.Record, object []byte) {
	if s.feed.sink != nil {
		numbered := *r
		numbered.Symbol, numbered.Seq, numbered.Object = s.id.Symbol, s.seq, object
		h.exportRecord(s.feed, numbered)
	}
}

func (s *stream) exportStatus() {
	if s.present && s.feed.sink != nil {
		status := &record.NumberedStatus{Status: s.status, Epoch: s.epoch.name}
		s.hub.export(s, &record.Record{Body: status, Channel: s.channel, Received: s.since}, s.statusObject())
	}
}

func (h *Hub) exportProfile(f *feed) {
	if f.sink != nil {
		h.exportRecord(f, record.Record{Body: f.profile()})
	}
}

func (f *feed) profile() *record.Profile {
	return &record.Profile{Feed: f.Feed, Unseen: maps.Clone(f.unseen)}
}

// A Replica is a hub's copy of one of a cluster's feeds. While it leads, the feed comes from this
// node's pipeline. At all other times it follows another node, and the pipeline is ignored.
type Replica struct {
	hub  *Hub
	name string
}

// Replica makes the named feed one of a cluster's, for as long as the hub lives.
func (h *Hub) Replica(name string) Replica {
	h.writeTo(name, func(f *feed) {
		h.locked(func() {
			if !f.shared {
				f.shared = true
				h.suspend(f, "no node owns the feed")
			}
		})
	})
	return Replica{h, name}
}

// Lead lets the pipeline in. Its first batch must give every stream's status, and starts new epochs.
func (r Replica) Lead(sink Sink) {
	r.hub.writeTo(r.name, func(f *feed) {
		r.hub.cut(f, "the feed has a new owner")
		r.hub.locked(func() {
			f.sink, f.inherits = sink, true
			f.resume()
		})
	})
}

// Resign shuts the pipeline out again, and cuts the feed.
func (r Replica) Resign(reason string) {
	r.hub.writeTo(r.name, func(f *feed) {
		r.hub.locked(func() { f.sink, f.inherits = nil, false })
		if f.consolidation != nil {
			r.hub.consolidate(f, Consolidation{})
		}
		r.hub.eachOf(f, (*stream).unbind)
		r.hub.cut(f, reason)
	})
}

// A StreamState is what brings another node's copy of a stream up to date.
type StreamState struct {
	Label codec.Label
	Position
	// Resumed means that Missed are all the objects since the other node's position.
	Resumed bool
	Missed  [][]byte
	// Value is the last value, or nil.
	Value, Status []byte
}

// State returns the feed's profile and streams, for a node at the given positions, with at most room
// bytes of missed objects. It calls begin at the moment that they stand for: the sink then has had
// every record that they take in, and no other. The profile is nil until the pipeline has described the feed.
func (r Replica) State(positions map[string]Position, room int, begin func()) (profile *record.Profile, states []StreamState) {
	var values []item
	r.hub.Expire()
	r.hub.writeTo(r.name, func(f *feed) {
		defer r.hub.holdStill(f)()
		if begin(); f.follows() || f.inherits {
			return
		}
		r.hub.locked(func() { profile = f.profile() })
		r.hub.eachOf(f, func(s *stream) {
			if !s.present {
				return
			}
			value, _ := s.lastValue(wholeBook)
			if s.value.retracted && s.status.ServesValue() {
				value.data = s.value.markedObject() // for those who hold the trade
			}
			states, values = append(states, s.stateFor(positions[s.name], &room)), append(values, value)
		})
	})
	for i := range states {
		states[i].Value = values[i].encoded()
	}
	return profile, states
}

func (s *stream) stateFor(at Position, room *int) StreamState {
	state := StreamState{Label: s.label, Position: Position{s.epoch.name, s.seq}, Status: s.statusObject()}
	if state.Resumed = at == state.Position; at.Epoch == s.epoch.name && at.Seq < s.seq {
		if _, size, held := s.chunks.after(at.Seq); held && size <= *room {
			state.Resumed, state.Missed = true, s.chunks.objectsAfter(at.Seq)
			*room -= size
		}
	}
	return state
}
