// Package ledger is the validator's judgement. A Ledger follows one feed's frames and events,
// merges its connections, and says what subscribers may be given and what they must be told. It
// reads no clock, so the same frames always give the same result.
package ledger

import (
	"bytes"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/market"
)

// lineWait is how long one connection is given to supply what another has shown to be missing.
const lineWait = int64(500 * time.Millisecond)

// A Ledger is not safe for concurrent use.
type Ledger struct {
	demands *upstream.Demands
	report  func(Reject)

	description *upstream.Description
	feed        *event.Feed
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

	// The frame in hand, and where its results go.
	frame *upstream.Frame
	out   *event.List
}

// A connection is one that is open and trusted.
type connection struct {
	id      uint32
	opened  int64
	heard   int64
	lag     lagMeter
	garbles garbles
	// wildcards are the channels on which it carries every symbol.
	wildcards []market.Channel
}

// garbles counts the frames that could not be read, and those of them that began like JSON.
type garbles struct{ all, mangled uint32 }

// New returns a ledger that raises its demands on demands, and tells report of each reject.
func New(demands *upstream.Demands, report func(Reject)) *Ledger {
	return &Ledger{demands: demands, report: report, symbols: map[string]*symbol{}, connections: map[uint32]*connection{}}
}

// Feed describes the feed to the broadcaster. It is nil before the first Described frame.
func (l *Ledger) Feed() *event.Feed { return l.feed }

// Check takes one frame, with the events parsed from it or the reason why there are none, and
// adds the results to out.
func (l *Ledger) Check(out *event.List, frame *upstream.Frame, events []event.Event, unreadable error) {
	l.out, l.frame = out, frame
	if l.description == nil && frame.Kind != upstream.Described {
		return
	}
	switch frame.Kind {
	case upstream.Data:
		l.data(events, unreadable)
	case upstream.Reply:
		l.reply(events, unreadable)
	case upstream.Described:
		l.describe(frame.Description)
	case upstream.Opened:
		l.opened()
	case upstream.Subscribed:
		l.subscribed()
	case upstream.Refused:
		l.refused()
	case upstream.Dropped:
		l.dropped()
	case upstream.Tick:
		for _, s := range l.streams {
			s.tick()
		}
	case upstream.Stopped:
		l.closeAll(market.Stale, frame.Reason)
	case upstream.Ended:
		l.closeAll(market.Ended, "the replay has finished")
		l.forget()
	case upstream.Removed:
		l.describe(&upstream.Description{Name: l.description.Name, Venue: l.description.Venue, Origin: l.description.Origin})
	case upstream.Checkpoint:
		l.restore(frame.State)
	case upstream.Lost:
		for _, s := range l.streams {
			s.lost(frame.Reason)
		}
	}
}

func (l *Ledger) now() int64 { return l.frame.Time }

func (l *Ledger) data(events []event.Event, unreadable error) {
	l.counts.Frames++
	conn := l.connections[l.frame.Conn]
	if conn == nil {
		return
	}
	conn.heard = l.now()
	if unreadable != nil {
		l.unreadable(conn, unreadable)
		return
	}
	for i := range events {
		e := &events[i]
		if l.lags(conn, e) {
			return
		}
		if symbol := l.symbolOf(e); symbol != nil {
			symbol.take(conn, e)
		}
	}
}

func (l *Ledger) unreadable(conn *connection, err error) {
	l.reject(Unreadable, nil, err.Error())
	conn.garbles.all++
	if text := bytes.TrimSpace(l.frame.Data); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		conn.garbles.mangled++
	}
}

func (l *Ledger) reply(events []event.Event, unreadable error) {
	l.counts.Frames++
	if unreadable != nil {
		l.reject(Unreadable, nil, unreadable.Error())
		l.askAgainOn(l.connections[l.frame.Conn])
		return
	}
	for i := range events {
		e := &events[i]
		if symbol := l.symbolOf(e); symbol != nil && symbol.book != nil && e.Channel == market.Books {
			symbol.book.checker.(*books).takeReply(e)
		}
	}
}

func (l *Ledger) opened() {
	if id := l.frame.Conn; l.connections[id] == nil {
		l.connections[id] = &connection{id: id, opened: l.now(), heard: l.now(), lag: l.lastLag.meter(l.now())}
	}
}

func (l *Ledger) subscribed() {
	conn := l.connections[l.frame.Conn]
	if conn == nil {
		return
	}
	for _, topic := range l.frame.Topics {
		if topic.Symbol == market.Any && !slices.Contains(conn.wildcards, topic.Channel) {
			conn.wildcards = append(conn.wildcards, topic.Channel)
		}
	}
	for s := range l.streamsOf(l.frame.Topics) {
		s.attach(conn)
	}
}

func (l *Ledger) refused() {
	conn := l.connections[l.frame.Conn]
	for s := range l.streamsOf(l.frame.Topics) {
		s.detach(conn, market.Rejected, l.frame.Reason)
		if len(s.sources) == 0 {
			s.set(market.Rejected, l.frame.Reason)
		}
	}
}

func (l *Ledger) dropped() {
	if conn := l.connections[l.frame.Conn]; conn != nil {
		conn.heard = max(conn.heard, l.frame.Heard)
		l.close(conn, l.frame.Reason)
	}
	for s := range l.streamsOf(l.frame.Topics) {
		if len(s.sources) == 0 && s.condition != market.Rejected {
			s.set(market.Stale, l.frame.Reason)
		}
	}
}

func (l *Ledger) close(conn *connection, reason string) {
	delete(l.connections, conn.id)
	for _, s := range l.streams {
		s.detach(conn, market.Stale, reason)
	}
}

func (l *Ledger) closeAll(state market.State, reason string) {
	clear(l.connections)
	for _, s := range l.streams {
		s.detachAll()
	}
	for _, s := range l.streams {
		if s.condition != market.Ended {
			s.set(state, reason)
		}
	}
}

// forget drops what is known of the venue's ids and books, for when they start over.
func (l *Ledger) forget() {
	l.seen, l.restored = recentKeys{}, false
	for _, s := range l.streams {
		s.symbol.halt = nil
		s.checker = newChecker(s)
	}
}
