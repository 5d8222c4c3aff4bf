package subscriber

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/market"
)

func (r *rig) fetch(method, target, origin string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, r.url+target, nil), httptest.NewRecorder()
	request.Header.Set("Origin", origin)
	r.Handler().ServeHTTP(reply, request)
	return reply
}

func (r *rig) expectUpgrade(origin string, want int) http.Header {
	r.t.Helper()
	_, response := r.dial("", http.Header{"Origin": {origin}})
	if response.Body.Close(); response.StatusCode != want {
		r.t.Errorf("upgrade from origin %q answered %d, want %d", origin, response.StatusCode, want)
	}
	return response.Header
}

func TestOnlyAllowedOriginsMayConnectAndFetch(t *testing.T) {
	const app = "https://app.example"
	r := newRig(t, plain, config.Server{AllowedOrigins: []string{"https://App.example/"}})
	for _, origin := range []string{"", r.url, app} {
		r.expectUpgrade(origin, http.StatusSwitchingProtocols)
		if got := r.fetch("GET", "/v1/streams", origin).Header().Get("Access-Control-Allow-Origin"); got != origin {
			t.Errorf("allowed origin = %q, want %q", got, origin)
		}
	}
	for _, origin := range []string{"null", "http://app.example", app + ".evil.example", app + ":8443"} {
		r.expectUpgrade(origin, http.StatusForbidden)
		if got := r.fetch("GET", "/v1/streams", origin).Code; got != http.StatusForbidden {
			t.Errorf("fetch from %s answered %d, want 403", origin, got)
		}
	}
	if got := r.fetch("OPTIONS", "/v1/snapshot", app).Header().Get("Access-Control-Allow-Headers"); got != "Authorization" {
		t.Errorf("preflight allows headers %q, want Authorization", got)
	}
	r.Configure(config.Server{})
	r.expectUpgrade(app, http.StatusForbidden)
}

func TestFullOrStoppedServerSaysWhenToRetry(t *testing.T) {
	r := newRig(t, plain, config.Server{MaxSubscribers: 1})
	r.expectUpgrade("https://refused.example", http.StatusForbidden) // which takes no place
	first := r.follow(trades)
	if got := r.expectUpgrade("", http.StatusServiceUnavailable).Get("Retry-After"); got != retryAfter {
		t.Errorf("Retry-After = %q, want %q", got, retryAfter)
	}
	first.Close()
	testkit.Eventually(t, "the place is free", func() bool { return len(r.List()) == 0 })
	r.follow(trades).Close()
	r.stopSubscribers()
	r.expectUpgrade("", http.StatusServiceUnavailable)
}

func TestStatusesAndLastValuesCanBeFetched(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	for target, want := range map[string]string{
		"/v1/streams":                              "200 status:live status:waiting",
		"/v1/snapshot?streams=x:trades:a":          "200 trade: status:live",
		"/v1/snapshot?streams=y:*:*":               "200",
		"/v1/snapshot?streams=x:book:A,y:book:A":   "200 error:unknown_stream status:waiting",
		"/v1/snapshot?streams=y:book:A":            "404 error:unknown_stream",
		"/v1/streams?streams=x:book:*":             "200 status:waiting",
		"/v1/streams?streams=x:trades:a,y:book:A":  "200 error:unknown_stream status:live",
		"/v1/streams?streams=y:book:A":             "404 error:unknown_stream",
		"/v1/streams?stream=x:book:A":              "200 status:live status:waiting warning:",
		"/v1/streams?_=1700000000":                 "200 status:live status:waiting",
		"/v1/snapshot?streams=x:book:A&depth=0":    "400 error:bad_request",
		"/v1/snapshot?streams=x:book:A&depth=two":  "400 error:bad_request",
		"/v1/snapshot?streams=x:book:A&depth=1001": "400 error:limit",
		"/v1/snapshot":                             "400 error:bad_request",
		"/v1/snapshot?streams=x:book:A;x:book:B":   "400 error:bad_request",
	} {
		reply := r.fetch("GET", target, "")
		var objects []market.Message
		if err := json.Unmarshal(reply.Body.Bytes(), &objects); err != nil {
			t.Fatalf("%s: %v", target, err)
		}
		got := fmt.Sprint(reply.Code)
		for _, m := range objects {
			got += fmt.Sprintf(" %s:%s%s", m.Type, m.State, m.Code)
		}
		if got != want {
			t.Errorf("%s = %s, want %s", target, got, want)
		}
	}
}

func TestSnapshotCutsBooksToTheDepthAskedFor(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	r.publishBook(30)
	for query, want := range map[string]int{"": 30, "&depth=2": 2, "&depth=100": 30} {
		var objects []market.Message
		err := json.Unmarshal(r.fetch("GET", "/v1/snapshot?streams="+book+query, "").Body.Bytes(), &objects)
		if err != nil || len(objects[0].Bids) != want || objects[0].Bids[0].Price.String() != "9000000" {
			t.Errorf("with %q got %+v (%v), want the best %d bids", query, objects, err, want)
		}
	}
}

func TestWhatHasNoEffectIsNamedInAHeader(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	for target, want := range map[string]string{
		"/v1/streams?streams=x:*:*&token=t":  "",
		"/v1/streams?stream=x:*:*":           `the parameter "stream" is ignored; did you mean streams?`,
		"/v1/streams?a%0D%0Ab=secret":        `the parameter "a\\r\\nb" is ignored; this route takes streams.`,
		"/v1/snapshot?streams=xx:trades:*":   "no stream matches xx:trades:* yet; did you mean x:trades:*?",
		"/v1/snapshot?streams=x:*:*,far:*:*": "no stream matches far:*:* yet; the feeds are x.",
	} {
		if got := r.fetch("GET", target, "").Header().Get("Tickd-Warning"); got != want {
			t.Errorf("the warning for %s = %q, want %q", target, got, want)
		}
	}
}
