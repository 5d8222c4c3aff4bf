package catalog

import (
	"testing"

	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

func TestEveryVenueIsRestoredFromItsNameAndDefinition(t *testing.T) {
	described, err := generic.New(generic.Spec{Format: generic.Format{Layouts: map[market.Channel]generic.Layout{
		market.Trades: {Match: []string{"p = *"}, Fields: map[string]string{"symbol": "s", "price": "p", "size": "q"}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Restore(described.Name, described.Definition); got != described {
		t.Errorf("Restore(generic) = %v, %v; want %v", got, err, described)
	}
	for _, entry := range entries {
		if got, err := Restore(entry.venue.Name, entry.venue.Definition); got != entry.venue {
			t.Errorf("Restore(%s) = %v, %v; want the venue", entry.venue.Name, got, err)
		}
	}
	for name, definition := range map[string]string{"nowhere": "", generic.Name: "{}"} {
		if got, err := Restore(name, []byte(definition)); err == nil {
			t.Errorf("Restore(%s, %q) = %v, want an error", name, definition, got)
		}
	}
}
