package problem

import (
	"time"

	"github.com/tickd/tickd/internal/history"
)

const (
	storePath = "store"
	// storeBehind is how old the newest write may be.
	storeBehind = 5 * time.Second
)

var (
	storeFailing = Declare("store_failing", Warning)
	storeHole    = Declare("store_hole", Warning)
)

// CheckStore returns the source for a store, whose stats are nil if there is none.
func CheckStore(stats func() *history.Stats) Source {
	return func(s *Survey) {
		switch store := stats(); {
		case store == nil, s.notRunning[storePath]:
		case store.Err != nil:
			s.Add(New(storeFailing, storePath, "it cannot keep history%s", because(store.Err.Error())))
		case s.Now.Sub(store.Through) > storeBehind:
			s.Add(New(storeFailing, storePath, "its disk is too slow, so the newest history is not written yet").since(store.Through))
		case s.Now.Sub(store.DroppedAt) < lossShownFor:
			s.Add(New(storeHole, storePath, "it could not keep up, and its history has a gap").since(store.DroppedAt))
		}
	}
}
