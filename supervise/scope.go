package supervise

import (
	"context"
	"errors"
	"fmt"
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
	if s := scopeOf(ctx); s != nil && s.group.run != nil {
		s.group.run.ready()
	}
}

// Go calls f with ctx in a goroutine that belongs to the child given ctx. If f
// panics, or returns an error before the child began to stop, the child's
// context is cancelled and that failure is its exit. The child has not ended
// until all such goroutines have; their context is cancelled when its Serve
// returns. Outside a supervisor Go starts a plain goroutine and drops its error.
func Go(ctx context.Context, f func(context.Context) error) {
	switch s := scopeOf(ctx); {
	case s == nil:
		go func() { _ = f(ctx) }()
	case s.enter():
		s.group.suture.Add(&task{scope: s, ctx: ctx, service: Func(f), helper: true})
	default: // the child has ended, and its group may have too
		late := newGroup(s.group.place, 0, nil)
		late.start(ctx, Func(f))
		go late.stop()
	}
}

// Linger keeps the child given ctx running after its Serve has returned nil, with no
// goroutine of its own, until done is called. It must still call done once its context
// ends, as by [context.AfterFunc]. Outside a running child it does nothing.
func Linger(ctx context.Context) (done func()) {
	s := scopeOf(ctx)
	if s == nil || !s.enter() {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lingering++
	var once sync.Once
	return func() {
		once.Do(func() {
			s.mu.Lock()
			s.lingering--
			s.mu.Unlock()
			(&task{scope: s, helper: true}).leave(nil)
		})
	}
}

// A scope is one run of one child: its context and its goroutines. A Dynamic
// holds one for each child, so it is kept small.
type scope struct {
	context.Context
	cancel context.CancelCauseFunc
	group  *group

	mu         sync.Mutex
	exit       error
	goroutines int // and calls of Linger
	lingering  int
	returned   bool // of Serve
}

type scopeKey struct{}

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

// enter counts one more goroutine, unless the last one has left.
func (s *scope) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.goroutines > 0 {
		s.goroutines++
	}
	return s.goroutines > 0
}

// leave notes how a goroutine ended. The scope keeps the first failure, since
// later ones tend to be its effects, and every panic.
func (t *task) leave(err error) {
	s, panicked := t.scope, errors.Is(err, errPanic)
	echoesStop := s.Err() != nil && !panicked &&
		(t.helper || errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(s)))
	s.mu.Lock()
	if s.exit == nil && !echoesStop {
		s.exit = err
	} else if panicked {
		s.exit = errors.Join(s.exit, err)
	}
	if s.returned = s.returned || !t.helper; s.returned && s.lingering == 0 || err != nil {
		s.cancel(err)
	}
	s.goroutines--
	last, exit := s.goroutines == 0, s.exit
	s.mu.Unlock()
	if last {
		s.group.ended(exit)
	}
}

func (s *scope) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exit
}

func panicError(value any, stack string) error {
	return fmt.Errorf("%w: %v\n\n%s", errPanic, value, stack)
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
