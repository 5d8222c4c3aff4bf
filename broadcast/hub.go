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
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/naming"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/internal/yield"
	"github.com/tickd/tickd/market"
)

// lockSlice is how many streams a request handles before it lets the broadcaster in.
const lockSlice = 128

// Options configure a Hub.
type Options struct {
	// Archive may be nil.
	Archive Archive
	// NewEpoch names a stream's next epoch. The default gives 8 random hex digits.
	NewEpoch func() string
	// Canonical names a symbol, as typed, that the venue's list lacks. The default is the rule of stocks.
	Canonical func(venue, typed string) (string, error)
}

// A Hub owns what is served: every stream's numbering, history, value, status and subscribers.
// It is safe for concurrent use, and stays usable after a panic in one of its methods.
type Hub struct {
	archive     Archive
	newEpoch    func() string
	canonicalAt func(venue, typed string) (string, error)
	// lists may be read under mu. demandChanged wakes WatchDemand.
	lists         instrument.Board
	demandChanged wake.Signal

	// clustered is set once any feed is one of a cluster's.
	clustered atomic.Bool

	started time.Time
	// nextDeadline is a time on the clock before which no feed needs expire's attention.
	nextDeadline atomic.Int64

	// mu makes numbering, remembering and attaching one atomic step. It is taken before an Outbox's, and
	// held only for a slice of any long job.
	mu       sync.Mutex
	now      time.Duration // on the clock, when the lock was taken
	feeds    map[string]*feed
	streams  directory
	patterns glob.Set[map[*Outbox]struct{}] // by folded pattern
	wanted   map[string]chan struct{}
	round    round
	encoder  codec.JSON
	scratch  []byte
	// named has, by feed, the streams that are subscribed to by name, and the order in which they came to be.
	named   map[string]map[*stream]uint64
	namings uint64
	// legs are what consolidated feeds draw on, by the name of the stream. scanner reads their quotes.
	legs    map[market.Stream][]*leg
	scanner scan.Scanner
	// historyBytes is that of all feeds.
	historyBytes int
	// exports wait for sink until the lock is released, so that it gets a value and its status together.
	exports []record.Record
	sink    Sink
}

// NewHub returns a Hub with no streams.
func NewHub(options Options) *Hub {
	if options.NewEpoch == nil {
		options.NewEpoch = func() string { return fmt.Sprintf("%08x", rand.Uint32()) }
	}
	if options.Canonical == nil {
		options.Canonical = func(_, typed string) (string, error) { return naming.Ticker(typed) }
	}
	return &Hub{
		archive:  options.Archive,
		newEpoch: options.NewEpoch,
		feeds:    map[string]*feed{},
		streams:  directory{exact: map[market.Stream]*stream{}, folded: map[market.Stream][]*stream{}},
		patterns: glob.Set[map[*Outbox]struct{}]{},
		legs:     map[market.Stream][]*leg{},
		started:  time.Now(),
		wanted:   map[string]chan struct{}{},

		canonicalAt: options.Canonical, demandChanged: wake.NewSignal(), named: map[string]map[*stream]uint64{},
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
	if f != nil && !f.wanted && h.feeds[f.name] == f {
		f.wanted = true
		close(h.wantedSignal(f.name))
		h.wantSources(f)
	}
}

// locked calls do under the lock, and queues what that has published.
func (h *Hub) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.flushExports()
	defer h.round.commit()
	h.now = h.clock()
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
