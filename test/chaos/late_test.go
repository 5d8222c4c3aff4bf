package chaos

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// release is the first, which let late data through as live.
const release = "1999d97"

// sufferAlone runs the delay with no other fault. Its feeds have the default timeout and its clients
// a long backlog, so that neither a redial nor a close for slowness hides late data.
func sufferAlone(t *testing.T, v version, d delay) (*storm, error) {
	build := v.plain
	if d.hangs {
		build = v.withHangs
	}
	program := built(t, build)
	s := stormWithNoDaemon(t, seed(),
		Feed{Name: "binance", Dialect: Binance, MaxLag: maxLag, Settings: quickRedial},
		Feed{Name: "binance-quotes", Dialect: Binance, MaxLag: maxLag, Settings: quickRedial, QuotesOnly: true},
		Feed{Name: "kraken", Dialect: Kraken, MaxLag: maxLag, Settings: quickRedial},
	)
	s.maxBacklog = "4MiB"
	s.daemon = process(program)(t, s.config())
	must(t, s.addClients(All, Latest))
	return s, s.suffer(d)
}

func TestLateIsNotLive(t *testing.T) {
	// In a short run they all go at once, however few the cores, since they mostly wait.
	t.Parallel()
	var running sync.WaitGroup
	run := func(test func()) { test() }
	if *longRun == 0 {
		run = running.Go
	}
	for _, d := range delays() {
		run(func() {
			t.Run(d.name, func(t *testing.T) {
				s, err := sufferAlone(t, subject(), d)
				must(t, err)
				stale := s.Seen()[staleStatuses]
				if stale == 0 && !d.harmless {
					t.Errorf("seed %d: no stream became stale, so the fault did not bite", s.seed)
				}
				t.Logf("%d statuses were stale; the oldest value under live or quiet was %v old", stale, s.Oldest())
			})
		})
	}
	running.Wait()
}

func TestCheckerCatchesTheReleaseThatLetLateDataThrough(t *testing.T) {
	longOnly(t)
	t.Parallel()
	old, lateBreach := versionAt(release), regexp.MustCompile("and max_lag is|hung")
	for _, d := range delays() {
		t.Run(d.name, func(t *testing.T) {
			s, err := sufferAlone(t, old, d)
			// At times that release loses a trade first.
			for tries := 1; err != nil && !lateBreach.MatchString(firstLine(err)) && tries < maxTries; tries++ {
				s, err = sufferAlone(t, old, d)
			}
			switch {
			case err != nil:
				found := firstLine(err)
				if t.Log("caught:", found); !lateBreach.MatchString(found) {
					t.Errorf("want a breach like %q, got %v", lateBreach, err)
				}
			case d.harmless: // a fast machine keeps up
				t.Logf("no breach; the oldest value under live or quiet was %v old", s.Oldest())
			default:
				t.Errorf("seed %d: no breach, want one; the oldest value under live or quiet was %v old", s.seed, s.Oldest())
			}
		})
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// The delays need tickd in a process of its own, where the other long storm could not count its leaks.
func TestPromiseHoldsThroughALongStormWithDelays(t *testing.T) {
	longOnly(t)
	t.Parallel()
	quotesOnly := Feed{Name: "binance-quotes", Dialect: Binance, MaxLag: maxLag, Settings: Brisk, QuotesOnly: true}
	s := newStorm(t, process(built(t, subject().withHangs)), append(slices.Clip(feeds), quotesOnly)...)
	t.Logf("seed %d", s.seed)
	must(t, s.addClients(modes...))
	all := delays()
	for end := time.Now().Add(*longRun); time.Now().Before(end); {
		for _, i := range s.luck.Perm(len(all)) {
			// At the full pace, few connections last long enough to be late.
			s.pace = pick(s.luck, []time.Duration{faultEvery, 10 * faultEvery})
			if err := s.suffer(all[i]); err != nil {
				t.Fatalf("%s: %v", all[i].name, err)
			}
		}
		must(t, s.round())
	}
	t.Logf("seed %d: no breach; the oldest value under live or quiet was %v old\nfaults applied: %d\n%schecked:\n%s",
		s.seed, s.Oldest(), total(s.Faults()), table(s.Faults()), table(s.Seen()))
}
