package e2e

import (
	"errors"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// pour sends trades without pause, each as soon as the last has come through, and checks that the
// subscriber gets every one and nothing else. It returns a function that ends it.
func pour(t *testing.T, conn *venuetest.Conn, s *daemontest.Subscriber, id int) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ; ; id++ {
			select {
			case <-stopping:
				return
			default:
			}
			conn.Send(trades(id)...)
			if m, err := s.Read(); err != nil || m.ID != strconv.Itoa(id) || m.Seq != uint64(id) {
				t.Errorf("the untouched subscriber got %+v (%v), want trade %d with that seq", m, err, id)
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func TestOneFeedsTroublesStayItsOwn(t *testing.T) {
	t.Parallel()
	steady, flaky, leaving, joining := binance(t), binance(t), binance(t), binance(t)
	kept := feedOn(steady, "steady") + feedOn(flaky, "flaky")
	d := daemontest.Exec(t, program(t), kept+feedOn(leaving, "leaving"))
	start := func(v *venuetest.Venue, name string) (*venuetest.Conn, *daemontest.Subscriber) {
		conn, s := accept(v), d.Subscribe(name+":trades:*")
		s.Expect("waiting")
		conn.Send(trades(1)...)
		s.Expect("t1 live")
		return conn, s
	}
	steadyConn, untouched := start(steady, "steady")
	_, ofFlaky := start(flaky, "flaky")
	_, ofLeaving := start(leaving, "leaving")
	ofJoining := d.Subscribe("joining:*:*")
	defer pour(t, steadyConn, untouched, 2)()

	flaky.Down()
	ofFlaky.Expect("stale")
	testkit.Eventually(t, "the breaker has opened", func() bool { return feedStatus(t, d, "flaky").Breaker != "closed" })
	flaky.Up()
	flakyConn := accept(flaky)
	flakyConn.Send(trades(5)...)
	ofFlaky.Until("waiting")
	ofFlaky.Expect("gap(3) t5 live")

	d.Save(kept + feedOn(joining, "joining"))
	ofLeaving.Until("removed")
	joiningConn := accept(joining)
	joiningConn.Send(trades(1)...)
	ofJoining.Expect("waiting t1 live")

	for i, stage := range []string{"parser", "validator", "broadcaster"} {
		equal(t, "crashing the "+stage, d.Call("POST /v1/tree/crash?path=pipeline/"+stage, nil), http.StatusOK)
		flakyConn.Send(trades(6 + i)...)
		ofFlaky.Expect("t" + strconv.Itoa(6+i))
		joiningConn.Send(trades(2 + i)...)
		ofJoining.Expect("t" + strconv.Itoa(2+i))
		equal(t, "starts of the "+stage, d.Child("pipeline/"+stage).Starts, 2+i)
	}
	equal(t, "subscribers", *d.Child("subscribers").Active, 4)
	equal(t, "dials of the untouched feed", steady.Dials(), 1)
}

func TestStoppedStageMakesStreamsStaleAndLosesNothing(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(1)...)
	b.Expect("t1 live")
	b.daemon.Call("POST /v1/tree/stop?path=pipeline/validator", nil)
	b.conn.Send(trades(2)...)
	b.Expect("stale")
	equal(t, "readiness", b.daemon.Call("GET /readyz", nil), http.StatusServiceUnavailable)
	b.daemon.Call("POST /v1/tree/start?path=pipeline/validator", nil)
	b.Expect("t2")
	b.conn.Send(trades(3)...)
	b.Until("live")
}

func TestTreeThatKeepsCrashingExitsAndNamesTheCause(t *testing.T) {
	t.Parallel()
	d := daemontest.Exec(t, program(t), feedOn(binance(t), "x"))
	for range 4 {
		d.Call("POST /v1/tree/crash?path=pipeline", nil)
	}
	testkit.Eventually(t, "the log tells of giving up", func() bool { return strings.Contains(d.Log(), "gave up") })
	if exit, ok := errors.AsType[*exec.ExitError](d.Stop()); !ok || exit.ExitCode() != 1 {
		t.Errorf("the process ended with %v, want exit code 1", d.Stop())
	}
	lines := strings.Split(strings.TrimSpace(d.Log()), "\n")
	if last := lines[len(lines)-1]; !strings.Contains(last, "pipeline") {
		t.Errorf("last words = %s, want them to name the pipeline", last)
	}
}
