package frame

import "context"

// A Pipe is one feed's way into the pipeline. It outlives the feed's restarts, and is safe for
// concurrent use.
type Pipe interface {
	// Put queues a frame. While the queue is full, a Data or Reply frame waits, and is given up if
	// ctx ends; a Tick is passed over; and any other kind is queued all the same, since status must
	// get through. It reports whether it had to wait, which is no fault of the venue.
	Put(ctx context.Context, frame Frame) (waited bool, err error)
	// Flush waits until all that has been put has reached the broadcaster.
	Flush(ctx context.Context) error
	// Demands returns the pipeline's wishes for this feed.
	Demands() *Demands
}
