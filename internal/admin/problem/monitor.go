package problem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
)

const (
	surveyEvery = time.Second
	// settling is how long a start, a first dial or a handover may take without being a problem.
	settling = 3 * time.Second
	// lossShownFor is how long a hole in a recording, or a subscriber's close, stays on the list.
	lossShownFor = 5 * time.Minute
)

// A Hub is what a monitor reads of the streams. *broadcast.Hub is one, and says what these do.
type Hub interface {
	EachUnusable(visit func(broadcast.Unusable)) (usable map[string]int)
	Suspension(feed string) (reason string, since time.Time)
}

// A Source adds what it finds wrong to a survey. It is called at least once a second, and never twice at
// once. It need not know since when a problem has been there.
type Source func(*Survey)

// A Survey is one look at the daemon.
type Survey struct {
	Now   time.Time
	Feeds []admin.Feed

	daemon admin.Daemon
	hub    Hub
	node   *cluster.Status
	found  []Problem
	// notRunning has the paths of the children that are not, and explained the feeds whose streams need
	// no problems of their own.
	notRunning, explained map[string]bool
}

// Add reports a problem.
func (s *Survey) Add(p Problem) { s.found = append(s.found, p) }

// ask keeps a source's bug from hiding other problems, or from crashing the daemon once a second.
func (s *Survey) ask(source Source) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Add(New(childCrashed, "admin", "a check for problems crashed%s", because(fmt.Sprint(cause))))
		}
	}()
	source(s)
}

// A Monitor lists a daemon's problems. It is safe for concurrent use.
type Monitor struct {
	daemon  admin.Daemon
	hub     Hub
	crashes crashLog

	mu      sync.Mutex
	sources []Source
	// began has the start of each problem of the last survey.
	began map[identity]time.Time
}

type identity struct {
	kind    Kind
	subject string
}

// NewMonitor returns a monitor that needs Watch to be running, and to be told of the tree's events. more
// are the sources that need something which a Survey does not have.
func NewMonitor(daemon admin.Daemon, hub Hub, more ...Source) *Monitor {
	m := &Monitor{daemon: daemon, hub: hub}
	// Causes come first, so that their effects can be left out.
	m.sources = append([]Source{checkConfig, checkTree, m.crashes.check, checkCluster, checkFeeds, perFeed(checkTrend), perFeed(checkRecording)}, more...)
	return m
}

// perFeed returns a source that keeps a State for each feed, for as long as the feed is in the config.
func perFeed[State any](check func(*Survey, *admin.Feed, *State)) Source {
	var states map[string]*State
	return func(s *Survey) {
		earlier := states
		states = make(map[string]*State, len(s.Feeds))
		for i := range s.Feeds {
			feed := &s.Feeds[i]
			states[feed.Name] = cmp.Or(earlier[feed.Name], new(State))
			check(s, feed, states[feed.Name])
		}
	}
}

// Watch surveys the daemon until ctx ends, so that rates and starting times do not depend on who asks.
func (m *Monitor) Watch(ctx context.Context) error {
	ticks := time.NewTicker(surveyEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			m.survey()
		case <-ctx.Done():
			return nil
		}
	}
}

// List returns all that is wrong now, worst first. Its length depends on the number of feeds, and not on
// that of streams or subscribers.
func (m *Monitor) List() []Problem {
	s := m.survey()
	s.ask(checkStreams)
	s.ask(checkSubscribers)
	list := []Problem{}
	for _, p := range s.found {
		if p.Since = earliest(p.Since, s.Now); s.Now.Sub(p.Since) >= p.grace {
			p.Since, p.NextAttempt = p.Since.UTC(), p.NextAttempt.UTC()
			list = append(list, p)
		}
	}
	slices.SortFunc(list, worstFirst)
	return list
}

// survey checks all but the streams and subscribers, which are many, and which keep their own times.
func (m *Monitor) survey() *Survey {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Survey{
		Now: time.Now(), Feeds: m.daemon.Feeds(), daemon: m.daemon, hub: m.hub, node: m.daemon.Cluster(),
		notRunning: map[string]bool{}, explained: map[string]bool{},
	}
	for _, source := range m.sources {
		s.ask(source)
	}
	began := make(map[identity]time.Time, len(s.found))
	for i := range s.found {
		p := &s.found[i]
		id := identity{p.Kind, p.Subject}
		p.Since = earliest(earliest(p.Since, m.began[id]), s.Now)
		began[id] = p.Since
	}
	m.began = began
	return s
}
