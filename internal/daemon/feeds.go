package daemon

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue/sim/simulator"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/supervise"
)

// flushLimit bounds the wait for a change to reach subscribers, in case the pipeline is down.
const flushLimit = time.Second

// An engine takes a feed's streams to the hub.
type engine interface {
	cluster.Pipe
	Stats() pipeline.Stats
}

type runningFeed struct {
	settings config.Feed
	source   feed.Source
	engine   engine
	child    *feedChild
}

// feeds keeps the children of one supervisor in line with the config.
type feeds struct {
	supervisor  *supervise.Supervisor
	pipeline    *pipeline.Pipeline
	hub         *broadcast.Hub
	node        *cluster.Node
	budgets     *budget.Hosts
	recorders   *recorders
	clocks      feed.ReplayClocks
	log         zerolog.Logger
	running     atomic.Pointer[[]runningFeed]
	started     context.Context // ends once the streams of the first config exist
	markStarted context.CancelFunc
}

func newFeeds(p *pipeline.Pipeline, hub *broadcast.Hub, node *cluster.Node, log zerolog.Logger) *feeds {
	f := &feeds{pipeline: p, hub: hub, node: node, budgets: budget.NewHosts(), recorders: newRecorders(p, log), log: log}
	f.supervisor = supervise.New(supervise.Options{Strategy: supervise.OneForOne, MaxRestarts: 10, Window: time.Minute})
	f.started, f.markStarted = context.WithCancel(context.Background())
	f.running.Store(new([]runningFeed))
	return f
}

// apply touches only the feeds that differ. It stops all that must stop before it starts any, so
// that a key which allows one connection never has two.
func (f *feeds) apply(wanted []config.Feed) (changes admin.Changes, err error) {
	err = f.recorders.start(wanted)
	var options []feed.Options
	for _, settings := range wanted {
		options = append(options, settings.Options)
	}
	f.clocks.Expect(options)
	kept := map[string]runningFeed{}
	var touched []engine
	for _, old := range *f.running.Load() {
		name := old.settings.Name
		// A feed that becomes consolidated, or ceases to be, is another feed: it has another engine.
		at := slices.IndexFunc(wanted, func(w config.Feed) bool { return w.Name == name && w.IsConsolidated() == old.settings.IsConsolidated() })
		switch {
		case at < 0:
			changes.Removed = append(changes.Removed, name)
			if candidate, ok := old.source.(*cluster.Candidate); ok {
				candidate.Withdraw()
			}
			err = errors.Join(err, f.supervisor.Remove(name))
			f.hub.Lists().Remove(name)
			old.engine.Report(frame.Frame{Kind: frame.Removed, Time: time.Now().UnixNano()})
		case reflect.DeepEqual(old.settings, wanted[at]):
			kept[name] = old
			continue
		case old.settings.Sim == wanted[at].Sim && old.source.Update(wanted[at].Options):
			changes.Changed = append(changes.Changed, name)
			kept[name] = runningFeed{wanted[at], old.source, old.engine, old.child}
		default:
			changes.Changed = append(changes.Changed, name)
			if next, stopped := f.rebuildIfStopped(old, wanted[at]); stopped {
				kept[name] = next
				break
			}
			if candidate, ok := old.source.(*cluster.Candidate); ok {
				candidate.Hurry()
			}
			err = errors.Join(err, f.supervisor.Remove(name))
		}
		touched = append(touched, old.engine)
	}

	// New feeds dial only when all of them have started, or the first would slow the start of the rest.
	applied, done := context.WithCancel(context.Background())
	defer done()
	if !f.hasStarted() {
		applied = f.started
	}
	var running, added []runningFeed
	for _, settings := range wanted {
		next, found := kept[settings.Name]
		f.postList(&settings)
		if !found {
			next = f.build(settings, applied.Done())
			if !slices.Contains(changes.Changed, settings.Name) {
				changes.Added, added = append(changes.Added, settings.Name), append(added, next)
			}
			child := supervise.Child{Name: settings.Name, Service: next.child, AwaitReady: true}
			if f.node != nil {
				child.Shutdown = f.node.StopLimit()
			}
			if failed := f.supervisor.Add(child); failed != nil {
				err = errors.Join(err, failed)
				continue
			}
		}
		running = append(running, next)
	}
	f.running.Store(&running)

	ctx, cancel := context.WithTimeout(context.Background(), flushLimit)
	defer cancel()
	for _, engine := range touched {
		_ = engine.Flush(ctx) // the change stays queued
	}
	if f.supervisor.Count().Active > 0 {
		f.awaitStreams(ctx, added)
	}
	err = errors.Join(err, f.recorders.stopOthers(wanted))
	f.pipeline.KeepOnly(func(name string) bool {
		return slices.ContainsFunc(wanted, func(w config.Feed) bool { return w.Name == name && !w.IsConsolidated() })
	})
	return changes, err
}

