package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/sony/gobreaker/v2"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

// replayFlushWait bounds the wait for a pipeline that may be stopped.
const replayFlushWait = time.Second

// lastPlay numbers plays across feeds, so that each has an Origin of its own.
var lastPlay atomic.Uint32

// A Replay is a feed that reads a capture in place of a venue. Its frames keep their recorded times.
type Replay struct {
	settings Options
	pipe     frame.Pipe
	wanted   <-chan struct{}
	log      zerolog.Logger
	conns    atomic.Uint32

	mu     sync.Mutex
	health health
}

// NewReplay returns a feed that starts to play once wanted is closed.
func NewReplay(settings Options, pipe frame.Pipe, wanted <-chan struct{}, log zerolog.Logger) *Replay {
	return &Replay{settings: settings, pipe: pipe, wanted: wanted, log: log, health: health{since: time.Now()}}
}

// Serve plays the capture from its start, and then stays up until ctx ends, so that its supervisor
// does not play it again. A capture that cannot be read is an outage, not a crash.
func (r *Replay) Serve(ctx context.Context) error {
	description := r.settings.Describe()
	description.MaxLag = 0
	description.Origin += fmt.Sprintf("/%d/", lastPlay.Add(1)) // or its trades would be repeats of the last play's
	r.report(frame.Described, frame.Detail{Description: description})
	defer func() { r.report(frame.Stopped, frame.Detail{Reason: whyStopped(context.Cause(ctx))}) }()

	supervise.Ready(ctx)
	flush, cancel := context.WithTimeout(ctx, replayFlushWait)
	_ = r.pipe.Flush(flush) // if it gives up, the streams just appear later
	cancel()

	select {
	case <-r.wanted:
	case <-ctx.Done():
		return nil
	}
	if err := r.play(ctx, description); err != nil && ctx.Err() == nil {
		r.mu.Lock()
		r.health.noteError(err.Error())
		r.mu.Unlock()
		r.log.Error().Err(err).Msg("the replay cannot go on")
		r.report(frame.Stopped, frame.Detail{Reason: "the capture cannot be read; the log says why"})
	}
	<-ctx.Done()
	return nil
}

// Update reports whether the replay can go on under the new settings, which is only so if they are
// the same.
func (r *Replay) Update(settings Options) bool {
	return reflect.DeepEqual(settings, r.settings)
}

// Status describes the replay as a feed that is connected while it plays.
func (r *Replay) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Status{
		Name: r.settings.Name, Venue: r.settings.Venue.Name, Simulated: r.settings.Venue.Simulated,
		Connected: r.health.connected, Since: r.health.since.UTC(), Breaker: gobreaker.StateClosed.String(),
		LastError: r.health.lastError, LastErrorAt: r.health.lastErrorAt.UTC(), Connections: []ConnectionStatus{},
	}
}

func (r *Replay) play(ctx context.Context, description *frame.Description) error {
	reader, err := recording.Open(r.settings.Replay, recording.Options{
		Conn: r.conns.Add(1), Topics: description.Topics(), Venue: r.settings.Venue, Context: ctx,
		Warn: func(warning string) { r.log.Warn().Msg(warning) },
	})
	if err != nil {
		return err
	}
	defer reader.Close()
	r.setPlaying(true)
	defer r.setPlaying(false)

	pace := replayPace{speed: r.settings.Speed}
	described := reconciler{configured: description, symbols: map[string]bool{}, channels: map[market.Channel]bool{}}
	for {
		f, err := reader.Next()
		if errors.Is(err, io.EOF) {
			r.log.Info().Msg("the replay has ended")
			return nil
		} else if err != nil {
			return err
		}
		switch f.Kind {
		case frame.Removed:
			continue // that was another config
		case frame.Opened:
			if description.Offer != nil && described.firstOrigin == "" {
				return errors.New("the capture is not one of tickd's, and does not say which symbols it has; write them out in symbols")
			}
		case frame.Described:
			if f.Description, err = described.reconcile(f.Description); err != nil {
				return err
			}
		}
		if err := pace.await(ctx, f.Time); err != nil {
			return err
		}
		if _, err := r.pipe.Put(ctx, f); err != nil {
			return err
		}
	}
}

func (r *Replay) setPlaying(playing bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health.connected, r.health.since = playing, time.Now()
}

// report queues a frame of the replay's own, and never waits.
func (r *Replay) report(kind frame.Kind, detail frame.Detail) {
	r.pipe.Report(frame.Frame{Kind: kind, Time: time.Now().UnixNano(), Detail: &detail})
}

// A replayPace maps recorded time to the clock. Delays do not add up, and a step back in recorded
// time takes no time.
type replayPace struct {
	speed    float64
	due      time.Time
	recorded int64
}

func (p *replayPace) await(ctx context.Context, recorded int64) error {
	const longest = float64(1 << 62) // keeps the conversion in range
	if p.due.IsZero() {
		p.due = time.Now()
	} else if step := recorded - p.recorded; step > 0 {
		p.due = p.due.Add(time.Duration(min(float64(step)/p.speed, longest)))
	}
	p.recorded = recorded
	if wait := time.Until(p.due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
