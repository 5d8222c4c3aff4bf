package dashboard_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/admin/dashboard"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
)

var browser = flag.String("browser", "", "the `program` of Chromium, in which to test the page")

func get(path string) *httptest.ResponseRecorder {
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	dashboard.Mount(mux)
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply
}

func TestFilesAreServedWithTheirTypeUnderThePolicy(t *testing.T) {
	for path, want := range map[string]string{
		"/": "text/html", "/assets/tickd.js": "javascript", "/assets/page.css": "text/css", "/assets/lightweight-charts/LICENSE": "text/plain",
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
	for name, source := range map[string]string{"LICENSE": "LICENSE", "index.js": "dist/lightweight-charts.standalone.production.mjs"} {
		name, source = "assets/lightweight-charts/"+name, "../../../node_modules/lightweight-charts/"+source
		if want, err := os.ReadFile(source); err != nil {
			t.Error(err)
		} else if get("/"+name).Body.String() != string(want) {
			t.Errorf("%s differs from %s; copy that over it", name, source)
		}
	}
}

func TestPagesArithmeticInNode(t *testing.T) {
	nodetest.Require(t)
	nodetest.Run(t, "test/units.js")
}

func TestPageInChromium(t *testing.T) {
	if *browser == "" {
		t.Skip("run it with make browser")
	}
	chromium, err := exec.LookPath(*browser)
	if err != nil {
		t.Fatal(err)
	}
	program, err := daemontest.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	nodetest.Run(t, "test/page.js", "CHROMIUM="+chromium, "TICKD="+program, "NATS="+natstest.Start(t, 1, "")[0].Address)
}
