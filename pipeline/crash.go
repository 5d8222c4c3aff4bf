package pipeline

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
)

const lostReason = "data was lost inside tickd"

// A feed whose frames crash a stage twice within crashWindow is quarantined, before it can spend
// the restarts that all feeds share.
const crashWindow = time.Minute

// skipFrame salvages a batch from the parser or the validator. The frame in hand becomes a Lost,
// which the validator announces; if it already was one, the hub must announce it instead.
func skipFrame(b *batch) {
	if b.next == len(b.frames) {
		return
	}
	f := &b.frames[b.next]
	if f.Kind == frame.Lost {
		*f, b.interrupted = frame.Frame{Kind: frame.Data, Time: f.Time}, true
	} else {
		*f = lostFrame(f.Time)
	}
}

// skipEvents salvages a batch from the broadcaster. Nobody knows how far it got, so only statuses
// that warn are kept, and the validator says everything else again.
func skipEvents(b *batch) {
	if b.salvaged {
		b.feed = nil // even those were too much
	}
	b.checked.Events = slices.DeleteFunc(b.checked.Events, func(e event.Event) bool {
		return e.Kind != event.Status || e.State.Actionable()
	})
	b.interrupted, b.salvaged = true, true
	b.inbox.restate.Store(true)
}

// crashed counts a crash against the feed. Quarantine lasts until the feed is next stopped.
func (in *Inbox) crashed(stage string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := time.Now()
	again := now.Sub(in.lastCrash) < crashWindow
	in.lastCrash = now
	if !again || in.quarantined {
		return
	}
	in.quarantined = true
	in.condemned.Store(in.batches)
	reason := "quarantined, because its data crashed the " + stage + " twice"
	in.append(frame.Frame{Kind: frame.Stopped, Time: now.UnixNano(), Detail: &frame.Detail{Reason: reason}})
	in.pipeline.log.Error().Str("feed", in.name).Msgf("feed %s; to try it again, stop and start feeds/%s", reason, in.name)
}

func (b *batch) isCondemned() bool { return b.number <= b.inbox.condemned.Load() }
