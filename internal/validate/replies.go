package validate

import (
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// A fetcher is a checker that demands things over REST.
type fetcher interface {
	takeReply(*event.Event)
	// fetchAgain repeats what it awaits on the source, if anything.
	fetchAgain(*source)
}

func (s *stream) fetcher() (f fetcher, ok bool) {
	if s != nil {
		f, ok = s.checker.(fetcher)
	}
	return f, ok
}

func (v *Validator) reply(events []event.Event, unreadable error) {
	if v.counts.Frames++; v.frame.IsAboutPage() {
		v.takePage(events, unreadable)
		return
	}
	if unreadable != nil {
		v.reject(Unreadable, nil, unreadable.Error())
		v.fetchAgain()
		return
	}
	for i := range events {
		e := &events[i]
		if sym := v.symbolOf(e); sym != nil {
			if fetcher, ok := sym.stream(v.askedFor(e)).fetcher(); ok {
				fetcher.takeReply(e)
			}
		}
	}
}

// askedFor returns the channel for whose sake the reply in hand was fetched.
func (v *Validator) askedFor(e *event.Event) market.Channel {
	if detail := v.frame.Detail; detail != nil && detail.Fetch.Kind == venue.Snapshot {
		return detail.Fetch.Topic.Channel
	}
	return e.Channel
}

// fetchAgain follows a reply that could not be read. One from a capture does not say what it answers,
// so then all that its connection awaits is demanded.
func (v *Validator) fetchAgain() {
	streams := slices.Values(v.streams)
	if detail := v.frame.Detail; detail != nil && detail.Fetch.Kind != "" {
		streams = v.streamsOf([]venue.Topic{detail.Fetch.Topic})
	}
	for s := range streams {
		if f, ok := s.fetcher(); ok {
			if source := s.sourceOn(v.connections[v.frame.Conn]); source != nil {
				f.fetchAgain(source)
			}
		}
	}
}
