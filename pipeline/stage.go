package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/wake"
	"github.com/tickd/tickd/supervise"
)

const (
	// A worker is added when feeds have waited for longTurn with every worker in the same turn. So a
	// huge snapshot, or a decoder that hangs, holds up only its own feed.
	longTurn        = 5 * time.Millisecond
	maxExtraWorkers = 16
	// backloggedShare gives feeds with a backlog at least one turn in this many.
	backloggedShare = 4
)

// A stage is a line of engines that each want a turn at one batch, and the workers that give it.
type stage struct {
	index int
	name  string
	// work wakes a worker, and crowded the goroutine that may add one.
	work, crowded wake.Signal
	running       atomic.Bool

	mu sync.Mutex
	// calm engines have less than a batch to do. They go first, so that they never wait for a whole round.
	calm, backlogged []*Engine
	turns            uint
	idle             int // workers
}

func newStage(index int, name string) *stage {
	return &stage{index: index, name: name, work: wake.NewSignal(), crowded: wake.NewSignal()}
}

// add puts an engine in line.
func (s *stage) add(e *Engine, calm bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if calm {
		s.calm = append(s.calm, e)
	} else {
		s.backlogged = append(s.backlogged, e)
	}
	s.callWorker()
}

func (s *stage) callWorker() {
	if s.idle > 0 {
		s.work.Send()
	} else {
		s.crowded.Send()
	}
}

// poll returns the engine whose turn it is, or nil.
func (s *stage) poll() *Engine {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next()
}

func (s *stage) next() *Engine {
	line := &s.calm
	if len(s.calm) == 0 || len(s.backlogged) > 0 && s.turns%backloggedShare == 0 {
		line = &s.backlogged
	}
	if len(*line) == 0 {
		return nil
	}
	e := (*line)[0]
	*line = slices.Delete(*line, 0, 1)
	if s.turns++; len(s.calm)+len(s.backlogged) > 0 {
		s.callWorker()
	}
	return e
}

// await is poll for a worker. It returns nil once ctx has ended.
func (s *stage) await(ctx context.Context) *Engine {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil {
		if e := s.next(); e != nil {
			return e
		}
		s.idle++
		s.mu.Unlock()
		select {
		case <-s.work:
		case <-ctx.Done():
		}
		s.mu.Lock()
		s.idle--
	}
	return nil
}

// progress returns how many turns have begun, and whether engines wait with no worker free.
func (s *stage) progress() (turns uint, crowded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turns, s.idle == 0 && len(s.calm)+len(s.backlogged) > 0
}

// serve runs a worker per core until ctx ends. Each finishes the turn in hand.
func (s *stage) serve(ctx context.Context) {
	w := &workers{stage: s}
	defer w.running.Wait()
	defer s.running.Store(false)
	for range runtime.GOMAXPROCS(0) {
		w.start(ctx)
	}
	s.running.Store(true)
	supervise.Ready(ctx)
	for {
		select {
		case <-s.crowded:
			w.relieve(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// workers are those of one run of a stage.
type workers struct {
	stage   *stage
	running sync.WaitGroup
	// extra is how many there are beyond one per core, and added how many such there have been.
	extra, added atomic.Int32
}

func (w *workers) start(ctx context.Context) {
	w.running.Add(1)
	supervise.Go(ctx, func(ctx context.Context) error {
		defer w.running.Done()
		for e := w.stage.await(ctx); e != nil; e = w.stage.await(ctx) {
			added := w.added.Load()
			if e.takeTurn(w.stage); w.added.Load() != added && w.dropExtra() {
				break
			}
		}
		return nil
	})
}

// dropExtra reports whether a worker that was relieved during its turn is now one too many.
func (w *workers) dropExtra() bool {
	extra := w.extra.Load()
	return extra > 0 && w.extra.CompareAndSwap(extra, extra-1)
}

// relieve adds workers for as long as the others are held up.
func (w *workers) relieve(ctx context.Context) {
	for before, crowded := w.stage.progress(); crowded; {
		select {
		case <-time.After(longTurn):
		case <-ctx.Done():
			return
		}
		var turns uint
		if turns, crowded = w.stage.progress(); crowded && turns == before && w.extra.Load() < maxExtraWorkers {
			w.extra.Add(1)
			w.added.Add(1)
			w.start(ctx)
		}
		before = turns
	}
}
