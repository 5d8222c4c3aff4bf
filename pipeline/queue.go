package pipeline

import (
	"context"
	"slices"
	"sync"
)

// queueRoom is how many batches may wait between two stages.
const queueRoom = 4

// A queue carries batches to one stage. Adding never blocks, so that a stage can always finish the
// batch in hand; it stays bounded because a stage awaits room before it takes another.
type queue struct {
	mu      sync.Mutex
	batches []*batch

	added, taken signal
}

// A signal wakes one waiter, now or later.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) await(ctx context.Context) {
	select {
	case <-s:
	case <-ctx.Done():
	}
}

func newQueue() *queue { return &queue{added: newSignal(), taken: newSignal()} }

func (q *queue) add(b *batch) {
	q.mu.Lock()
	q.batches = append(q.batches, b)
	q.mu.Unlock()
	q.added.raise()
}

// putBack makes b the next batch to be taken.
func (q *queue) putBack(b *batch) {
	q.mu.Lock()
	q.batches = slices.Insert(q.batches, 0, b)
	q.mu.Unlock()
	q.added.raise()
}

// poll takes the oldest batch, or returns nil.
func (q *queue) poll() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return nil
	}
	b := q.batches[0]
	q.batches = slices.Delete(q.batches, 0, 1)
	q.taken.raise()
	return b
}

func (q *queue) isFull() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.batches) >= queueRoom
}
