package history

import (
	"slices"

	"github.com/tidwall/gjson"
)

// maxRepeats bounds how far back a trade is looked for.
const maxRepeats = 1000

// isRepeat reports whether an earlier epoch left the same trade, as when a venue answers a new
// subscription with its last ones. The first trade that is newer than all of those ends the search.
func (s *series) isRepeat(trade []byte) (bool, error) {
	if !s.mayRepeat {
		return false, nil
	}
	at, looked, overlaps := timeOf(trade, "time"), 0, false
	if at != 0 && gjson.GetBytes(trade, "id").Exists() {
		for e, err := range s.shelf.Scan(s.objects, Position{}, end, NewestFirst) {
			if looked++; err != nil || looked > maxRepeats {
				s.mayRepeat = overlaps
				return false, err
			}
			if epochOf(e.Value) == s.epoch {
				continue
			}
			if timeOf(e.Value, "time") < at {
				break
			}
			if overlaps = true; isSameTrade(e.Value, trade) {
				return true, nil
			}
		}
	}
	s.mayRepeat = overlaps
	return false, nil
}

func isSameTrade(a, b []byte) bool {
	return !slices.ContainsFunc([]string{"id", "type", "time", "exchange", "price", "size"}, func(field string) bool {
		return gjson.GetBytes(a, field).Raw != gjson.GetBytes(b, field).Raw
	})
}
