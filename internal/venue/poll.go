package venue

import (
	"time"

	"github.com/tickd/tickd/market"
)

// Polled is the present figures of a channel that has a Poll.
const Polled FetchKind = "poll"

// A Poll says that a channel's figures are had over REST, by a fetch of weight 1.
type Poll struct {
	// Every is the pause between a reply and the next request, where the budget allows.
	Every time.Duration
	// Supplement means that the channel is streamed, and that one reply gives, for every symbol, some
	// optional figures that the stream lacks.
	Supplement bool
}

// PollEvery returns the pause for a feed of so many symbols, whose polls take at most half of the REST budget.
func (v *Venue) PollEvery(channel market.Channel, symbols int) time.Duration {
	poll, budget := v.Polls[channel], v.Limits.REST
	if poll.Supplement || budget.Count == 0 {
		return poll.Every
	}
	return max(poll.Every, 2*budget.Per*time.Duration(symbols)/time.Duration(budget.Count))
}

// IsOnlyPolled reports whether the channel has no stream at the venue.
func (v *Venue) IsOnlyPolled(channel market.Channel) bool {
	poll, polled := v.Polls[channel]
	return polled && !poll.Supplement
}
