package validate

import (
	"github.com/tickd/tickd/internal/candle"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A successor is the side of the node that takes a feed over. At first it shadows the owner, on connections of
// its own, and tells subscribers nothing. Once it has the owner's state, each stream is spliced: its
// records pass from the first that is newer than the owner's last.
type successor struct {
	validator *Validator
	// splices are those that are yet to be made.
	splices map[streamKey]*splice
	// held counts their records.
	held int
	// continued is when the owner's state came, or 0.
	continued int64
	// touched are the splices that have had a record since they were last tried.
	touched []*splice
}

// A splice is where one stream's records pass from the owner's to the successor's.
type splice struct {
	*stream
	successor *successor
	left      *handover.Stream
	// shown is the status that subscribers have.
	shown record.Status
	// covered means that nothing can have passed between the owner's connection and this node's.
	covered bool
	// valued means that the checker has had a value of its own.
	valued bool
	// held are a log's records, and prints their fingerprints, with 0 for a gap.
	held   []record.Record
	prints []uint64
	// overflowed means that the oldest have been let go.
	overflowed bool
}

func newSuccessor(v *Validator) *successor {
	return &successor{validator: v, splices: map[streamKey]*splice{}}
}

func (n *successor) spliceOf(key streamKey) *splice {
	if n.splices[key] == nil {
		n.splices[key] = &splice{successor: n}
	}
	return n.splices[key]
}

// splice returns the one that the stream waits for, or nil.
func (s *stream) splice() *splice {
	if n := s.validator.successor; n != nil {
		return n.splices[s.key()]
	}
	return nil
}

func (n *successor) shadow(first int) {
	out := n.validator.out
	for i := first; i < len(out.Records); i++ {
		r := &out.Records[i]
		key := streamKey{r.Channel.Name, r.Symbol}
		if status, isStatus := r.Body.(*record.Status); !isStatus {
			n.spliceOf(key).hold(r)
		} else if status.State == market.Removed {
			n.end(key)
		}
	}
	out.Truncate(first)
}

func (n *successor) end(key streamKey) {
	if sp := n.splices[key]; sp != nil {
		sp.letGo(len(sp.held))
		delete(n.splices, key)
	}
}

// settle makes the splices that can be made. One may bring records of another, as a book does of its quotes.
func (n *successor) settle(first int) {
	v := n.validator
	if n.sift(first); v.frame.Kind == frame.Tick || v.frame.Kind == frame.Handover {
		for _, s := range v.streams {
			if sp := s.splice(); sp != nil {
				n.touched = append(n.touched, sp)
			}
		}
	}
	for i := 0; i < len(n.touched); i++ {
		sp, from := n.touched[i], len(v.out.Records)
		switch {
		case n.splices[sp.key()] != sp:
		case sp.channel.Keeps == channel.Log:
			sp.tryLog()
		default:
			sp.tryValue()
			n.sift(from)
		}
	}
	clear(n.touched)
	if n.touched = n.touched[:0]; len(n.splices) == 0 {
		v.successor = nil
	}
}

// sift takes out of the records what must wait for a splice.
func (n *successor) sift(first int) {
	out := n.validator.out
	kept := first
	for i := first; i < len(out.Records); i++ {
		r := &out.Records[i]
		if sp := n.splices[streamKey{r.Channel.Name, r.Symbol}]; sp == nil || sp.passes(r) {
			out.Records[kept] = *r
			kept++
		}
	}
	out.Truncate(kept)
}

func (sp *splice) passes(r *record.Record) bool {
	status, isStatus := r.Body.(*record.Status)
	switch {
	case !isStatus:
		sp.hold(r)
		sp.successor.touched = append(sp.successor.touched, sp)
		return false
	case status.State == market.Removed:
		sp.successor.end(sp.key())
	case sp.channel.Keeps == channel.Log && status.State == market.Live && sp.shown.State != market.Live:
		// Live comes only after an object, and that is held.
		*status = record.Status{State: market.Quiet}
		sp.condition, sp.told = market.Quiet, *status
	case sp.channel.Keeps != channel.Log && status.ServesValue() && !sp.shown.ServesValue():
		sp.told = sp.shown
		return false
	}
	changed := *status != sp.shown
	sp.shown = *status
	return changed
}

// continueFrom takes the owner's state. Subscribed is the local time that the owner's Covered speaks of.
func (n *successor) continueFrom(state *handover.State, subscribed int64) bool {
	v := n.validator
	if n.continued != 0 || state.Origin != v.description.Origin {
		return false
	}
	n.continued = v.now()
	// This takes in the state's time on its way, which errs on the safe side.
	skew, first := v.now()-state.Now, len(v.out.Records)
	if !v.haltHeard {
		v.halt = restoreHalt(state.Halt)
	}
	for i := range state.Streams {
		left := &state.Streams[i]
		if v.isWildcard() && v.symbols[left.Symbol] == nil && len(v.symbols) < maxWildcardSymbols {
			v.discover(left.Symbol)
		}
		if s := v.streamAt(streamKey{left.Channel, left.Symbol}); s != nil && s.isServed() {
			left.Delivered += skew
			n.spliceOf(s.key()).left = left
		}
	}
	v.out.Truncate(first)

	var splices []*splice
	for _, s := range v.streams {
		if s.isServed() {
			sp := n.spliceOf(s.key())
			sp.begin(s, subscribed)
			splices = append(splices, sp)
		}
	}
	n.continueCandles(state.Candles, skew)
	first = len(v.out.Records)
	for _, sp := range splices {
		if sp.channel.Keeps == channel.Log {
			sp.beginLog()
		} else {
			sp.beginValue()
		}
	}
	begun := len(v.out.Records)
	for _, sp := range splices {
		sp.announce()
	}
	n.settle(begun)
	v.makeCandles(first)
	return true
}

// begin gives the stream the owner's status and halt.
func (sp *splice) begin(s *stream, subscribed int64) {
	if sp.left == nil {
		sp.left = &handover.Stream{State: market.Waiting, Idle: true}
	}
	left, sources := sp.left, s.supply().sources
	sp.stream, sp.shown = s, record.Status{State: left.State, Reason: left.Reason}
	sp.covered = left.Covered && !sp.overflowed && len(sources) > 0 && sources[0].since <= subscribed
	if sym := s.symbol; !sym.haltHeard && !s.validator.haltHeard && left.Halt != nil {
		if sym.halt == nil {
			sym.halt = restoreHalt(left.Halt)
		}
		sym.halt.unsure = sym.halt.unsure || !sp.covered
	}
	if len(sources) == 0 && s.condition != market.Rejected && left.State == market.Stale {
		s.condition, s.reason = market.Stale, left.Reason
	}
	s.told = sp.shown
	s.emit(new(sp.shown), 0, s.now(), 0)
}

// takeCondition goes on as the owner would have, where this node has had nothing newer.
func (sp *splice) takeCondition() {
	sp.condition, sp.reason, sp.delivered = sp.left.Condition, "", sp.left.Delivered
	if sp.leader == nil && len(sp.sources) > 0 {
		sp.leader = sp.sources[0]
	}
}

// continueCandles opens each chart as the owner has left it.
func (n *successor) continueCandles(saved []candle.State, skew int64) {
	v := n.validator
	if v.charts = nil; !v.hasCandles() {
		return
	}
	cs := &charts{validator: v, feed: candle.Feed{Rules: &v.description.Venue.Rules}, origin: v.description.Origin}
	v.charts = cs
	left := map[string]*candle.State{}
	for i := range saved {
		left[saved[i].Symbol] = &saved[i]
	}
	out := candle.Output{List: v.out, Now: v.now()}
	for _, s := range v.streams {
		if s.channel.Name != market.Trades || !s.isServed() {
			continue
		}
		first := len(v.out.Records)
		if cs.open(out, s, s.told); left[s.symbol.name] != nil {
			v.out.Truncate(first)
			cs.at(s.slot).Continue(out, left[s.symbol.name], skew, s.told)
		}
	}
}

// leave corrects what the checker would leave to yet another node: subscribers have had nothing since the last owner.
func (sp *splice) leave(left *handover.Stream) {
	if was := sp.left; sp.valued || sp.channel.Keeps == channel.Log {
		left.Changed, left.Tail, left.Time, left.Seq, left.Value = was.Changed, was.Tail, was.Time, was.Seq, was.Value
		left.Serial, left.Key, left.Terms = was.Serial, was.Key, was.Terms
		left.Covered = left.Covered && sp.channel.Keeps == channel.Log && len(sp.held) == 0
	}
}

// age is how long the splice has waited.
func (sp *splice) age() int64 { return sp.now() - sp.successor.continued }
