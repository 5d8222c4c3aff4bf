package pipeline

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/validate"
)

const lostReason = "data was lost inside tickd"

// A feed whose frames crash a stage twice within crashWindow is quarantined, before it can spend
// the restarts that all feeds share.
const crashWindow = time.Minute

func reasonFrame(kind frame.Kind, at int64, reason string) frame.Frame {
	return frame.Frame{Kind: kind, Time: at, Detail: &frame.Detail{Reason: reason}}
}

// restartFrames bring a validator that has missed any number of frames to a feed with no connection.
func restartFrames(d *frame.Description, at int64, reason string) []frame.Frame {
	if d == nil {
		return nil
	}
	described := frame.Frame{Kind: frame.Described, Time: at, Detail: &frame.Detail{Description: d}}
	return []frame.Frame{described, reasonFrame(frame.Stopped, at, reason), reasonFrame(frame.Lost, at, reason)}
}

// removeFault takes out of a batch what made a stage panic, and leaves word of the loss.
func (b *batch) removeFault(stage int) {
	switch {
	case stage == publishing && b.retried:
		b.out.Feed, b.interrupted = nil, true // even the statuses were too much
	case stage == publishing:
		b.out, b.interrupted, b.retried = warningsOf(b.out), true, true
	case b.next == len(b.frames):
	case b.frames[b.next].Kind == frame.Lost: // the validator cannot announce it, so the hub must
		b.frames[b.next], b.interrupted = frame.Frame{Kind: frame.Data, Time: b.frames[b.next].Time}, true
	default:
		b.frames[b.next] = reasonFrame(frame.Lost, b.frames[b.next].Time, lostReason)
	}
}

// warningsOf returns what can be published again of a batch that got nobody knows how far: the statuses
// that serve no value. The validator says everything else again once the feed has caught up.
func warningsOf(out record.Batch) record.Batch {
	out.Restates, out.Records = false, slices.DeleteFunc(slices.Clone(out.Records), func(r record.Record) bool {
		status, ok := r.Body.(*record.Status)
		return !ok || status.ServesValue()
	})
	return out
}

// abandonTurn fences off a turn that an earlier run of the stage never finished. Its goroutine may yet
// wake, so it keeps all that it had the use of, and nothing that it does counts. The batch's data is lost.
func (e *Engine) abandonTurn(s *stage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i, old := s.index, e.inHand[s.index]
	if old == nil {
		return
	}
	old.abandoned.Store(true)
	b := &batch{
		number: old.number, description: old.description, cost: old.cost, reported: old.reported,
		arrived: old.arrived, flushed: old.flushed, afresh: old.afresh, results: new(results),
	}
	switch i {
	case parsing:
		e.parser = new(frame.Parser)
		for _, f := range old.frames {
			if n := len(b.frames); !f.IsPayload() {
				b.frames = append(b.frames, f)
			} else if n == 0 || b.frames[n-1].Kind != frame.Lost {
				b.frames = append(b.frames, reasonFrame(frame.Lost, f.Time, lostReason))
			}
		}
	case validating:
		e.validator = validate.New(e.demands, e.reject)
		b.frames, b.afresh = restartFrames(b.description, e.now(), lostReason), true
		b.outcomes = make([]outcome, len(b.frames))
		e.demands.Raise(frame.Demand{Conn: frame.AllConnections, Redial: lostReason})
	case publishing:
		b.out, b.interrupted = warningsOf(old.out), true
		b.out.Abandoned = &b.abandoned
	}
	e.inHand[i], e.waiting[i] = nil, slices.Insert(e.waiting[i], 0, b)
	e.pipeline.log.Error().Str("feed", e.name).Str("stage", s.name).Msg("a stage hung on the feed's data, which is lost")
	e.crashed(s)
	e.getInLine()
}

// crashed counts a crash against the feed. Quarantine lasts until the feed is next stopped.
func (e *Engine) crashed(s *stage) {
	now := time.Now()
	again := now.Sub(e.lastCrash) < crashWindow
	if e.lastCrash = now; !again || e.quarantined {
		return
	}
	e.quarantined = true
	e.quarantinedUpTo.Store(e.batches)
	reason := "quarantined, because its data crashed the " + s.name + " twice"
	e.openBatch(true)
	e.append(reasonFrame(frame.Stopped, e.now(), reason))
	e.pipeline.log.Error().Str("feed", e.name).Msgf("feed %s; to try it again, stop and start feeds/%s", reason, e.name)
}
