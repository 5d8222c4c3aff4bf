// Package replication is the form in which one node passes a feed's records to the others.
package replication

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/market"
)

const (
	// maxJournal bounds what waits to be sent to other nodes. Past it, they must sync.
	maxJournal = 64 << 20
	// maxRefill bounds the history in one state. Streams beyond it are reset.
	maxRefill = 32 << 20
)

// A Journal is the hub's Sink for a feed that this node owns. It holds what is yet to be sent: the
// protocol's own objects, encoded once, and a profile whenever that changes.
type Journal struct {
	// Grown is ready when there may be something to Take.
	Grown wake.Signal

	mu      sync.Mutex
	objects [][]byte
	bytes   int
	torn    bool
}

// NewJournal returns an empty one.
func NewJournal() *Journal { return &Journal{Grown: wake.NewSignal()} }

// Append adds records that the hub has numbered.
func (j *Journal) Append(records []record.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i := range records {
		if j.torn = j.bytes > maxJournal; j.torn {
			j.objects = nil
			break
		}
		object := records[i].Object
		if profile, ok := records[i].Body.(*record.Profile); ok {
			object = encodeProfile(profile)
		}
		j.objects, j.bytes = append(j.objects, object), j.bytes+len(object)
	}
	j.Grown.Send()
}

// Take returns the objects since the last call. They are not whole if too much had piled up.
func (j *Journal) Take() (objects [][]byte, whole bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	objects, whole = j.objects, !j.torn
	j.objects, j.bytes, j.torn = make([][]byte, 0, min(len(objects), 4*runLength)), 0, false
	return objects, whole
}

// Sync is Take, and also returns what brings a span of another node's streams to the end of those objects.
// Per stream that is the objects missed, or else a reset and any past; then the last value and the status.
// It returns no state until the pipeline has described the feed.
func (j *Journal) Sync(replica broadcast.Replica, q broadcast.Question) (objects [][]byte, whole bool, state [][]byte, span broadcast.Span) {
	answer := replica.State(q, maxRefill, func() { objects, whole = j.Take() })
	if answer.Profile == nil {
		return objects, whole, nil, span
	}
	state = append(state, encodeProfile(answer.Profile))
	for _, s := range answer.Streams {
		if state = append(state, s.Missed...); !s.Resumed {
			state = append(append(state, codec.ResetTo(s.Label, s.Epoch, s.Seq, len(s.Past))), s.Past...)
		}
		if s.Value != nil {
			state = append(state, s.Value)
		}
		state = append(state, s.Status)
	}
	return objects, whole, state, answer.Span
}

// A profileObject is what a journal says of the feed as a whole.
type profileObject struct {
	Type      string                       `json:"type"`
	History   int                          `json:"history"`
	MaxLag    time.Duration                `json:"max_lag,omitzero"`
	Simulated bool                         `json:"simulated,omitzero"`
	Wildcard  []market.Channel             `json:"wildcard,omitempty"`
	Unseen    map[market.Channel][2]string `json:"unseen,omitempty"` // state and reason
	Offer     *instrument.Offer            `json:"offer,omitzero"`
	Replay    bool                         `json:"replay,omitzero"`
}

const profileType = "feed"

func encodeProfile(p *record.Profile) []byte {
	o := profileObject{profileType, p.History, p.MaxLag, p.Simulated, p.Wildcard, map[market.Channel][2]string{}, p.Offer, p.Replay}
	for channel, status := range p.Unseen {
		o.Unseen[channel] = [...]string{string(status.State), status.Reason}
	}
	object, _ := json.Marshal(o) // it holds nothing that cannot be encoded
	return object
}

func decodeProfile(feed string, object []byte) (*record.Profile, error) {
	var o profileObject
	err := json.Unmarshal(object, &o)
	p := &record.Profile{
		Feed:   record.Feed{Name: feed, History: o.History, MaxLag: o.MaxLag, Simulated: o.Simulated, Wildcard: o.Wildcard, Offer: o.Offer, Replay: o.Replay},
		Unseen: map[market.Channel]record.Status{},
	}
	for channel, status := range o.Unseen {
		p.Unseen[channel] = record.Status{State: market.State(status[0]), Reason: status[1]}
	}
	return p, err
}
