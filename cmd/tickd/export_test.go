package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportListsItsTablesAndReplacesThemOnlyIfTold(t *testing.T) {
	out := filepath.Join(t.TempDir(), "new", "tables")
	export := func(flags ...string) result {
		return tickd(t, append([]string{"export", "--out", out, "--format", "CSV", "--venue", "binance", "--symbols", "btc/usdt", "testdata/binance.jsonl"}, flags...)...)
	}
	listing := func(lines ...string) string {
		return out + string(filepath.Separator) + strings.Join(lines, "\n"+out+string(filepath.Separator)) + "\n"
	}
	export().expect(t, result{stdout: listing("trades.csv: 3 rows", "quotes.csv: 1 row", "books.csv: 0 rows", "status.csv: 9 rows"), stderr: "1 rejected"})
	export().expect(t, result{code: exitUsage, stderr: "(trades.csv, quotes.csv, books.csv, status.csv); name another folder, or add --overwrite"})

	if err := os.WriteFile(filepath.Join(out, "notes.csv"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	export("--overwrite", "--channels", "quotes").expect(t, result{stdout: listing("quotes.csv: 1 row", "status.csv: 3 rows")})
	left, _ := filepath.Glob(filepath.Join(out, "*"))
	if got, want := strings.Join(left, "\n")+"\n", listing("notes.csv", "quotes.csv", "status.csv"); got != want {
		t.Errorf("the folder has\n%swant\n%s", got, want)
	}
}

func TestExportSaysWhatIsWrongWithItsFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"":                        "--out is missing",
		"--out trades.csv":        "name a folder",
		"--out x --format xlsx":   "use parquet or csv",
		"--out x --book-every 5":  "as in 100ms",
		"--out x --book-every 0s": "as in 100ms",
		"--out x --book-depth 0":  "1 or more",
		"--out x --from noon":     `--from is "noon"`,
		"--out " + t.TempDir():    "--venue is missing",
	} {
		tickd(t, strings.Fields("export testdata/binance.jsonl "+flags)...).expect(t, result{code: exitUsage, stderr: want})
	}
	tickd(t, "export", "--out", save(t, "file", ""), "testdata/binance.jsonl").expect(t, result{code: exitFailure, stderr: "cannot make the folder"})
}
