package pipeline

import (
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
)

// batchFrames keeps a batch's events within the processor's cache from one stage to the next.
const batchFrames = 128

// A batch is a run of one feed's frames, and what the stages have made of them so far.
type batch struct {
	inbox   *Inbox
	number  uint64
	arrived time.Time
	frames  []frame.Frame
	bytes   int
	sealed  bool
	// flushed are closed once the batch is published.
	flushed []chan struct{}

	// next is the frame that the parser or the validator is at.
	next int
	// parsed holds the events of all frames, and results says which are whose.
	parsed  event.List
	results []parseResult
	checked event.List
	// sound is how many of the checked events came from frames that were checked to the end.
	sound int
	feed  *event.Feed
	// interrupted means that events were lost, and the validator could not announce it.
	interrupted bool
	salvaged    bool
	// used is how many parsed and checked events the batch held the last time round.
	used [2]int
}

type parseResult struct {
	first, end int
	unreadable error
}

// spareBatches are kept for their memory. A sync.Pool would lose them to every garbage collection.
var spareBatches = make(chan *batch, 4*queueRoom)

func newBatch() *batch {
	select {
	case b := <-spareBatches:
		return b
	default:
		return new(batch)
	}
}

func (b *batch) release() {
	clear(b.frames)
	// Events that this round did not write over would keep old blocks of frames alive.
	for i, list := range [...]*event.List{&b.parsed, &b.checked} {
		n := len(list.Events)
		clear(list.Events[n:max(n, min(b.used[i], cap(list.Events)))])
		b.used[i] = n
		list.Reset()
	}
	*b = batch{frames: b.frames[:0], parsed: b.parsed, results: b.results[:0], checked: b.checked, used: b.used}
	select {
	case spareBatches <- b:
	default:
	}
}

func isPayload(kind frame.Kind) bool { return kind == frame.Data || kind == frame.Reply }
