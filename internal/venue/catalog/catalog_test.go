package catalog

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryNameAndAliasFindsItsOwnVenue(t *testing.T) {
	for _, entry := range entries {
		for _, name := range append([]string{entry.venue.Name, " " + strings.ToUpper(entry.venue.Name)}, entry.aliases...) {
			if got, found := Lookup(name); got != entry.venue || !found {
				t.Errorf("Lookup(%q) = %v, %t; want %s", name, got, found, entry.venue.Name)
			}
		}
	}
	if got, found := Lookup("nowhere"); found {
		t.Errorf("Lookup(nowhere) = %s, want none", got.Name)
	}
}

func TestEveryVenueRunsTheConformanceSuite(t *testing.T) {
	for _, name := range Names() {
		runsSuite := regexp.MustCompile(`(?s)venue/conformance".*\.Run\(t, `)
		if v, _ := Lookup(name); v.Binary { // the suite is for JSON
			runsSuite = regexp.MustCompile(`func Fuzz`)
		}
		folder, _, _ := strings.Cut(name, "-") // a venue's markets share one
		tests, _ := filepath.Glob(filepath.Join("..", folder, "*_test.go"))
		if !slices.ContainsFunc(tests, func(path string) bool {
			source, err := os.ReadFile(path)
			return err == nil && runsSuite.Match(source)
		}) {
			t.Errorf("venue %s has the tests %v, want one that calls conformance.Run or, if it is binary, fuzzes it", name, tests)
		}
	}
}
