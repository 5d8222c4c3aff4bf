package broadcast

import (
	"maps"
	"slices"
	"strings"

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
	h.clustered.Store(true)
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
		r.hub.locked(func() { f.sink, f.inherits, f.continues = nil, false, false })
		r.hub.letGo(f)
		r.hub.cut(f, reason)
	})
}

// letGo ends what ties a feed that now follows to this node's pipeline, or to its sources.
func (h *Hub) letGo(f *feed) {
	if f.consolidation != nil {
		h.consolidate(f, Consolidation{})
	}
	h.eachOf(f, (*stream).unbind)
}

// A StreamState is what brings another node's copy of a stream up to date.
type StreamState struct {
	Label codec.Label
	Position
	// Resumed means that Missed are all the objects since the other node's position.
	Resumed bool
	Missed  [][]byte
	// Past are the newest objects of a stream that is not resumed, for its history alone.
	Past [][]byte
	// Value is the last value, or nil.
	Value, Status []byte
}

// A Span is the streams whose names come after After, up to and including Upto. An empty one is no bound.
type Span struct{ After, Upto string }

func (s Span) has(name string) bool { return name > s.After && (s.Upto == "" || name <= s.Upto) }

// A Question is what another node wants of State.
type Question struct {
	Positions map[string]Position
	// After names the last stream that it has been given, and Page is about how many bytes it takes at
	// once. With no Page, it is given all the streams.
	After string
	Page  int
	// Past means that it wants the history of the streams that it cannot resume.
	Past bool
}

// A State is one answer to a Question. Its Profile is nil until the pipeline has described the feed.
type State struct {
	Span
	Profile *record.Profile
	Streams []StreamState
}

// State answers with at most room bytes of missed objects, and as much of history in all its pages. It calls
// begin at the moment that it stands for: the sink then has had every record that it takes in, and no other.
func (r Replica) State(q Question, room int, begin func()) State {
	var streams []*stream
	states, values := map[*stream]StreamState{}, map[*stream]item{}
	state := State{Span: Span{After: q.After}}
	r.hub.Expire()
	r.hub.writeTo(r.name, func(f *feed) {
		defer r.hub.holdStill(f)()
		if begin(); f.follows() || f.inherits || f.continues {
			return
		}
		var share float64
		r.hub.locked(func() { state.Profile, share = f.profile(), float64(room)/float64(max(f.history.bytes, room, 1)) })
		r.hub.eachOf(f, func(s *stream) {
			if s.present && state.has(s.name) {
				streams = append(streams, s)
			}
		})
		size, byName := 0, slices.SortedFunc(slices.Values(streams), func(a, b *stream) int { return strings.Compare(a.name, b.name) })
		inSlices(r.hub, byName, func(s *stream) {
			if state.Upto != "" {
				return
			}
			value, _ := s.lastValue(wholeBook)
			if s.value.retracted && s.status.ServesValue() {
				value.data = s.value.markedObject() // for those who hold the trade
			}
			one := s.stateFor(q.Positions[s.name], &room)
			if q.Past && !one.Resumed {
				one.Past = s.chunks.newest(int(share * float64(s.chunks.bytes)))
			}
			states[s], values[s] = one, value
			if size += one.size(value); q.Page > 0 && size >= q.Page {
				state.Upto = s.name
			}
		})
	})
	for _, s := range streams { // in the order in which they are listed
		if one, found := states[s]; found {
			value := values[s]
			one.Value = value.encoded()
			state.Streams = append(state.Streams, one)
		}
	}
	return state
}

func (s *StreamState) size(value item) int {
	size := len(s.Status) + len(value.data)
	if value.tag != nil {
		size += value.tag.snapshot.estimate
	}
	for _, object := range slices.Concat(s.Missed, s.Past) {
		size += len(object)
	}
	return size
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
