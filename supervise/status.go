package supervise

import (
	"strings"
	"time"
)

// State is where a child is in its life.
type State string

// The states.
const (
	StateStarting State = "starting" // not yet ready, or waiting for its turn to start
	StateRunning  State = "running"
	StateStopping State = "stopping"
	StateStopped  State = "stopped"
)

// Status describes a node of the tree at one moment.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Since is when a child was last started, or ended.
	Since time.Time `json:"since,omitzero"`
	// Starts is 1 after the first start, and keeps counting when an ancestor restarts.
	Starts int `json:"starts"`
	// Strategy is set for a Supervisor, and is "dynamic" for a Dynamic.
	Strategy string `json:"strategy,omitempty"`
	// Children is set for a Supervisor, in starting order.
	Children []Status `json:"children,omitzero"`
	// Active is set for a Dynamic: how many children it has.
	Active *int `json:"active,omitempty"`
	// LastError is the first line of the latest failure. It outlasts a restart, so LastErrorAt says when it was.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// Counts sums up a supervisor's own children.
type Counts struct {
	Specs       int `json:"specs"`       // on the list
	Active      int `json:"active"`      // started and not yet ended
	Supervisors int `json:"supervisors"` // on the list, and a Supervisor or Dynamic
	Workers     int `json:"workers"`     // the rest of the list
}

// A parentService is a Service with children: a Supervisor, a Dynamic, or a type that embeds one.
type parentService interface {
	describe(*Status)
}

// Children describes the children and their descendants, without waiting for a
// start or stop. It is OTP's which_children.
func (s *Supervisor) Children() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	children := make([]Status, len(s.entries))
	for i, e := range s.entries {
		children[i] = Status{Name: e.Name, State: e.state(), Since: e.since, Starts: e.starts, LastError: firstLine(e.lastErr), LastErrorAt: e.lastErrAt}
		if nested, ok := e.Service.(parentService); ok {
			nested.describe(&children[i]) // locks are only ever nested from the root down
		}
	}
	return children
}

// Status describes the whole tree, with the supervisor as a root called name.
func (s *Supervisor) Status(name string) Status {
	s.mu.Lock()
	status := Status{Name: name, State: s.current.state(), Starts: s.starts, LastError: firstLine(s.lastErr), LastErrorAt: s.lastErrAt}
	s.mu.Unlock()
	s.describe(&status)
	return status
}

// Count counts the children, but not theirs. It is OTP's count_children.
func (s *Supervisor) Count() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := Counts{Specs: len(s.entries)}
	for _, e := range s.entries {
		if e.run != nil {
			counts.Active++
		}
		if _, nested := e.Service.(parentService); nested {
			counts.Supervisors++
		} else {
			counts.Workers++
		}
	}
	return counts
}

func (s *Supervisor) describe(status *Status) {
	status.Strategy, status.Children = s.options.Strategy.String(), s.Children()
}

func (e *entry) state() State {
	switch r := e.run; {
	case r == nil && !e.wanted():
		return StateStopped
	case r != nil && r.scope.Err() != nil:
		return StateStopping
	case r != nil && r.isReady:
		return StateRunning
	default:
		return StateStarting
	}
}

func (t *serveState) state() State {
	switch {
	case t == nil:
		return StateStopped
	case t.closing:
		return StateStopping
	case t.up:
		return StateRunning
	default:
		return StateStarting
	}
}

func firstLine(err error) string {
	if err == nil {
		return ""
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
