// Package validate is the validator's judgement. A Validator follows one feed's frames and events,
// merges its connections, and says what subscribers may be given and what they must be told. It
// reads no clock, so the same frames always give the same result.
package validate

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// lineWait is how long one connection is given to supply what another has shown to be missing.
const lineWait = int64(500 * time.Millisecond)

// A Validator is not safe for concurrent use.
type Validator struct {
	demands *frame.Demands
	report  func(Reject)

	description *frame.Description
	feed        *record.Feed
	symbols     map[string]*symbol // by the venue's spelling
	streams     []*stream          // in a fixed order, so that output is repeatable
	slots       slots
	connections map[uint32]*connection
	seen        recentKeys
	lastLag     lastLag
	counts      Counts
	scratch     []byte
	// restored means that a checkpoint has been taken up, so that another follows an interruption.
	restored bool
	// lagReason is given for data that is late.
	lagReason string
	// halt is set while the whole venue is halted.
	halt *halt
	// haltHeard means that the venue has said whether it is halted.
	haltHeard bool
	// probed is when a stream of the feed was last probed, and probesPaid when the venue's limit on
	// requests will have made up for all probes.
	probed, probesPaid int64
	// supplementAsked is when a poll that answers for every symbol was last demanded.
	supplementAsked int64
	// inRepair is about how many trades are held or fetched for repairs. It is counted anew at each tick.
	inRepair int
	// charts is nil unless the feed has candles.
	charts *charts
	// These are nil unless the feed is moving to another node, or has just come from one.
	predecessor *predecessor
	successor   *successor

	// The frame in hand, and where its results go.
	frame *frame.Frame
	out   *record.List
	// waited is how late that frame is, and delay the most of any live value since TakeDelay.
	waited, delay int64
	// restated is how much of restatedPerFrame it has used.
	restated int
}

// A connection is one that is open and trusted.
type connection struct {
	id         uint32
	opened     int64
	heard      int64
	lag        lagMeter
	pace       pace
	unreadable unreadableCounts
	run        *unreadableRun
	// dropped means that it is being closed with all of its frames taken.
	dropped bool
	// closedForHalt means that the venue has said on it that it is shut, so that its end is no news.
	closedForHalt bool
	// wildcards are the channels on which it carries every symbol.
	wildcards []market.Channel
}

// New returns a validator that raises its demands on demands, and tells report of each reject.
func New(demands *frame.Demands, report func(Reject)) *Validator {
	return &Validator{demands: demands, report: report, symbols: map[string]*symbol{}, connections: map[uint32]*connection{}}
}

// Feed describes the feed to the broadcaster. It is nil before the first Described frame.
func (v *Validator) Feed() *record.Feed { return v.feed }

// Connected reports whether the feed has a connection that is trusted.
func (v *Validator) Connected() bool { return len(v.connections) > 0 }

// TakeDelay returns the most by which a value given as live since the last call was later than usual.
func (v *Validator) TakeDelay() time.Duration {
	defer func() { v.delay = 0 }()
	return time.Duration(v.delay)
}

// Check takes one frame, with the events parsed from it or the reason why there are none, and
// adds the results to out.
func (v *Validator) Check(out *record.List, f *frame.Frame, events []event.Event, unreadable error) {
	v.out, v.frame, v.waited, v.restated = out, f, 0, 0
	if f.Kind == frame.Handover {
		v.takeStep(f.Step)
		return
	}
	if v.description == nil && f.Kind != frame.Described {
		return
	}
	first := len(out.Records)
	switch f.Kind {
	case frame.Data:
		v.data(events, unreadable)
	case frame.Pong:
		if conn := v.connections[f.Conn]; conn != nil {
			conn.pace.Answers = true
			v.checkPace(conn)
		}
	case frame.CaughtUp:
		v.caughtUp()
	case frame.Reply:
		v.reply(events, unreadable)
	case frame.FetchFailed:
		v.fetchFailed()
	case frame.Overdue:
		v.overdue()
	case frame.Described:
		v.describe(f.Description)
	case frame.Opened:
		v.opened()
	case frame.Subscribed:
		v.subscribed()
	case frame.Refused:
		v.refused()
	case frame.Dropped:
		v.dropped()
	case frame.Tick:
		v.checkSilence()
		v.countInRepair()
		for _, s := range v.streams {
			s.tick()
		}
	case frame.Stopped:
		v.closeAll(market.Stale, f.Reason)
		v.lastLag = lastLag{} // so that an operator can have a new lag accepted
	case frame.Ended:
		v.closeAll(market.Ended, "the replay has finished")
		v.forget()
	case frame.Removed:
		v.predecessor, v.successor = nil, nil
		v.describe(v.description.Emptied())
	case frame.Checkpoint:
		if v.restore(f.State); unreadable != nil {
			v.reject(Unreadable, nil, unreadable.Error())
			v.lose(unreadable.Error())
		}
	case frame.Lost:
		v.lose(f.Reason)
	}
	if v.predecessor != nil || v.successor != nil {
		v.followHandover(first)
	} else if v.hasCandles() {
		v.makeCandles(first)
	}
}

