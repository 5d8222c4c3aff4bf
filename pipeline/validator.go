package pipeline

import (
	"slices"

	"github.com/tickd/tickd/internal/frame"
)

// check puts a batch's frames and events before the feed's validator. Recording happens here, since
// a recording must start with what the validator knows.
func check(b *batch) {
	in := b.inbox
	recorder := in.recorder.Load()
	if b.next < len(b.frames) && in.restate.Swap(false) {
		b.frames = slices.Insert(b.frames, b.next, lostFrame(b.frames[b.next].Time))
		b.results = slices.Insert(b.results, b.next, parseResult{})
	}
	for b.checked.Events = b.checked.Events[:b.sound]; b.next < len(b.frames); b.next++ {
		frame, result := &b.frames[b.next], b.results[b.next]
		if !isPayload(frame.Kind) || !b.isCondemned() {
			if recorder != nil && recorder.Due(frame.Time) && in.validator.Feed() != nil {
				description, state := in.validator.Checkpoint()
				recorder.Begin(frame.Time, description, state)
			}
			in.validator.Check(&b.checked, frame, b.parsed.Events[result.first:result.end], result.unreadable)
			if recorder != nil {
				recorder.Record(frame)
			}
		}
		b.sound = len(b.checked.Events)
	}
	b.feed = in.validator.Feed()

	in.mu.Lock()
	defer in.mu.Unlock()
	in.counts = in.validator.Counts()
}

func lostFrame(at int64) frame.Frame {
	return frame.Frame{Kind: frame.Lost, Time: at, Detail: &frame.Detail{Reason: lostReason}}
}
