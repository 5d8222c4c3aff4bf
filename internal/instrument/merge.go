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
	trading := slices.DeleteFunc(slices.Clone(known.All), func(old Instrument) bool {
		return !old.Trading || !old.Expires.IsZero() && !old.Expires.After(now)
	})
	lost := slices.DeleteFunc(slices.Clone(trading), func(old Instrument) bool { return fresh.Trades(old.Symbol) })
	missedBefore := m.missed
	m.missed = map[string]bool{}
	var err error
	if isMost(len(lost), len(trading)) || lacksMany(fresh, trading) {
		err = fmt.Errorf("it lacks %d of the %d instruments that were trading, such as %s, so it is taken to be cut short", len(lost), len(trading), lost[0].Symbol)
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

func isMost(some, all int) bool { return some > 1 && 2*some >= all }

// lacksMany judges each kind by itself. A venue may list each in a reply of its own, and all of its perpetuals
// can be a small share beside its options.
func lacksMany(fresh *List, trading []Instrument) bool {
	all, missing := map[Kind]int{}, map[Kind]int{}
	for i := range trading {
		if all[trading[i].Kind]++; fresh.Get(trading[i].Symbol) == nil {
			missing[trading[i].Kind]++
		}
	}
	for kind, n := range missing {
		if isMost(n, all[kind]) || n > max(2, all[kind]/10) {
			return true
		}
	}
	return false
}
