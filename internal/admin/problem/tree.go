package problem

import (
	"strings"
	"sync"
	"time"

	"github.com/tickd/tickd/supervise"
)

const crashShownFor = time.Minute

var (
	childDown       = Declare("child_down", Critical)
	feedStopped     = Declare("feed_stopped", Critical)
	recorderStopped = Declare("recorder_stopped", Warning)
	childCrashed    = Declare("child_crashed", Warning)
)

func checkTree(s *Survey) { s.checkChildren("", s.daemon.Tree().Children()) }

// checkChildren names the highest child that is down on each branch.
func (s *Survey) checkChildren(prefix string, children []supervise.Status) {
	for _, child := range children {
		path := prefix + child.Name
		if child.State == supervise.StateRunning {
			s.checkChildren(path+"/", child.Children)
			continue
		}
		s.notRunning[path] = true
		if child.State != supervise.StateStopped {
			// Its last error may be long past. A recent one is a problem of its own.
			s.Add(New(childDown, path, "it is still %s", child.State).after(settling))
			continue
		}
		kind := childDown
		if prefix == "feeds/" {
			kind = feedStopped
		} else if strings.HasPrefix(path, "recorders") {
			kind = recorderStopped
		} else if path == storePath {
			kind = storeFailing
		}
		s.Add(New(kind, path, "it is stopped; tickd ctl start %s starts it", path))
	}
}

// A crashLog has its own lock, since the tree may report an event while a survey waits for the tree.
type crashLog struct {
	mu     sync.Mutex
	byPath map[string]crashes
}

type crashes struct {
	count       int
	first, last time.Time
	reason      string
}

// NoteEvent takes an event of the supervision tree.
func (m *Monitor) NoteEvent(e supervise.Event) {
	if e.Err == nil || e.Kind == supervise.EventGaveUp { // which follows the exit that caused it
		return
	}
	l, now := &m.crashes, time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byPath == nil {
		l.byPath = map[string]crashes{}
	}
	before := l.byPath[e.Path]
	reason, _, _ := strings.Cut(e.Err.Error(), "\n") // a stack may follow
	l.byPath[e.Path] = crashes{before.count + 1, earliest(before.first, now), now, reason}
}

func (l *crashLog) check(s *Survey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for path, c := range l.byPath {
		switch {
		case s.Now.Sub(c.last) >= crashShownFor:
			delete(l.byPath, path)
		case c.count == 1:
			s.Add(New(childCrashed, path, "it crashed%s", because(c.reason)).since(c.first))
		default:
			s.Add(New(childCrashed, path, "it crashed %d times%s", c.count, because(c.reason)).since(c.first))
		}
	}
}
