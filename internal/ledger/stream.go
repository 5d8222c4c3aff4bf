package ledger

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// leaderSilence is how long the connection that a stream follows may bring nothing for it, while
// another does, before the stream follows the other.
const leaderSilence = int64(2 * time.Second)

const unserved = -1

// A stream tracks which connections supply it and what its subscribers have been told. What its
// data means is up to its checker.
type stream struct {
	ledger  *Ledger
	symbol  *symbol
	channel market.Channel
	slot    int
	checker checker

	sources []*source
	// leader is the source that gave the value now served.
	leader *source

	// condition is the state, a halt aside.
	condition market.State
	reason    string
	told      status
	delivered int64
}

type status struct {
	state  market.State
	reason string
}

// A checker applies the rules of one channel.
type checker interface {
	// attached and detached follow a change to the stream's sources.
	attached(*source)
	detached(*source)
	take(*source, *event.Event)
	// doubt says that the source sent a frame that could not be read.
	doubt(*source)
	// promote makes the stream follow the source, in place of a leader that has gone silent.
	promote(*source)
	// lost says that data went missing inside tickd.
	lost(reason string)
	tick()
}

func newChecker(s *stream) checker {
	switch s.channel {
	case market.Trades:
		return &trades{stream: s}
	case market.Quotes:
		return &quotes{stream: s}
	default:
		return &books{stream: s}
	}
}

// A source is one connection's supply of one stream.
type source struct {
	conn  *connection
	since int64
	// unanswered is when it first brought data long after the leader's last, or 0.
	unanswered int64

	// Each is used by one kind of checker.
	trades  tradeSource
	standby *event.Event
	replica *replica
}

// overlaps reports whether the source was subscribed for long enough, while the other was being
// heard, that nothing can have passed between the two.
func (s *source) overlaps(other *source) bool { return other.conn.heard > s.since+lineWait }

func newStream(l *Ledger, sym *symbol, channel market.Channel) *stream {
	s := &stream{ledger: l, symbol: sym, channel: channel, slot: unserved, condition: market.Waiting}
	s.checker = newChecker(s)
	return s
}

func (s *stream) String() string {
	return market.Stream{Feed: s.ledger.description.Name, Channel: s.channel, Symbol: s.symbol.name}.String()
}

func (s *stream) now() int64 { return s.ledger.now() }

func (s *stream) isServed() bool { return s.slot != unserved }

// isDerived reports whether the stream is made from the book, and so has no sources of its own.
func (s *stream) isDerived() bool {
	return s.channel == market.Quotes && s.ledger.description.Venue.Rules.QuotesFromBook
}

// derived returns the stream that is made from this one, if any.
func (s *stream) derived() *stream {
	if quotes := s.symbol.quotes; s.channel == market.Books && quotes != nil && quotes.isDerived() {
		return quotes
	}
	return nil
}

func (s *stream) serve() {
	s.slot, s.told = s.ledger.slots.take(), status{}
	if s.condition.Actionable() {
		s.condition = market.Waiting
	}
	s.announce()
}

func (s *stream) withdraw() {
	if s.isServed() {
		s.tell(status{market.Removed, "taken out of the config"})
		s.ledger.slots.free = append(s.ledger.slots.free, s.slot)
		s.slot = unserved
	}
}

func (s *stream) sourceOn(conn *connection) *source {
	for _, source := range s.sources {
		if source.conn == conn {
			return source
		}
	}
	return nil
}

// attach returns the connection's source, which a subscription or its first data creates.
func (s *stream) attach(conn *connection) *source {
	if known := s.sourceOn(conn); known != nil {
		return known
	}
	added := &source{conn: conn, since: s.now()}
	s.sources = append(s.sources, added)
	if len(s.sources) == 1 {
		s.set(market.Waiting, "")
	}
	s.checker.attached(added)
	return added
}

// detach ends the connection's source. The stream takes the given state if that leaves it without
// a value that can be trusted.
func (s *stream) detach(conn *connection, state market.State, reason string) {
	gone := s.sourceOn(conn)
	if gone == nil {
		return
	}
	s.sources = slices.DeleteFunc(s.sources, func(source *source) bool { return source == gone })
	s.checker.detached(gone)
	if len(s.sources) == 0 {
		s.leader = nil
		s.set(state, reason)
	}
}

// detachAll ends every source at once, and leaves the state to the caller.
func (s *stream) detachAll() {
	gone := s.sources
	s.sources = nil
	for _, source := range gone {
		s.checker.detached(source)
	}
	s.leader = nil
}

// passOver notes that a source other than the leader brought data that could not be merged.
func (s *stream) passOver(source *source) {
	if source.unanswered <= s.delivered && s.now()-s.delivered > leaderSilence {
		source.unanswered = s.now()
	}
}

func (s *stream) tick() {
	for _, source := range s.sources {
		if source != s.leader && source.unanswered > s.delivered && s.now()-source.unanswered > lineWait {
			source.unanswered = 0
			s.checker.promote(source)
		}
	}
	s.checker.tick()
	quietAfter := int64(s.ledger.description.QuietAfter)
	if s.condition == market.Live && quietAfter > 0 && s.now()-s.delivered >= quietAfter {
		s.set(market.Quiet, "")
	}
}

func (s *stream) lost(reason string) {
	s.told = status{} // the broadcaster may have missed it
	if s.condition.Actionable() {
		s.set(market.Stale, reason)
	}
	s.announce()
	s.checker.lost(reason)
}

// emit passes an event on as the stream's, and returns the copy.
func (s *stream) emit(e *event.Event) *event.Event {
	out := s.ledger.out
	out.Events = append(out.Events, *e)
	sent := &out.Events[len(out.Events)-1]
	sent.Channel, sent.Symbol, sent.Slot = s.channel, s.symbol.name, s.slot
	return sent
}

// deliver passes on a good value, which makes the stream live.
func (s *stream) deliver(e *event.Event, flags event.Flags) {
	if s.isServed() {
		s.ledger.counts.Events++
		s.emit(e).Flags |= flags
	}
	s.delivered = s.now()
	if s.condition != market.Live {
		s.set(market.Live, "")
	}
}

func (s *stream) set(condition market.State, reason string) {
	s.condition, s.reason = condition, reason
	s.announce()
	if derived := s.derived(); derived != nil && !condition.Actionable() {
		derived.set(condition, reason)
	}
}

func (s *stream) announce() {
	shown := status{s.condition, s.reason}
	if halt := s.symbol.halt; halt != nil && (s.condition.Actionable() || s.condition == market.Waiting) {
		shown = status{market.Halted, *halt}
	}
	if shown != s.told && s.isServed() {
		s.tell(shown)
	}
}

func (s *stream) tell(shown status) {
	s.told = shown
	s.emit(&event.Event{Kind: event.Status, State: shown.state, Reason: shown.reason, Received: s.now()})
}
