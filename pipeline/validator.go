package pipeline

import (
	"slices"

	"github.com/tickd/tickd/internal/upstream"
)

// validate puts a batch's frames and events before the feed's ledger. Recording happens here, since
// a recording must start with what the ledger knows.
func validate(b *batch) {
	in := b.inbox
	recorder := in.recorder.Load()
	if b.next < len(b.frames) && in.restate.Swap(false) {
		b.frames = slices.Insert(b.frames, b.next, lostFrame(b.frames[b.next].Time))
		b.results = slices.Insert(b.results, b.next, parseResult{})
	}
	for b.checked.Events = b.checked.Events[:b.sound]; b.next < len(b.frames); b.next++ {
		frame, result := &b.frames[b.next], b.results[b.next]
		if !isPayload(frame.Kind) || !b.isCondemned() {
			if recorder != nil && recorder.Due(frame.Time) && in.ledger.Feed() != nil {
				description, state := in.ledger.Checkpoint()
				recorder.Begin(frame.Time, description, state)
			}
			in.ledger.Check(&b.checked, frame, b.parsed.Events[result.first:result.end], result.unreadable)
			if recorder != nil {
				recorder.Record(frame)
			}
		}
		b.sound = len(b.checked.Events)
	}
	b.feed = in.ledger.Feed()

	in.mu.Lock()
	defer in.mu.Unlock()
	in.counts = in.ledger.Counts()
}

func lostFrame(at int64) upstream.Frame {
	return upstream.Frame{Kind: upstream.Lost, Time: at, Detail: &upstream.Detail{Reason: lostReason}}
}
