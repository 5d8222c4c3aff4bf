package decode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A released format is read for good. Add a folder for a new version, and never change a sample.
func TestEveryReleasedFormatIsStillRead(t *testing.T) {
	folders, _ := filepath.Glob("testdata/v*")
	if len(folders) == 0 {
		t.Fatal("no sample was found")
	}
	for _, folder := range folders {
		want, err := os.ReadFile(filepath.Join(folder, "decoded.txt"))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := Run(t.Context(), &got, Options{Paths: []string{folder}, Warn: func(string) {}}); err != nil || got.String() != string(want) {
			t.Errorf("%s gave %v and\n%swant\n%s", folder, err, &got, want)
		}
	}
}

func TestFormatFromALaterReleaseIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "later.jsonl")
	if err := os.WriteFile(path, []byte(`{"time":"2026-01-05T14:00:00Z","kind":"recording","version":3,"feed":[]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Run(t.Context(), new(strings.Builder), Options{Paths: []string{path}}); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("error = %v, want one that names format 3", err)
	}
}
