package metrics

import (
	"time"

	"github.com/tickd/tickd/internal/history"
)

var (
	storeWritten = describe("store_written_objects_total", "Objects written to the store, each version of a candle included.")
	storeDropped = describe("store_dropped_objects_total", "Objects left out of the store, since it was too far behind.")
	storeBehind  = describe("store_behind_seconds", "Time since the moment up to which all has been written.")
)

func (s scrape) store(source func() *history.Stats) {
	if source == nil {
		return
	}
	if stats := source(); stats != nil {
		s.counter(storeWritten, stats.Written)
		s.counter(storeDropped, stats.Dropped)
		s.gauge(storeBehind, time.Since(stats.Through).Seconds())
	}
}
