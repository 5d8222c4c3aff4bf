package supervise

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxWait bounds a wait for something that may itself be waiting for the caller.
const maxWait = time.Second

// A startResult is how a start that Add or Restart asked for went.
type startResult struct {
	known bool
	err   error
}

func (e *entry) answer(err error) {
	if e.request != nil {
		*e.request = startResult{known: true, err: err}
		e.request = nil
	}
}

// Add appends a child to the list, starts it and waits until it is ready. If it
// fails first, Add takes it off again and returns the failure. It is OTP's start_child.
//
// While the supervisor is not running, Add only edits the list. Nor does it wait
// if a slow start or a group restart holds the child back for over a second: the
// child then starts in its turn.
func (s *Supervisor) Add(child Child) error {
	if err := child.check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.find(child.Name) != nil {
		return fmt.Errorf("child %q: %w; remove that child first, or use another name", child.Name, ErrExists)
	}
	e := &entry{Child: child.withDefaults()}
	s.entries = append(s.entries, e)
	if !s.open() {
		return nil
	}

	result := s.requestStart(e)
	for r := e.run; !result.known && r != nil && e.run == r && r.stopReason == nil; {
		s.changed.Wait()
	}
	e.withdraw(result)
	if result.err != nil {
		s.remove(e)
	}
	return result.err
}

// Remove stops the named child with [ErrTerminated], takes it off the list, and
// waits until it has ended or been abandoned. While the supervisor is not running
// it only edits the list. A child that removes itself must do so from a goroutine
// that it does not wait for.
func (s *Supervisor) Remove(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(name)
	if e == nil {
		return s.notFound("", name)
	}
	s.remove(e)
	return nil
}

func (s *Supervisor) remove(e *entry) {
	e.removed = true
	s.terminate(e)
	for e.run != nil {
		s.changed.Wait()
	}
	s.drop(e)
}

// Terminate stops the child at path with [ErrTerminated], and leaves it on the
// list unless it is temporary. It is OTP's terminate_child. A path leads through
// nested supervisors: "pipeline/parser".
func (s *Supervisor) Terminate(path string) error {
	return s.at("", path, func(parent *Supervisor, e *entry) error {
		r := e.run
		if r == nil && !e.wanted() {
			return fmt.Errorf("%s is %w; it can only be started", path, ErrNotRunning)
		}
		parent.terminate(e)
		parent.await(func() bool { return r == nil || e.run != r })
		return nil
	})
}

func (s *Supervisor) terminate(e *entry) {
	e.due, e.failure = false, nil
	e.answer(nil)
	if e.run != nil {
		e.run.stop(ErrTerminated)
	}
	s.changed.Broadcast()
}

// Restart starts the stopped child at path, at no cost to the restart budget. If
// it fails before it is ready, Restart returns the failure and the child stays
// stopped. It is OTP's restart_child.
func (s *Supervisor) Restart(path string) error {
	return s.at("", path, func(parent *Supervisor, e *entry) error {
		// A child that is still ending after Terminate starts again when it is done.
		leaving := e.run != nil && errors.Is(e.run.asked, ErrTerminated) && e.Restart != Temporary
		if e.wanted() || e.removed || e.run != nil && !leaving {
			return fmt.Errorf("%s is %w; stop it first, or crash it", path, ErrRunning)
		}
		result := parent.requestStart(e)
		e.withdraw(result)
		return result.err
	})
}

// Crash stops the child at path with [ErrCrashed] and treats that as a failure:
// the strategy applies, and the restart counts against the budget.
func (s *Supervisor) Crash(path string) error {
	return s.at("", path, func(parent *Supervisor, e *entry) error {
		r := e.run
		if r == nil || r.asked != nil {
			return fmt.Errorf("%s is %w; start it first", path, ErrNotRunning)
		}
		r.stop(ErrCrashed)
		parent.await(func() bool { return e.run != r && (!parent.open() || parent.settled()) })
		return nil
	})
}

// at calls act on the child at path, with the lock of its running supervisor
// held. The prefix is the path walked so far.
func (s *Supervisor) at(prefix, path string, act func(*Supervisor, *entry) error) error {
	name, rest, deeper := strings.Cut(path, "/")
	s.mu.Lock()
	e := s.find(name)
	if e != nil && deeper {
		s.mu.Unlock()
		nested, ok := e.Service.(interface{ self() *Supervisor })
		if !ok {
			return fmt.Errorf("%w %q; %s has no named children", ErrNotFound, prefix+path, prefix+name)
		}
		return nested.self().at(prefix+name+"/", rest, act)
	}
	defer s.mu.Unlock()
	switch {
	case e == nil:
		return s.notFound(prefix, name)
	case s.open():
		return act(s, e)
	case prefix == "":
		return fmt.Errorf("%s: the tree is %w", name, ErrNotRunning)
	default:
		return fmt.Errorf("%s: its supervisor is %w; start %s first", prefix+name, ErrNotRunning, strings.TrimSuffix(prefix, "/"))
	}
}

// self finds the Supervisor in a Service that is or embeds one.
func (s *Supervisor) self() *Supervisor { return s }

func (s *Supervisor) find(name string) *entry {
	if i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.Name == name }); i >= 0 {
		return s.entries[i]
	}
	return nil
}

func (s *Supervisor) notFound(prefix, name string) error {
	if len(s.entries) == 0 {
		return fmt.Errorf("%w %q; its supervisor has no children", ErrNotFound, prefix+name)
	}
	paths := make([]string, len(s.entries))
	for i, e := range s.entries {
		paths[i] = prefix + e.Name
	}
	return fmt.Errorf("%w %q; use one of %s", ErrNotFound, prefix+name, strings.Join(paths, ", "))
}

// requestStart makes the child due and waits a while for the result. The caller
// must withdraw the request, after which a failure goes by the usual rules.
func (s *Supervisor) requestStart(e *entry) *startResult {
	result := new(startResult)
	e.due, e.request = true, result
	s.changed.Broadcast()
	s.await(func() bool { return result.known || !s.open() })
	return result
}

func (e *entry) withdraw(request *startResult) {
	if e.request == request {
		e.request = nil
	}
}

// await waits for done, but not so long that a caller who is being stopped
// would overrun its own shutdown timeout.
func (s *Supervisor) await(done func() bool) {
	limit := maxWait
	for _, e := range s.entries {
		if e.Shutdown > 0 {
			limit = min(limit, e.Shutdown/2)
		}
	}
	deadline := time.Now().Add(limit)
	defer time.AfterFunc(limit, s.wake).Stop()
	for !done() && time.Now().Before(deadline) {
		s.changed.Wait()
	}
}
