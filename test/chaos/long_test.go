package chaos

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

const (
	// The long storm goes on until it has applied leastFaults for each leastSpan that it was to last.
	leastFaults, leastSpan = 100_000, 3 * time.Minute
	// Checking values takes most of the CPU. So its worlds have calmer markets, in which more frames are spoilt.
	longWorlds, longStepEvery, longSpoilt = 8, 50 * time.Millisecond, 5
)

// storms run at once, each with a daemon of its own in this process.
type storms []*storm

func (all storms) each(t *testing.T, do func(*storm) error) {
	var running sync.WaitGroup
	for _, s := range all {
		running.Go(func() {
			if err := do(s); err != nil {
				t.Error(err)
			}
		})
	}
	if running.Wait(); t.Failed() {
		t.FailNow()
	}
}

func (all storms) sum(counts func(*World) map[string]int) map[string]int {
	sums := map[string]int{}
	for _, s := range all {
		for name, n := range counts(s.World) {
			sums[name] += n
		}
	}
	return sums
}

func (all storms) faults() int { return total(all.sum((*World).Faults)) }

// rage runs whole rounds until the span has passed and there have been so many faults, or any storm has a breach.
func (all storms) rage(t *testing.T, span time.Duration, faults int) {
	end := time.Now().Add(span)
	all.each(t, func(s *storm) (err error) {
		for err == nil && !t.Failed() && (time.Now().Before(end) || all.faults() < faults) {
			err = s.round()
		}
		return err
	})
}

func TestPromiseHoldsThroughALongStormAndNothingLeaks(t *testing.T) {
	longOnly(t)
	seed, all := seed(), storms{}
	t.Logf("seed %d", seed)
	for i := range uint64(longWorlds) {
		s := newSeededStorm(t, seed+i, daemontest.Start, feeds...)
		if i > 0 { // one keeps the usual market and faults, so that its books are seldom out of sync
			s.every.Store(int64(longStepEvery))
			s.spoilt = longSpoilt
		} else if *longRun >= time.Minute {
			s.fillTradeMemory()
		}
		all = append(all, s)
	}
	all.each(t, func(s *storm) error { return s.addClients(modes...) })

	began, warmUp := time.Now(), *longRun/6
	all.rage(t, warmUp, 0)
	raged := time.Since(began)
	before, early := all.resources(t, "before", resources{}), all.faults()
	began = time.Now()
	all.rage(t, *longRun-warmUp, int(leastFaults*longRun.Seconds()/leastSpan.Seconds()))
	raged += time.Since(began)
	allowed := resources{before.goroutines, before.descriptors, before.heap + len(all)*heapSlack}
	after := all.resources(t, "after", allowed)

	t.Logf("seed %d: no breach in %v\nfaults applied: %d, of which %d in the warm-up\n%schecked:\n%sbefore: %v\nafter:  %v",
		seed, raged.Round(time.Second), all.faults(), early, table(all.sum((*World).Faults)), table(all.sum((*World).Seen)), before, after)
	if !after.within(allowed) {
		t.Errorf("the run ended with %v, want no more than the %v that it began with", after, before)
	}
}

// fillTradeMemory takes the feeds that remember trade ids to their bound of 200,000, which at the
// market's pace would take an hour. In a calmer world or a short run, that memory grows well within heapSlack.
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

// heapSlack is for a daemon's buffers, which grow to the largest burst that they have met.
const heapSlack = 2 << 20

// resources are the whole process's. The worlds' share does not grow.
type resources struct{ goroutines, descriptors, heap int }

func (r resources) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %.1f MiB of heap", r.goroutines, r.descriptors, float64(r.heap)/(1<<20))
}

func (r resources) within(limit resources) bool {
	return r.goroutines <= limit.goroutines && r.descriptors <= limit.descriptors && r.heap <= limit.heap
}

// endRotation disables the feed with a max_age until the next round ends, since it has one connection or two
// from moment to moment. It must first come down to one, so that this hides no leak.
func (s *storm) endRotation() {
	for _, v := range s.venues {
		if strings.Contains(v.Settings, "max_age") {
			testkit.Eventually(s.t, v.Name+" has one connection", func() (one bool) {
				v.locked(func() { one = len(v.openLines()) == 1 })
				return one
			})
			s.removed[v] = true
		}
	}
	s.reload(s.config(), http.StatusOK)
}

// resources samples for some seconds, since feeds fetch and redial even in a calm. It takes the lower quartile of the
// counts, whose least is a moment between a close and a redial, and the least heap. Given a goal, it waits for that
// until an idle REST connection would have been closed. It leaves a heap profile of that name, which go test keeps
// if given -artifacts.
func (all storms) resources(t *testing.T, name string, goal resources) (usual resources) {
	const samples = 40
	for _, s := range all {
		s.endRotation()
	}
	var goroutines, descriptors []int
	quartile := func(counts []int) int {
		newest := slices.Sorted(slices.Values(counts[max(0, len(counts)-samples):]))
		return newest[len(newest)/4]
	}
	usual.heap = math.MaxInt
	for i := 0; i < samples || i < 35*samples && goal != (resources{}) && !usual.within(goal); i++ {
		time.Sleep(50 * time.Millisecond)
		open, err := os.ReadDir("/dev/fd")
		must(t, err)
		goroutines, descriptors = append(goroutines, runtime.NumGoroutine()), append(descriptors, len(open))
		usual.goroutines, usual.descriptors = quartile(goroutines), quartile(descriptors)
		if i%10 == 0 {
			usual.heap = min(usual.heap, all.heap())
		}
	}
	all.each(t, (*storm).Err)
	var profile bytes.Buffer
	must(t, pprof.WriteHeapProfile(&profile))
	must(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".pprof"), profile.Bytes(), 0o600))
	return usual
}

// heap leaves out the daemons' logs, and what the clients keep for a failure's report.
func (all storms) heap() int {
	for _, s := range all {
		for _, c := range s.clients {
			c.inspect(func(v *view) error {
				v.history = nil
				return nil
			})
		}
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	heap := int(memory.HeapAlloc)
	for _, s := range all {
		heap -= len(s.daemon.Log())
	}
	return heap
}
