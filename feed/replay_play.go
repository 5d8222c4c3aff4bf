package feed

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
)

const (
	// At MaxSpeed, a replay asks after its subscribers each time that it has played strideBytes, where a frame
	// counts as frameBytes more than its data. It goes on once none has over readersBacklog to read.
	strideBytes, frameBytes = 128 << 10, 128
	readersBacklog          = 1 << 20
	// The pause between two such questions grows from the one to the other.
	leastReadersPause, mostReadersPause = time.Millisecond, 50 * time.Millisecond
)

// MaxSpeed is the speed of a replay that goes as fast as its slowest subscriber reads.
var MaxSpeed = math.Inf(1)

var errBehindTheClock = errors.New("the capture ends before the time that its clock has reached")

// A playback is one run through a capture. It withholds what lies before its window, and plays the rest in turn
// with others on its clock.
type playback struct {
	*Replay
	player *player
	window recording.Window
	// late means that the window opens at the clock's time, since other replays were under way.
	late, opened bool
	// description is the one in force until then, and withholding means that the pipeline withholds its results.
	description *frame.Description
	withholding bool
	// stride is how much has been played since the subscribers were asked after.
	stride int
}

func (r *Replay) newPlayback(clock *replayClock, description *frame.Description) *playback {
	player, reached := clock.join(r.settings.Name, r.pipe.Flush)
	p := &playback{Replay: r, player: player, window: r.settings.Window, description: description}
	if p.late = reached > p.window.From; p.late {
		p.window.From = reached
	}
	return p
}

// take returns true after the last frame.
func (p *playback) take(ctx context.Context, f frame.Frame) (over bool, err error) {
	if !p.opened {
		switch {
		case p.late && (p.window.IsEmpty() || f.Kind == frame.Ended && f.Time < p.window.From):
			return true, errBehindTheClock
		case f.Time < p.window.From:
			if err := p.withhold(ctx, f); err != nil || f.Kind != frame.Ended {
				return false, err
			}
			p.log.Warn().Time("end", time.Unix(0, f.Time).UTC()).Msg("the capture ends before replay_from")
			return true, p.open(ctx)
		}
		if err := p.open(ctx); err != nil {
			return true, err
		}
	}
	if p.window.IsOverAt(f.Time) {
		f = frame.Frame{Kind: frame.Ended, Time: p.window.Last()}
	}
	return f.Kind == frame.Ended, p.play(ctx, f)
}

func (p *playback) withhold(ctx context.Context, f frame.Frame) error {
	if f.Kind == frame.Described {
		p.description = f.Description
	}
	if f.Kind == frame.Described || !p.withholding {
		p.withholding = true
		if _, err := p.pipe.Put(ctx, p.description.Withholding(f.Time)); err != nil || f.Kind == frame.Described {
			return err
		}
	}
	_, err := p.pipe.Put(ctx, f)
	return err
}

// open tells subscribers how the streams stand at the start of the window.
func (p *playback) open(ctx context.Context) error {
	if p.opened = true; !p.withholding {
		return nil
	}
	// The clock must not start while the pipeline is still at work on what came before.
	if err := p.pipe.Flush(ctx); err != nil {
		return err
	}
	err := p.play(ctx, p.description.Frame(p.window.From-1)) // ahead of any other feed's first frame
	p.withholding = err != nil
	return err
}

func (p *playback) play(ctx context.Context, f frame.Frame) error {
	if err := p.player.await(ctx, f.Time); err != nil {
		return err
	}
	if _, err := p.pipe.Put(ctx, f); err != nil || p.settings.Speed != MaxSpeed {
		return err
	}
	if p.stride += frameBytes + len(f.Data); p.stride < strideBytes {
		return nil
	}
	p.stride = 0
	return p.awaitReaders(ctx)
}

// awaitReaders also waits while there is none, so that one who has lost its connection can resume.
func (p *playback) awaitReaders(ctx context.Context) error {
	err := p.pipe.Flush(ctx)
	for pause := leastReadersPause; err == nil; pause = min(2*pause, mostReadersPause) {
		if backlog, subscribed := p.host.Readers(); subscribed && backlog <= readersBacklog {
			break
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// finish leaves the clock. If the window never opened, what was withheld is no longer current.
func (p *playback) finish(ctx context.Context) {
	if p.withholding {
		p.report(frame.Stopped, frame.Detail{Reason: "the replay has not reached its window"})
		p.report(frame.Described, frame.Detail{Description: p.description})
	}
	_ = p.player.flush(ctx) // it fails only if the feed is being stopped
	p.player.leave()
}
