package metrics

import (
	"runtime"

	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/supervise"
)

var (
	buildInfo       = describe("build_info", "Always 1. The labels give the version.", "version", "goversion")
	ready           = describe("ready", "Whether a subscriber would be served, as /readyz says.")
	problems        = describe("problems", "Entries of /v1/problems.", "kind", "severity")
	childRunning    = describe("child_running", "Whether a child of the supervision tree is running.", "child")
	childRestarts   = describe("child_restarts_total", "Starts of a child after its first, whatever the cause.", "child")
	reloads         = describe("config_reloads_total", "Attempts to apply the config file.", "result")
	lastReloadGood  = describe("config_last_reload_successful", "Whether the latest attempt to apply the config file succeeded.")
	restartNeeded   = describe("config_restart_needed", "Whether the config file changes a key that takes a restart.")
	droppedLogLines = describe("log_dropped_lines_total", "Log lines that the output did not take.")
)

func (s scrape) daemon(sources Sources) {
	s.gauge(buildInfo, 1, sources.Version, runtime.Version())
	s.flag(ready, sources.Daemon.Ready())
	s.children("", sources.Daemon.Tree().Children())

	config := sources.Daemon.Reloads()
	s.counter(reloads, config.Successes, "success")
	s.counter(reloads, config.Failures, "failure")
	s.flag(lastReloadGood, config.Err == nil)
	s.flag(restartNeeded, len(config.NeedsRestart) > 0)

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

// problems gives every kind a series, so that a query never has to tell absent from zero.
func (s scrape) problems(list []problem.Problem) {
	counts := map[problem.Kind]int{}
	for _, p := range list {
		counts[p.Kind]++
	}
	for kind, severity := range problem.Kinds() {
		s.gauge(problems, float64(counts[kind]), string(kind), string(severity))
	}
}
