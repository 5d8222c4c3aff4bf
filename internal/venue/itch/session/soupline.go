package session

import (
	"context"
	"errors"
	"time"

	"github.com/tickd/tickd/internal/venue/itch/sequence"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// A backlog is over when its lag is within nearEnough of the usual.
	nearEnough = time.Second
	// With no usual lag, one that stays within steadyBand for steadyFor is taken for it.
	steadyBand, steadyFor = 250 * time.Millisecond, 2 * time.Second
)

var errDayEnded = errors.New("the day's session has ended")

// dialSoup asks for the message after the last that was given. With none, it asks for the newest if a
// snapshot can bring the rest, and otherwise for the whole day.
func (c *conn) dialSoup(ctx context.Context, address string) error {
	at := c.Memory.position
	session, next := at.Session, at.Next
	if at.Ended || next == 0 && c.Servers.Snapshot == "" {
		session, next = wire.Session{}, 1
	}
	s, err := c.logIn(ctx, address, session, next)
	if errors.Is(err, errNoSession) && next > 1 {
		c.Memory.position = sequence.Position{}
	}
	if err != nil {
		return err
	}
	c.sockets, c.lines = append(c.sockets, s.socket), append(c.lines, s.socket)
	if at.Ended && s.session == at.Session {
		return errDayEnded
	}
	c.soup, c.maxBacklog = s, soupBacklog
	c.spawn(func() { s.beat(c.ctx) })
	c.spawn(func() { c.readSoup(s, &backlog{memory: c.Memory, over: next == 0}) })
	return nil
}

func (c *conn) readSoup(s *soup, old *backlog) {
	in := input{Arrival: sequence.Arrival{Packet: wire.Packet{Session: s.session, First: s.next}, After: s.empty, Replayed: !old.over}}
	for c.put(in) && in.err == nil {
		if s.last {
			in = input{err: errDayEnded}
			continue
		}
		packet, err := s.read()
		in = input{sequence.Arrival{Packet: packet, After: s.empty, Replayed: !old.isOver(packet, time.Now())}, err}
	}
}

// A backlog is what a server replays after a login. SoupBinTCP does not say where it ends.
type backlog struct {
	memory   *Memory
	over     bool
	calendar wire.Calendar
	// The lag has been about level since levelSince.
	level      time.Duration
	levelSince time.Time
}

// isOver reports whether the packet is current. A heartbeat is, since it is sent only when all else has been.
func (b *backlog) isOver(p wire.Packet, now time.Time) bool {
	message, _, _ := wire.Next(p.Messages)
	if len(message) < wire.MessageHeader {
		b.over = b.over || p.Count == 0
		return b.over
	}
	b.calendar.Set(now.UnixNano())
	lag, m := now.Sub(time.Unix(0, b.calendar.Time(wire.Stamp(message)))), b.memory
	if b.levelSince.IsZero() || (lag-b.level).Abs() > steadyBand {
		b.level, b.levelSince = lag, now
	}
	switch {
	case b.over:
	case m.knowsLag:
		b.over = lag < m.usualLag+nearEnough || lag.Abs() < nearEnough
	default:
		b.over = lag.Abs() < nearEnough || now.Sub(b.levelSince) >= steadyFor
	}
	if b.over && (!m.knowsLag || lag < m.usualLag) {
		m.usualLag, m.knowsLag = lag, true
	}
	return b.over
}
