package instrument_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/instrument"
)

var now = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// listOf has an instrument for each letter. A small one is not trading, a digit has expired, and Y and Z
// are of a kind of their own.
func listOf(letters string) *instrument.List {
	var all []instrument.Instrument
	for _, r := range letters {
		in := instrument.Instrument{Symbol: strings.ToUpper(string(r)), Trading: r < 'a'}
		if r <= '9' {
			in.Expires = now
		}
		if in.Symbol >= "Y" {
			in.Kind = instrument.Perpetual
		}
		all = append(all, in)
	}
	return instrument.NewList("v", all)
}

func TestOnlyASoundListEndsAnInstrument(t *testing.T) {
	for name, steps := range map[string][][2]string{ // a list, and what then trades
		"missing twice":     {{"ABC", "ABC"}, {"ABD", "ABCD"}, {"ABD", "ABD"}},
		"missing once":      {{"ABC", "ABC"}, {"AB", "ABC"}, {"ABC", "ABC"}, {"AB", "ABC"}},
		"marked":            {{"ABC", "ABC"}, {"ABc", "AB"}},
		"expired":           {{"A12345", "12345A"}, {"A", "A"}},
		"over half":         {{"ABC", "ABC"}, {"AD", "ABCD short"}, {"AD", "ABCD short"}, {"AD", "ABCD short"}},
		"over a tenth":      {{"ABCDEFGHIJ", "ABCDEFGHIJ"}, {"ABCDEFG", "ABCDEFGHIJ short"}, {"ABCDEFG", "ABCDEFGHIJ short"}},
		"all of one kind":   {{"ABCDEFYZ", "ABCDEFYZ"}, {"ABCDEF", "ABCDEFYZ short"}, {"ABCDEF", "ABCDEFYZ short"}},
		"many marked":       {{"ABCDEFGHIJ", "ABCDEFGHIJ"}, {"ABCDEFGhij", "ABCDEFG"}},
		"maintenance":       {{"ABCD", "ABCD"}, {"abcd", "ABCD short"}, {"abcd", "ABCD short"}},
		"short is no proof": {{"ABCD", "ABCD"}, {"A", "ABCD short"}, {"ABC", "ABCD"}},
	} {
		var merger instrument.Merger
		var known *instrument.List
		for i, step := range steps {
			var err error
			known, err = merger.Merge(known, listOf(step[0]), now)
			got := ""
			for _, in := range known.All {
				if in.Trading {
					got += in.Symbol
				}
			}
			if err != nil {
				got += " short"
			}
			if got != step[1] {
				t.Errorf("%s: after list %d, got %s, want %s", name, i+1, got, step[1])
			}
		}
	}
}

func TestDemandLingersAMinuteAfterTheLastNodeHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var board instrument.Board
		after := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			if got := fmt.Sprint(board.Demand("x")); got != want {
				t.Errorf("named and lingering = %s, want %s", got, want)
			}
		}
		board.Ask("x", instrument.Local, []string{"B", "A"})
		board.Ask("x", "edge", []string{"C", "B"})
		after(0, "[B A C] []")
		board.Ask("x", instrument.Local, []string{"A"})
		after(14*time.Second, "[B A C] []")
		after(time.Second, "[A] [B C]") // the edge has gone silent
		after(59*time.Second, "[A] [B C]")
		after(time.Second, "[A] []")
	})
}
