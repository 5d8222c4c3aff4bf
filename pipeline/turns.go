package pipeline

import (
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/validate"
)

// parse decodes a batch's frames. One that cannot be read is for the validator to judge.
func (e *Engine) parse(b *batch, parser *frame.Parser) {
	for b.outcomes = b.outcomes[:b.next]; b.next < len(b.frames); b.next++ {
		result := outcome{first: len(b.parsed.Events)}
		if f := &b.frames[b.next]; e.isWanted(b, f) {
			if result.stateful = parser.HasState(); result.stateful && e.wantsState(f.Time) {
				result.saved = parser.Save()
				e.saved.Store(b.number)
			}
			result.unreadable = parser.Parse(&b.parsed, b.description, f)
		}
		result.end = len(b.parsed.Events)
		b.outcomes = append(b.outcomes, result)
	}
}

// wantsState reports whether the parser, which runs ahead, should save its state for a new file to
// start with. That is costly, so it waits to see what the validator makes of the last.
func (e *Engine) wantsState(now int64) bool {
	recorder := e.recorder.Load()
	return recorder != nil && recorder.Due(now) && e.validated.Load() >= e.saved.Load()
}

// validate puts a batch's frames and events before the feed's validator. Recording happens here, since
// a recording must start with what the validator knows.
func (e *Engine) validate(b *batch, validator *validate.Validator) {
	recorder := e.recorder.Load()
	var f frame.Frame // a copy, so that the batch's frames never change during a turn
	for b.checked.Truncate(b.sound); b.next < len(b.frames); b.next++ {
		result := b.outcomes[b.next]
		if f = b.frames[b.next]; !e.isWanted(b, &f) {
			continue
		}
		if result.end == result.first && len(f.Data) > 0 && b.description != nil && b.description.Secrets != nil && !b.description.Venue.Binary {
			f.Data = []byte(b.description.Secrets.Replace(string(f.Data))) // it may be an error that quotes a key
		}
		if recorder != nil && recorder.Due(f.Time) && validator.Feed() != nil && (!result.stateful || result.saved != nil) {
			description, state := validator.Checkpoint()
			state.Decoders = result.saved
			recorder.Begin(f.Time, description, state)
		}
		validator.Check(&b.checked, &f, b.parsed.Events[result.first:result.end], result.unreadable)
		if recorder != nil && !b.abandoned.Load() && f.Kind != frame.Handover {
			recorder.Record(&f)
		}
		b.sound = len(b.checked.Records)
	}
	e.validated.Store(b.number)
	b.out = record.Batch{
		Feed: validator.Feed(), Records: b.checked.Records, Arrived: b.arrived, Delay: validator.TakeDelay(),
		Connected: validator.Connected(), Restates: b.restates(), Continues: b.continues(), Afresh: b.afresh, Abandoned: &b.abandoned,
	}
}

func (e *Engine) isWanted(b *batch, f *frame.Frame) bool {
	return !b.abandoned.Load() && (!f.IsPayload() || b.number > e.quarantinedUpTo.Load())
}

// publish hands a batch's records to the hub.
func (e *Engine) publish(b *batch) {
	hub := e.pipeline.hub
	if b.interrupted {
		b.interrupted = false
		hub.Interrupt(e.name, lostReason)
	}
	if b.out.Feed != nil {
		e.withholdOrRelease(b)
		hub.Publish(&b.out)
	}
	if len(b.out.Records) > 0 {
		e.delays.Observe(time.Since(b.arrived))
	}
}

// withholdOrRelease takes the records out of a batch that is withheld, and gives their sum to the first that is not.
func (e *Engine) withholdOrRelease(b *batch) {
	switch {
	case b.description != nil && b.description.Withheld:
		if e.standing == nil {
			e.standing = new(record.Standing)
		}
		e.standing.Take(b.out.Records)
		b.out.Records = nil
	case e.standing != nil:
		b.out.Records, e.standing = append(e.standing.Records(), b.out.Records...), nil
	}
}
