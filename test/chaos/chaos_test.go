package chaos

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

var (
	longRun = flag.Duration("chaos", 0, "run the whole suite, with faults for this long")
	seeded  = flag.Uint64("seed", 0, "the seed; 0 draws one")
	against = flag.String("against", "", "a commit or a binary to run where the suite runs tickd as a process")
)

const (
	shortRun = 6 * time.Second
	// leastFaults are due in every ten minutes.
	leastFaults = 5000
)

func TestMain(m *testing.M) {
	var err error
	if buildFolder, err = os.MkdirTemp("", "tickd"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildFolder)
	testkit.Overlap(4)
	m.Run()
}

func longOnly(t *testing.T) {
	t.Helper()
	if *longRun == 0 {
		t.Skip("run make chaos")
	}
}

func seed() uint64 { return cmp.Or(*seeded, 1+rand.Uint64N(1e9)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPromiseHoldsThroughAShortStorm(t *testing.T) {
	if *longRun > 0 {
		t.Skip("the long storm runs in its place")
	}
	t.Parallel()
	s := newStorm(t, daemontest.Start, feeds...)
	must(t, s.addClients(modes...))
	must(t, s.rage(shortRun))
	if faults, objects := total(s.Faults()), total(s.Seen()); faults < 20 || objects < 1000 {
		t.Errorf("seed %d: %d faults and %d objects checked, want at least 20 and 1000", s.seed, faults, objects)
	}
	if !s.sawProtobuf.Load() {
		t.Error("no client was sent protobuf")
	}
	if seen := s.Seen(); seen[completeCandles] == 0 || seen[consolidatedObjects] == 0 {
		t.Errorf("seed %d: checked %v, want some complete candles and consolidated quotes", s.seed, seen)
	}
}

func TestPromiseHoldsThroughALongStormAndNothingLeaks(t *testing.T) {
	longOnly(t)
	s := newStorm(t, daemontest.Start, feeds...)
	t.Logf("seed %d", s.seed)
	s.fillTradeMemory()
	must(t, s.addClients(modes...))
	must(t, s.rage(min(*longRun/4, 30*time.Second)))
	before, warmUp := s.resources("before"), total(s.Faults())
	must(t, s.rage(*longRun))
	after, faults := s.resources("after"), total(s.Faults())

	t.Logf("seed %d: no breach in %v and a warm-up\nfaults applied: %d, of which %d in the warm-up\n%schecked:\n%sbefore: %v\nafter:  %v",
		s.seed, *longRun, faults, warmUp, table(s.Faults()), table(s.Seen()), before, after)
	if got, want := faults-warmUp, int(leastFaults*longRun.Minutes()/10); got < want {
		t.Errorf("faults applied = %d, want at least %d", got, want)
	}
	if after.goroutines > before.goroutines || after.descriptors > before.descriptors || after.heap > before.heap+heapSlack {
		t.Errorf("the run ended with %v, want no more than the %v that it began with", after, before)
	}
}

// fillTradeMemory takes the feeds that remember trade ids to their bound of 200,000, which at the
// market's pace would look like a leak for an hour.
func (s *storm) fillTradeMemory() {
	for _, v := range s.venues {
		for sent := 0; !v.Dialect.countsTrades && sent < 210_000; time.Sleep(5 * time.Millisecond) {
			v.locked(func() {
				if len(v.lines) > 0 && !slices.ContainsFunc(v.lines, func(l *line) bool { return len(l.topics) == 0 || len(l.queue) > 500 }) {
					for range 500 {
						v.publish(v.listings[standing[0]], trades)
						sent++
					}
				}
			})
		}
	}
}

// heapSlack is for buffers that grow to the largest burst that they have met.
const heapSlack = 2 << 20

// resources are the whole process's. The world's share does not grow.
type resources struct{ goroutines, descriptors, heap int }

func (r resources) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %.1f MiB of heap", r.goroutines, r.descriptors, float64(r.heap)/(1<<20))
}

// resources takes the least of each over some seconds, since connections rotate even in a calm.
// It leaves a heap profile of that name, which go test keeps if given -artifacts.
func (s *storm) resources(name string) (least resources) {
	for i := range 40 {
		must(s.t, s.Wait(100*time.Millisecond))
		s.forgetHistories()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		open, err := os.ReadDir("/dev/fd")
		must(s.t, err)
		now := resources{runtime.NumGoroutine(), len(open), int(memory.HeapAlloc) - len(s.daemon.Log())}
		if i == 0 {
			least = now
		}
		least = resources{min(least.goroutines, now.goroutines), min(least.descriptors, now.descriptors), min(least.heap, now.heap)}
	}
	var profile bytes.Buffer
	must(s.t, pprof.WriteHeapProfile(&profile))
	must(s.t, os.WriteFile(filepath.Join(s.t.ArtifactDir(), name+".pprof"), profile.Bytes(), 0o600))
	return least
}

// forgetHistories empties what the clients keep for a failure's report, which fills slowly.
func (s *storm) forgetHistories() {
	for _, c := range s.clients {
		c.inspect(func(v *view) error {
			v.history = nil
			return nil
		})
	}
}

func total(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

func table(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%10d  %s\n", counts[name], name)
	}
	return text.String()
}
