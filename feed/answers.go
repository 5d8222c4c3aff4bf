package feed

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// stragglerWait is how long after a refusal the rest of its request may still be accepted, as
	// it is by venues that answer symbol by symbol.
	stragglerWait = 500 * time.Millisecond
	// throttledPause is the least pause after a request came too fast. Those that follow are spaced
	// by a pace that doubles, within these bounds, each time that it happens again.
	throttledPause           = time.Second
	fastestPace, slowestPace = 250 * time.Millisecond, 30 * time.Second
	// A few refused topics are retried one by one, so that none spoils another's request. More
	// than that, due within retryTogether, point to a whole channel, and share requests.
	maxRetriedAlone = 20
	retryTogether   = time.Second
)

// answer acts on an Accepted, Refused or Throttled notice.
func (r *requests) answer(notice venue.Notice, now time.Duration) {
	named := make(map[string]bool, len(notice.Symbols))
	for _, symbol := range notice.Symbols {
		named[symbol] = true
	}
	isNamed := func(topic venue.Topic) bool { return named[r.settings.Venue.Spell(topic.Symbol)] }

	asking := r.answered(notice, isNamed)
	if asking == nil {
		if notice.Kind == venue.Refused && notice.Request == 0 {
			r.withdraw(isNamed, notice.Reason, now)
		}
		if notice.Kind == venue.Refused && len(named) == 0 {
			r.noteRemark(notice.Reason, now)
		}
		return
	}
	if !slices.ContainsFunc(asking.topics, isNamed) {
		if notice.Kind == venue.Accepted && len(named) > 0 {
			return
		}
		if notice.Kind == venue.Refused && len(asking.topics) > 1 && !asking.unsubscribe {
			asking.failed, asking.unnamed, asking.deadline = true, &notice, min(asking.deadline, now+stragglerWait)
			return
		}
		isNamed = func(venue.Topic) bool { return true }
	}

	topics := slices.DeleteFunc(slices.Clone(asking.topics), func(topic venue.Topic) bool { return !isNamed(topic) })
	asking.topics = slices.DeleteFunc(asking.topics, isNamed)
	if len(asking.topics) == 0 {
		r.unanswered = slices.DeleteFunc(r.unanswered, func(other *request) bool { return other == asking })
	}
	switch {
	case notice.Kind == venue.Throttled:
		r.slowDown(asking, topics, now)
		r.explain(topics, quoting("the venue wants requests to come more slowly", notice.Reason))
	case notice.Kind == venue.Accepted || asking.unsubscribe:
		r.accept(asking, topics)
	default:
		r.refuse(r.current(asking, topics), notice.Reason, now)
		if r.acks != venue.NoAnswer {
			asking.failed, asking.deadline = true, min(asking.deadline, now+stragglerWait)
		}
	}
}

// answered finds the request that a notice is about: by its id, by a symbol, or by its turn.
func (r *requests) answered(notice venue.Notice, isNamed func(venue.Topic) bool) *request {
	byID := notice.Request != 0 && r.acks != venue.InOrder
	for _, asking := range r.unanswered {
		if byID && asking.id == notice.Request {
			return asking
		}
		if !byID && len(notice.Symbols) > 0 && slices.ContainsFunc(asking.topics, isNamed) {
			return asking
		}
	}
	if byID || len(r.unanswered) == 0 || len(notice.Symbols) > 0 && slices.ContainsFunc(r.assigned.topics, isNamed) {
		return nil
	}
	if r.acks == venue.NoAnswer { // what such a venue objects to is the request past its limit
		return r.unanswered[len(r.unanswered)-1]
	}
	// A request that is refused already is only waiting for stragglers.
	return r.unanswered[max(0, slices.IndexFunc(r.unanswered, func(asking *request) bool { return !asking.failed }))]
}

func (r *requests) accept(asking *request, topics []venue.Topic) {
	if asking.unsubscribe {
		r.noteStopped(topics)
		return
	}
	r.served, r.remark.words = true, ""
	if r.settings.Venue.HangsUp {
		r.refusals.noteAccepted(topics)
	}
	var news []venue.Topic
	for _, topic := range r.current(asking, topics) {
		s := r.topics[topic]
		if !s.announced {
			news = append(news, topic)
		}
		if s.refused && r.refusals.forget(topic) {
			r.reporter.logger().Info().Str("symbol", topic.Symbol).Str("channel", string(topic.Channel)).
				Msg("the venue now serves a symbol that it had refused")
		}
		*s = subscription{held: true, announced: true}
	}
	if len(news) > 0 {
		r.reporter.announce(frame.Subscribed, news, "")
	}
}

