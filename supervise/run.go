package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thejerf/suture/v4"
)

var errReturned = errors.New("returned with no error")

// A run is one life of a Supervisor's child. The supervisor's lock guards it.
type run struct {
	supervisor *Supervisor
	entry      *entry
	at         place
	scope      *scope
	once       sync.Once
	done       chan struct{} // closed when it has ended or been abandoned

	isReady bool
	doom    error // the reason it will be given when its turn to stop comes
	asked   error // the reason it was asked to stop
	exit    error
}

func (s *Supervisor) launch(e *entry) {
	r := &run{supervisor: s, entry: e, at: s.term.child(e.Name), done: make(chan struct{})}
	r.scope = newScope(s.term.base, r)
	e.run, e.due = r, false
	e.starts++
	if e.Shutdown > 0 {
		// This also covers a child that fails by itself and leaves a goroutine stuck.
		context.AfterFunc(r.scope, r.enforceTimeout)
	}
	s.term.runner.Add(r)
}

// Serve runs the child for suture, which must leave restarts to the supervisor.
func (r *run) Serve(context.Context) error {
	// After a runtime.Goexit suture sees no error, and calls again.
	r.once.Do(func() {
		if !r.entry.AwaitReady {
			r.ready()
		}
		r.scope.serve(r.entry.Service)
	})
	return suture.ErrDoNotRestart
}

// String keeps suture from naming the child by printing its fields.
func (r *run) String() string { return r.at.path }

func (r *run) position() place { return r.at }

func (r *run) stop(reason error) {
	r.asked = reason
	r.scope.cancel(reason)
}

func (r *run) ready() {
	s := r.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.isReady || r.scope.Err() != nil {
		return
	}
	r.isReady = true
	r.entry.answer(nil)
	s.term.announce(r.at, EventStarted, nil)
	s.changed.Broadcast()
}

func (r *run) ended(exit error) {
	s := r.supervisor
	s.mu.Lock()
	abandoned := r.entry.run != r
	if !abandoned {
		if !r.failed() {
			s.term.announce(r.at, EventStopped, exit)
		}
		r.finish(exit)
	}
	unreported := abandoned && !errors.Is(r.exit, exit)
	s.mu.Unlock()

	if unreported && errors.Is(exit, errPanic) {
		r.at.report(EventExited, exit)
	}
}

func (r *run) enforceTimeout() {
	select {
	case <-r.done:
		return
	case <-time.After(r.entry.Shutdown):
	}
	s := r.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.entry.run == r {
		exit := r.scope.failure()
		r.entry.lastErr = fmt.Errorf("still running %s after it began to stop", r.entry.Shutdown)
		s.term.announce(r.at, EventStopTimedOut, errors.Join(r.entry.lastErr, exit))
		r.finish(exit)
	}
}

// failed reports whether the run's end is an exit, as opposed to a stop.
// A crash handed down from an ancestor comes as a doom, and is that ancestor's exit.
func (r *run) failed() bool {
	return r.asked == nil || errors.Is(r.asked, ErrCrashed) && r.doom == nil
}

// finish frees the child's slot and notes what should follow.
func (r *run) finish(exit error) {
	s, e := r.supervisor, r.entry
	e.run, r.exit = nil, exit
	close(r.done)
	if r.failed() {
		if r.asked != nil {
			exit = errors.Join(ErrCrashed, exit)
		}
		s.term.announce(r.at, EventExited, exit)
		r.react(exit)
	}
	if e.removed || e.Restart == Temporary {
		s.drop(e)
	}
	s.changed.Broadcast()
}

// react decides whom an exit concerns: the caller that asked for the start, the
// caller of Serve, the restart budget, or nobody.
func (r *run) react(exit error) {
	s, e := r.supervisor, r.entry
	if exit == nil && e.Restart != Permanent {
		e.answer(nil)
		return
	}
	e.lastErr = cmp.Or(exit, errReturned)
	failedStart := fmt.Errorf("%s failed to start: %w", r.at.path, e.lastErr)
	switch {
	case r.doom != nil: // it was about to be stopped anyway
	case e.request != nil:
		e.answer(failedStart)
	case !r.isReady && !s.term.up:
		s.close(ErrSiblingFailed, failedStart)
	case e.Restart != Temporary:
		e.failure = e.lastErr
	}
}
