package feed

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/venue/sim"
	"github.com/tickd/tickd/internal/venue/sim/simulator"
)

// aimAt builds a feed that dials a real server, with no proxy.
func (r *rig) aimAt(server *httptest.Server) {
	r.t.Cleanup(server.Close)
	r.settings.URLs = []string{"ws" + strings.TrimPrefix(server.URL, "http")}
	r.feed = New(r.settings, r, r.budgets, nil, zerolog.New(r))
	r.feed.network.Proxy = nil
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	if !testkit.Within(time.Minute, done) {
		r.t.Fatalf("gave up waiting for %s; the log:\n%s", what, r.log())
	}
}

func (r *rig) awaitFrames(kind frame.Kind, n int) {
	r.t.Helper()
	r.await("frames", func() bool { return len(r.all(kind)) >= n })
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	r := newRig(t)
	server := httptest.NewUnstartedServer(r.venue)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	r.aimAt(server)
	r.start()
	r.awaitFrames(frame.Dropped, 1)
	r.wantText("reason", r.last(frame.Dropped).Reason, "certificate")
	r.stop()

	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	r.feed.network.TLS = &tls.Config{RootCAs: roots}
	r.start()
	r.awaitFrames(frame.Subscribed, 1)
}

func TestForcedDropsLeakNoGoroutineOrDescriptor(t *testing.T) {
	const drops = 500
	inUse := func() (goroutines, descriptors int) {
		open, _ := os.ReadDir("/dev/fd") // none are counted on a system without it
		return runtime.NumGoroutine(), len(open)
	}
	r := newRig(t)
	r.settings.Breaker.Failures, r.settings.Limits.PingEvery = 10*drops, time.Millisecond
	r.settings.Backoff = Backoff{Min: time.Microsecond, Max: time.Microsecond}
	r.venue.onOpen = func(p *peer) {
		_ = p.Socket().WriteControl(websocket.PingMessage, nil, time.Time{})
		if p.number <= drops {
			p.after(time.Duration(p.number%3)*time.Millisecond, p.Drop)
		}
	}
	r.aimAt(httptest.NewServer(r.venue))
	goroutines, descriptors := inUse()
	isLevel := func(moreGoroutines, moreDescriptors int) func() bool {
		return func() bool {
			g, d := inUse()
			return g <= goroutines+moreGoroutines && d <= descriptors+moreDescriptors
		}
	}

	r.start()
	r.awaitFrames(frame.Opened, drops+1)
	r.await("no more than one connection's goroutines and descriptors", isLevel(6, 2))
	r.stop()
	r.await("the goroutines and descriptors of the start", isLevel(0, 0))
}

func TestAFeedWithNoURLRunsTheSimulatorAtEachStart(t *testing.T) {
	r := newRig(t)
	r.settings.Venue, r.settings.URLs, r.settings.Symbols = sim.Venue, nil, []string{"BTC-USD"}
	simulate := func() (Simulator, error) { return simulator.Listen(simulator.Options{Rate: 200}) }
	r.feed = New(r.settings, r, r.budgets, simulate, zerolog.New(r))
	for range 2 {
		before := len(r.all(frame.Data))
		r.start()
		r.awaitFrames(frame.Data, before+3)
		r.stop()
		r.wantText("data", string(r.last(frame.Data).Data), `"trade"`)
	}
	r.want("simulated", r.feed.Status().Simulated, true)
}

func TestAReaderThatIsHeldUpShowsTheWaitAndBlamesNoVenue(t *testing.T) {
	const limit, heldFor = 200 * time.Millisecond, 300 * time.Millisecond
	r := newRig(t)
	r.settings.MaxLag, r.settings.Breaker.Failures = limit, 1
	r.venue.onCall = func(p *peer, _ call) { p.Send("first") }
	r.venue.onPing = ignorePing
	r.onFrame = func(f frame.Frame) {
		if string(f.Data) == "first" {
			r.venue.newest().Send("second")
			time.Sleep(heldFor) // as if starved: the pipe does not say that it waited
		}
	}
	r.aimAt(httptest.NewServer(r.venue))
	r.start()
	r.awaitFrames(frame.Data, 2)
	if got := r.all(frame.Data)[1].Waited; got < heldFor {
		t.Errorf("Waited = %v, want %v or more", got, heldFor)
	}
	r.demands.Raise(frame.Demand{Conn: r.last(frame.Opened).Conn, Redial: "the connection lags"})
	r.awaitFrames(frame.Dropped, 1)
	r.want("breaker", r.feed.Status().Breaker, "closed")
}
