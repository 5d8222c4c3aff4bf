package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/histogram"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/validate"
)

// Batches hold results from the parser on. A feed may always have one such, and up to feedInFlight
// while all feeds together have fewer than sharedInFlight.
const feedInFlight, sharedInFlight = 4, 16

// An Engine takes one feed's frames through the stages, in order. It is that feed's frame.Pipe.
type Engine struct {
	pipeline *Pipeline
	name     string
	demands  *frame.Demands
	recorder atomic.Pointer[recording.Recorder]
	delays   histogram.Histogram
	// quarantinedUpTo is the number of the last batch whose data is thrown away under quarantine.
	quarantinedUpTo atomic.Uint64
	// saved is the number of the last batch that was given the decoders' state, and validated that of
	// the last to be checked.
	saved, validated atomic.Uint64
	stuck            atomic.Bool
	closed           bool // guarded by the pipeline's lock

	// mu is taken before a stage's.
	mu sync.Mutex
	inbox
	// waiting holds the batches that are ready for each stage, and inHand those that it is working on.
	waiting  [stages][]*batch
	inHand   [stages]*batch
	inLine   [stages]bool
	inFlight int
	// A turn at the parser or the validator has the use of these. They are replaced if it is abandoned.
	parser    *frame.Parser
	validator *validate.Validator
	counts    validate.Counts
	// standing is for a turn at publishing. It is nil unless results are withheld.
	standing *record.Standing

	lastCrash   time.Time
	quarantined bool
}

func newEngine(p *Pipeline, name string) *Engine {
	e := &Engine{pipeline: p, name: name, demands: frame.NewDemands(), parser: new(frame.Parser)}
	e.validator = validate.New(e.demands, e.reject)
	return e
}

// Demands returns the validator's wishes for the feed.
func (e *Engine) Demands() *frame.Demands { return e.demands }

// RecordTo has the feed's frames recorded from now on, or no longer if recorder is nil.
func (e *Engine) RecordTo(recorder *recording.Recorder) { e.recorder.Store(recorder) }

// getInLine asks for a turn at each stage that has a batch to do. The lock is held.
func (e *Engine) getInLine() {
	for i, s := range e.pipeline.stages {
		if !e.inLine[i] && e.inHand[i] == nil && len(e.waiting[i]) > 0 && (i != parsing || e.mayParse()) {
			e.inLine[i] = true
			s.add(e, e.cost < batchFrames*frameCost)
		}
	}
}

func (e *Engine) mayParse() bool {
	return e.inFlight == 0 || e.inFlight < feedInFlight && e.pipeline.inFlight.Load() < sharedInFlight
}

// takeTurn does one stage's work on the oldest batch that is ready for it. It lets a panic through to
// the supervisor, but first puts what is left of the batch back for the stage's next run.
func (e *Engine) takeTurn(s *stage) {
	b, parser, validator := e.beginTurn(s)
	if b == nil {
		return
	}
	finished := false
	defer func() { e.endTurn(s, b, finished) }()
	switch s.index {
	case parsing:
		e.parse(b, parser)
	case validating:
		e.validate(b, validator)
	case publishing:
		e.publish(b)
	}
	finished = true
}

func (e *Engine) beginTurn(s *stage) (*batch, *frame.Parser, *validate.Validator) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := s.index
	if e.inLine[i] = false; len(e.waiting[i]) == 0 {
		return nil, nil, nil
	}
	b := e.waiting[i][0]
	e.inHand[i], e.waiting[i] = b, slices.Delete(e.waiting[i], 0, 1)
	if b.results == nil {
		b.results = e.pipeline.takeResults()
		e.countInFlight(1)
	}
	return b, e.parser, e.validator
}

func (e *Engine) endTurn(s *stage, b *batch, finished bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b.abandoned.Load() {
		return
	}
	defer e.getInLine()
	i := s.index
	switch e.inHand[i] = nil; {
	case !finished:
		b.removeFault(i)
		e.waiting[i] = slices.Insert(e.waiting[i], 0, b)
		e.crashed(s)
	case i == publishing:
		e.countInFlight(-1)
		e.freeRoom(b)
		e.pipeline.release(b)
	default:
		if i == validating {
			e.counts = e.validator.Counts()
		}
		b.next, e.waiting[i+1] = 0, append(e.waiting[i+1], b)
	}
}

func (e *Engine) countInFlight(change int) {
	e.inFlight += change
	e.pipeline.inFlight.Add(int32(change))
}

// oldest returns when the oldest frame that is not yet published was read, or the zero time.
func (e *Engine) oldest() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := publishing; i >= parsing; i-- {
		if e.inHand[i] != nil {
			return e.inHand[i].arrived
		} else if len(e.waiting[i]) > 0 {
			return e.waiting[i][0].arrived
		}
	}
	return time.Time{}
}
