package chaos

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

// The tests here and in crowds_test.go are of full size, and need the machine to themselves.

const (
	oneCore  = "GOMAXPROCS=1"
	loadSpan = 20 * time.Second
)

// calmFeed starts tickd with one feed and a client that checks it.
func calmFeed(t *testing.T, feed Feed, variables ...string) *storm {
	feed.Name, feed.Dialect, feed.Settings = "calm", Binance, quickRedial
	s := newStorm(t, process(subject().program(t), variables...), feed)
	must(t, s.addClients(All))
	return s
}

func TestHugeSnapshotHoldsUpNoOtherFeed(t *testing.T) {
	longOnly(t)
	const levels, limit = 900_000, 500 * time.Millisecond
	for name, variables := range map[string][]string{"all cores": nil, "one core": {oneCore}} {
		t.Run(name, func(t *testing.T) {
			s := calmFeed(t, Feed{}, variables...)
			began := time.Now()
			s.takeInSnapshot(levels)
			took := time.Since(began)
			must(t, s.Recover())
			t.Logf("%d levels were served after %v; the latest of another feed's %d trades took %v",
				levels, took.Round(time.Millisecond), s.Seen()["trade"], s.Slowest())
			if got := s.Slowest(); got >= limit {
				t.Errorf("a trade took %v from the venue to the client, want under %v", got, limit)
			}
			if seen := s.Seen(); seen["gap"]+seen["reset"]+seen[staleStatuses] > 0 {
				t.Errorf("the other feed was interrupted:\n%s", table(seen))
			}
		})
	}
}

func TestCalmFeedIsPromptOrStaleAmongBusyOnesOnAStarvedCore(t *testing.T) {
	longOnly(t)
	s := calmFeed(t, Feed{MaxLag: 2 * time.Second}, oneCore)
	s.setNeighbours(floodedFeeds(t, 200, 500))
	must(t, s.Wait(2*time.Second))
	relent, before := s.daemon.Starve(), s.Seen()["trade"]
	must(t, s.Wait(loadSpan))
	seen := s.Seen()
	relent()
	s.setNeighbours("")
	must(t, s.Recover())
	t.Logf("in %v the calm feed delivered %d trades and %d statuses that were stale; the latest trade took %v, and the oldest value under live or quiet was %v old",
		loadSpan, seen["trade"]-before, seen[staleStatuses], s.Slowest(), s.Oldest())
}

func TestQuotesWithNoTimeArePromptOrStaleOnAStarvedCore(t *testing.T) {
	longOnly(t)
	s := calmFeed(t, Feed{MaxLag: 2 * time.Second, QuotesOnly: true}, oneCore)
	v := s.venues[0]
	s.reload(v.config(append(slices.Clip(standing), noise)), http.StatusOK)
	relent, flooded := s.daemon.Starve(), map[*line]bool{}
	for end := time.Now().Add(loadSpan); time.Now().Before(end); must(t, s.Wait(100*time.Millisecond)) {
		v.locked(func() {
			for _, l := range v.lines {
				if !flooded[l] {
					flooded[l] = true
					go l.Flood(60_000, noiseQuote)
				}
			}
		})
	}
	stale := s.Seen()[staleStatuses]
	relent()
	must(t, s.Recover())
	t.Logf("in %v, over %d connections, %d statuses were stale, and the oldest quote under live or quiet was %v old", loadSpan, len(flooded), stale, s.Oldest())
}

func TestFloodedFeedsLeaveMemoryBoundedAndHealthAnswered(t *testing.T) {
	longOnly(t)
	const feedCount, memoryLimit, answerLimit = 200, 1 << 30, time.Second
	program, config := subject().program(t), floodedFeeds(t, feedCount, 10_000)
	began := time.Now()
	d := daemontest.Exec(t, program, config)
	ready := time.Since(began)
	answers := timeAnswers(t, "http://"+d.Admin+"/healthz")
	var report []struct{ Frames int }
	d.Call("GET /v1/feeds", &report)
	frames := 0
	for _, feed := range report {
		if frames += feed.Frames; feed.Frames == 0 {
			t.Error("a feed has had no frame checked")
		}
	}
	t.Logf("ready after %v; %d frames checked; /healthz took at least, median and most %s", ready.Round(time.Millisecond), frames, spread(answers))
	if slowest := slices.Max(answers); slowest > answerLimit {
		t.Errorf("/healthz took %v, want at most %v", slowest, answerLimit)
	}
	if peak := peakMemory(t, d); peak > memoryLimit {
		t.Errorf("peak memory = %d MiB, want at most %d", peak>>20, memoryLimit>>20)
	}
}

// peakMemory logs and returns the most bytes that the process has had resident. It skips the rest of
// the test on a system that does not say.
func peakMemory(t *testing.T, d *daemontest.Daemon) int {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		t.Skip("peak memory is known only on Linux")
	}
	kibibytes, err := strconv.Atoi(string(found[1]))
	must(t, err)
	t.Logf("peak memory: %d MiB", kibibytes>>10)
	return kibibytes << 10
}
