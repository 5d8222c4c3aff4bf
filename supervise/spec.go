package supervise

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	defaultShutdown    = 5 * time.Second
	defaultMaxRestarts = 3
	defaultWindow      = 5 * time.Second
)

// The reasons for a stop, which a child reads with [context.Cause].
var (
	// ErrShutdown means that the whole tree is stopping in order.
	ErrShutdown = errors.New("shutting down")
	// ErrTerminated means that the child, or an ancestor, was terminated or removed.
	ErrTerminated = errors.New("terminated")
	// ErrCrashed means that Crash was called on the child or an ancestor.
	ErrCrashed = errors.New("crashed on request")
	// ErrSiblingFailed means that a failure elsewhere is restarting the child's
	// group or taking its supervisor down.
	ErrSiblingFailed = errors.New("a sibling failed")
)

// The reasons for refusing a call. Test for them with [errors.Is].
var (
	// ErrNotFound means that no child has the name or path.
	ErrNotFound = errors.New("no such child")
	// ErrExists means that a child already has the name.
	ErrExists = errors.New("name already in use")
	// ErrRunning means that the call needs a stopped child.
	ErrRunning = errors.New("already running")
	// ErrNotRunning means that the call needs a running child or supervisor.
	ErrNotRunning = errors.New("not running")
	// ErrFull means that a Dynamic has MaxChildren children.
	ErrFull = errors.New("no room for another child")
)

// A Service works until its context ends or it fails. Each restart calls Serve
// again on the same value.
type Service interface {
	Serve(ctx context.Context) error
}

// Func makes a Service of a function.
type Func func(context.Context) error

// Serve calls f.
func (f Func) Serve(ctx context.Context) error { return f(ctx) }

// A Strategy says which children restart when one of them has to.
type Strategy int

// The strategies.
const (
	OneForOne  Strategy = iota // that child alone
	OneForAll                  // every child
	RestForOne                 // that child and those after it
)

// String returns OTP's name for the strategy, such as one_for_one.
func (s Strategy) String() string {
	switch s {
	case OneForOne:
		return "one_for_one"
	case OneForAll:
		return "one_for_all"
	case RestForOne:
		return "rest_for_one"
	}
	return fmt.Sprintf("Strategy(%d)", int(s))
}

// Restart says which exits a child is restarted after.
type Restart int

// The restart types.
const (
	Permanent Restart = iota // any exit
	Transient                // an error or a panic
	Temporary                // none; the child leaves the list once it has run
)

// A Child describes a service to its supervisor.
type Child struct {
	// Name is unique among siblings, not empty, and has no slash.
	Name    string
	Service Service
	// Restart is Permanent by default.
	Restart Restart
	// Shutdown is how long the child may take to stop. The default is 5s, or no
	// limit for a Supervisor or Dynamic, whose children have their own.
	Shutdown time.Duration
	// AwaitReady holds back the next child until this one has called [Ready]. It
	// is implied for a Supervisor or Dynamic, which is ready once its children are.
	AwaitReady bool
}

func (c Child) check() error {
	switch {
	case c.Name == "" || strings.Contains(c.Name, "/"):
		return fmt.Errorf("child %q: use a name that is not empty and has no slash", c.Name)
	case c.Service == nil:
		return fmt.Errorf("child %q: Service is nil", c.Name)
	case c.Restart < Permanent || c.Restart > Temporary:
		return fmt.Errorf("child %q: Restart is %d; use Permanent, Transient or Temporary", c.Name, c.Restart)
	}
	return nil
}

// withDefaults leaves Shutdown at zero only where there is no limit.
func (c Child) withDefaults() Child {
	if _, nested := c.Service.(parentService); nested {
		c.AwaitReady = true
	} else if c.Shutdown <= 0 {
		c.Shutdown = defaultShutdown
	}
	return c
}

// Options configure a Supervisor. The zero value is one_for_one with 3 restarts in 5s.
type Options struct {
	Strategy Strategy
	// MaxRestarts is how many restarts Window may hold; one more and the
	// supervisor gives up. Zero allows none if Window is set, and else means 3.
	MaxRestarts int
	// Window defaults to 5s.
	Window time.Duration
	// OnEvent is told what happens to children, also those of nested supervisors
	// that set none. It must be safe for concurrent use, and a supervisor waits for it.
	OnEvent func(Event)
}

func (o Options) withDefaults() Options {
	if o.Window <= 0 {
		o.Window = defaultWindow
		if o.MaxRestarts == 0 {
			o.MaxRestarts = defaultMaxRestarts
		}
	}
	return o
}
