package broadcast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A best keeps up one stream of a consolidated feed. It is guarded by the hub's lock.
type best struct {
	consolidation *consolidation
	stream        *stream
	// legs are in the order of the sources.
	legs []*leg
	// quote is the last that was published.
	quote record.Quote
	// lost means that a leg has left since then.
	lost bool
}

// A leg is one stream that a best may draw on, whether that exists or not.
type leg struct {
	best   *best
	id     market.Stream
	stream *stream // or nil

	// These are of the stream's value. nested means that it is itself consolidated.
	bid, ask       market.Level
	time, received int64
	nested         bool
	// counts means that it was fit at the last review.
	counts bool
}

// A cause is what led to a review. Its zero value is a change of the config.
type cause struct {
	time, received int64
	// batch is the feed whose records are in hand, if the cause is one of those.
	batch *feed
}

// setLegs makes the best draw on the streams of these names.
func (b *best) setLegs(ids []market.Stream) {
	h, old := b.stream.hub, b.legs
	b.legs = nil
	for _, l := range old {
		h.setLegsOf(l.id, slices.DeleteFunc(h.legs[l.id], func(other *leg) bool { return other == l }))
		b.lost = b.lost || l.counts && !slices.Contains(ids, l.id)
	}
	for _, id := range ids {
		l := &leg{best: b, id: id, stream: h.streams.exact[id]}
		if l.stream != nil && l.stream.value.seq != 0 {
			l.readValue()
		}
		b.legs = append(b.legs, l)
		h.setLegsOf(id, append(h.legs[id], l))
	}
}

func (h *Hub) setLegsOf(id market.Stream, legs []*leg) {
	if h.legs[id] = legs; len(legs) == 0 {
		delete(h.legs, id)
		legs = nil
	}
	if s := h.streams.exact[id]; s != nil {
		s.legs = legs
	}
}

// offerValue follows the stream's newest quote.
func (s *stream) offerValue(r *record.Record) {
	for _, l := range s.legs {
		if l.stream = s; r.Object == nil {
			quote := r.Body.(*record.Quote)
			l.bid, l.ask, l.time, l.received, l.nested = quote.Bid, quote.Ask, r.Time, r.Received, quote.Sources > 0
		} else {
			l.readValue()
		}
		if !l.counts || l.best.stream.status.State.Actionable() { // or there are still too few
			l.best.review(cause{l.time, l.received, s.feed})
		}
	}
}

// offerStatus follows a change of the stream's status. It is called before subscribers are told of one that
// does not invite action, and after any other. So none holds a price from a source that it knows to be unfit.
func (s *stream) offerStatus() {
	for _, l := range s.legs {
		why := cause{received: s.since}
		if l.stream = s; s.status.State.Actionable() {
			why.time = l.time
		} else if s.status.State == "" {
			why.received = 0
		}
		if l.best.review(why); s.feed != nil && l.best.stream.feed.wanted {
			s.hub.want(s.feed) // a replay that a reload has added
		}
	}
}

// readValue is for a quote that the hub has only as JSON.
func (l *leg) readValue() {
	scanner := &l.stream.hub.scanner
	object, err := scanner.Parse(l.stream.value.object)
	defer scanner.Release()
	if err == nil {
		l.bid = market.Level{Price: object.Get("bid").DecimalOrZero(), Size: object.Get("bid_size").DecimalOrZero()}
		l.ask = market.Level{Price: object.Get("ask").DecimalOrZero(), Size: object.Get("ask_size").DecimalOrZero()}
		l.time, l.received, l.nested = object.Get("time").Time(), object.Get("received").Time(), object.Get("sources").Present()
	}
	if err != nil || scanner.Fault() != nil {
		l.bid, l.ask = market.Level{}, market.Level{}
	}
}

func (l *leg) exists() bool {
	return l.stream != nil && l.stream.present && l.stream.status.State != market.Removed && !l.nested
}

// isFit does not wait for a suspension to reach the stream. It refuses a consolidated source, since two
// nodes' configs could make a ring in which a dead price goes round for ever.
func (l *leg) isFit() bool {
	s := l.stream
	if !l.exists() || !s.status.State.Actionable() || s.value.seq == 0 {
		return false
	}
	s.hub.checkDeadline(s.feed)
	return !s.feed.isSuspended()
}

func (b *best) uses(source string) bool {
	return slices.ContainsFunc(b.legs, func(l *leg) bool { return l.counts && l.id.Feed == source })
}

