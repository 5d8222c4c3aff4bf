// Package broadcast numbers, remembers and routes market data. A [Hub] encodes each event once and
// hands references to it to every [Outbox] that wants it. It knows no socket.
//
// It is a part of the tickd daemon, built from internal types, and not a library.
package broadcast

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
)

// lockSlice is how many streams a request handles before it lets the broadcaster in.
const lockSlice = 128

// Options configure a Hub.
type Options struct {
	// NewEpoch names a stream's next epoch. The default gives 8 random hex digits.
	NewEpoch func() string
}

// A Hub owns what is served: every stream's numbering, history, value, status and subscribers.
// It is safe for concurrent use, and stays usable after a panic in one of its methods.
type Hub struct {
	newEpoch func() string

	// mu makes numbering, remembering and attaching one atomic step. It is taken before an Outbox's.
	mu       sync.Mutex
	feeds    map[string]*feed
	streams  directory
	patterns map[market.Stream]map[*Outbox]struct{} // by folded pattern
	ports    map[string]*Port
	wanted   map[string]chan struct{}
	round    round
	encoder  encoder
	scratch  []byte

	suspended  bool
	suspension condition // what a masked stream says
	resumedAt  time.Time
}

// NewHub returns a Hub with no streams.
func NewHub(options Options) *Hub {
	if options.NewEpoch == nil {
		options.NewEpoch = func() string { return fmt.Sprintf("%08x", rand.Uint32()) }
	}
	return &Hub{
		newEpoch: options.NewEpoch,
		feeds:    map[string]*feed{},
		streams:  directory{exact: map[market.Stream]*stream{}, folded: map[market.Stream][]*stream{}},
		patterns: map[market.Stream]map[*Outbox]struct{}{},
		ports:    map[string]*Port{},
		wanted:   map[string]chan struct{}{},
	}
}

// Publish numbers a batch's events and queues them for their subscribers. It keeps no reference
// to the batch, and never waits for a subscriber.
func (h *Hub) Publish(batch event.Batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if port := h.ports[batch.Feed.Name]; port.imports() || port.isInheriting() && len(batch.Events) == 0 {
		return
	}
	f := h.describe(batch.Feed)
	defer h.tidy(f)
	defer f.port.disown(f)
	h.round.arrived = batch.Arrived
	current := !h.suspended && !batch.Arrived.Before(h.resumedAt)
	for i := range batch.Events {
		e := &batch.Events[i]
		s := h.find(f, e)
		switch {
		case e.Kind == event.Status && e.Symbol == market.Any:
			h.restateUnseen(f, e)
		case e.Kind == event.Status:
			h.restate(f, s, e, current)
		case s != nil:
			s.publish(e, current)
		}
	}
}

// Interrupt announces that a batch of the feed was lost. Each trades stream gets a gap, and quotes
// and books are stale until their next value or snapshot.
func (h *Hub) Interrupt(feed, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[feed]
	if f == nil || f.port.imports() || f.port.isInheriting() {
		return
	}
	defer h.tidy(f)
	for s := range h.streams.of(f) {
		if s.id.Channel == market.Trades {
			s.publish(&event.Event{Kind: event.Gap, Reason: reason}, false)
			continue
		}
		s.dropValue()
		s.doubt = condition{market.Stale, reason}
		s.announce()
	}
}

// Suspend makes every live or quiet stream stale at once, because tickd's own pipeline is down.
// Trades, quotes and gaps that are still published go out; books are kept up but not sent.
func (h *Hub) Suspend(reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.suspended, h.suspension = true, condition{market.Stale, reason}
	for _, s := range h.streams.listed {
		if !s.feed.port.imports() {
			s.masked = true
			s.announce()
		}
	}
}

// Resume ends a suspension. Each stream recovers with its first value that arrived at or after at.
func (h *Hub) Resume(at time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.suspended {
		h.suspended, h.resumedAt = false, at
	}
}

// Wanted returns a channel that is closed once a subscription takes in any stream of the feed.
func (h *Hub) Wanted(feed string) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wantedSignal(feed)
}

func (h *Hub) wantedSignal(feed string) chan struct{} {
	if h.wanted[feed] == nil {
		h.wanted[feed] = make(chan struct{})
	}
	return h.wanted[feed]
}

func (h *Hub) want(f *feed) {
	if f != nil && !f.wanted && h.feeds[f.Name] == f {
		f.wanted = true
		close(h.wantedSignal(f.Name))
	}
}

func (h *Hub) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// inSlices calls do for each item under the hub's lock, which it releases now and then.
func inSlices[T any](h *Hub, items []T, do func(T)) {
	var pacer yield.Pacer
	for slice := range slices.Chunk(items, lockSlice) {
		pacer.Step()
		h.locked(func() {
			for _, item := range slice {
				do(item)
			}
		})
	}
}
