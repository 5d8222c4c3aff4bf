package pipeline

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/validate"
	"github.com/tickd/tickd/internal/venue"
)

// How much of one feed may wait for the parser.
const (
	inboxFrames = 4096
	inboxBytes  = 4 << 20
)

// An Inbox is one feed's frame.Pipe, and holds what the stages remember about that feed.
type Inbox struct {
	pipeline *Pipeline
	name     string
	demands  *frame.Demands

	// Each belongs to one stage.
	decoder   venue.Decoder
	validator *validate.Validator

	secrets  atomic.Pointer[strings.Replacer]
	recorder atomic.Pointer[recording.Recorder]
	// restate asks the validator to make up for what the broadcaster lost.
	restate atomic.Bool
	// condemned is the number of the last batch whose data is thrown away under quarantine.
	condemned atomic.Uint64

	mu sync.Mutex
	// open is the newest batch, until the parser takes it. Frames join it while it waits, so an
	// idle pipeline adds no delay and a busy one gets cheaper per frame.
	open          *batch
	batches       uint64
	frames, bytes int
	// room is closed when a full inbox has room again.
	room        chan struct{}
	lastCrash   time.Time
	quarantined bool
	counts      validate.Counts
}

func newInbox(p *Pipeline, name string) *Inbox {
	in := &Inbox{pipeline: p, name: name, demands: frame.NewDemands()}
	in.validator = validate.New(in.demands, in.reject)
	return in
}

// Demands returns the validator's wishes for the feed.
func (in *Inbox) Demands() *frame.Demands { return in.demands }

// RecordTo has the feed's frames recorded from now on, or no longer if recorder is nil.
func (in *Inbox) RecordTo(recorder *recording.Recorder) { in.recorder.Store(recorder) }

// Put queues a frame, as frame.Pipe says.
func (in *Inbox) Put(ctx context.Context, frame frame.Frame) (waited bool, err error) {
	in.mu.Lock()
	for isPayload(frame.Kind) && in.isFull() {
		if in.room == nil {
			in.room = make(chan struct{})
		}
		room := in.room
		in.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
			return true, ctx.Err()
		}
		waited = true
		in.mu.Lock()
	}
	defer in.mu.Unlock()
	if in.admits(frame.Kind) {
		in.append(frame)
	}
	return waited, nil
}

// Report queues a frame, as frame.Pipe says.
func (in *Inbox) Report(f frame.Frame) { _, _ = in.Put(context.Background(), f) }

func (in *Inbox) isFull() bool { return in.frames >= inboxFrames || in.bytes >= inboxBytes }

func (in *Inbox) admits(kind frame.Kind) bool {
	switch kind {
	case frame.Stopped:
		in.quarantined = false
	case frame.Tick:
		return !in.quarantined && !in.isFull()
	case frame.Described, frame.Removed:
	default:
		return !in.quarantined
	}
	return true
}

func (in *Inbox) append(f frame.Frame) {
	// A batch is published under one description of its feed.
	redescribes := f.Kind == frame.Described || f.Kind == frame.Removed
	if in.open == nil || len(in.open.frames) == batchFrames || redescribes {
		in.begin()
	}
	in.open.frames = append(in.open.frames, f)
	in.open.bytes += len(f.Data)
	in.frames++
	in.bytes += len(f.Data)
}

func (in *Inbox) begin() {
	in.batches++
	in.open = newBatch()
	in.open.inbox, in.open.number, in.open.arrived = in, in.batches, time.Now()
	in.pipeline.received.add(in.open)
}

// seal keeps further frames out of a batch that the parser has taken, and frees its room.
func (in *Inbox) seal(b *batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.open == b {
		in.open = nil
	}
	in.frames -= len(b.frames)
	in.bytes -= b.bytes
	if in.room != nil && !in.isFull() {
		close(in.room)
		in.room = nil
	}
}

// Flush waits until all that has been put has reached the broadcaster.
func (in *Inbox) Flush(ctx context.Context) error {
	flushed := make(chan struct{})
	in.mu.Lock()
	if in.open == nil {
		in.begin()
	}
	in.open.flushed = append(in.open.flushed, flushed)
	in.mu.Unlock()
	select {
	case <-flushed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
