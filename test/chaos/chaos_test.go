package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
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

const shortRun = 6 * time.Second

func TestMain(m *testing.M) {
	if url := os.Getenv(probeVariable); url != "" {
		if err := probe(url); err != nil {
			panic(err)
		}
		return
	}
	var err error
	if buildFolder, err = os.MkdirTemp("", "tickd"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildFolder)
	flag.Parse()
	if !isFlagSet("test.parallel") {
		testkit.Overlap(sized(4, 12))
	}
	if m.Run(); *longRun > 0 {
		fmt.Printf("faults applied in all, with no breach: %d\n", survived.Load())
	}
}

func isFlagSet(name string) (set bool) {
	flag.Visit(func(f *flag.Flag) { set = set || f.Name == name })
	return set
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
