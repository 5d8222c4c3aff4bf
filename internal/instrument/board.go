package instrument

import (
	"maps"
	"slices"
	"sync"
)

// A Board holds a node's instrument lists and the demand for symbols, by feed. It is where the feeds, the
// hub and the cluster meet, and it outlives their restarts. It is safe for concurrent use, and calls
// nothing under its lock. The zero value is ready.
type Board struct {
	mu       sync.Mutex
	postings map[string]Posting
	demands  map[string]*demand
	changed  chan struct{}
}

// A Posting is what is known of one feed's list.
type Posting struct {
	// List is nil until one has been had.
	List *List
	// Market tells the lists of one venue apart, such as those of spot and of futures.
	Market string
	// Failure is why there is none. It is empty while the first is on its way.
	Failure string
	// Never means that the feed fetches none.
	Never bool
}

// Changed returns a channel that is closed at the next change. Take it before reading the board.
func (b *Board) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

func (b *Board) announce() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// Post replaces what is known of the feed's list.
func (b *Board) Post(feed string, p Posting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.post(feed, p)
}

// Expect says that the feed's list is on its way, unless more is known already.
func (b *Board) Expect(feed string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.post(feed, b.postings[feed])
}

func (b *Board) post(feed string, p Posting) {
	if b.postings == nil {
		b.postings = map[string]Posting{}
	}
	if old, found := b.postings[feed]; !found || old != p {
		b.postings[feed] = p
		b.announce()
	}
}

// Remove forgets the feed.
func (b *Board) Remove(feed string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.postings, feed)
	delete(b.demands, feed)
	b.announce()
}

// Posting returns what is known of the feed's list.
func (b *Board) Posting(feed string) (p Posting, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, found = b.postings[feed]
	return p, found
}

// List returns the feed's list, or nil.
func (b *Board) List(feed string) *List {
	p, _ := b.Posting(feed)
	return p.List
}

// Feeds names those that have a Posting, in order.
func (b *Board) Feeds() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.postings))
}
