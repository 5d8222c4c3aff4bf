package recording

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/supervise"
)

const (
	// writeEvery keeps what a kill can cost well under a second.
	writeEvery = 250 * time.Millisecond
	// retryEvery is the least time between a failure and the next file.
	retryEvery = 5 * time.Second
	// expireEvery is how often files are checked for their age, which grows also while nothing is recorded.
	expireEvery = time.Minute
	// maxQueued is how many bytes of frames may wait for the disk. Each costs frameCost besides its data.
	maxQueued = 64 << 20
	frameCost = 64
	never     = 1<<63 - 1

	stoppedReason = "the recorder was stopped"
)

// A Recorder takes frames from the validator's goroutine, and writes them in Serve.
type Recorder struct {
	folder *folder
	log    zerolog.Logger
	run    string
	// serving keeps a restart from meeting a run that is stuck in the disk.
	serving sync.Mutex
	// due is the time from which a new file is wanted.
	due atomic.Int64

	mu     sync.Mutex
	queue  []queuedLine
	queued int
	parts  int
	// taking is false before the first file, and from a loss until the next.
	taking bool
	missed uint64 // since the last file began
	// failing holds from a loss until a new file has reached the disk.
	failing bool
	stats   RecorderStats
}

// A queuedLine is a frame, or the start of a file.
type queuedLine struct {
	frame  frame.Frame
	header *Header
}

// RecorderStats are a recorder's totals.
type RecorderStats struct {
	Written   uint64 `json:"written"`
	Dropped   uint64 `json:"dropped"`
	LastError string `json:"last_error"`
	// LastErrorAt is when that hole began. Failing means that it has not ended.
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	Failing     bool      `json:"failing,omitzero"`
}

// NewRecorder returns a recorder that writes to the folder at path.
func NewRecorder(path string, keep Keep, log zerolog.Logger) *Recorder {
	return &Recorder{folder: newFolder(path, keep), log: log, run: rand.Text()[:8]}
}

// Stats returns the totals so far.
func (r *Recorder) Stats() RecorderStats {
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := r.stats
	stats.Failing = r.failing
	return stats
}

// Due reports whether Begin should be called before the frame of that time is recorded.
func (r *Recorder) Due(now int64) bool { return now >= r.due.Load() }

// Begin starts a file from what the validator knows.
func (r *Recorder) Begin(now int64, description *frame.Description, state *checkpoint.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts++
	header := &Header{Time: now, Run: r.run, Part: r.parts, Missed: r.missed, Description: description, State: state}
	r.queue = append(r.queue, queuedLine{header: header})
	r.taking, r.missed = true, 0
	r.due.Store(time.Unix(0, now).Truncate(time.Hour).Add(time.Hour).UnixNano())
}

// Record queues a frame, and never waits.
func (r *Recorder) Record(frame *frame.Frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.taking && r.queued < maxQueued:
		r.queue = append(r.queue, queuedLine{frame: *frame})
		r.queued += frameCost + len(frame.Data)
	case r.taking:
		r.lose(1, "the disk is too slow")
		r.due.Store(never) // until the queue has been written
	case r.parts > 0:
		r.lose(1, stoppedReason)
	}
}

// lose counts frames. Only the first reason of a hole is kept, and logged.
func (r *Recorder) lose(frames int, reason string) {
	r.taking = false
	r.missed += uint64(frames)
	r.stats.Dropped += uint64(frames)
	if !r.failing {
		r.failing, r.stats.LastError, r.stats.LastErrorAt = true, reason, time.Now().UTC()
		r.log.Error().Str("reason", reason).Msg("the recording has a hole; live data is not affected")
	}
}

// Serve writes until ctx ends, and then what is left.
func (r *Recorder) Serve(ctx context.Context) error {
	r.serving.Lock()
	defer r.serving.Unlock()
	defer func() {
		r.folder.close()
		r.mu.Lock()
		defer r.mu.Unlock()
		if left := framesIn(r.queue); left > 0 {
			r.lose(left, stoppedReason)
		}
		r.taking = false
		r.queue, r.queued = nil, 0
		r.due.Store(never)
	}()
	supervise.Ready(ctx)
	ticks := time.NewTicker(writeEvery)
	defer ticks.Stop()
	expiries := time.NewTicker(expireEvery)
	defer expiries.Stop()
	for {
		r.write()
		select {
		case <-ticks.C:
		case <-expiries.C:
			if r.folder.maxAge > 0 {
				_ = r.folder.prune() // the start of the next file tries again, and reports a failure
			}
		case <-ctx.Done():
			r.write()
			return nil
		}
	}
}

func (r *Recorder) write() {
	r.mu.Lock()
	entries := r.queue
	r.queue, r.queued = nil, 0
	r.mu.Unlock()

	gone := r.folder.checkFile()
	unwritten, err := r.folder.write(entries)

	r.mu.Lock()
	defer r.mu.Unlock()
	if gone != nil {
		r.stats.LastError, r.stats.LastErrorAt = gone.Error(), time.Now().UTC()
		r.log.Error().Err(gone).Msg("the recording's file is gone; starting a new one")
	}
	r.stats.Written += uint64(framesIn(entries) - framesIn(unwritten))
	if r.failing && r.taking && err == nil && hasHeader(entries) {
		r.failing = false
		r.log.Info().Msg("the recording has resumed")
	}
	switch {
	case err != nil:
		for _, e := range append(unwritten, r.queue...) {
			if e.header != nil {
				r.missed += e.header.Missed // that hole is not yet on record
			}
		}
		r.lose(framesIn(unwritten)+framesIn(r.queue), err.Error())
		r.queue, r.queued = nil, 0
		r.due.Store(time.Now().Add(retryEvery).UnixNano())
	case r.due.Load() == never && len(r.queue) == 0, r.taking && len(entries) > 0 && r.folder.wantsNewFile() && !hasHeader(r.queue):
		r.due.Store(0)
	}
}

func framesIn(entries []queuedLine) (frames int) {
	for _, e := range entries {
		if e.header == nil {
			frames++
		}
	}
	return frames
}

func hasHeader(entries []queuedLine) bool { return framesIn(entries) < len(entries) }
