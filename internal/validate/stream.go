package validate

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/market"
)

// patience is how long a doubt about a stream's value may wait for the next value to settle it.
const patience = int64(2 * time.Second)

const behindReason = "the connection that is left is behind the one that was lost"

// unserved is the slot of a stream that subscribers do not see, such as a book kept only for its quotes.
const unserved = -1

// A stream tracks which connections supply it and what its subscribers have been told. What its
// data means is up to its checker.
type stream struct {
	validator *Validator
	symbol    *symbol
	channel   *channel.Channel
	slot      int
	checker   checker

	sources []*source
	// leader is the source that gave the value now served.
	leader *source

	// condition is the state, a halt and lateness aside.
	condition market.State
	reason    string
	told      record.Status
	// owesValue means that subscribers have been told to drop the value, and have had none since.
	owesValue bool
	// repairing means that it holds its trades back while lost ones are fetched.
	repairing bool
	// topOnly means that it is a book that is kept only for its quotes, even if subscribers can ask for it.
	topOnly  bool
	lateness lateness
	// delivered is when it last had a value, and time the venue's stamp on that.
	delivered, time int64
	// deliveredBy is the connection that brought that value.
	deliveredBy *connection
	// doubted is since when the value may have been out of date, for doubtReason, or 0.
	doubted       int64
	doubtReason   string
	contradiction contradiction
}

// A checker applies the rules of one channel.
type checker interface {
	// attached and detached follow a change to the stream's sources.
	attached(*source)
	detached(*source)
	take(*source, *event.Event)
	// doubt says that the source sent a frame that could not be read. Mangled means that it was more
	// likely data than a stray remark.
	doubt(from *source, mangled bool)
	// expire says that no value has come to settle a doubt.
	expire(reason string)
	// promote makes the stream follow the source, in place of a leader that has gone silent.
	promote(*source)
	// lost says that data went missing inside tickd.
	lost(reason string)
	// restate gives the value that still holds, to subscribers who have been told to drop it.
	restate()
	tick()
	save(*checkpoint.Stream)
	restore(*checkpoint.Stream)
}

func newChecker(s *stream) checker {
	switch c := s.channel; {
	case c.IsSparse():
		return &entries{stream: s}
	case c.Keeps == channel.Log:
		return &trades{stream: s}
	case c.Keeps == channel.LastValue:
		return newValueChecker(s)
	default:
		return &books{stream: s}
	}
}

// A source is one connection's supply of one stream.
type source struct {
	conn     *connection
	since    int64
	activity activity
	// unanswered is when it first brought something newer than the value served.
	unanswered int64
	// unreadable are those of its connection that have been acted on.
	unreadable unreadableCounts
	// unreadableAt is when it may have lost a quote or a book's update, until its next settles that.
	unreadableAt int64

	// Each is used by one kind of checker.
	trades  tradeSource
	values  valueSource
	replica *replica
}

// overlaps reports whether the other was still being heard a span after this source was subscribed,
// so that nothing has passed between the two unless it lagged by more.
func (s *source) overlaps(other *source, span int64) bool { return other.conn.heard > s.since+span }

func newStream(v *Validator, sym *symbol, c *channel.Channel) *stream {
	s := &stream{validator: v, symbol: sym, channel: c, slot: unserved, condition: market.Waiting}
	s.checker = newChecker(s)
	return s
}

func (s *stream) String() string {
	return market.Stream{Feed: s.validator.description.Name, Channel: s.channel.Name, Symbol: s.symbol.name}.String()
}

func (s *stream) now() int64 { return s.validator.now() }

func (s *stream) isServed() bool { return s.slot != unserved }

// isDerived reports whether the stream is made from the book, and so has no sources of its own.
func (s *stream) isDerived() bool {
	return s.validator.description.SourceOf(s.channel.Name) != s.channel.Name
}

// derived returns the stream that is made from this one, if any.
func (s *stream) derived() *stream {
	if s.channel.Name == market.Books && s.validator.description.Venue.Rules.QuotesFromBook {
		return s.symbol.stream(market.Quotes)
	}
	return nil
}

func (s *stream) serve() {
	s.slot, s.told = s.validator.slots.Take(), record.Status{}
	if s.condition.Actionable() {
		s.condition = market.Waiting
	}
	s.announce()
}

func (s *stream) withdraw() {
	if s.isServed() {
		reason := cmp.Or(s.validator.description.Remarks[s.symbol.name].Reason, "taken out of the config")
		s.tell(record.Status{State: market.Removed, Reason: reason})
		s.validator.slots.Free(s.slot)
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
	added := &source{conn: conn, since: s.now(), unreadable: conn.unreadable}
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
	s.checkUnreadable()
	s.sources = slices.DeleteFunc(s.sources, func(source *source) bool { return source == gone })
	s.checker.detached(gone)
	if len(s.sources) == 0 {
		s.leader, s.doubted = nil, 0
		s.symbol.mayMissResume()
		s.set(state, reason)
	}
}

// detachAll ends every source at once, and leaves the state to the caller.
func (s *stream) detachAll() {
	s.checkUnreadable()
	s.symbol.mayMissResume()
	gone := s.sources
	s.sources = nil
	for _, source := range gone {
		s.checker.detached(source)
	}
	s.leader, s.doubted = nil, 0
}

// passOver notes that a source other than the leader brought data that could not be merged.
func (s *stream) passOver(source *source, newer bool) {
	if newer && source.unanswered <= s.delivered {
		source.unanswered = s.now()
	}
}

// isAheadOf reports whether the value served is newer than one with these times.
func (s *stream) isAheadOf(time, received int64) bool {
	if time != 0 && s.time != 0 {
		return time < s.time
	}
	return received+lineWait < s.delivered
}

// mayLag reports whether the source may still bring values from before the last one served: its
// connection was open then, and may have a backlog.
func (s *stream) mayLag(from *source) bool {
	return from.conn != s.deliveredBy && from.conn.opened < s.delivered && s.now()-s.delivered < longestLag
}

func (s *stream) suspect(reason string) {
	if s.doubted == 0 {
		s.doubted, s.doubtReason = s.now(), reason
	}
}

// checkUnreadable acts on unreadable frames. Doing so only when a stream is next looked at keeps the
// cost of one from growing with the number of streams.
func (s *stream) checkUnreadable() {
	for _, source := range s.sources {
		if was, is := source.unreadable, source.conn.unreadable; was != is {
			source.unreadable = is
			s.checker.doubt(source, was.mangled != is.mangled)
		}
	}
}

func (s *stream) tick() {
	s.checkUnreadable()
	for _, source := range s.sources {
		if source != s.leader && source.unanswered > s.delivered && s.now()-source.unanswered >= s.validator.leaderPatience() {
			source.unanswered = 0
			s.checker.promote(source)
		}
	}
	s.checker.tick()
	if s.doubted != 0 && s.now()-s.doubted >= s.validator.doubtPatience() {
		s.doubted = 0
		s.checker.expire(s.doubtReason)
	}
	s.reviewLateness()
	s.watchSubscriptions()
	quietAfter := int64(s.validator.description.QuietAfter)
	if s.condition == market.Live && quietAfter > 0 && s.now()-s.delivered >= quietAfter {
		s.set(market.Quiet, "")
	}
}

func (s *stream) lost(reason string) {
	s.symbol.mayMissResume()
	s.told = record.Status{} // the broadcaster may have missed it
	if s.condition.Actionable() {
		s.set(market.Stale, reason)
	}
	s.announce()
	s.checker.lost(reason)
}
