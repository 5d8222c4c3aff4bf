package supervise

import "context"

// An Event is something that happened to a child.
type Event struct {
	// Path names the child from the root down, without the root: "pipeline/parser".
	// The children of a Dynamic share its path.
	Path string
	Kind EventKind
	// Err is what went wrong, if anything. A panic's text includes its stack.
	Err error
}

// EventKind says what an Event reports.
type EventKind string

// The kinds of event.
const (
	EventStarted      EventKind = "started"        // it is running and ready
	EventExited       EventKind = "exited"         // it ended unasked, or through Crash
	EventStopped      EventKind = "stopped"        // it ended when asked; Err is a failure of its clean-up
	EventStopTimedOut EventKind = "stop timed out" // it outlived its timeout and was abandoned
	EventGaveUp       EventKind = "gave up"        // its exit was one too many for its supervisor
)

// A place is a position in the tree, with the listener in force there.
type place struct {
	path    string
	onEvent func(Event)
}

// placeOf finds where a supervisor that was given ctx stands.
func placeOf(ctx context.Context, onEvent func(Event)) place {
	var p place
	if s := scopeOf(ctx); s != nil {
		p = s.group.place
	}
	if onEvent != nil {
		p.onEvent = onEvent
	}
	return p
}

func (p place) child(name string) place {
	if p.path != "" {
		name = p.path + "/" + name
	}
	return place{name, p.onEvent}
}

func (p place) report(kind EventKind, err error) {
	if p.onEvent != nil {
		p.onEvent(Event{Path: p.path, Kind: kind, Err: err})
	}
}
