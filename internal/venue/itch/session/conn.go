package session

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/udp"
	"github.com/tickd/tickd/internal/venue/itch/sequence"
	"github.com/tickd/tickd/internal/venue/itch/wire"
	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/supervise"
)

const (
	// The sequencer is told the time this often: while it waits for a message, and otherwise.
	busyTick, idleTick = 2 * time.Millisecond, 100 * time.Millisecond
	// longestClose is how long lines may be silent after the end of a session: a long weekend.
	longestClose = 96 * time.Hour
	// closedBeat is how often the connection then shows that it is alive.
	closedBeat = 500 * time.Millisecond
	inboxSize  = 256
	// soupBacklog is as far as TCP is read ahead, since it loses nothing by waiting.
	soupBacklog = 1 << 20
)

// A conn has a goroutine for each socket. All else happens in Receive.
type conn struct {
	Transport
	observer  transport.Observer
	sequencer *sequence.Sequencer
	ctx       context.Context
	cancel    context.CancelFunc
	readers   sync.WaitGroup
	sockets   []io.Closer

	// lines are the sockets that bring live messages.
	lines      []*transport.Socket
	soup       *soup
	inbox      chan input
	maxBacklog int
	// failure is why a line has ended. What came before it is still given.
	failure error

	asker  *udp.Socket
	server *net.UDPAddr

	repair  wake.Signal
	glimpse *glimpse
	// gavePart means that the last frame was of a snapshot.
	gavePart bool
	// denial is why GLIMPSE refused the login that a late start depends on.
	denial string

	tick *time.Timer
	// given is when the last frame was, and heard when a socket last had a packet.
	given, heard time.Time
}

// An input is a packet, or the end of the socket that gave them.
type input struct {
	sequence.Arrival
	err error
}

func newConn(dialling context.Context, t Transport, observer transport.Observer) *conn {
	c := &conn{
		Transport: t, observer: observer, inbox: make(chan input, inboxSize), maxBacklog: sequence.HeldLimit / 2,
		repair: wake.NewSignal(), tick: time.NewTimer(idleTick), heard: time.Now(),
	}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(dialling)) // which keeps the feed's supervisor
	return c
}

// spawn runs a reader. A panic there is the feed's exit.
func (c *conn) spawn(read func()) {
	c.readers.Add(1)
	supervise.Go(c.ctx, func(context.Context) error {
		defer c.readers.Done()
		read()
		return nil
	})
}

// put reports false once the connection is closed.
func (c *conn) put(in input) bool {
	select {
	case c.inbox <- in:
		return true
	case <-c.ctx.Done():
		return false
	}
}

func (c *conn) Receive() ([]byte, error) {
	// Only now is it certain that the last frame was queued, so only now may the next connection skip it.
	if position, ok := c.sequencer.Position(); ok {
		c.Memory.position = position
	}
	for c.ctx.Err() == nil {
		now := time.Now()
		c.sequencer.Advance(now)
		c.takeWaiting(now)
		c.ask()
		c.reviewSnapshot()
		if f, after, ok := c.next(now); ok {
			c.given, c.gavePart = now, f.Kind == wire.SnapshotPart
			c.observer.Empty(after)
			return f.Bytes(), nil
		}
		if c.failure != nil {
			return nil, c.failure
		}
		c.wait()
	}
	return nil, errors.New("the connection is closed")
}

func (c *conn) next(now time.Time) (f wire.Frame, after time.Time, ok bool) {
	if f, after, ok = c.sequencer.Next(); ok {
		return f, after, true
	}
	switch {
	case c.denial != "":
		f.Kind, f.Body = wire.Denied, []byte(c.denial)
	case c.soup == nil && c.Memory.position.Ended && now.Sub(c.given) >= closedBeat && now.Sub(c.heard) < longestClose:
		f.Kind = wire.Heartbeat // the night's silence is no fault, and a socket that is closed would miss the morning
	default:
		return f, after, false
	}
	f.Time = now.UnixNano()
	return f, now, true
}

// takeWaiting takes what has come without waiting, so that a burst makes few frames.
func (c *conn) takeWaiting(now time.Time) {
	for range len(c.inbox) {
		if c.sequencer.Backlog() >= c.maxBacklog {
			return
		}
		c.take(<-c.inbox, now)
	}
}

func (c *conn) take(in input, now time.Time) {
	if in.err != nil {
		c.failure = in.err
		return
	}
	c.heard = now
	c.sequencer.Take(in.Arrival)
}

func (c *conn) wait() {
	if c.tick.Reset(idleTick); c.sequencer.IsWaiting() {
		c.tick.Reset(busyTick)
	}
	select {
	case in := <-c.inbox:
		now := time.Now()
		c.sequencer.Advance(now)
		c.take(in, now)
	case part := <-c.glimpse.partsOrNil():
		c.takePart(part)
	case <-c.repair:
		c.sequencer.Repair()
	case <-c.tick.C:
	case <-c.ctx.Done():
	}
}

// Send takes the wish for a snapshot. Each socket sends its own heartbeats.
func (c *conn) Send(message transport.Message) error {
	if message.Kind == transport.Data && string(message.Data) == wire.SnapshotWanted {
		c.repair.Send()
	}
	return nil
}

func (c *conn) CheckEmptyEvery(every time.Duration) {
	for _, line := range c.lines {
		line.CheckEmptyEvery(every)
	}
}

func (c *conn) Goodbye() {
	if c.soup != nil {
		c.soup.logOut()
	}
}

// Close returns once the lines' addresses are free again.
func (c *conn) Close() {
	c.cancel()
	c.Memory.lines.close()
	for _, socket := range c.sockets {
		_ = socket.Close() // nothing is lost by it
	}
	c.readers.Wait()
}
