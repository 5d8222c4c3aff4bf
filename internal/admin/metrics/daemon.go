package metrics

import (
	"runtime"
	"sync/atomic"

	"github.com/tickd/tickd/supervise"
)

var (
	buildInfo       = describe("build_info", "Always 1. The labels give the version.", "version", "goversion")
	ready           = describe("ready", "Whether a subscriber would be served, as /readyz says.")
	childRunning    = describe("child_running", "Whether a child of the supervision tree is running.", "child")
	childRestarts   = describe("child_restarts_total", "Starts of a child after its first, whatever the cause.", "child")
	reloads         = describe("config_reloads_total", "Attempts to apply the config file.", "result")
	lastReloadGood  = describe("config_last_reload_successful", "Whether the latest attempt to apply the config file succeeded.")
	restartNeeded   = describe("config_restart_needed", "Whether the config file changes a key that takes a restart.")
	droppedLogLines = describe("log_dropped_lines_total", "Log lines that the output did not take.")
)

// Reloads counts the attempts to apply the config file. Its zero value is ready for use.
type Reloads struct {
	successes, failures       atomic.Uint64
	lastFailed, restartNeeded atomic.Bool
}

// Note records an attempt, and the keys that it could not put in force.
func (r *Reloads) Note(needsRestart []string, err error) {
	r.lastFailed.Store(err != nil)
	if err != nil {
		r.failures.Add(1)
		return
	}
	r.restartNeeded.Store(len(needsRestart) > 0)
	r.successes.Add(1)
}

func (s scrape) daemon(sources Sources) {
	s.gauge(buildInfo, 1, sources.Version, runtime.Version())
	s.flag(ready, sources.Daemon.Ready())
	s.children("", sources.Daemon.Tree().Children())

	s.counter(reloads, sources.Reloads.successes.Load(), "success")
	s.counter(reloads, sources.Reloads.failures.Load(), "failure")
	s.flag(lastReloadGood, !sources.Reloads.lastFailed.Load())
	s.flag(restartNeeded, sources.Reloads.restartNeeded.Load())

	var dropped uint64
	if sources.DroppedLogLines != nil {
		dropped = sources.DroppedLogLines()
	}
	s.counter(droppedLogLines, dropped)
}

func (s scrape) children(prefix string, children []supervise.Status) {
	for _, child := range children {
		path := prefix + child.Name
		s.flag(childRunning, child.State == supervise.StateRunning, path)
		s.counter(childRestarts, uint64(max(child.Starts-1, 0)), path)
		s.children(path+"/", child.Children)
	}
}
