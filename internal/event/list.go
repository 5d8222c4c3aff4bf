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

	figures []Figure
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

// AddFigures appends an event with a copy of the figures, which are in the order of the channel's fields.
func (l *List) AddFigures(channel market.Channel, symbol string, time int64, figures ...Figure) {
	start := len(l.figures)
	l.figures = append(l.figures, figures...)
	e := l.Add(Figures, channel, symbol)
	e.Time, e.Figures = time, l.figures[start:len(l.figures):len(l.figures)]
}

// AddAbsence appends the word that an instrument has no figures on the channel, as a dated future has no funding.
func (l *List) AddAbsence(channel market.Channel, symbol string) {
	e := l.Add(Untrusted, channel, symbol)
	e.Repairing, e.Reason = true, "the venue gives no such figure for this instrument"
}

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
	l.Events, l.Levels, l.figures = l.Events[:0], l.Levels[:0], l.figures[:0]
}
