package supervise

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

var (
	errPanic  = errors.New("panic")
	errGoexit = fmt.Errorf("%w: runtime.Goexit was called", errPanic)
)

// Ready tells the supervisor that the child given ctx has finished starting.
// Outside a supervisor, or called again, it does nothing. The Serve of a
// Supervisor or Dynamic calls it with the context it was given.
func Ready(ctx context.Context) {
	if s := scopeOf(ctx); s != nil {
		s.owner.ready()
	}
}

// Go calls f with ctx in a goroutine that belongs to the child given ctx. If f
// panics, or returns an error before the child began to stop, the child's
// context is cancelled and that failure is its exit. The child has not ended
// until all such goroutines have; their context is cancelled when its Serve
// returns. Outside a supervisor Go starts a plain goroutine and drops its error.
func Go(ctx context.Context, f func(context.Context) error) {
	s := scopeOf(ctx)
	if s == nil {
		go func() { _ = f(ctx) }()
		return
	}
	s.mu.Lock()
	s.goroutines++
	s.mu.Unlock()
	go func() {
		err := errGoexit
		defer func() { s.helperReturned(outcome(recover(), err)) }()
		err = f(ctx)
	}()
}

// An owner is the supervisor's side of a scope.
type owner interface {
	position() place
	ready()
	// ended is called once, by the last of the child's goroutines.
	ended(exit error)
}

// A scope is one run of one child: its context and its goroutines. A Dynamic
// holds one for each child, so it is kept small.
type scope struct {
	context.Context
	cancel context.CancelCauseFunc
	owner  owner

	mu         sync.Mutex
	exit       error
	goroutines int32
	over       bool
}

type scopeKey struct{}

func newScope(parent context.Context, o owner) *scope {
	ctx, cancel := context.WithCancelCause(parent)
	return &scope{Context: ctx, cancel: cancel, owner: o, goroutines: 1}
}

func scopeOf(ctx context.Context) *scope {
	s, _ := ctx.Value(scopeKey{}).(*scope)
	return s
}

// Value makes the scope its own context value, which saves an allocation.
func (s *scope) Value(key any) any {
	if key == (scopeKey{}) {
		return s
	}
	return s.Context.Value(key)
}

func (s *scope) serve(service Service) {
	err := errGoexit
	defer func() { s.serveReturned(outcome(recover(), err)) }()
	err = service.Serve(s)
}

func (s *scope) serveReturned(err error) {
	echoesStop := s.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(s)))
	if !echoesStop {
		s.record(err)
	}
	s.cancel(err)
	s.leave(err)
}

func (s *scope) helperReturned(err error) {
	if err != nil && (s.Err() == nil || errors.Is(err, errPanic)) {
		s.record(err)
		s.cancel(err)
	}
	s.leave(err)
}

// record keeps the first failure, since later ones tend to be its effects, and every panic.
func (s *scope) record(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.exit == nil {
		s.exit = err
	} else if errors.Is(err, errPanic) {
		s.exit = errors.Join(s.exit, err)
	}
}

func (s *scope) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exit
}

func (s *scope) leave(err error) {
	s.mu.Lock()
	s.goroutines--
	late, last, exit := s.over, s.goroutines == 0, s.exit
	s.over = late || last
	s.mu.Unlock()

	switch {
	case late && errors.Is(err, errPanic): // Go was called after the child had ended
		s.owner.position().report(EventExited, err)
	case last && !late:
		s.owner.ended(exit)
	}
}

// outcome must be called while the panicking frames are still on the stack.
func outcome(recovered any, returned error) error {
	if recovered == nil {
		return returned
	}
	return fmt.Errorf("%w: %v\n\n%s", errPanic, recovered, debug.Stack())
}

// stopReason is what the children are told once their supervisor's ctx has ended.
func stopReason(ctx context.Context) error {
	cause := context.Cause(ctx)
	for _, reason := range []error{ErrShutdown, ErrTerminated, ErrCrashed, ErrSiblingFailed} {
		if errors.Is(cause, reason) {
			return reason
		}
	}
	if s := scopeOf(ctx); s != nil && s.failure() != nil {
		return ErrSiblingFailed // the service that runs this supervisor has failed
	}
	return ErrShutdown
}
