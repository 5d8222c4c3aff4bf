package feed

import (
	"maps"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

// A refused topic is tried again after a pause that doubles within these bounds.
const firstRetry, lastRetry = 5 * time.Minute, time.Hour

// refusals are the small breakers of a feed's refused topics, shared by all its connections.
type refusals struct {
	mu    sync.Mutex
	known map[venue.Topic]refusal
	// hangUps counts, by symbol, the connections that have ended at it since it was last accepted. A symbol
	// that has had neither has no entry.
	hangUps map[string]int
}

type refusal struct {
	reason         string
	pause          time.Duration
	since, retryAt time.Time
}

// note records a refusal. Another line's news of the same one does not lengthen the pause.
func (r *refusals) note(topic venue.Topic, reason string) (known refusal, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, seen := r.known[topic]
	known.reason = reason
	if !seen {
		known.since = time.Now()
	}
	if time.Until(known.retryAt) <= 0 {
		known.pause = min(max(firstRetry, 2*known.pause), lastRetry)
		if r.hangUps[topic.Symbol] >= hangUpsToRefuse { // each try costs the other symbols their connection
			known.pause = lastRetry
		}
		known.retryAt = time.Now().Add(known.pause)
	}
	if r.known == nil {
		r.known = map[venue.Topic]refusal{}
	}
	r.known[topic] = known
	return known, !seen
}

func (r *refusals) recall(topic venue.Topic) (refusal, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, ok := r.known[topic]
	return known, ok
}

// forget reports whether there was anything to forget.
func (r *refusals) forget(topic venue.Topic) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.known[topic]
	delete(r.known, topic)
	return ok
}

func (r *refusals) keepOnly(wanted *assignment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.known, func(topic venue.Topic, _ refusal) bool { return !wanted.has(topic) })
	hangUps := map[string]int{}
	for _, topic := range wanted.topics {
		if count, found := r.hangUps[topic.Symbol]; found {
			hangUps[topic.Symbol] = count
		}
	}
	r.hangUps = hangUps
}
