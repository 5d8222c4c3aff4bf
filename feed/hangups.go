package feed

import (
	"context"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/venue"
)

const (
	// hangUpsToRefuse is how many connections in a row must end at the same symbol. One may do so by chance.
	hangUpsToRefuse = 2
	// firstListWait is how long the first dial to a venue that hangs up waits for its list.
	firstListWait = 5 * time.Second
)

// awaitFirstList holds a dial back until the list has said which symbols would end the connection.
func (r *run) awaitFirstList(ctx context.Context) {
	if !r.dialsByList {
		return
	}
	select {
	case <-r.listTried.passed:
	case <-time.After(firstListWait):
	case <-ctx.Done():
	}
}

// withholds reports whether to keep a symbol from a venue that might hang up on it. One that the venue has
// accepted stays, since the list may be short. The feed's lock is held.
func (f *Feed) withholds(symbol string) bool {
	return f.settings.Venue.HangsUp && f.description.Remarks[symbol].Reason != "" && !f.refusals.isAccepted(symbol)
}

// blameHangUp follows the loss of a connection to a venue that hangs up on a symbol that it does not know.
// Answers come in order, so the oldest request without one was the cause, if any was.
func (c *connection) blameHangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.requests
	if !c.feed.settings.Venue.HangsUp || c.ctx.Err() != nil || !c.answered || len(r.unanswered) == 0 || r.unanswered[0].unsubscribe {
		return
	}
	symbol := r.unanswered[0].topics[0].Symbol
	topics := slices.DeleteFunc(slices.Clone(r.assigned.topics), func(topic venue.Topic) bool { return topic.Symbol != symbol })
	if slices.ContainsFunc(topics, func(topic venue.Topic) bool { return r.topics[topic].announced }) { // it knows the symbol
		return
	}
	if r.refusals.noteHangUp(symbol) >= hangUpsToRefuse {
		r.refuse(topics, "it hangs up when asked for it, as it does for one that it does not list", c.activity.clock())
	}
}

// noteHangUp returns how many connections have ended at the symbol since it was last accepted.
func (r *refusals) noteHangUp(symbol string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hangUps[symbol]++
	return r.hangUps[symbol]
}

func (r *refusals) noteAccepted(topics []venue.Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, topic := range topics {
		r.hangUps[topic.Symbol] = 0
	}
}

// isAccepted reports whether the venue has accepted the symbol, and not hung up on it since.
func (r *refusals) isAccepted(symbol string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	count, found := r.hangUps[symbol]
	return found && count == 0
}
