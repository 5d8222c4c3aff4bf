package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/frame"
)

const (
	// Feeds share sharedRoom for frames that are not yet published, within these bounds for each.
	sharedRoom, leastRoom, mostRoom = 64 << 20, 128 << 10, 2 << 20
	// reserve is each feed's room for the frames that cannot wait.
	reserve = 64 << 20
	// A frame costs this much besides its data, and nameCost for each topic or symbol that it lists.
	frameCost, nameCost = 256, 32

	overflowReason = "more was reported than tickd's pipeline has room for"
)

// An inbox is the part of an Engine that takes frames in. The engine's lock guards it.
type inbox struct {
	// description is the newest, or nil.
	description *frame.Description
	batches     uint64
	// newest is the time of the newest frame.
	newest int64
	// These are the sums of those of the batches that are not yet published.
	cost, reported int
	// room is closed when a full inbox has room again.
	room chan struct{}
	// catchingUp is the number of the batch with a CaughtUp frame that is on its way, or 0.
	catchingUp uint64
}

// Put queues a frame, as frame.Pipe says.
func (e *Engine) Put(ctx context.Context, f frame.Frame) (waited bool, err error) {
	e.mu.Lock()
	for e.isFull() {
		if e.room == nil {
			e.room = make(chan struct{})
		}
		room := e.room
		e.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			return true, ctx.Err()
		}
		waited = true
		e.mu.Lock()
	}
	defer e.mu.Unlock()
	if e.admits(f.Kind) {
		e.append(f)
	}
	return waited, nil
}

// Report queues a frame, as frame.Pipe says.
func (e *Engine) Report(f frame.Frame) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.admits(f.Kind) || e.isFull() && f.Kind == frame.Tick {
		return
	}
	if e.reported > reserve {
		e.startOver()
	}
	e.append(f).reported += costOf(&f)
	e.reported += costOf(&f)
}

// Flush waits until all that has been put has been published.
func (e *Engine) Flush(ctx context.Context) error {
	flushed := make(chan struct{})
	e.mu.Lock()
	b := e.openBatch(false)
	b.flushed = append(b.flushed, flushed)
	e.mu.Unlock()
	select {
	case <-flushed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// HasRoom reports whether Put would not wait.
func (e *Engine) HasRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.isFull()
}

func (e *Engine) isFull() bool { return int64(e.cost) >= e.pipeline.room.Load() }

func (e *Engine) admits(kind frame.Kind) bool {
	if kind == frame.Stopped {
		e.quarantined = false
	}
	return !e.quarantined || kind == frame.Described || kind == frame.Removed
}

// now is the time for a frame of the engine's own making. A replay keeps the recording's.
func (e *Engine) now() int64 {
	if e.description != nil && !e.description.Live {
		return e.newest
	}
	return time.Now().UnixNano()
}

func costOf(f *frame.Frame) int {
	cost := frameCost + len(f.Data)
	if d := f.Detail; d != nil {
		if cost += len(d.Reason) + nameCost*len(d.Topics); d.Description != nil {
			cost += nameCost * (len(d.Description.Symbols) + len(d.Description.Remarks))
		}
	}
	return cost
}

// append returns the batch that the frame has joined.
func (e *Engine) append(f frame.Frame) *batch {
	switch {
	case f.Kind == frame.Described:
		e.description = f.Description
	case f.Kind == frame.Removed && e.description != nil:
		e.description = e.description.Emptied()
	}
	b := e.openBatch(f.Kind == frame.Described || f.Kind == frame.Removed || f.Kind == frame.CaughtUp || f.Kind == frame.Handover)
	// A frame may have waited since it was read: for room, or through a pause of the process.
	if d := e.description; d != nil && d.Live && f.Time != 0 && f.Time < b.arrived.UnixNano() {
		b.arrived = b.arrived.Add(time.Duration(f.Time - b.arrived.UnixNano()))
	}
	cost := costOf(&f)
	e.newest = f.Time
	b.frames, b.cost, e.cost = append(b.frames, f), b.cost+cost, e.cost+cost
	return b
}

// openBatch returns the batch that new frames join. They do so until the parser takes it, so an idle
// pipeline adds no delay and a busy one gets cheaper per frame.
func (e *Engine) openBatch(fresh bool) *batch {
	if waiting := e.waiting[parsing]; !fresh && len(waiting) > 0 {
		if b := waiting[len(waiting)-1]; b.results == nil && !b.isFull() {
			return b
		}
	}
	e.batches++
	b := spareBatches.Get().(*batch)
	b.number, b.description, b.arrived = e.batches, e.description, time.Now()
	e.waiting[parsing] = append(e.waiting[parsing], b)
	e.getInLine()
	return b
}

// freeRoom gives a batch's room back.
func (e *Engine) freeRoom(b *batch) {
	e.cost, e.reported = e.cost-b.cost, e.reported-b.reported
	if e.room != nil && !e.isFull() {
		close(e.room)
		e.room = nil
	}
	if e.catchingUp == b.number {
		e.catchingUp = 0
	}
	for _, flushed := range b.flushed {
		close(flushed)
	}
}

// startOver makes room by throwing away what the parser has not begun, as if the feed had stopped.
func (e *Engine) startOver() {
	e.waiting[parsing] = slices.DeleteFunc(e.waiting[parsing], func(b *batch) bool {
		if b.results == nil {
			e.freeRoom(b)
		}
		return b.results == nil
	})
	for _, f := range restartFrames(e.description, e.now(), overflowReason) {
		e.append(f)
	}
	e.demands.Raise(frame.Demand{Conn: frame.AllConnections, Redial: overflowReason})
}
