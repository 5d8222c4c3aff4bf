package chaos

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A mutant is tickd with one line changed, and the breach that must give it away.
type mutant struct{ name, file, line, broken, breach string }

// One defect can break several rules: a trade lost with no gap also spoils its candle. A world ends at
// its first breach, so the rule in question gets this many tries to be the first.
const maxTries = 8

// Only the first is part of a short run.
var mutants = []mutant{
	{"no gap for skipped ids", "internal/validate/serials.go", "t.gap(reason, missing-s.last.Last)", "_ = reason", "lost with no gap"},
	{"gap miscounted", "internal/validate/serials.go", "t.gap(reason, missing-s.last.Last)", "t.gap(reason, missing-s.last.Last+1)", "but gaps counted"},
	{"repeated trades delivered", "internal/validate/keys.go", "case seen:", "case false:", "came again or out of order"},
	{"book sequence not checked", "internal/validate/replica.go", "case follows(e, r.seq, rest):", "case e.Seq > r.seq:", "never had this book"},
	{"checksum not checked", "internal/validate/replica.go", "sum != e.Checksum {", "sum != e.Checksum && false {", "never had this book"},
	{"resume off by one", "broadcast/seats.go", "s.chunks.after(after)", "s.chunks.after(after - 1)", "seq went from"},
	{
		"old quotes stay live", "internal/validate/output.go", "if status != s.told && s.isServed() {",
		"if status != s.told && s.isServed() && (s.channel.Name != market.Quotes || s.told.State != market.Live) {", "is still live|is older than",
	},
	{"candles blind to gaps", "internal/validate/candles.go", "c.Lose(out, reach, c.checker().serials.known)", "_ = reach", "is marked complete"},
	{"candles complete from any start", "internal/candle/series.go", "Holed: inHole || start <= s.HoleEnd}", "Holed: inHole}", "is marked complete"},
	{"unfit source stays consolidated", "broadcast/best.go", " || !s.status.State.Actionable() || s.value.seq == 0 {", " {", "consolidated quote holds its price"},
	{"books never resynced", "feed/resync.go", "c.requests.resubscribe(again)", "_ = again", "has not come back to live"},
}

func TestCheckerCatchesABrokenBuild(t *testing.T) {
	t.Parallel()
	for i, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			source := m.source(t) // even in a short run, so that a mutant cannot go out of date unseen
			if i > 0 && *longRun == 0 {
				t.Skip("run make chaos")
			}
			program, err := compile(root, map[string]string{m.file: source})
			must(t, err)
			for range maxTries {
				if m.isCaughtInAStorm(t, program) {
					return
				}
			}
			t.Errorf("%d storms each ended in another breach, want %q", maxTries, m.breach)
		})
	}
}

// isCaughtInAStorm reports whether the storm's first breach is the mutant's own. It fails the test if there is none.
func (m mutant) isCaughtInAStorm(t *testing.T, program string) bool {
	s := newStorm(t, process(program), feeds...)
	defer func() { _ = s.daemon.Stop() }() // a broken build may end in any way
	err := s.addClients(modes...)
	if err == nil {
		err = s.rage(2 * time.Minute)
	}
	if err == nil {
		t.Fatalf("seed %d: no breach after %d faults, want %q", s.seed, total(s.Faults()), m.breach)
	}
	t.Logf("caught after %d faults: %s", total(s.Faults()), firstLine(err))
	return regexp.MustCompile(m.breach).MatchString(firstLine(err))
}

func (m mutant) source(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(root, m.file))
	must(t, err)
	if n := strings.Count(string(text), m.line); n != 1 {
		t.Fatalf("%s has %q %d times, want once; bring the mutant up to date", m.file, m.line, n)
	}
	return strings.Replace(string(text), m.line, m.broken, 1)
}