func (f *feeds) build(settings config.Feed, mayDial <-chan struct{}) runningFeed {
	built := runningFeed{settings: settings}
	if settings.IsConsolidated() {
		both := &consolidated{hub: f.hub, settings: settings.Options}
		built.source, built.engine = both, both
	} else {
		engine := f.pipeline.Open(settings.Name)
		built.source, built.engine = f.newSource(settings, engine, mayDial), engine
	}
	if f.node != nil {
		built.source = f.node.Candidate(settings, built.source, built.engine)
	}
	built.child = &feedChild{source: built.source}
	return built
}

func (f *feeds) newSource(settings config.Feed, pipe *pipeline.Engine, mayDial <-chan struct{}) feed.Source {
	log := f.log.With().Str("feed", settings.Name).Logger()
	if settings.Venue.Simulated {
		log = log.With().Bool("simulated", true).Logger()
	}
	if settings.Replay != "" {
		host := feed.ReplayHost{Wanted: f.wanted(settings.Name), Clocks: &f.clocks, Readers: f.hub.Readers}
		return feed.NewReplay(settings.Options, pipe, host, log)
	}
	simulate := func() (feed.Simulator, error) { return simulator.Listen(settings.Sim) }
	return feed.New(settings.Options, pipe, f.budgets, simulate, log).DialAfter(mayDial).Consult(f.hub.Lists())
}

// rebuildIfStopped gives new settings to a feed that an operator has stopped, and leaves it stopped.
// Its streams follow the settings at once.
func (f *feeds) rebuildIfStopped(old runningFeed, settings config.Feed) (next runningFeed, stopped bool) {
	stopped = old.child.replaceIfStopped(func() feed.Source {
		next = f.build(settings, nil)
		next.child = old.child
		now := time.Now().UnixNano()
		next.engine.Report(frame.Frame{Kind: frame.Described, Time: now, Detail: &frame.Detail{Description: settings.DescribeBy(f.hub.Lists())}})
		next.engine.Report(frame.Frame{Kind: frame.Stopped, Time: now, Detail: &frame.Detail{Reason: "the feed is stopped"}})
		return next.source
	})
	return next, stopped
}

// postList makes the feed known on the board. It keeps a list that is there, unless its source has changed, so
// that a restart removes no symbol.
func (f *feeds) postList(settings *config.Feed) {
	running := *f.running.Load()
	moved := slices.ContainsFunc(running, func(r runningFeed) bool {
		return r.settings.Name == settings.Name && (r.settings.Venue != settings.Venue || r.settings.Listing.URL != settings.Listing.URL)
	})
	fresh := settings.Posting()
	if held, found := f.hub.Lists().Posting(settings.Name); !found || moved || held.Never || fresh.Never {
		f.hub.Lists().Post(settings.Name, fresh)
	}
}

// wanted says when a replay starts. An owner cannot see other nodes' subscribers, so it does not wait.
func (f *feeds) wanted(name string) <-chan struct{} {
	if f.node == nil {
		return f.hub.Wanted(name)
	}
	now := make(chan struct{})
	close(now)
	return now
}

func (f *feeds) list() (list []admin.Feed) {
	recorders := f.recorders.all()
	for _, running := range *f.running.Load() {
		entry := admin.Feed{Status: running.source.Status(), Stats: running.engine.Stats()}
		if recorder, found := recorders[entry.Name]; found {
			entry.Recording = new(recorder.Stats())
		}
		list = append(list, entry)
	}
	return list
}
