// Package admin is the operator's HTTP interface to a running daemon, and a client for it.
package admin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/admin/dashboard"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/suggest"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/subscriber"
	"github.com/tickd/tickd/supervise"
)

// A Daemon is what the routes show and drive. Its methods are called concurrently.
type Daemon interface {
	Tree() *supervise.Supervisor
	// Ready reports whether subscribers can be served, whatever the state of the venues.
	Ready() bool
	Feeds() []Feed
	Subscribers() []subscriber.Info
	// ClosedSubscribers are the last few that the daemon closed, newest first.
	ClosedSubscribers() []subscriber.Info
	Rejects() []pipeline.Reject
	// Cluster is nil for a node that runs alone.
	Cluster() *cluster.Status
	// Reload applies the config file, or says what is wrong with it.
	Reload() (Changes, error)
	Reloads() ReloadState
}

// A Feed is a feed's own status, and what the pipeline has counted of it.
type Feed struct {
	feed.Status
	pipeline.Stats
	Recording *recording.RecorderStats `json:"recording,omitzero"`
}

// Changes is what a reload did.
type Changes struct {
	// Added, Removed and Changed name feeds.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []string `json:"changed"`
	// NeedsRestart names the keys whose new values are not yet in force.
	NeedsRestart []string `json:"needs_restart"`
}

// health is the body of /healthz and /readyz.
type health struct {
	Status string `json:"status"`
}

// failure is the body of every refusal.
type failure struct {
	Error string `json:"error"`
}

// A route returns the status and the value to send as JSON.
type route func(*http.Request) (status int, body any)

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}

func refuse(status int, format string, args ...any) (int, any) {
	return status, failure{fmt.Sprintf(format, args...)}
}

// A Mount is a route that another package serves, under the same guards as the rest.
type Mount struct {
	Pattern string
	Handler http.Handler
}

// Show returns a route that answers GET with a value in JSON.
func Show[T any](path string, value func() T) Mount {
	return Mount{path, only(http.MethodGet, func(*http.Request) (int, any) { return http.StatusOK, value() })}
}

// Handler serves the admin routes.
func Handler(daemon Daemon, mounts ...Mount) http.Handler {
	mux := http.NewServeMux()
	for _, mount := range mounts {
		mux.Handle(mount.Pattern, mount.Handler)
	}
	add := func(method, path string, answer route, parameters ...string) {
		mux.Handle(path, only(method, answer, parameters...))
	}
	show := func(path string, value func() any) { mux.Handle(path, Show(path, value).Handler) }

	show("/healthz", func() any { return health{"ok"} })
	add(http.MethodGet, "/readyz", readiness(daemon))
	show("/v1/tree", func() any { return daemon.Tree().Status(rootName) })
	show("/v1/feeds", func() any { return list(daemon.Feeds()) })
	add(http.MethodGet, "/v1/subscribers", subscribers(daemon), "closed")
	show("/v1/cluster", func() any { return daemon.Cluster() })
	show("/v1/rejects", func() any { return list(daemon.Rejects()) })
	for _, action := range Actions() {
		add(http.MethodPost, "/v1/tree/"+string(action), control(daemon, action), "path")
	}
	add(http.MethodPost, "/v1/reload", reload(daemon))
	dashboard.Mount(mux)
	mux.Handle("/", route(func(r *http.Request) (int, any) {
		return refuse(http.StatusNotFound, "no route %.100q on tickd's admin listener; try /v1/problems or /v1/feeds", r.URL.Path)
	}))

	// Guard compares hosts. For what changes the daemon, the browser's own verdict must agree too.
	guard := http.NewCrossOriginProtection()
	guard.SetDenyHandler(route(func(*http.Request) (int, any) {
		return refuse(http.StatusForbidden, "a page on another origin may not drive the admin routes")
	}))
	return guard.Handler(mux)
}

// WithMarket adds the subscriber routes under /market, for the dashboard.
func WithMarket(routes, market http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", routes)
	mux.Handle("/market/", http.StripPrefix("/market", market))
	return mux
}

// only serves a route for one method, and warns of any parameter but those given.
func only(method string, answer route, parameters ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", method)
			route(func(*http.Request) (int, any) {
				return refuse(http.StatusMethodNotAllowed, "%s takes %s, not %.20s", r.URL.Path, method, r.Method)
			}).ServeHTTP(w, r)
			return
		}
		if warning := suggest.Ignored(r.URL.Query(), parameters...); warning != "" {
			w.Header().Set(suggest.WarningHeader, warning)
		}
		answer.ServeHTTP(w, r)
	}
}

func subscribers(daemon Daemon) route {
	return func(r *http.Request) (int, any) {
		query := r.URL.Query()
		switch closed, err := strconv.ParseBool(cmp.Or(query.Get("closed"), strconv.FormatBool(query.Has("closed")))); {
		case err != nil:
			return refuse(http.StatusBadRequest, "closed is %.20q; use true or false", query.Get("closed"))
		case closed:
			return http.StatusOK, list(daemon.ClosedSubscribers())
		}
		return http.StatusOK, list(daemon.Subscribers())
	}
}

func readiness(daemon Daemon) route {
	return func(*http.Request) (int, any) {
		if !daemon.Ready() {
			return refuse(http.StatusServiceUnavailable, "not ready for subscribers; /v1/problems says what is down")
		}
		return http.StatusOK, health{"ready"}
	}
}

func reload(daemon Daemon) route {
	return func(*http.Request) (int, any) {
		c, err := daemon.Reload()
		if err != nil {
			return refuse(http.StatusBadRequest, "%v", err)
		}
		return http.StatusOK, Changes{list(c.Added), list(c.Removed), list(c.Changed), list(c.NeedsRestart)}
	}
}

// list keeps an empty list from being sent as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
