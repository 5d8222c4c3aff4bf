package validate

import (
	"hash/fnv"
	"slices"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// tailLength is how many of a log's last objects mark its end. One would not tell equal trades apart.
const tailLength = 16

// A streamKey names a stream within its feed.
type streamKey struct {
	channel market.Channel
	symbol  string
}

func (s *stream) key() streamKey { return streamKey{s.channel.Name, s.symbol.name} }

func (v *Validator) streamAt(key streamKey) *stream {
	if sym := v.symbols[v.description.Venue.Spell(key.symbol)]; sym != nil {
		return sym.stream(key.channel)
	}
	return nil
}

// supply returns the stream that has the subscriptions which bring this one.
func (s *stream) supply() *stream {
	v, sym := s.validator, s.symbol
	if v.isWildcard() {
		sym = v.symbols[market.Any]
	}
	return sym.stream(v.description.SourceOf(s.channel.Name))
}

func (v *Validator) takeStep(step *handover.Step) {
	switch {
	case step.Action == handover.Shadow:
		v.successor, v.halt, v.haltHeard, step.Done = newSuccessor(v), nil, false, true
	case v.description == nil:
	case step.Action == handover.Watch:
		v.predecessor, step.Done = &predecessor{validator: v, tails: map[streamKey]*tail{}}, true
	case step.Action == handover.Unwatch:
		v.predecessor, step.Done = nil, true
	case step.Action == handover.Cover:
		step.Done = !slices.ContainsFunc(v.openConnections(), func(c *connection) bool { return v.readThrough(c) < step.Since }) &&
			!slices.ContainsFunc(v.streams, func(s *stream) bool { return s.repairing })
	case step.Action == handover.Yield && v.predecessor != nil:
		step.State, step.Done = v.predecessor.yield(step.Since), true
	case step.Action == handover.Compare && v.successor != nil:
		step.Since, step.Done = v.compare(step.Streams)
	case step.Action == handover.Continue && v.successor != nil:
		step.Done = v.successor.continueFrom(step.State, step.Since)
	}
}

// followHandover has the last word on the records of the frame in hand, which begin at first.
func (v *Validator) followHandover(first int) {
	if n := v.successor; n != nil && n.continued == 0 {
		n.shadow(first)
		return
	} else if n != nil {
		n.settle(first)
	}
	if v.predecessor != nil {
		v.predecessor.watch(first)
	}
	if v.makeCandles(first); v.predecessor != nil && v.predecessor.yielded {
		v.out.Truncate(first)
	}
}

// A predecessor is the owner's side of a handover.
type predecessor struct {
	validator *Validator
	tails     map[streamKey]*tail
	yielded   bool
}

// A tail is the end of what a stream has had since the watch began.
type tail struct {
	prints []uint64
	time   int64
}

func (p *predecessor) watch(first int) {
	v := p.validator
	for i := first; i < len(v.out.Records); i++ {
		r := &v.out.Records[i]
		if !isData(r) {
			continue
		}
		key := streamKey{r.Channel.Name, r.Symbol}
		if p.tails[key] == nil {
			p.tails[key] = new(tail)
		}
		if t := p.tails[key]; r.Channel.Keeps == channel.Log {
			t.prints, t.time = append(t.prints[max(len(t.prints)+1-tailLength, 0):], v.printOf(r)), max(t.time, r.Time)
		}
	}
}

func isData(r *record.Record) bool {
	switch r.Body.(type) {
	case *record.Status, *record.Gap:
		return false
	}
	return true
}

// printOf returns a fingerprint of what the venue said, which is the same at every node.
func (v *Validator) printOf(r *record.Record) uint64 {
	said := record.Record{Body: r.Body, Channel: r.Channel, Time: r.Time}
	if trade, ok := r.Body.(*record.Trade); ok && trade.ID != "" && v.description.Venue.Rules.TradeIDs != venue.Unkeyed {
		said.Time = 0 // the id is enough, and a venue may stamp each connection's copy as it sends it
	}
	v.scratch = new(codec.JSON).Append(v.scratch[:0], nil, 0, &said)
	hash := fnv.New64a()
	hash.Write(v.scratch)
	return hash.Sum64()
}

// yield takes the time by which the successor had subscribed, or 0.
func (p *predecessor) yield(subscribed int64) *handover.State {
	v := p.validator
	p.yielded = true
	state := &handover.State{Now: v.now(), Origin: v.description.Origin, Halt: v.halt.save(), Candles: v.charts.save()}
	for _, s := range v.streams {
		if !s.isServed() {
			continue
		}
		s.checkUnreadable()
		left := handover.Stream{
			Channel: s.channel.Name, Symbol: s.symbol.name, State: s.told.State, Reason: s.told.Reason, Condition: s.condition,
			Halt: s.symbol.halt.save(), Delivered: s.delivered, Time: s.time, Covered: s.covers(subscribed),
		}
		if t := p.tails[s.key()]; t != nil {
			left.Changed, left.Tail, left.Time = true, slices.Clone(t.prints), max(s.time, t.time)
		}
		if s.leave(&left); s.splice() != nil {
			s.splice().leave(&left)
		}
		state.Streams = append(state.Streams, left)
	}
	return state
}

// covers reports whether subscribers have all that the venue sent of the stream before that time.
func (s *stream) covers(until int64) bool {
	current := func(source *source) bool { return s.validator.readThrough(source.conn) >= until }
	sources := s.supply().sources
	if s.leader != nil {
		sources = []*source{s.leader}
	}
	return until != 0 && s.doubted == 0 && s.told.State != market.Stale && slices.ContainsFunc(sources, current)
}

// leave adds what the stream's checker knows.
func (s *stream) leave(left *handover.Stream) {
	var saved checkpoint.Stream
	switch c := s.checker.(type) {
	case *trades:
		if c.serials.known {
			left.Serial = new(checkpoint.Serial(c.serials.last))
		}
		left.Key, left.Terms = c.anchor.key, uint32(c.anchor.terms)
		left.Price, left.Idle = c.lastPrice, c.owed == "" && len(s.supply().sources) == 0
		left.Covered = left.Covered && c.owed == "" && len(c.serials.held) == 0
	case *entries:
		left.Idle = c.owed == "" && len(s.supply().sources) == 0
	case *values:
		c.save(&saved)
		if left.Seq = saved.Seq; s.condition.Actionable() {
			left.Value = saveQuote(c.served())
		}
	case *books:
		if c.isShared() && c.seq != 0 {
			left.Seq = new(c.seq)
		}
	}
}

// compare returns when the last subscription was made, and whether every stream has one, and those that the
// owner serves could be served from here.
func (v *Validator) compare(served []market.Stream) (since int64, inStep bool) {
	inStep = true
	for _, s := range v.streams {
		if sources := s.supply().sources; len(sources) > 0 {
			since = max(since, sources[0].since)
		} else if s.condition != market.Rejected {
			inStep = false
		}
	}
	for _, id := range served {
		s := v.streamAt(streamKey{id.Channel, id.Symbol})
		fromBook := v.description.SourceOf(id.Channel) == market.Books
		switch {
		case !slices.Contains(v.description.Channels, id.Channel):
		case s == nil && v.isWildcard():
			inStep = inStep && !fromBook
		case s == nil: // only a list can still bring it
			inStep = inStep && v.description.Offer == nil
		case s.told.State == market.Stale, s.condition == market.Rejected, fromBook && !s.condition.Actionable():
			inStep = false
		}
	}
	return since, inStep
}
