package feed

import (
	"slices"

	"github.com/tickd/tickd/internal/venue"
)

// hangUpsToRefuse is how many connections in a row must end at the same symbol. One may do so by chance.
const hangUpsToRefuse = 2

// blameHangUp follows the loss of a connection to a venue that hangs up on a symbol that it does not know.
// Answers come in order, so the oldest request without one was the cause, if any was.
func (c *connection) blameHangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.requests
	if !c.hangsUp || c.ctx.Err() != nil || !c.answered || len(r.unanswered) == 0 || r.unanswered[0].unsubscribe {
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
	if r.hangUps == nil {
		r.hangUps = map[string]int{}
	}
	r.hangUps[symbol]++
	return r.hangUps[symbol]
}

func (r *refusals) forgetHangUps(topics []venue.Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, topic := range topics {
		delete(r.hangUps, topic.Symbol)
	}
}
