package decode

import (
	"context"
	"sync"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
)

// A run of frames is handed over at either of these.
const runFrames, runBytes = 512, 128 << 10

// A readAhead unpacks a capture on a core of its own, if there is one. It gives the frames and the warnings
// in the reader's order and on its caller's goroutine, so no output depends on timing.
type readAhead struct {
	warn    func(string)
	runs    chan *run
	spare   chan *run
	stop    context.CancelFunc
	reading sync.WaitGroup

	current *run
	taken   int
}

// A run is some frames, and what the reader has said in looking for the next.
type run struct {
	frames   []frame.Frame
	warnings []string
	err      error
}

// readAheadOf starts on the reader that open makes of the options.
func readAheadOf(options recording.Options, open func(recording.Options) (*recording.Reader, error)) (*readAhead, error) {
	a := &readAhead{warn: options.Warn, runs: make(chan *run, 2), spare: make(chan *run, 4), current: new(run)}
	stopped, stop := context.WithCancel(context.Background())
	filling, own := new(run), options
	var interrupt context.CancelFunc
	own.Context, interrupt = context.WithCancel(options.Context)
	a.stop = func() { stop(); interrupt() }
	own.Warn = func(warning string) { filling.warnings = append(filling.warnings, warning) }
	reader, err := open(own)
	if err != nil {
		a.stop()
		return nil, err
	}
	a.reading.Go(func() {
		defer reader.Close()
		for size, ended := 0, false; !ended && stopped.Err() == nil; {
			f, err := reader.Next()
			if filling.err, ended = err, err != nil; ended || len(filling.warnings) > 0 || len(filling.frames) == runFrames || size >= runBytes {
				filling, size = a.handOver(stopped, filling), 0
			}
			filling.frames, size = append(filling.frames, f), size+len(f.Data)
		}
	})
	return a, nil
}

// handOver returns the run to fill next.
func (a *readAhead) handOver(stopped context.Context, full *run) *run {
	select {
	case a.runs <- full:
	case <-stopped.Done():
	}
	select {
	case spare := <-a.spare:
		return spare
	default:
		return new(run)
	}
}

// next is the reader's Next.
func (a *readAhead) next() (frame.Frame, error) {
	for a.taken == len(a.current.frames) {
		r := a.current
		for _, warning := range r.warnings {
			a.warn(warning)
		}
		if r.warnings = nil; r.err != nil {
			return frame.Frame{}, r.err
		}
		clear(r.frames)
		*r = run{frames: r.frames[:0]}
		select {
		case a.spare <- r:
		default:
		}
		a.current, a.taken = <-a.runs, 0
	}
	a.taken++
	return a.current.frames[a.taken-1], nil
}

func (a *readAhead) close() {
	a.stop()
	a.reading.Wait()
}
