package pipeline

import (
	"slices"
	"sync"

	"github.com/tickd/tickd/internal/wake"
)

// queueRoom is how many batches may wait between two stages.
const queueRoom = 4

// A queue carries batches to one stage. Adding never blocks, so that a stage can always finish the
// batch in hand; it stays bounded because a stage awaits room before it takes another.
type queue struct {
	mu      sync.Mutex
	batches []*batch

	added, taken wake.Signal
}

func newQueue() *queue { return &queue{added: wake.NewSignal(), taken: wake.NewSignal()} }

func (q *queue) add(b *batch) {
	q.mu.Lock()
	q.batches = append(q.batches, b)
	q.mu.Unlock()
	q.added.Send()
}

// putBack makes b the next batch to be taken.
func (q *queue) putBack(b *batch) {
	q.mu.Lock()
	q.batches = slices.Insert(q.batches, 0, b)
	q.mu.Unlock()
	q.added.Send()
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
	q.taken.Send()
	return b
}

func (q *queue) isFull() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.batches) >= queueRoom
}
