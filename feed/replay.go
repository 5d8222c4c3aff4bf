package feed

import (
	"context"
	"errors"
	"fmt"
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
	host     ReplayHost
	log      zerolog.Logger
	conns    atomic.Uint32
	progress progressMeter

	mu     sync.Mutex
	health health
}

// A ReplayHost is what a replay needs of its daemon.
type ReplayHost struct {
	// Wanted is closed when the replay is to start.
	Wanted <-chan struct{}
	Clocks *ReplayClocks
	// Readers is the hub's, for a replay at MaxSpeed.
	Readers func() (backlog int, subscribed bool)
}

// NewReplay returns a feed that starts to play once it is wanted.
func NewReplay(settings Options, pipe frame.Pipe, host ReplayHost, log zerolog.Logger) *Replay {
	return &Replay{settings: settings, pipe: pipe, host: host, log: log, health: health{since: time.Now()}}
}

// Serve plays the capture, and then stays up until ctx ends, so that its supervisor does not play it
// again. A capture that cannot be read is an outage, not a crash.
func (r *Replay) Serve(ctx context.Context) error {
	description := r.describe()
	defer func() { r.report(frame.Stopped, frame.Detail{Reason: whyStopped(context.Cause(ctx))}) }()

	supervise.Ready(ctx)
	flush, cancel := context.WithTimeout(ctx, replayFlushWait)
	_ = r.pipe.Flush(flush) // if it gives up, the streams just appear later
	cancel()

	select {
	case <-r.host.Wanted:
	case <-ctx.Done():
		return nil
	}
	err := r.play(ctx, r.host.Clocks.at(r.settings.Speed), description)
	if errors.Is(err, errBehindTheClock) {
		r.log.Warn().Msg("other replays at this speed are past the end of this one, which plays on a clock of its own")
		err = r.play(ctx, &replayClock{speed: r.settings.Speed}, r.describe())
	}
	if err != nil && ctx.Err() == nil {
		r.mu.Lock()
		r.health.noteError(err.Error())
		r.mu.Unlock()
		r.log.Error().Err(err).Msg("the replay cannot go on")
		r.report(frame.Stopped, frame.Detail{Reason: "the capture cannot be read; the log says why"})
	}
	<-ctx.Done()
	return nil
}

// describe starts the feed afresh.
func (r *Replay) describe() *frame.Description {
	description := r.settings.Describe()
	description.MaxLag, description.Paced = 0, r.settings.Speed == MaxSpeed
	description.Origin += fmt.Sprintf("/%d/", lastPlay.Add(1)) // or its trades would be repeats of the last play's
	r.report(frame.Described, frame.Detail{Description: description})
	return description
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
		Replay: r.progress.report(),
	}
}

func (r *Replay) play(ctx context.Context, clock *replayClock, description *frame.Description) error {
	playback := r.newPlayback(clock, description)
	defer playback.finish(ctx)
	reader, err := recording.Open(r.settings.Replay, recording.Options{
		Conn: r.conns.Add(1), Topics: description.Topics(), Venue: r.settings.Venue, Context: ctx, Window: playback.window.WithWhole(description.Candles),
		Warn: func(warning string) { r.log.Warn().Msg(warning) }, Progress: r.progress.add,
	})
	if err != nil {
		return err
	}
	defer reader.Close()
	r.progress.start(reader.Size())
	r.setPlaying(true)
	defer r.setPlaying(false)

	described := reconciler{configured: description, symbols: map[string]bool{}, channels: map[market.Channel]bool{}}
	for over := false; !over; {
		f, err := reader.Next()
		if err != nil {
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
		if over, err = playback.take(ctx, f); err != nil {
			return err
		}
	}
	r.log.Info().Msg("the replay has ended")
	return nil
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
