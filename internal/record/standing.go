package record

import (
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A Standing sums up a feed's records as each stream's last value and status. It stands in for the
// hub while a recording is read up to the start of a window. Its zero value is ready.
type Standing struct {
	streams []*standingStream // in the order in which they began
	named   map[streamName]*standingStream
}

type streamName struct {
	channel *channel.Channel
	symbol  string
}

type standingStream struct {
	status Record
	value  Record // with no Body if there is none
}

// Take keeps no reference to the records, except to their snapshots.
func (s *Standing) Take(records []Record) {
	for _, r := range records {
		stream := s.streamOf(&r)
		status, isStatus := r.Body.(*Status)
		if r.Symbol = stream.status.Symbol; !isStatus {
			stream.take(r)
			continue
		}
		r.Body = &Status{State: status.State, Reason: strings.Clone(status.Reason)}
		stream.status = r
		// A log's last object outlasts a time of being stale in which none was lost.
		if !status.ServesValue() && (status.State != market.Stale || r.Channel.Keeps != channel.Log) {
			stream.value = Record{}
		}
	}
}

// streamOf takes a stream that it has not met to be waiting, as the hub may have been told before.
func (s *Standing) streamOf(r *Record) *standingStream {
	if stream := s.named[streamName{r.Channel, r.Symbol}]; stream != nil {
		return stream
	}
	if s.named == nil {
		s.named = map[streamName]*standingStream{}
	}
	symbol := strings.Clone(r.Symbol)
	stream := &standingStream{status: Record{Body: &Status{State: market.Waiting}, Channel: r.Channel, Symbol: symbol, Slot: r.Slot, Received: r.Received}}
	s.named[streamName{r.Channel, symbol}], s.streams = stream, append(s.streams, stream)
	return stream
}

func (s *standingStream) state() *Status { return s.status.Body.(*Status) }

func (s *standingStream) take(r Record) {
	switch body := r.Body.(type) {
	case *Trade:
		if last, _ := s.value.Body.(*Trade); body.Kind != event.Trade && last != nil && body.mayAmend(last) {
			s.value = Record{}
		}
		if body.Kind != event.Trade || r.Flags&Late != 0 {
			return
		}
		r.Body = body.clone()
	case *Quote:
		quote := *body
		quote.BidExchange, quote.AskExchange = strings.Clone(body.BidExchange), strings.Clone(body.AskExchange)
		r.Body = &quote
	case Figures:
		r.Body = slices.Clone(body)
	case *Candle:
		if last, _ := s.value.Body.(*Candle); last != nil && body.Start < last.Start {
			return
		}
		r.Body = new(*body)
	case Snapshot:
	case *Update:
		book, held := s.value.Body.(Snapshot)
		if !held {
			return
		}
		book.Apply(body.Bids, body.Asks)
		r.Body = book
	case *Gap:
		if !s.state().ServesValue() {
			s.value = Record{}
		}
		return
	default:
		return
	}
	s.value = r
}

// mayAmend reports whether a cancel or correction may be of the other trade.
func (t *Trade) mayAmend(other *Trade) bool {
	target := t.ID
	if t.Kind == event.Correction {
		target = t.Replaces
	}
	return (t.Exchange == "" || other.Exchange == "" || t.Exchange == other.Exchange) && (target == "" || target == other.ID)
}

func (t *Trade) clone() *Trade {
	c := *t
	c.ID, c.Exchange, c.Conditions = strings.Clone(t.ID), strings.Clone(t.Exchange), slices.Clone(t.Conditions)
	for i, condition := range c.Conditions {
		c.Conditions[i] = strings.Clone(condition)
	}
	return &c
}

// Records returns what tells a hub how the streams stand.
func (s *Standing) Records() []Record {
	var removals, rest []Record // the removals free slots that others may have taken since
	for _, stream := range s.streams {
		if stream.state().State == market.Removed {
			removals = append(removals, stream.status)
			continue
		}
		if value := stream.value; value.Body != nil && stream.state().ServesValue() {
			start := stream.status // the hub may not have the stream yet
			start.Body = &Status{State: market.Waiting}
			value.Slot, value.Last = start.Slot, value.Channel.Keeps != channel.Book
			rest = append(rest, start, value)
		}
		rest = append(rest, stream.status)
	}
	return append(removals, rest...)
}
