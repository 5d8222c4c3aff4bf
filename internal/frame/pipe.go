package frame

import "context"

// A Pipe is one feed's way into the pipeline. It outlives the feed's restarts, and is safe for
// concurrent use.
type Pipe interface {
	// Put queues a frame. While the queue is full it waits, and gives up if ctx ends. It reports
	// whether it had to wait, which is no fault of the venue.
	Put(ctx context.Context, frame Frame) (waited bool, err error)
	// Report queues a frame that holds no market data, and never waits, so locks may be held. A full
	// queue passes over a Tick, and takes the rest from a reserve, since status must get through.
	Report(frame Frame)
	// Flush waits until all that has been put has reached the broadcaster.
	Flush(ctx context.Context) error
	// Demands returns the pipeline's wishes for this feed.
	Demands() *Demands
}
