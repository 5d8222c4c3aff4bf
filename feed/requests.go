package feed

import (
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// requests subscribes and unsubscribes until the connection has the topics assigned to it. It has
// no socket, and its times are those of the connection's activity clock.
type requests struct {
	settings *Options
	acks     venue.Acks
	refusals *refusals
	reporter reporter

	assigned *assignment
	topics   map[venue.Topic]*subscription
	// queue is yet to be sent, and unanswered is oldest first.
	queue, unanswered []*request
	lastID            int
	// retries holds when each refused topic is to be asked for again; none is before nextRetry.
	retries   map[venue.Topic]time.Duration
	nextRetry time.Duration
	// pace is the pause between requests since the venue throttled one.
	pace, notBefore time.Duration
	// pacedFrom is the last id that was sent before pace changed.
	pacedFrom int
	// served means that some topic has been accepted, so that market data may come.
	served bool
	remark remark
	// trailing are refused topics that the venue has just stopped sending.
	trailing      []venue.Topic
	trailingUntil time.Duration
}

// A reporter is told how the venue answers requests.
type reporter interface {
	announce(kind frame.Kind, topics []venue.Topic, reason string)
	logger() *zerolog.Logger
}

// A subscription is one topic's state on one connection.
type subscription struct {
	// request is the one that is asking for the topic, if any. Answers to others are out of date.
	request *request
	// held means that the venue may be sending the topic, so that it must be told to stop.
	held bool
	// announced means that the pipeline has heard that the latest request was accepted.
	announced bool
	refused   bool
}

// A request is one message that subscribes to, or unsubscribes from, topics of one channel.
type request struct {
	id          int
	unsubscribe bool
	// topics are those without an answer so far.
	topics   []venue.Topic
	deadline time.Duration
	// failed means that the venue refused a part. If it did not say which, unnamed is its refusal.
	failed  bool
	unnamed *venue.Notice
}

func newRequests(settings *Options, acks venue.Acks, known *refusals, to reporter) *requests {
	return &requests{
		settings: settings, acks: acks, refusals: known, reporter: to, assigned: newAssignment(),
		topics: map[venue.Topic]*subscription{}, retries: map[venue.Topic]time.Duration{}, nextRetry: never,
	}
}

// follow queues the difference between the last assignment and this one.
func (r *requests) follow(next *assignment, now time.Duration) {
	if next == r.assigned {
		return
	}
	var gone, fresh []venue.Topic
	for _, topic := range r.assigned.topics {
		if next.added[topic] != r.assigned.added[topic] {
			if r.topics[topic].held {
				gone = append(gone, topic)
			}
			delete(r.topics, topic)
			delete(r.retries, topic)
		}
	}
	for _, topic := range next.topics {
		if r.topics[topic] != nil {
			continue
		}
		r.topics[topic] = &subscription{}
		if known, ok := r.refusals.recall(topic); ok {
			r.setAside(topic, known, now)
		} else {
			fresh = append(fresh, topic)
		}
	}
	r.assigned = next
	r.unsubscribe(gone)
	r.subscribe(fresh)
}

// resubscribe makes the venue start topics afresh. It passes over those that it is not sending.
func (r *requests) resubscribe(topics []venue.Topic) {
	topics = slices.DeleteFunc(topics, func(topic venue.Topic) bool { return r.topics[topic] == nil || !r.topics[topic].held })
	r.unsubscribe(topics)
	r.subscribe(topics)
}

func (r *requests) subscribe(topics []venue.Topic) {
	for _, batch := range r.batches(topics) {
		asking := &request{topics: batch}
		for _, topic := range batch {
			r.topics[topic].request, r.topics[topic].held = asking, false
		}
		r.queue = append(r.queue, asking)
	}
}

func (r *requests) unsubscribe(topics []venue.Topic) {
	for _, batch := range r.batches(topics) {
		r.queue = append(r.queue, &request{topics: batch, unsubscribe: true})
	}
}

// batches copies topics into groups that fit one request each.
func (r *requests) batches(topics []venue.Topic) [][]venue.Topic {
	var batches [][]venue.Topic
	filling := map[market.Channel]int{}
	for _, topic := range topics {
		i, ok := filling[topic.Channel]
		if !ok || len(batches[i]) == r.settings.Limits.TopicsPerRequest {
			i, batches = len(batches), append(batches, nil)
			filling[topic.Channel] = i
		}
		batches[i] = append(batches[i], topic)
	}
	return batches
}

// current returns those of the topics for which this is still the newest request.
func (r *requests) current(asking *request, topics []venue.Topic) []venue.Topic {
	return slices.DeleteFunc(slices.Clone(topics), func(topic venue.Topic) bool {
		return !asking.unsubscribe && (r.topics[topic] == nil || r.topics[topic].request != asking)
	})
}

// delay returns 0 if there is a request to send now, or else when there may be.
func (r *requests) delay(now time.Duration) time.Duration {
	if len(r.queue) == 0 || r.acks == venue.InOrder && len(r.unanswered) > 0 {
		return never
	}
	return max(0, r.notBefore-now)
}

// send takes the first request off the queue and returns its text, or nil if it needs none.
func (r *requests) send(protocol venue.Protocol, now time.Duration) []byte {
	next := r.queue[0]
	r.queue = r.queue[1:]
	if next.topics = r.current(next, next.topics); len(next.topics) == 0 {
		return nil
	}
	r.lastID++
	next.id, next.deadline = r.lastID, now+r.settings.Timeout

	var text []byte
	if next.unsubscribe {
		text = protocol.Unsubscribe(next.id, slices.Clone(next.topics))
	} else {
		text = protocol.Subscribe(next.id, slices.Clone(next.topics))
		r.noteSent(next.topics)
	}
	if text == nil {
		r.accept(next, next.topics)
		return nil
	}
	r.unanswered = append(r.unanswered, next)
	r.notBefore = now + r.pace
	return text
}

// noteSent takes topics as accepted if the venue sends no answers. One that was refused before
// must first go unrefused until the request's deadline.
func (r *requests) noteSent(topics []venue.Topic) {
	var assumed []venue.Topic
	for _, topic := range topics {
		s := r.topics[topic]
		s.held, s.announced = true, r.acks == venue.NoAnswer && !s.refused
		if s.announced {
			assumed = append(assumed, topic)
		}
	}
	if len(assumed) > 0 {
		r.served = true
		r.reporter.announce(frame.Subscribed, assumed, "")
	}
}

// settled reports whether nothing is left to ask or to hear.
func (r *requests) settled() bool {
	return len(r.queue) == 0 && (len(r.unanswered) == 0 || r.acks == venue.NoAnswer)
}
