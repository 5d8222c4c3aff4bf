package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/admin/dashboard"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func get(path string) *httptest.ResponseRecorder {
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	dashboard.Mount(mux)
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply
}

func TestFilesAreServedWithTheirTypeUnderThePolicy(t *testing.T) {
	for path, want := range map[string]string{
		"/": "text/html", "/assets/tickd.js": "javascript", "/assets/page.css": "text/css", "/assets/uplot/LICENSE": "text/plain",
	} {
		header := get(path).Header()
		if got := header.Get("Content-Type"); !strings.Contains(got, want) {
			t.Errorf("type of %s = %q, want %s", path, got, want)
		}
		if got := header.Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("policy of %s = %q, want a strict one", path, got)
		}
	}
}

func TestChartLibraryIsTheLockedRelease(t *testing.T) {
	nodetest.Require(t)
	for name, source := range map[string]string{"LICENSE": "", "uPlot.esm.js": "dist/", "uPlot.min.css": "dist/"} {
		source = "../../../node_modules/uplot/" + source + name
		if want, err := os.ReadFile(source); err != nil {
			t.Error(err)
		} else if get("/assets/uplot/"+name).Body.String() != string(want) {
			t.Errorf("assets/uplot/%s differs from %s; copy that over it", name, source)
		}
	}
}

const (
	hostile    = `<IMG src=/x onerror=alert(1)><script>alert(2)</script>`
	adminToken = "a token for the dashboard's tests alone"
)

func simulator(symbols, channels string, rate float64) string {
	return fmt.Sprintf("[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = [%s]\nchannels = [%s]\nsim = {rate = %g}\n", symbols, channels, rate)
}

// hostileFeed has markup for its symbol, and a venue that answers with these frames.
func hostileFeed(t *testing.T, name string, frames ...string) string {
	venue := venuetest.Start(t)
	venue.Respond(func(string) []string { return frames })
	return fmt.Sprintf("[[feed]]\nname = %q\nvenue = 'finnhub'\nkey = 'made-up-%[1]s'\nurl = %q\nsymbols = [%q]\ntimeout = '5m'\nquiet_after = '5m'\n", name, venue.URL(), hostile)
}

func TestPageInChromium(t *testing.T) {
	nodetest.Require(t)
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("install Chromium, as chromium on the PATH")
	}
	var many strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&many, "'C%04d-USD',", i)
	}
	small := daemontest.Start(t, fmt.Sprintf("[admin]\ntoken = %q\n", adminToken)+simulator("'BTC-USD', 'ETH-USD'", "'trades', 'quotes', 'book'", 20))
	large := daemontest.Start(t, simulator(many.String(), "'trades'", 0.001))
	trade := fmt.Sprintf(`{"type":"trade","data":[{"s":%q,"p":1234.000000000000001,"v":1,"t":%d}]}`, hostile, time.Now().UnixMilli())
	failure := fmt.Sprintf(`{"type":"error","msg":%q}`, hostile)
	odd := daemontest.Start(t, hostileFeed(t, "odd", hostile, trade)+hostileFeed(t, "sick", failure))
	cluster := fmt.Sprintf("[cluster]\nnats = 'nats://%s'\ndrain = '0s'\n", natstest.Start(t, 1, "")[0].Address)
	owner := daemontest.Start(t, cluster+"node = 'first'\n"+simulator("'BTC-USD'", "'trades'", 20))
	edge := daemontest.Start(t, cluster)
	nodetest.Run(t, "test/page.js", "CHROMIUM="+chromium, "OWNER="+owner.Admin, "EDGE="+edge.Admin,
		"SMALL="+small.Admin, "ADMIN_TOKEN="+adminToken, "LARGE="+large.Admin, "ODD="+odd.Admin, "ODD_CONFIG="+odd.Path, "HOSTILE="+hostile)
}
