// Package daemon wires tickd's parts into one supervision tree.
package daemon

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/admin/metrics"
	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/subscriber"
	"github.com/tickd/tickd/supervise"
)

// Options say what to run.
type Options struct {
	Config *config.Config
	// Path is the file that Config came from, or empty for the built-in simulator.
	Path string
	Log  zerolog.Logger
	// Reload asks for the file to be read again.
	Reload <-chan os.Signal
	// Version and DroppedLogLines are for the metrics, and may be left out.
	Version         string
	DroppedLogLines func() uint64
	// Store is the one that Config names, if any. The caller claims it, so that tests need not link it.
	Store history.Shelf
	// Progress, if set, is told how many bytes the replays that are playing have read, and how many they have.
	Progress func(read, size int64)
}

// Run serves until ctx ends, or until the tree gives up.
func Run(ctx context.Context, options Options) error {
	if options.Config.Store.Path != "" && options.Store == nil {
		return errors.New("the config has a [store], and none was claimed")
	}
	d := newDaemon(options)
	if _, err := d.feeds.apply(options.Config.Feeds); err != nil {
		return err
	}
	if d.node == nil {
		return d.tree.Serve(ctx)
	}
	// A node hands its feeds over while the whole tree still runs.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { d.leave(serving, stop) })()
	return d.tree.Serve(serving)
}

// leave takes the node out of its cluster, and calls done however that ends.
func (d *daemon) leave(ctx context.Context, done func()) {
	onEvent := func(e supervise.Event) {
		if e.Err != nil {
			d.logEvent(e)
		}
		if e.Kind == supervise.EventExited {
			done()
		}
	}
	child := supervise.Child{Name: "leave", Restart: supervise.Temporary, Service: supervise.Func(func(context.Context) error {
		d.node.Leave()
		return nil
	})}
	defer done()
	_ = supervise.New(supervise.Options{OnEvent: onEvent}, child).Serve(ctx) // logged
}

type daemon struct {
	Options
	tree        *supervise.Supervisor
	pipeline    *pipeline.Pipeline
	subscribers *subscriber.Server
	feeds       *feeds
	archive     *history.Archive
	node        *cluster.Node // nil outside a cluster
	listeners   listeners
	problems    *problem.Monitor

	reloading sync.Mutex
	inForce   *config.Config // under reloading
	reloads   admin.Reloads
	watching  atomic.Bool
	reread    atomic.Bool // tells the watcher of a reload that was asked for
}

func newDaemon(options Options) *daemon {
	d := &daemon{Options: options, inForce: options.Config}
	settings, log := options.Config, options.Log
	d.watching.Store(settings.Server.WatchConfig)

	d.archive = history.New(history.Store{Shelf: options.Store, Keep: settings.Store.Keep, Streams: settings.Store.Streams, Fetch: d.fetchBetween}, log)
	hub := broadcast.NewHub(broadcast.Options{Archive: d.archive, Canonical: catalog.Canonical})
	d.subscribers = subscriber.New(hub, settings.Server, log).WithHistory(d.archive)
	d.pipeline = pipeline.New(hub, log)
	if len(settings.Cluster.URLs) > 0 {
		d.node = cluster.New(settings.Cluster, hub, d.pipeline.Serves, log)
	}
	d.feeds = newFeeds(d.pipeline, hub, d.node, log)
	d.problems = problem.NewMonitor(d, hub, problem.CheckStore(d.archive.StoreStats))
	public, private := d.newListeners(admin.Handler(d, d.instruments(hub)...))

	// Children start from the top and stop from the bottom, so what is in flight drains downstream.
	children := []supervise.Child{
		{Name: "writers", Service: d.subscribers.Writers()},
		{Name: "subscribers", Service: d.subscribers.Subscribers()},
		{Name: "recorders", Service: d.feeds.recorders.supervisor},
	}
	children = append(children, d.archive.Children()...)
	children = append(children, []supervise.Child{
		{Name: "pipeline", Service: d.pipeline.Supervisor()},
		{Name: "watchdog", Service: supervise.Func(d.pipeline.Watch)},
		{Name: "demand", Service: supervise.Func(hub.WatchDemand)},
		{Name: "server", Service: public, AwaitReady: true},
		{Name: "admin", Service: d.withMonitor(private), AwaitReady: true},
	}...)
	if d.node != nil {
		children = append(children, supervise.Child{Name: "cluster", Service: d.node.Supervisor()})
	}
	children = append(children,
		supervise.Child{Name: "feeds", Service: d.feeds.supervisor},
		supervise.Child{Name: "reload", Service: supervise.Func(d.awaitReloads), AwaitReady: true},
	)
	d.tree = supervise.New(supervise.Options{Strategy: supervise.OneForOne, MaxRestarts: 3, Window: 5 * time.Second, OnEvent: d.logEvent}, children...)
	return d
}

// withMonitor runs the monitor as a part of the one child that cannot be stopped.
func (d *daemon) withMonitor(listener supervise.Service) supervise.Func {
	return func(ctx context.Context) error {
		supervise.Go(ctx, d.problems.Watch)
		if d.Progress != nil {
			supervise.Go(ctx, d.showProgress)
		}
		return listener.Serve(ctx)
	}
}

func (d *daemon) instruments(hub *broadcast.Hub) []admin.Mount {
	return []admin.Mount{
		admin.Show("/v1/problems", d.problems.List),
		admin.Show("/v1/stream-counts", hub.Census),
		{Pattern: metrics.ProfilesPath, Handler: metrics.Profiles()},
		{Pattern: "/metrics", Handler: metrics.Handler(metrics.Sources{
			Daemon: d, Census: hub.Census, Delivery: d.subscribers.Stats,
			Store: d.archive.StoreStats, Problems: d.problems.List, Version: d.Version, DroppedLogLines: d.DroppedLogLines,
		})},
	}
}

func (d *daemon) logEvent(e supervise.Event) {
	d.problems.NoteEvent(e)
	level := zerolog.ErrorLevel
	if e.Kind == supervise.EventStarted || e.Kind == supervise.EventStopped {
		level = zerolog.DebugLevel
	}
	d.Log.WithLevel(level).Str("child", e.Path).Err(e.Err).Msg("child " + string(e.Kind))
}

func (d *daemon) Tree() *supervise.Supervisor    { return d.tree }
func (d *daemon) Feeds() []admin.Feed            { return d.feeds.list() }
func (d *daemon) Subscribers() []subscriber.Info { return d.subscribers.List() }
func (d *daemon) Rejects() []pipeline.Reject     { return d.pipeline.Rejects() }

func (d *daemon) ClosedSubscribers() []subscriber.Info { return d.subscribers.Closed() }

func (d *daemon) Reloads() admin.ReloadState {
	state := d.reloads.State()
	if d.Path == "" {
		state.Err = nil // there is no file to be out of step with
	}
	return state
}

func (d *daemon) Cluster() *cluster.Status {
	if d.node == nil {
		return nil
	}
	return new(d.node.Status())
}

// Ready reports whether a subscriber would be served. A venue's outage is told in its streams'
// status, and does not count.
func (d *daemon) Ready() bool {
	tree := d.tree.Status("")
	if !d.feeds.hasStarted() || tree.State != supervise.StateRunning {
		return false
	}
	for _, child := range tree.Children {
		if child.State != supervise.StateRunning && !slices.Contains([]string{"feeds", "recorders", "history", "store", "reload"}, child.Name) {
			return false
		}
	}
	return d.pipeline.ServesAll() && (d.node == nil || d.node.Ready())
}
