package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

var errReturned = errors.New("returned with no error")

// A run is one life of a Supervisor's child. The supervisor's lock guards it.
type run struct {
	supervisor *Supervisor
	entry      *entry
	at         place
	scope      *scope

	isReady    bool
	stopReason error // the reason it will be given when its turn to stop comes
	asked      error // the reason it was asked to stop
	exit       error
}

func (s *Supervisor) launch(e *entry) {
	r := &run{supervisor: s, entry: e, at: s.current.child(e.Name)}
	r.scope = newGroup(r.at, e.Shutdown, r).start(s.current.base, r)
	e.run, e.due, e.since = r, false, time.Now().UTC()
	e.starts++
	// This also covers a child that fails by itself and leaves a goroutine stuck.
	context.AfterFunc(r.scope, r.enforceTimeout)
}

func (r *run) Serve(ctx context.Context) error {
	if !r.entry.AwaitReady {
		r.ready()
	}
	return r.entry.Service.Serve(ctx)
}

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
	s.current.announce(r.at, EventStarted, nil)
	s.changed.Broadcast()
}

// ended finishes a run that has not been abandoned, and says whether exit has been reported.
func (r *run) ended(exit error) (reported bool) {
	s := r.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.entry.run != r {
		return errors.Is(r.exit, exit)
	}
	if !r.failed() {
		s.current.announce(r.at, EventStopped, exit)
	}
	r.finish(exit)
	return true
}

func (r *run) enforceTimeout() {
	r.scope.group.stop()
	s := r.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.entry.run == r {
		exit := r.scope.failure()
		r.entry.noteFailure(fmt.Errorf("still running %s after it began to stop", r.entry.Shutdown))
		s.current.announce(r.at, EventStopTimedOut, errors.Join(r.entry.lastErr, exit))
		r.finish(exit)
	}
}

// failed reports whether the run's end is an exit, as opposed to a stop.
// A crash handed down from an ancestor comes as a stopReason, and is that ancestor's exit.
func (r *run) failed() bool {
	return r.asked == nil || errors.Is(r.asked, ErrCrashed) && r.stopReason == nil
}

// finish frees the child's slot and notes what should follow.
func (r *run) finish(exit error) {
	s, e := r.supervisor, r.entry
	e.run, e.since, r.exit = nil, time.Now().UTC(), exit
	if r.failed() {
		if r.asked != nil {
			exit = errors.Join(ErrCrashed, exit)
		}
		s.current.announce(r.at, EventExited, exit)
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
	e.noteFailure(cmp.Or(exit, errReturned))
	failedStart := fmt.Errorf("%s failed to start: %w", r.at.path, e.lastErr)
	switch {
	case r.stopReason != nil: // it was about to be stopped anyway
	case e.request != nil:
		e.answer(failedStart)
	case !r.isReady && !s.current.up:
		s.close(ErrSiblingFailed, failedStart)
	case e.Restart != Temporary:
		e.failure = e.lastErr
	}
}
