package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func researchPython(t *testing.T) string {
	python := cmp.Or(os.Getenv("TICKD_RESEARCH_PYTHON"), "python3")
	const finds = "import importlib.util as u; assert all(map(u.find_spec, ['duckdb', 'pandas', 'pyarrow', 'pytz']))"
	if err := exec.Command(python, "-c", finds).Run(); err != nil && os.Getenv("TICKD_RESEARCH_PYTHON") == "" {
		t.Skip("install Python's duckdb, pandas, pyarrow and pytz, or set TICKD_RESEARCH_PYTHON to a Python that has them")
	}
	return python
}

func TestResearchRecipesGiveExactResultsInDuckDBAndPandas(t *testing.T) {
	t.Parallel()
	python, folder := researchPython(t), t.TempDir()
	const step = 30*time.Second + time.Nanosecond
	trade := func(steps, id int, price, size string) string { // no float holds these ids
		return venuetest.BinanceTradeAt(recordedAt.Add(time.Duration(steps)*step), "BTCUSDT", 1<<53+id, price, size)
	}
	writeRecording(t, filepath.Join(folder, "captures"), "x", recordedAt, step, []string{
		venuetest.BinanceSnapshot(1, venuetest.Levels{{"100", "1"}}, venuetest.Levels{{"101", "1"}}),
		trade(1, 1, "100.1", "0.1"), trade(2, 2, "100.300000000001", "0.2"), trade(3, 3, "100.2", "123456789.123456789012345"), trade(4, 4, "100.4", "3"),
		venuetest.BinanceDepth("BTCUSDT", 9, 9, nil, nil), trade(6, 8, "100", "1"),
	})

	page, err := filepath.Abs("../../docs/research.md")
	must(t, err)
	text, err := os.ReadFile(page)
	must(t, err)
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(text))[1]
	commands += "tickd export --out early --to '2026-01-05 14:31' captures/"
	checks := filepath.Join(filepath.Dir(page), "../test/e2e/testdata/research.py")
	for _, command := range []*exec.Cmd{exec.Command("sh", "-ec", commands), exec.Command(python, checks, page)} {
		command.Dir, command.Env = folder, append(os.Environ(), "PATH="+filepath.Dir(program(t))+":"+os.Getenv("PATH"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", strings.Join(command.Args, " "), err, output)
		}
	}
}
