package supervise

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// A Supervisor runs an ordered list of children and restarts those that exit.
// It is a Service, so supervisors nest. Make one with [New].
type Supervisor struct {
	options Options
	invalid error         // what was wrong with the arguments of New
	serving chan struct{} // held for the length of a Serve

	// Calls and exits only note what is wanted and signal changed; Serve then
	// takes the next step. Nobody waits for a child while holding mu.
	mu      sync.Mutex
	changed sync.Cond
	entries []*entry
	current *serveState // nil between calls of Serve
	starts  int
	lastFailure
}

// An entry is a child's slot in the list. It outlasts the child's runs.
type entry struct {
	Child
	run     *run
	due     bool         // to be started when its turn comes
	failure error        // an exit that awaits the decision to restart
	removed bool         // leaves the list when its run ends
	request *startResult // set while Add or Restart waits for the start
	starts  int
	since   time.Time // when its latest run began, or else ended
	lastFailure
}

type lastFailure struct {
	lastErr   error
	lastErrAt time.Time
}

func (f *lastFailure) noteFailure(err error) { f.lastErr, f.lastErrAt = err, time.Now().UTC() }

// A serveState is the state of one call of Serve.
type serveState struct {
	place
	base     context.Context // never cancelled, so that children can stop one by one
	restarts []time.Time
	notices  []func() // calls to other people's code, made in order without the lock
	up       bool     // the first start is complete
	closing  bool
	err      error
}

// New returns a supervisor of the children. If one is invalid, Serve says so
// before it starts any.
func New(options Options, children ...Child) *Supervisor {
	s := &Supervisor{options: options.withDefaults(), serving: make(chan struct{}, 1)}
	s.changed.L = &s.mu
	if options.Strategy < OneForOne || options.Strategy > RestForOne {
		s.invalid = fmt.Errorf("unknown %s; use OneForOne, OneForAll or RestForOne", options.Strategy)
	}
	for _, child := range children {
		if err := s.Add(child); s.invalid == nil {
			s.invalid = err
		}
	}
	return s
}

// Serve starts the children and supervises them until ctx ends, then stops them
// and returns nil. If a child fails to start or the supervisor gives up, it stops
// the rest and returns an error that names the child and wraps its failure.
//
// Serve may be called again, and starts every child then on the list with a
// fresh restart budget. A call that overlaps another waits for it to return.
func (s *Supervisor) Serve(ctx context.Context) error {
	if s.invalid != nil {
		return s.invalid
	}
	select {
	case s.serving <- struct{}{}:
		defer func() { <-s.serving }()
	case <-ctx.Done():
		return nil
	}

	t := &serveState{place: placeOf(ctx, s.options.OnEvent), base: context.WithoutCancel(ctx)}
	defer context.AfterFunc(ctx, s.wake)()

	s.mu.Lock()
	s.current = t
	s.starts++
	for _, e := range s.entries {
		e.due = true
	}
	s.supervise(ctx)
	s.current = nil
	if t.err != nil {
		s.noteFailure(t.err)
	}
	s.mu.Unlock()
	return t.err
}

// supervise takes steps until Serve is to return. Like the rest of the unexported
// methods of Supervisor, unless they lock it themselves, it needs mu held.
func (s *Supervisor) supervise(ctx context.Context) {
	t := s.current
	for {
		for len(t.notices) > 0 {
			s.deliverNotice()
		}
		if ctx.Err() != nil {
			s.close(stopReason(ctx), nil)
		}
		s.decideRestarts()
		if !s.stopNext() && !t.closing {
			s.startDue()
		}
		if !t.up && !t.closing && s.settled() {
			t.up = true
			t.notices = append(t.notices, func() { Ready(ctx) })
		}
		s.changed.Broadcast()
		switch {
		case len(t.notices) > 0:
		case t.closing && s.settled():
			return
		default:
			s.changed.Wait()
		}
	}
}

