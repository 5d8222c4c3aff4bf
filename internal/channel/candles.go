package channel

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/market"
)

const day = 24 * time.Hour

// Candles lists a channel for each interval that divides a day, shortest first. They are not in Table,
// since no venue is asked for them. Each is a log: a subscriber needs every final candle and revision.
var Candles = func() (all []*Channel) {
	for interval := time.Second; interval <= day; interval += time.Second {
		if day%interval == 0 {
			all = append(all, &Channel{Name: market.Channel("candles-" + SpellInterval(interval)), Type: "candle", Keeps: Log, Interval: interval})
		}
	}
	return all
}()

var candlesByName = func() map[market.Channel]*Channel {
	byName := map[market.Channel]*Channel{}
	for _, c := range Candles {
		byName[c.Name] = c
	}
	return byName
}()

// CandlesOf returns the channel of that interval, or nil if there can be none.
func CandlesOf(interval time.Duration) *Channel {
	if i := slices.IndexFunc(Candles, func(c *Channel) bool { return c.Interval == interval }); i >= 0 {
		return Candles[i]
	}
	return nil
}

// SpellInterval writes whole seconds in the largest unit that leaves no fraction: 90s, 5m, 1d.
func SpellInterval(interval time.Duration) string {
	switch {
	case interval%day == 0:
		return fmt.Sprintf("%dd", interval/day)
	case interval%time.Hour == 0:
		return fmt.Sprintf("%dh", interval/time.Hour)
	case interval%time.Minute == 0:
		return fmt.Sprintf("%dm", interval/time.Minute)
	}
	return fmt.Sprintf("%ds", interval/time.Second)
}

// WithCandles returns the names of all that a feed serves.
func WithCandles(names []market.Channel, candles []*Channel) []market.Channel {
	names = slices.Clip(names)
	for _, c := range candles {
		names = append(names, c.Name)
	}
	return names
}