func (v *Validator) now() int64 { return v.frame.Time }

func (v *Validator) data(events []event.Event, unreadable error) {
	v.counts.Frames++
	conn := v.connections[v.frame.Conn]
	if conn == nil {
		return
	}
	conn.heard = v.now()
	if unreadable != nil {
		v.takeUnreadable(conn, unreadable)
		return
	}
	if (len(events) == 0 || events[0].Kind.IsVerdict()) && !v.checkPace(conn) {
		return
	}
	if v.description.Venue.Rules.ReplaysTrades {
		v.markReplayed(conn, events)
	}
	if len(events) > 1 {
		v.putInOrder(events)
		if v.description.Venue.Rules.ReplaysTrades {
			v.skipOvertaken(events)
		}
	}
	for i := range events {
		e := &events[i]
		if conn.run = nil; e.Kind.IsVerdict() {
			v.takeVerdict(conn, e)
			continue
		}
		if e.Symbol == market.Any && (e.Kind == event.Halt || e.Kind == event.Resume) {
			conn.closedForHalt = e.Shut
			v.haltVenue(e)
			continue
		}
		sym := v.symbolOf(e)
		if sym == nil {
			continue
		}
		s := sym.stream(e.Channel)
		if !v.measure(conn, s, e) {
			return
		}
		sym.checkHalt(e)
		if s != nil && !s.isDerived() && e.Kind != event.Halt && e.Kind != event.Resume {
			s.checkUnreadable()
			from := s.attach(conn)
			s.checker.take(from, e)
			if from.activity.hear(v.now()); len(sym.streams) > 1 {
				s.crosscheck(e)
			}
		}
	}
}

func (v *Validator) opened() {
	if id := v.frame.Conn; v.connections[id] == nil {
		v.connections[id] = &connection{id: id, opened: v.now(), heard: v.now(), pace: pace{Current: v.now()}, lag: v.lastLag.meter(v.now())}
	}
}

func (v *Validator) subscribed() {
	conn := v.connections[v.frame.Conn]
	if conn == nil {
		return
	}
	for _, topic := range v.frame.Topics {
		if topic.Symbol == market.Any && !slices.Contains(conn.wildcards, topic.Channel) {
			conn.wildcards = append(conn.wildcards, topic.Channel)
		}
	}
	for s := range v.streamsOf(v.frame.Topics) {
		s.attach(conn).activity.noteSubscribed(v.now())
	}
}

func (v *Validator) refused() {
	conn := v.connections[v.frame.Conn]
	for s := range v.streamsOf(v.frame.Topics) {
		s.detach(conn, market.Rejected, v.frame.Reason)
		if len(s.sources) == 0 {
			s.set(market.Rejected, v.frame.Reason)
		}
	}
}

func (v *Validator) dropped() {
	state := market.Stale
	if conn := v.connections[v.frame.Conn]; conn != nil {
		if conn.closedForHalt && v.halt != nil {
			state = market.Waiting // which subscribers are told as halted
		}
		conn.heard = max(conn.heard, v.frame.Heard)
		v.noteResumable(conn)
		v.close(conn, state, v.frame.Reason)
	}
	for s := range v.streamsOf(v.frame.Topics) {
		if len(s.sources) == 0 && s.condition != market.Rejected {
			s.set(state, v.frame.Reason)
		}
	}
}

func (v *Validator) close(conn *connection, state market.State, reason string) {
	delete(v.connections, conn.id)
	for _, s := range v.streams {
		s.detach(conn, state, reason)
	}
}

func (v *Validator) closeAll(state market.State, reason string) {
	clear(v.connections)
	for _, s := range v.streams {
		s.detachAll()
	}
	v.abandonRepairs()
	for _, s := range v.streams {
		if s.condition != market.Ended {
			s.set(state, reason)
		}
	}
}

// forget drops what is known of the venue's ids and books, for when they start over.
func (v *Validator) forget() {
	v.seen, v.restored, v.lastLag, v.halt = recentKeys{}, false, lastLag{}, nil
	for _, s := range v.streams {
		s.symbol.halt = nil
		s.checker = newChecker(s)
	}
}
