package event

import (
	"time"

	"github.com/tickd/tickd/market"
)

// A Feed is what the broadcaster needs to know about the source of some streams.
type Feed struct {
	Name      string
	Simulated bool
	// Wildcard names the channels on which any symbol may appear.
	Wildcard []market.Channel
	// History is how many bytes of the feed's newest objects are kept for resume.
	History int
	// Origin changes when the feed's name comes to stand for other data. Its streams then start
	// new epochs.
	Origin string
}

// A Batch is a run of one feed's validated events, in order.
type Batch struct {
	// Feed is the same pointer until the feed's description changes.
	Feed   *Feed
	Events []Event
	// Arrived is when, on this machine's clock, the batch's first frame was queued.
	Arrived time.Time
}
