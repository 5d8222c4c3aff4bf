package feed

import (
	"errors"

	"github.com/tickd/tickd/supervise"
)

// ErrMoving, as the cause of a source's end, is the reason that its subscribers are given.
var ErrMoving = errors.New("the feed is moving to another node")

// A Source is a connection to a venue, or a replay of one.
type Source interface {
	supervise.Service
	// Update reports whether the settings could be applied without a restart.
	Update(Options) bool
	Status() Status
}
