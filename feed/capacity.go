package feed

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// trailingData is how long a topic's data may still come after the venue was told to stop it.
const trailingData = 2 * time.Second

// makeRoom acts on a Full notice. It keeps as many whole symbols as fit, and refuses the others.
func (r *requests) makeRoom(notice venue.Notice, now time.Duration) {
	asking, surplus := r.answered(notice, func(venue.Topic) bool { return false }), r.surplus(notice.Capacity)
	if asking == nil || asking.unsubscribe || len(surplus) == 0 { // then the cap is not what it was taken for
		notice.Kind = venue.Refused
		r.answer(notice, now)
		return
	}
	r.unanswered = slices.DeleteFunc(r.unanswered, func(other *request) bool { return other == asking })
	held := slices.DeleteFunc(slices.Clone(surplus), func(topic venue.Topic) bool {
		return !r.topics[topic].held || r.topics[topic].request == asking
	})
	r.refuse(surplus, notice.Reason, now)

	later := r.queue // the room must be made first
	r.queue = nil
	r.unsubscribe(held)
	r.subscribe(r.current(asking, asking.topics))
	r.queue = append(r.queue, later...)
}

// surplus returns the topics of the symbols that do not fit. Those that are first in the config have
// room first, but none that is being tried again displaces one that is served.
func (r *requests) surplus(capacity int) (surplus []venue.Topic) {
	var symbols, retried []string
	wanted := map[string][]venue.Topic{}
	for _, topic := range r.assigned.topics {
		if _, aside := r.retries[topic]; aside {
			continue
		}
		if _, wasRefused := r.refusals.recall(topic); wasRefused {
			retried = append(retried, topic.Symbol)
		} else {
			symbols = append(symbols, topic.Symbol)
		}
		wanted[topic.Symbol] = append(wanted[topic.Symbol], topic)
	}
	for _, symbol := range append(symbols, retried...) {
		if topics := wanted[symbol]; len(topics) <= capacity {
			capacity -= len(topics)
		} else {
			surplus = append(surplus, topics...)
		}
		delete(wanted, symbol)
	}
	return surplus
}

// noteStopped takes the answer to an unsubscription. Data that was on its way has made the streams
// of refused topics live again, so they are refused anew: now, and once any that trails has come.
func (r *requests) noteStopped(topics []venue.Topic) {
	if topics = r.refuseAgain(topics); len(topics) > 0 {
		r.trailing, r.trailingUntil = append(r.trailing, topics...), 0
	}
}

// endTrailing returns when it is next due.
func (r *requests) endTrailing(now time.Duration) time.Duration {
	if len(r.trailing) == 0 {
		return never
	}
	if r.trailingUntil == 0 {
		r.trailingUntil = now + trailingData
	}
	if now < r.trailingUntil {
		return r.trailingUntil
	}
	r.refuseAgain(r.trailing)
	r.trailing = nil
	return never
}

func (r *requests) refuseAgain(topics []venue.Topic) (refused []venue.Topic) {
	for _, topic := range topics {
		if _, aside := r.retries[topic]; aside {
			known, _ := r.refusals.recall(topic)
			r.reporter.announce(frame.Refused, []venue.Topic{topic}, known.reason)
			refused = append(refused, topic)
		}
	}
	return refused
}
