package subscriber

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/internal/yield"
)

// A lane is a queue of sessions that wait for a turn.
type lane uint8

const (
	prompt    lane = iota // those that follow every event
	unhurried             // those in mode latest, and those catching up
	sameLane              // whichever the session was in last
)

const (
	// unhurriedShare gives the second lane at least one turn in this many.
	unhurriedShare = 4
	// A flusher pauses for new events after a slice of work. While the first lane has a queue, a slice
	// lasts as long as the pause before it, within these bounds, so that a busy pipeline cannot starve it.
	minSlice = yield.Stint
	maxSlice = 10 * time.Millisecond
)

// A place is a session's link in a lane.
type place struct {
	lane   lane
	queued bool
	next   *session
}

// A flusher gives turns to its share of the sessions. A write costs much the same whatever it
// carries, so the longer a sweep of them takes, the cheaper each delivery becomes.
type flusher struct {
	work     wake.Signal
	serving  sync.Mutex // keeps a restarted flusher out until the old one has gone
	counters counters

	mu    sync.Mutex
	lanes [sameLane]struct{ head, tail *session }
	turns uint
	idle  bool
}

func newFlusher() *flusher { return &flusher{work: wake.NewSignal()} }

// schedule gives the session a turn, unless it is waiting for one already.
func (f *flusher) schedule(c *session, in lane) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.place.queued {
		return
	}
	if c.place.queued = true; in != sameLane {
		c.place.lane = in
	}
	l := &f.lanes[c.place.lane]
	if l.head == nil {
		l.head = c
	} else {
		l.tail.place.next = c
	}
	l.tail = c
	if f.idle {
		f.idle = false
		f.work.Send()
	}
}

// next returns the session whose turn it is, or nil, and whether others wait in the first lane.
func (f *flusher) next() (c *session, othersWait bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := &f.lanes[prompt]
	if f.turns++; l.head == nil || f.turns%unhurriedShare == 0 && f.lanes[unhurried].head != nil {
		l = &f.lanes[unhurried]
	}
	c = l.head
	if f.idle = c == nil; f.idle {
		return nil, false
	}
	if l.head = c.place.next; l.head == nil {
		l.tail = nil
	}
	c.place.queued, c.place.next = false, nil
	return c, f.lanes[prompt].head != nil
}

func (f *flusher) serve(ctx context.Context) error {
	f.serving.Lock()
	defer f.serving.Unlock()
	var b buffers
	began, slice := time.Now(), minSlice
	for {
		c, othersWait := f.next()
		if c == nil {
			select {
			case <-f.work:
				began = time.Now()
				continue
			case <-ctx.Done():
				return nil
			}
		}
		giveTurn(c, &b)
		if worked := time.Since(began); worked >= slice || worked >= minSlice && !othersWait {
			if ctx.Err() != nil {
				return nil
			}
			yield.ToNetwork()
			slice = min(max(minSlice, time.Since(began)-worked), maxSlice)
			began = time.Now()
		}
	}
}

// giveTurn confines a panic to the session that caused it.
func giveTurn(c *session, b *buffers) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("writing to a subscriber")
			c.writer.closed = c.ending.Load() != nil // a second panic is not tried again
			c.endAside(&internalError)
		}
	}()
	c.turn(b)
}
