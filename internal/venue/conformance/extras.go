package conformance

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// Spellings checks the symbols that a venue reads as others, and those that it refuses with the right one.
func Spellings(t *testing.T, v *venue.Venue, read, refused map[string]string) {
	t.Helper()
	for typed, want := range read {
		if got, err := v.Canonical(typed); got != want || err != nil {
			t.Errorf("Canonical(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, want := range refused {
		got, err := v.Canonical(typed)
		if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), ",", " ")+" ", " "+want+" ") {
			t.Errorf("Canonical(%q) = %q, %v; want an error that gives %s", typed, got, err, want)
		}
	}
}

// Sequence checks frames whose meaning depends on those before, for a Stateful decoder. After each, a
// new decoder takes over from the saved state, as in a recording that starts there.
func Sequence(t *testing.T, v *venue.Venue, symbols []string, frames []Data) {
	t.Helper()
	decoder := v.NewDecoder(venue.Options{})
	for _, data := range frames {
		var list event.List
		decoder.(venue.Selective).Select(v.Select(symbols, v.Channels))
		if err := decoder.Decode(&list, []byte(data.Frame), data.URL); (err == nil) != json.Valid([]byte(data.Frame)) || !sameEvents(list.Events, data.Want) {
			t.Fatalf("Decode(%s)\n got %s, error %v\nwant %s", data.Frame, describe(list.Events), err, describe(data.Want))
		}
		version, state := decoder.(venue.Stateful).Save()
		decoder = v.NewDecoder(venue.Options{})
		if err := decoder.(venue.Stateful).Restore(version, state); err != nil {
			t.Fatal(err)
		}
	}
}
