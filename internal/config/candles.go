package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

// Candles returns the channels of the intervals, each once and shortest first, or an error that names every bad one.
func Candles(typed []string) ([]*channel.Channel, error) {
	var faults []error
	candles := pickCandles(typed, func(_ int, err error) { faults = append(faults, err) })
	return candles, errors.Join(faults...)
}

// pickCandles calls refuse with the index of each interval that is bad.
func pickCandles(typed []string, refuse func(int, error)) (picked []*channel.Channel) {
	wanted := map[*channel.Channel]bool{}
	for i, one := range typed {
		interval, err := ParseDuration(one)
		switch c := channel.CandlesOf(interval); {
		case strings.HasSuffix(strings.TrimSpace(one), "M"):
			refuse(i, fmt.Errorf("the candle interval %.30q may mean months, which tickd does not have; write minutes with m", one))
		case err != nil || c == nil:
			refuse(i, fmt.Errorf("%.30q is no candle interval; write one that divides a day, from 1s to 1d, such as 5s, 1m or 4h", one))
		default:
			wanted[c] = true
		}
	}
	for _, c := range channel.Candles {
		if wanted[c] {
			picked = append(picked, c)
		}
	}
	return picked
}

func readCandles(t *feedTable, f *Feed) {
	intervals := t.texts("candles", `["1m", "1h"]`)
	f.Candles = pickCandles(values(intervals), func(i int, err error) {
		t.refuse("candles", intervals[i], err, "an interval that divides a day, such as 1m")
	})
	switch {
	case len(f.Candles) == 0, f.Venue == nil, slices.Contains(f.Channels, market.Trades):
	case slices.Contains(f.Venue.Channels, market.Trades):
		t.unsuited(t.line("candles"), `candles are made from trades; add "trades" to channels`)
	default:
		t.unsuited(t.line("candles"), "candles are made from trades, which %s does not have; remove candles", t.venue.Name)
	}
}
