package feed

import (
	"github.com/tickd/tickd/supervise"
)

// A Source is a connection to a venue, or a replay of one.
type Source interface {
	supervise.Service
	// Update reports whether the settings could be applied without a restart.
	Update(Options) bool
	Status() Status
}
