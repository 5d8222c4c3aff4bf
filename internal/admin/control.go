package admin

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tickd/tickd/supervise"
)

const (
	rootName = "tickd"
	// ownPath is the child that serves these routes.
	ownPath = "admin"
)

// An Action is something that an operator can do to a child of the tree.
type Action string

// The actions.
const (
	Stop  Action = "stop"
	Start Action = "start"
	Crash Action = "crash"
)

// Actions returns them all.
func Actions() []Action { return []Action{Stop, Start, Crash} }

// An Outcome is how a child stands after an action.
type Outcome struct {
	Path   string          `json:"path"`
	State  supervise.State `json:"state"`
	Starts int             `json:"starts"`
}

func control(daemon Daemon, action Action) route {
	return func(r *http.Request) (int, any) {
		// The names in the tree are all lower case.
		path := strings.ToLower(strings.Trim(r.URL.Query().Get("path"), "/ "))
		path = strings.TrimPrefix(path, rootName+"/")
		switch {
		case path == "" || path == rootName:
			return refuse(http.StatusBadRequest, "name a child of the tree, as in path=pipeline/parser")
		case action == Stop && path == ownPath:
			return refuse(http.StatusConflict, "%s cannot be stopped, since nothing could then start it again", ownPath)
		}

		tree := daemon.Tree()
		act := map[Action]func(string) error{Stop: tree.Terminate, Start: tree.Restart, Crash: tree.Crash}[action]
		switch err := act(path); {
		case err == nil:
			return http.StatusOK, outcome(tree.Status(rootName), path)
		case errors.Is(err, supervise.ErrNotFound):
			return refuse(http.StatusNotFound, "%v", err)
		case errors.Is(err, supervise.ErrRunning), errors.Is(err, supervise.ErrNotRunning):
			return refuse(http.StatusConflict, "%v", err)
		default:
			return refuse(http.StatusInternalServerError, "%v", err)
		}
	}
}

func outcome(node supervise.Status, path string) Outcome {
	for name := range strings.SplitSeq(path, "/") {
		i := slices.IndexFunc(node.Children, func(child supervise.Status) bool { return child.Name == name })
		if i < 0 { // it has just left the tree
			return Outcome{Path: path, State: supervise.StateStopped}
		}
		node = node.Children[i]
	}
	return Outcome{Path: path, State: node.State, Starts: node.Starts}
}
