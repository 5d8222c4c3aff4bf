package frame

import (
	"maps"
	"slices"
	"sync"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/wake"
)

// AllConnections stands for every connection that a feed has open.
const AllConnections = 0

// A Demand is something that the validator wants done about a connection.
type Demand struct {
	// Conn is AllConnections only with Redial. A page of missed trades has none.
	Conn uint32
	// Fetch is to be got over REST, and Resubscribe is a topic that the venue must start afresh. The
	// validator asks once, and again only if the result failed, or none came for a long time.
	Fetch       venue.Fetch
	Resubscribe venue.Topic
	// Until, in Unix nanoseconds, is when a page of missed trades is no longer of use.
	Until int64
	// Redial is why the connection can no longer be trusted. The validator ignores it from then on.
	Redial string
	// Afresh, with Redial, means that the decoder has lost its state, so the next connection must not resume.
	Afresh bool
}

// Demands is the only edge that points back from the pipeline to a feed. Raising one never
// blocks, and equal ones merge. The zero value is not usable.
type Demands struct {
	mu     sync.Mutex
	open   map[Demand]struct{}
	raised wake.Signal
}

// NewDemands returns an empty set.
func NewDemands() *Demands {
	return &Demands{open: map[Demand]struct{}{}, raised: wake.NewSignal()}
}

// Raise adds a demand.
func (d *Demands) Raise(demand Demand) {
	d.mu.Lock()
	d.open[demand] = struct{}{}
	d.mu.Unlock()
	d.raised.Send()
}

// Raised is ready when there may be demands to Take.
func (d *Demands) Raised() <-chan struct{} { return d.raised }

// Take removes and returns every demand.
func (d *Demands) Take() []Demand {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := slices.Collect(maps.Keys(d.open))
	clear(d.open)
	return taken
}