// deliverNotice makes the oldest pending call. Should OnEvent panic, the
// supervisor fails in order, so that no child is left without one.
func (s *Supervisor) deliverNotice() {
	notify := s.current.notices[0]
	s.current.notices = s.current.notices[1:]
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		if value := recover(); value != nil {
			s.close(ErrSiblingFailed, fmt.Errorf("OnEvent: %w", panicError(value, string(debug.Stack()))))
		}
	}()
	notify()
}

func (s *Supervisor) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

// close begins the way down: every child is to stop for reason, and Serve to return err.
func (s *Supervisor) close(reason, err error) {
	if s.current.closing {
		return
	}
	s.current.closing, s.current.err = true, err
	for _, e := range s.entries {
		e.due, e.failure = false, nil
		if e.run != nil {
			e.run.stopReason = reason
		}
	}
}

// decideRestarts charges each failure to the budget and marks its group for a restart.
func (s *Supervisor) decideRestarts() {
	for i, e := range s.entries {
		if e.failure == nil {
			continue
		}
		if !s.spendRestart() {
			at := s.current.child(e.Name)
			err := fmt.Errorf("gave up on %s (restart limit: %d in %s): %w",
				at.path, s.options.MaxRestarts, s.options.Window, e.failure)
			s.current.announce(at, EventGaveUp, err)
			s.close(ErrSiblingFailed, err)
			return
		}
		for _, member := range s.restartedWith(i) {
			member.due, member.failure = !member.removed, nil
			if member.run != nil {
				member.run.stopReason = ErrSiblingFailed
			}
		}
	}
}

// spendRestart counts a restart, and reports whether the window had room for it.
func (s *Supervisor) spendRestart() bool {
	t, now := s.current, time.Now()
	for len(t.restarts) > 0 && now.Sub(t.restarts[0]) > s.options.Window {
		t.restarts = t.restarts[1:]
	}
	t.restarts = append(t.restarts, now)
	return len(t.restarts) <= s.options.MaxRestarts
}

// restartedWith returns the children that restart when the one at index i does.
func (s *Supervisor) restartedWith(i int) []*entry {
	switch s.options.Strategy {
	case OneForAll:
		return s.entries
	case RestForOne:
		return s.entries[i:]
	default:
		return s.entries[i : i+1]
	}
}

// stopNext asks the last child that has a stopReason to stop, and reports whether there is one.
func (s *Supervisor) stopNext() bool {
	for _, e := range slices.Backward(s.entries) {
		if r := e.run; r != nil && r.stopReason != nil {
			if r.asked == nil {
				r.stop(r.stopReason)
			}
			return true
		}
	}
	return false
}

// startDue starts the children whose turn has come. Once up, the children of a
// one_for_one supervisor are independent, and a slow one holds back no other.
func (s *Supervisor) startDue() {
	ordered := !s.current.up || s.options.Strategy != OneForOne
	for _, e := range s.entries {
		if e.due && e.run == nil {
			s.launch(e)
		}
		if ordered && e.unready() {
			return
		}
	}
}

// settled reports whether no child is starting, or waiting to start or stop.
func (s *Supervisor) settled() bool {
	return !slices.ContainsFunc(s.entries, func(e *entry) bool {
		return e.unready() || e.run != nil && e.run.stopReason != nil
	})
}

// open reports whether the supervisor is running and not on its way down.
func (s *Supervisor) open() bool { return s.current != nil && !s.current.closing }

func (s *Supervisor) drop(e *entry) {
	s.entries = slices.DeleteFunc(s.entries, func(other *entry) bool { return other == e })
	e.due, e.failure, e.removed = false, nil, true
}

// wanted reports whether the child is waiting for a start.
func (e *entry) wanted() bool { return e.due || e.failure != nil }

// unready reports whether the child has a start ahead of it or under way.
func (e *entry) unready() bool { return e.wanted() || e.run != nil && !e.run.isReady }

func (t *serveState) announce(at place, kind EventKind, err error) {
	t.notices = append(t.notices, func() { at.report(kind, err) })
}
