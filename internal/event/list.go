package event

import (
	"slices"

	"github.com/tickd/tickd/market"
)

// A List collects events, and owns the memory of their levels so that it can be used again.
type List struct {
	Events []Event
	// Levels is where Bids and Asks live: append a side's levels, then take LevelsFrom its start.
	Levels []market.Level
}

// Add appends an event and returns it to be filled in, which must happen before the next Add.
func (l *List) Add(kind Kind, channel market.Channel, symbol string) *Event {
	l.Events = slices.Grow(l.Events, 1)[:len(l.Events)+1] // which Truncate and Reset leave zero
	e := &l.Events[len(l.Events)-1]
	e.Kind, e.Channel, e.Symbol = kind, channel, symbol
	return e
}

// Truncate keeps the first n events.
func (l *List) Truncate(n int) { l.Events = slices.Delete(l.Events, n, len(l.Events)) }

// LevelsFrom returns the levels appended since Levels had the length start.
func (l *List) LevelsFrom(start int) []market.Level {
	return l.Levels[start:len(l.Levels):len(l.Levels)]
}

// Reset empties the list. It keeps its memory, unless a rare large frame made that grow.
func (l *List) Reset() {
	const keptEvents, keptLevels = 1 << 10, 1 << 14
	if cap(l.Events) > keptEvents || cap(l.Levels) > keptLevels {
		*l = List{}
	}
	clear(l.Events) // or they would keep their frames alive
	l.Events, l.Levels = l.Events[:0], l.Levels[:0]
}
