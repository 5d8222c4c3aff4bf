package admin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/subscriber"
	"github.com/tickd/tickd/supervise"
)

type fakeDaemon struct {
	tree      *supervise.Supervisor
	ready     bool
	feeds     []Feed
	reloadErr error
}

func (d *fakeDaemon) Tree() *supervise.Supervisor    { return d.tree }
func (d *fakeDaemon) Ready() bool                    { return d.ready }
func (d *fakeDaemon) Feeds() []Feed                  { return d.feeds }
func (d *fakeDaemon) Subscribers() []subscriber.Info { return nil }
func (d *fakeDaemon) Rejects() []pipeline.Reject     { return nil }
func (d *fakeDaemon) Cluster() *cluster.Status       { return nil }
func (d *fakeDaemon) Reload() (Changes, error)       { return Changes{Added: []string{"new"}}, d.reloadErr }
func (d *fakeDaemon) Reloads() ReloadState           { return ReloadState{} }

func (d *fakeDaemon) ClosedSubscribers() []subscriber.Info { return []subscriber.Info{{Code: 4008}} }

// expect makes a request such as "GET /healthz", with headers as name and value in turn.
func expect(t *testing.T, daemon Daemon, request string, status int, body string, headers ...string) {
	t.Helper()
	method, target, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	Handler(daemon).ServeHTTP(w, r)
	if kind := w.Header().Get("Content-Type"); w.Code != status || !strings.Contains(w.Body.String(), body) || kind != "application/json" {
		t.Errorf("%s = %d %s %s, want %d and JSON with %s", request, w.Code, kind, w.Body, status, body)
	}
}

func TestRoutesAnswerInJSONAndListsAreNeverNull(t *testing.T) {
	daemon := &fakeDaemon{}
	expect(t, daemon, "GET /healthz", 200, `{"status":"ok"}`)
	expect(t, daemon, "GET /readyz", 503, `{"error":"not ready`)
	expect(t, daemon, "GET /v1/feeds", 200, "[]")
	expect(t, daemon, "GET /v1/subscribers", 200, "[]")
	expect(t, daemon, "GET /v1/subscribers?closed", 200, `"code":4008`)
	expect(t, daemon, "GET /v1/subscribers?closed=maybe", 400, "use true or false")
	expect(t, daemon, "GET /v1/rejects", 200, "[]")
	expect(t, daemon, "GET /v1/cluster", 200, "null")
	expect(t, daemon, "POST /v1/reload", 200, `{"added":["new"],"removed":[],"changed":[],"needs_restart":[]}`)
	expect(t, daemon, "GET /v1/reload", 405, "takes POST, not GET")
	expect(t, daemon, "GET /v1/nothing", 404, `{"error":"no route`)

	daemon = &fakeDaemon{ready: true, feeds: []Feed{{Status: feed.Status{Name: "a"}}}, reloadErr: errors.New("config.toml:3: 100% wrong")}
	expect(t, daemon, "GET /readyz", 200, "ready")
	expect(t, daemon, "GET /v1/feeds", 200, `[{"name":"a",`)
	expect(t, daemon, "POST /v1/reload", 400, `{"error":"config.toml:3: 100% wrong"}`)
}

func TestPageOnAnotherOriginCannotDriveTheDaemon(t *testing.T) {
	daemon := &fakeDaemon{}
	expect(t, daemon, "POST /v1/reload", 403, "another origin", "Origin", "https://elsewhere.example")
	expect(t, daemon, "POST /v1/tree/crash?path=feeds", 403, "another origin", "Sec-Fetch-Site", "cross-site")
	expect(t, daemon, "POST /v1/reload", 200, "added", "Sec-Fetch-Site", "same-origin")
}

func TestTreeCanBeStoppedStartedAndCrashed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle := supervise.Func(func(ctx context.Context) error { <-ctx.Done(); return nil })
		feeds := supervise.New(supervise.Options{}, supervise.Child{Name: "a", Service: idle})
		daemon := &fakeDaemon{tree: supervise.New(supervise.Options{},
			supervise.Child{Name: "feeds", Service: feeds}, supervise.Child{Name: "admin", Service: idle})}
		supervise.Go(t.Context(), daemon.tree.Serve)
		synctest.Wait()

		expect(t, daemon, "GET /v1/tree", 200, `{"name":"tickd","state":"running","starts":1,"strategy":"one_for_one","children":[`)
		expect(t, daemon, "POST /v1/tree/start?path=feeds/a", 409, "already running")
		expect(t, daemon, "POST /v1/tree/stop?path=feeds/a", 200, `{"path":"feeds/a","state":"stopped","starts":1}`)
		expect(t, daemon, "POST /v1/tree/crash?path=feeds/a", 409, "not running")
		expect(t, daemon, "POST /v1/tree/start?path=/tickd/Feeds/A/", 200, `{"path":"feeds/a","state":"running","starts":2}`)
		expect(t, daemon, "POST /v1/tree/crash?path=feeds/a", 200, `"state":"running","starts":3`)
		expect(t, daemon, "POST /v1/tree/stop?path=feeds/b", 404, "use one of feeds/a")
		expect(t, daemon, "POST /v1/tree/stop", 400, "name a child")
		for _, path := range []string{"admin", "/Admin/", "tickd/admin"} {
			expect(t, daemon, "POST /v1/tree/stop?path="+path, 409, "cannot be stopped")
		}
	})
}

func TestClientSaysWhatWentWrong(t *testing.T) {
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	for want, handler := range map[string]http.Handler{
		"admin cannot be stopped": Handler(&fakeDaemon{}),
		"answered 404":            http.NotFoundHandler(),
		"does not answer like":    page,
		"is tickd running":        http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		server := httptest.NewServer(handler)
		client := Client{URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}}
		if _, err := client.Control(t.Context(), Stop, "admin"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
		server.Close()
	}
}
