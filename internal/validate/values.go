package validate

import (
	"slices"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// numberFall is how far a sequence number must fall to show, by that alone, that the count has
// started over or that the last number was absurd.
const numberFall = 1_000_000

// values checks a channel that keeps a last value, such as quotes. It merges by the venue's sequence
// where there is one, and otherwise follows one source.
type values struct {
	*stream
	// seq is the newest number seen, while ordered.
	seq     uint64
	ordered bool
	// These are of the value served. Its exchanges are copied, so that it keeps no frame alive.
	bid, ask                 market.Level
	bidExchange, askExchange []byte
	figures                  []event.Figure
	received                 int64
}

type valueSource struct {
	// newest is its last value, if that was not delivered.
	newest *event.Event
	// reached is its last sequence number, and fallen how many values it has sent since its own
	// numbers went backwards.
	reached uint64
	fallen  int
}

func (v *values) take(from *source, e *event.Event) {
	fault := v.faultOf(e)
	if fault != "" {
		v.validator.reject(Impossible, v.stream, fault)
	}
	from.values.newest, from.unreadableAt = nil, 0
	switch {
	case e.Sequenced && v.isOld(from, e):
		v.validator.counts.Repeats++
		if from.values.fallen > 1 && fault == "" {
			from.values.newest = new(kept(e))
		}
	case !e.Sequenced && v.leader != from && (v.leader != nil || (v.doubted != 0 || v.mayLag(from)) && v.isAheadOf(e.Time, e.Received)):
		if fault == "" {
			from.values.newest = new(kept(e))
			v.passOver(from, e.Time > v.time)
		}
	case fault != "":
		// The market has moved to a value that could not be read, so the one held is out of date.
		v.leader, v.doubted = nil, 0
		v.set(market.Stale, "a "+v.channel.Type+" was rejected: "+fault)
		if e.Sequenced {
			v.seq, v.ordered = e.Seq, true // another line may have a good copy
		}
	default:
		v.accept(from, e)
	}
}

func (v *values) isOld(from *source, e *event.Event) bool {
	own := &from.values
	fell := own.fallen > 0 || e.Seq < own.reached
	own.reached = e.Seq
	follower := v.leader != nil && v.leader != from
	switch {
	case !v.ordered || e.Seq > v.seq:
		return false
	case e.Seq == v.seq:
		if own.fallen = 0; !follower && v.condition.Actionable() {
			v.leader, v.doubted = from, 0
		}
		return follower || v.condition.Actionable()
	case follower:
		return true
	case v.seq-e.Seq > numberFall, fell && e.Seq <= 1, e.Time > v.time && v.time != 0:
		return false
	case fell:
		own.fallen++
		v.suspect("the venue's " + string(v.channel.Name) + " are out of order")
	}
	return true
}

func (v *values) accept(from *source, e *event.Event) {
	v.leader, from.values = from, valueSource{reached: e.Seq}
	v.seq, v.ordered = e.Seq, e.Sequenced
	if e.Kind == event.Figures && v.condition.Actionable() && !v.isLate() && v.holds(e) {
		v.doubted = 0 // figures that change nothing are not sent
		return
	}
	v.publish(e)
}

func (v *values) keep(e *event.Event) {
	v.bid, v.ask, v.received, v.figures = e.Bid, e.Ask, e.Received, slices.Clone(e.Figures)
	v.bidExchange, v.askExchange = append(v.bidExchange[:0], e.Exchange...), append(v.askExchange[:0], e.AskExchange...)
}

func (v *values) publish(e *event.Event) {
	if v.keep(e); v.channel.Fields != nil {
		v.deliver(e, record.Figures(v.figures), 0)
		return
	}
	var flags record.Flags
	quote := record.Quote{Bid: e.Bid, Ask: e.Ask, BidExchange: e.Exchange, AskExchange: e.AskExchange}
	if quote.IsCrossed() {
		flags = record.Crossed
	}
	v.deliver(e, v.validator.out.Quote(quote), flags)
}

// served returns the value that subscribers hold, or would if it were not late.
func (v *values) served() *event.Event {
	return &event.Event{
		Time: v.time, Received: v.received, Bid: v.bid, Ask: v.ask, Figures: v.figures,
		Exchange: string(v.bidExchange), AskExchange: string(v.askExchange),
	}
}

func (v *values) restate() { v.publish(v.served()) }

// holds reports whether the event has the value that is served.
func (v *values) holds(e *event.Event) bool {
	return same(e.Bid, v.bid) && same(e.Ask, v.ask) && slices.EqualFunc(e.Figures, v.figures, sameFigure)
}

// isStanding reports whether the event may carry the time of the last change, however long ago. Venues
// send such a value on subscribing, and some repeat it.
func (v *values) isStanding(conn *connection, e *event.Event) bool {
	if e.Time == v.time && (v.condition.Actionable() || conn == v.deliveredBy) {
		return v.lateness.Stamped == 0 && v.holds(e)
	}
	return !v.validator.description.Venue.Stocks && v.isOpening(conn) && v.validator.isOld(conn, e)
}

func (v *values) faultOf(e *event.Event) string {
	if e.Kind == event.Invalid {
		return e.Reason
	}
	for _, side := range [...]*market.Level{&e.Bid, &e.Ask} {
		if !record.IsEmpty(*side) && !v.validator.possible(side.Price, side.Size) {
			return impossibility(side.Price, side.Size)
		}
	}
	return figuresFault(v.channel.Fields, e.Figures)
}

func (v *values) detached(gone *source) {
	if len(v.sources) == 0 || gone != v.leader {
		return
	}
	v.leader = nil
	for _, other := range v.sources {
		own := &other.values
		switch {
		case other.unreadableAt != 0:
			continue
		case own.newest != nil && !own.newest.Sequenced && !v.isAheadOf(own.newest.Time, own.newest.Received):
			v.accept(other, own.newest)
		case v.ordered && own.reached == v.seq, other.since > v.delivered && other.overlaps(gone, lineWait):
			v.leader = other // it has had nothing newer, and would have
		default:
			continue
		}
		return
	}
	v.suspect(behindReason)
	if maxLag := v.validator.maxLag(); maxLag > 0 { // the value may have been out of date since that connection went silent
		v.doubted = min(v.doubted, gone.conn.heard+maxLag-v.validator.doubtPatience())
	}
}

func (v *values) promote(to *source) {
	if to.values.newest != nil {
		v.accept(to, to.values.newest)
	}
}

func (v *values) doubt(from *source, mangled bool) {
	if !mangled {
		return
	}
	if from.unreadableAt = v.now(); from == v.leader {
		v.suspect("a frame could not be read, and may have held a " + v.channel.Type)
	}
}

// expire ends a doubt that nothing has settled. A source whose numbers fell and went on from
// there has started over.
func (v *values) expire(reason string) {
	for _, s := range v.sources {
		if s.values.fallen > 1 && s.values.newest != nil {
			v.accept(s, s.values.newest)
			return
		}
	}
	if v.condition.Actionable() {
		v.set(market.Stale, reason)
	}
}

func (v *values) lost(string) { v.ordered, v.leader = false, nil }

// attached allows for a count that started over while nothing was connected.
func (v *values) attached(added *source) {
	v.ordered = v.ordered && (len(v.sources) > 1 || v.mayLag(added))
}

func (v *values) tick() {}

// derive delivers the top of the book that e has just changed, if the top is new.
func (v *values) derive(book *market.Book, e *event.Event) {
	bid, _ := book.Bids.Best()
	ask, _ := book.Asks.Best()
	if !v.condition.Actionable() || v.isLate() || !same(bid, v.bid) || !same(ask, v.ask) {
		v.publish(&event.Event{Kind: event.Quote, Time: e.Time, Received: e.Received, Bid: bid, Ask: ask})
	}
}

func same(a, b market.Level) bool { return a.Price.Cmp(b.Price) == 0 && a.Size.Cmp(b.Size) == 0 }