// review brings the stream in line with its legs.
func (b *best) review(why cause) {
	if b == nil || b.stream.best != b || b.consolidation.held || b.stream.feed.follows() {
		return
	}
	s := b.stream
	quote, state := b.combine()
	if !state.Actionable() || quote.Sources < b.consolidation.MinSources {
		status := b.shortfall(quote.Sources)
		if status.State != market.Ended {
			s.value = value{} // or mode latest would send it before the status
		}
		b.lost = false
		s.setStatus(status, why.received)
		return
	}
	changed := s.value.seq == 0 || !s.status.State.Actionable() || !quote.Equal(&b.quote)
	if changed {
		b.publish(&quote, why)
	}
	if status := (record.Status{State: state}); status != s.status {
		s.setStatus(status, why.received)
	} else if b.lost {
		for _, m := range s.latest {
			m.tell() // it may hold that leg's price, and must not wait for its interval
		}
	}
	b.lost = false
}

// combine returns the best of the fit legs, and the liveliest of their states, or "" if there is none.
func (b *best) combine() (quote record.Quote, state market.State) {
	counted := ""
	for _, l := range b.legs {
		fit := b.consolidation.Stopped == "" && l.isFit()
		if b.lost, l.counts = b.lost || l.counts && !fit, fit; !fit {
			continue
		}
		if l.id.Feed != counted {
			quote.Sources, counted = quote.Sources+1, l.id.Feed
		}
		if state != market.Live {
			state = l.stream.status.State
		}
		if beats(l.bid, quote.Bid, 1) {
			quote.Bid, quote.BidExchange = l.bid, l.id.Feed
		}
		if beats(l.ask, quote.Ask, -1) {
			quote.Ask, quote.AskExchange = l.ask, l.id.Feed
		}
	}
	return quote, state
}

// beats reports whether a side has the better price, which lies in that direction, or else the larger size.
func beats(side, best market.Level, direction int) bool {
	if record.IsEmpty(side) || record.IsEmpty(best) {
		return !record.IsEmpty(side)
	}
	if order := side.Price.Cmp(best.Price); order != 0 {
		return order*direction > 0
	}
	return side.Size.Cmp(best.Size) > 0
}

func (b *best) publish(quote *record.Quote, why cause) {
	s, h, f := b.stream, b.stream.hub, b.stream.feed
	b.quote = *quote
	r := record.Record{Body: &b.quote, Channel: s.channel, Time: why.time, Received: why.received}
	if r.Received == 0 {
		r.Received = time.Now().UnixNano()
	}
	if quote.IsCrossed() {
		r.Flags = record.Crossed
	}
	if !f.Simulated && slices.ContainsFunc(b.legs, func(l *leg) bool { return l.counts && l.stream.feed.Simulated }) {
		s.label = codec.NewLabel(s.name, true) // the config could not know of another node's simulator
	}
	if f.due, f.arrived = b.deadline(), h.started.Add(h.now); why.batch != nil {
		f.due, f.arrived = min(f.due, why.batch.due), why.batch.arrived
	}
	s.publish(&r, nil)
	b.consolidation.published++
	f.history.trim(historyBudget(f.History, h.historyBytes, len(h.feeds)))
}

// deadline is when the first of the sources in the quote would be suspended, if nothing more came.
func (b *best) deadline() time.Duration {
	deadline := never
	for _, l := range b.legs {
		if l.counts && l.stream.feed != nil {
			deadline = min(deadline, l.stream.feed.deadline)
		}
	}
	return deadline
}

// shortfall returns the status of a stream that has too few sources.
func (b *best) shortfall(sources int) record.Status {
	c := b.consolidation
	var states []market.State
	for _, l := range b.legs {
		if l.exists() {
			states = append(states, cmp.Or(l.stream.status.State, market.Waiting))
		}
	}
	switch states = slices.Compact(states); {
	case c.Stopped != "":
		return record.Status{State: market.Stale, Reason: c.Stopped}
	case len(states) == 0 && b.stream.status.State == market.Waiting:
		return record.Status{State: market.Waiting, Reason: b.absence()}
	case len(states) == 0:
		return record.Status{State: market.Stale, Reason: b.absence()}
	case len(states) == 1 && (states[0] == market.Ended || states[0] == market.Waiting && b.stream.status.State == market.Waiting):
		return record.Status{State: states[0]}
	}
	missing := slices.DeleteFunc(slices.Clone(c.Sources), b.uses)
	reason := fmt.Sprintf("%d of its sources can be trusted, and min_sources is %d; it lacks %s", sources, c.MinSources, strings.Join(missing, ", "))
	return record.Status{State: market.Stale, Reason: reason}
}

func (b *best) absence() string {
	return fmt.Sprintf("none of its sources has quotes of %s", b.stream.id.Symbol)
}
