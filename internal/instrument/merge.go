package instrument

import (
	"fmt"
	"slices"
	"time"
)

// A Merger tells delistings from lists that came short. The zero value is ready.
type Merger struct {
	// missed are the symbols that the last list lacked.
	missed map[string]bool
}

// Unsure reports whether an instrument is kept only until another list confirms that it is gone.
func (m *Merger) Unsure() bool { return len(m.missed) > 0 }

// Merge returns the list to go by, given the one in force, which may be nil, and a fresh one. What is new
// always counts. An instrument ends when it has expired, is marked as not trading, or is missing twice
// in a row. If that would end too many at once none ends, and the error says so.
func (m *Merger) Merge(known, fresh *List, now time.Time) (*List, error) {
	if known == nil {
		return fresh, nil
	}
	var trading int
	var lost []Instrument
	for _, old := range known.All {
		if old.Trading && (old.Expires.IsZero() || old.Expires.After(now)) {
			if trading++; !fresh.Trades(old.Symbol) {
				lost = append(lost, old)
			}
		}
	}
	missedBefore := m.missed
	m.missed = map[string]bool{}
	var err error
	if n := len(lost); n > 1 && 2*n >= trading || n > max(2, trading/10) {
		err = fmt.Errorf("it lacks %d of the %d instruments that were trading, such as %s, so it is taken to be cut short", n, trading, lost[0].Symbol)
	} else {
		lost = slices.DeleteFunc(lost, func(old Instrument) bool { return fresh.Get(old.Symbol) != nil || missedBefore[old.Symbol] })
		for _, old := range lost {
			m.missed[old.Symbol] = true
		}
	}
	if len(lost) > 0 {
		fresh = NewList(fresh.Venue, append(lost, fresh.All...))
	}
	return fresh, err
}
