package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording/checkpoint"
)

// A batch is full at either of these, which keeps a turn short and its events within the processor's cache.
const (
	batchFrames = 128
	batchBytes  = 64 << 10
)

// A batch is a run of one feed's frames, under one description, and what the stages have made of them.
// Once the parser has taken it, only the turn in hand changes it.
type batch struct {
	number      uint64
	description *frame.Description // nil before the feed's first
	frames      []frame.Frame
	// cost is what the frames count against the feed's room, and reported the part of that from Report.
	cost, reported int
	// arrived is when the oldest frame was read.
	arrived time.Time
	// flushed are closed once the batch is published.
	flushed []chan struct{}
	// abandoned means that a turn at it never ended, and that another batch has taken its place.
	abandoned atomic.Bool

	// next is the frame that the parser or the validator is at.
	next int
	*results
	out record.Batch
	// interrupted means that records were lost, and the validator could not announce it.
	interrupted, retried bool
	// afresh means that it is the first of a new validator.
	afresh bool
}

// results hold most of a batch's memory, so it has them only from the parser on.
type results struct {
	// parsed holds the events of all frames, and outcomes says which are whose.
	parsed   event.List
	outcomes []outcome
	checked  record.List
	// sound is how many of the checked records came from frames that were checked to the end.
	sound int
}

type outcome struct {
	first, end int
	unreadable error
	// stateful means that a checkpoint before this frame needs the decoders' state, as in saved.
	stateful bool
	saved    []checkpoint.Decoder
}

var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) isFull() bool {
	return len(b.frames) == batchFrames || b.cost >= batchBytes+batchFrames*frameCost
}

func (b *batch) restates() bool { return len(b.frames) > 0 && b.frames[0].Kind == frame.CaughtUp }

func (b *batch) continues() bool {
	return len(b.frames) > 0 && b.frames[0].Kind == frame.Handover && b.frames[0].Step.Action == handover.Continue && b.frames[0].Step.Done
}

func (p *Pipeline) takeResults() *results {
	select {
	case r := <-p.spares:
		return r
	default:
		return new(results)
	}
}

// release lets go of a batch that has been published.
func (p *Pipeline) release(b *batch) {
	r := b.results
	r.parsed.Reset()
	r.checked.Reset()
	clear(r.outcomes)
	r.outcomes, r.sound = r.outcomes[:0], 0
	select {
	case p.spares <- r:
	default:
	}
	clear(b.frames)
	*b = batch{frames: b.frames[:0]}
	spareBatches.Put(b)
}
