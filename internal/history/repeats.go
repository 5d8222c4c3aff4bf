package history

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// maxRepeats bounds how far back a trade is looked for.
const maxRepeats = 1000

// answerTime is how long after a gap an old trade is taken for the venue's answer to the subscription. Past it, the
// venue's clock may have been set back.
const answerTime = int64(2 * time.Second)

// isRepeat reports whether an earlier epoch left the same trade or a later one, as when a venue answers a new
// subscription with its last ones. One that the earlier epoch lost keeps its gap, so that trades stay in order.
// The first trade that is newer than all of those ends the search.
func (s *series) isRepeat(trade []byte) (bool, error) {
	if !s.mayRepeat {
		return false, nil
	}
	at, looked, overlaps := timeOf(trade, "time"), 0, false
	keepOrder := s.received-s.gapsEnd < answerTime && !mayBeOutOfOrder(trade)
	if at != 0 && gjson.GetBytes(trade, "id").Exists() {
		for e, err := range s.shelf.Scan(s.objects, Position{}, end, NewestFirst) {
			if looked++; err != nil || looked > maxRepeats {
				s.mayRepeat = overlaps
				return false, err
			}
			if epochOf(e.Value) == s.epoch {
				continue
			}
			kept := timeOf(e.Value, "time")
			if kept < at {
				break
			}
			same, isLast := isSameTrade(e.Value, trade), !overlaps
			s.caughtUp, overlaps = s.caughtUp || same && isLast, true
			mayBeOlder := kept > at || !s.caughtUp // times cannot order the trades of one moment
			if same || keepOrder && mayBeOlder {
				return true, nil
			}
		}
	}
	s.mayRepeat = overlaps
	return false, nil
}

// mayBeOutOfOrder reports whether an object can be news though it is older than the last: a print on a stock tape, one
// that is marked late, a cancel or a correction.
func mayBeOutOfOrder(object []byte) bool {
	return gjson.GetBytes(object, "type").Str != "trade" || gjson.GetBytes(object, "exchange").Exists() ||
		gjson.GetBytes(object, `flags.#(=="late")`).Exists()
}

func isSameTrade(a, b []byte) bool {
	return !slices.ContainsFunc([]string{"id", "type", "time", "exchange", "price", "size"}, func(field string) bool {
		return gjson.GetBytes(a, field).Raw != gjson.GetBytes(b, field).Raw
	})
}