func (r *requests) refuse(topics []venue.Topic, words string, now time.Duration) {
	var news []venue.Topic
	for _, topic := range topics {
		known, isNew := r.refusals.note(topic, quoting("the venue refused the symbol", words))
		if isNew {
			news = append(news, topic)
		}
		r.setAside(topic, known, now)
	}
	if len(news) > 0 {
		r.reporter.logger().Warn().Str("symbol", news[0].Symbol).Str("channel", string(news[0].Channel)).Int("count", len(news)).
			Str("reason", words).Msg("the venue refused a symbol; the others are served")
	}
}

// withdraw refuses topics that were being served, as when a symbol is delisted.
func (r *requests) withdraw(isNamed func(venue.Topic) bool, words string, now time.Duration) {
	r.refuse(slices.DeleteFunc(slices.Clone(r.assigned.topics), func(topic venue.Topic) bool {
		return r.topics[topic].request != nil || !r.topics[topic].held || !isNamed(topic)
	}), words, now)
}

// setAside reports a topic as refused, and leaves it alone until its retry.
func (r *requests) setAside(topic venue.Topic, known refusal, now time.Duration) {
	*r.topics[topic] = subscription{refused: true}
	r.retries[topic] = now + time.Until(known.retryAt)
	r.nextRetry = min(r.nextRetry, r.retries[topic])
	r.reporter.announce(frame.Refused, []venue.Topic{topic}, known.reason)
}

// slowDown asks again, later, for topics that were asked for too fast.
func (r *requests) slowDown(asking *request, topics []venue.Topic, now time.Duration) {
	if asking.id > r.pacedFrom { // once for each burst
		if r.pace == 0 {
			r.reporter.logger().Warn().Msg("the venue says that requests come too fast; slowing down")
		}
		r.pace, r.pacedFrom = min(max(fastestPace, 2*r.pace), slowestPace), r.lastID
	}
	r.notBefore = now + max(throttledPause, r.pace)

	topics = r.current(asking, topics)
	if asking.unsubscribe {
		r.unsubscribe(topics)
		// A subscription that was to follow the failed request must follow its repeat.
		topics = slices.DeleteFunc(topics, func(topic venue.Topic) bool { return r.topics[topic] == nil })
	}
	r.subscribe(topics)
}

// expire deals with requests whose answers are overdue and with refused topics that are due for
// another try, and returns when there may be more.
func (r *requests) expire(now time.Duration) time.Duration {
	next := never
	r.unanswered = slices.DeleteFunc(r.unanswered, func(asking *request) bool {
		if asking.deadline > now {
			next = min(next, asking.deadline)
			return false
		}
		r.conclude(asking, now)
		return true
	})
	if r.nextRetry <= now {
		r.retry(now)
	}
	if len(r.queue) == 0 && len(r.unanswered) == 0 {
		r.pace = 0
	}
	return min(next, r.nextRetry, r.endTrailing(now)) - now
}

// retry asks again for the refused topics that are due, or nearly.
func (r *requests) retry(now time.Duration) {
	r.nextRetry = never
	var again []venue.Topic
	for _, topic := range r.assigned.topics {
		if due, refused := r.retries[topic]; refused && due > now+retryTogether {
			r.nextRetry = min(r.nextRetry, due)
		} else if refused {
			delete(r.retries, topic)
			again = append(again, topic)
		}
	}
	if len(again) > maxRetriedAlone {
		r.subscribe(again)
		return
	}
	for _, topic := range again {
		r.subscribe([]venue.Topic{topic})
	}
}

// conclude deals with what is left of a request that will get no more answers.
func (r *requests) conclude(asking *request, now time.Duration) {
	topics := r.current(asking, asking.topics)
	switch {
	case !asking.failed && r.acks != venue.NoAnswer && !asking.unsubscribe && len(topics) > 0 && channel.Named(topics[0].Channel).IsSparse():
		r.subscribe(topics) // to accept it would make it quiet
		r.explain(topics, r.remark.after("the subscription got no answer"))
	case !asking.failed: // a missing answer is no reason to drop the rest; only data makes a stream live
		said := r.remark // it may be the answer to other requests too
		r.accept(asking, topics)
		if r.remark = said; r.acks != venue.NoAnswer && !asking.unsubscribe {
			r.explain(topics, said.after("the subscription got no answer"))
		}
	case asking.unnamed == nil:
		r.subscribe(topics)
	case len(asking.topics) == 1:
		r.refuse(topics, asking.unnamed.Reason, now)
	default:
		r.subscribe(topics[:len(topics)/2])
		r.subscribe(topics[len(topics)/2:])
	}
}
