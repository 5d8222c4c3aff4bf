package catalog

import (
	"fmt"
	"strings"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/generic"
)

// Restore returns the venue that a recording was made with, given its Name and Definition.
func Restore(name string, definition []byte) (*venue.Venue, error) {
	if name == generic.Name {
		return generic.Restore(definition)
	}
	if v, ok := Lookup(name); ok {
		return v, nil
	}
	return nil, fmt.Errorf("unknown venue %.60q; this tickd has %s and %s", name, strings.Join(Names(), ", "), generic.Name)
}
