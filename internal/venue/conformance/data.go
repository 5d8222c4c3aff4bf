package conformance

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// A sample is one frame of data under test.
type sample struct {
	suite suite
	Data
}

func (s sample) run(t *testing.T) {
	if !json.Valid([]byte(s.Frame)) || len(s.Want) == 0 {
		t.Fatalf("sample is %s with %d events, want JSON and at least one", s.Frame, len(s.Want))
	}
	if !t.Run("MeansTheSameInAnyLayout", s.meansTheSameInAnyLayout) {
		return
	}
	t.Run("NullIsAbsent", s.nullIsAbsent)
	t.Run("CutShortYieldsNoData", s.cutShortYieldsNoData)
	if slices.ContainsFunc(s.Want, func(e event.Event) bool { return e.Kind == event.Invalid }) {
		return
	}
	t.Run("CostsNoAllocation", s.costsNoAllocation)
	t.Run("NumbersAreExactAndUnjudged", s.numbersAreExact)
	t.Run("UnreadablePriceIsInvalid", s.unreadablePriceIsInvalid)
	t.Run("LongFiguresAreRounded", s.longFiguresAreRounded)
	t.Run("LongIDIsExact", s.longIDIsExact)
	t.Run("OddTimeKeepsTheData", s.oddTimeKeepsTheData)
}

func (s sample) meansTheSameInAnyLayout(t *testing.T) {
	for _, frame := range append(layouts(s.Frame), rewrite(s.Frame, escapeStrings)) {
		s.suite.wantEvents(t, frame, s.URL, s.Want)
		if got := s.suite.protocol().Read([]byte(frame)); s.URL == "" && got != nil {
			t.Errorf("Read(%s) = %+v, want nil for data", frame, got)
		}
	}
}

func (s sample) nullIsAbsent(t *testing.T) {
	for _, key := range s.Optional {
		s.suite.wantEvents(t, withNull(s.Frame, key), s.URL, s.Want)
	}
	parse(s.Frame).walk(func(n *node) {
		if n.key == "" {
			return
		}
		got, gotErr := s.suite.decode(withNull(s.Frame, n.key), s.URL)
		want, wantErr := s.suite.decode(without(s.Frame, n.key), s.URL)
		if !sameEvents(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("with %q null\n got %s, %v\nwant %s, %v as without it", n.key, describe(got), gotErr, describe(want), wantErr)
		}
	})
}

func (s sample) cutShortYieldsNoData(t *testing.T) {
	for end := range len(strings.TrimSpace(s.Frame)) {
		frame := s.Frame[:end]
		got, err := s.suite.decode(frame, s.URL)
		if notices := s.suite.protocol().Read([]byte(frame)); err == nil || len(got) > 0 || notices != nil {
			t.Fatalf("%s gave %s, %+v and error %v; want only an error", frame, describe(got), notices, err)
		}
	}
}

func (s sample) costsNoAllocation(t *testing.T) {
	if s.URL != "" {
		return // a REST reply is rare
	}
	var list event.List
	frame, protocol, decoder := []byte(s.Frame), s.suite.protocol(), s.suite.decoder()
	got := testing.AllocsPerRun(100, func() {
		list.Reset()
		protocol.Read(frame)
		_ = decoder.Decode(&list, frame, "") // it succeeds, as checked before
	})
	if got != 0 {
		t.Errorf("allocations for Read and Decode = %v, want 0", got)
	}
}

// wanted returns a copy of Want that may be changed.
func (s sample) wanted() []event.Event {
	events := slices.Clone(s.Want)
	for i := range events {
		events[i].Bids, events[i].Asks = slices.Clone(events[i].Bids), slices.Clone(events[i].Asks)
		events[i].Figures = slices.Clone(events[i].Figures)
	}
	return events
}

// numbers returns the prices and sizes that are not 0, a price first.
func numbers(events []event.Event) (all []*market.Decimal) {
	for i := range events {
		e := &events[i]
		all = append(all, &e.Price, &e.Size, &e.Bid.Price, &e.Bid.Size, &e.Ask.Price, &e.Ask.Size)
		for j := range e.Figures {
			all = append(all, &e.Figures[j].Decimal)
		}
		for _, side := range [][]market.Level{e.Bids, e.Asks} {
			for j := range side {
				all = append(all, &side[j].Price, &side[j].Size)
			}
		}
	}
	return slices.DeleteFunc(all, func(d *market.Decimal) bool { return d.IsZero() })
}

func holds(number market.Decimal) func(*node) bool {
	return func(n *node) bool {
		d, err := market.ParseDecimal(n.text)
		return err == nil && d.Cmp(number) == 0
	}
}

// replace puts text in each value that matches: quoted if that was, or if text could not be bare.
func (s sample) replace(match func(*node) bool, text string) string {
	return rewrite(s.Frame, func(n *node) {
		if !match(n) {
			return
		}
		if n.text = text; !json.Valid([]byte(text)) {
			n.opener = '"'
		}
	})
}

func (s sample) numbersAreExact(t *testing.T) {
	for _, old := range numbers(s.Want) {
		if parse(s.Frame).find(holds(*old)) == nil {
			continue // the adapter works it out
		}
		for _, odd := range []string{"2.5e-7", "123456789012345.678", "12.50", "0.00000074528", "-3.25"} {
			s.wantReplaced(t, *old, odd, odd)
		}
	}
}

// wantReplaced checks that text in the place of a number is read as another.
func (s sample) wantReplaced(t *testing.T, old market.Decimal, text, read string) {
	t.Helper()
	want := s.wanted()
	for _, d := range numbers(want) {
		if d.Cmp(old) == 0 {
			*d = Decimal(read)
		}
	}
	s.suite.wantEvents(t, s.replace(holds(old), text), s.URL, want)
}

func (s sample) unreadablePriceIsInvalid(t *testing.T) {
	first := s.Want[0]
	all := numbers(s.Want[:1])
	if len(all) == 0 || parse(s.Frame).find(holds(*all[0])) == nil {
		return
	}
	for _, bad := range []string{"NaN", "1,5", "1e999"} {
		frame := s.replace(holds(*all[0]), bad)
		got, err := s.suite.decode(frame, s.URL)
		want := []event.Event{{Kind: event.Invalid, Channel: first.Channel, Symbol: first.Symbol, Serial: first.Serial, Reason: bad}}
		if err != nil || len(got) != len(s.Want) || !sameEvents(got[:1], want) {
			t.Errorf("Decode(%s)\n got %s, error %v\nwant %d events, the first %s", frame, describe(got), err, len(s.Want), describe(want))
		}
	}
}

func (s sample) longIDIsExact(t *testing.T) {
	const long, low = "12345678901234567890123456", 901234567890123456
	first := s.Want[0]
	if first.ID == "" {
		return
	}
	frame := s.replace(func(n *node) bool { return n.text == first.ID }, long)
	got, err := s.suite.decode(frame, s.URL)
	if err != nil || len(got) == 0 || got[0].ID != long {
		t.Fatalf("Decode(%s) = %s, %v; want the id %s", frame, describe(got), err, long)
	}
	if serial := got[0].Serial; first.ID == strconv.FormatUint(first.Serial.Last, 10) && (serial.Last != low || serial.Series == 0) {
		t.Errorf("serial of id %s = %+v, want a series and %d", long, serial, uint64(low))
	}
}

func (s sample) oddTimeKeepsTheData(t *testing.T) {
	var scanner scan.Scanner
	isTime := func(n *node) bool {
		value, err := scanner.Parse([]byte(strconv.Quote(n.text)))
		return err == nil && s.Want[0].Time != 0 && value.Time() == s.Want[0].Time
	}
	for _, odd := range []string{"0", "-1", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "99999999999999999999999", "soon"} {
		frame, want := s.replace(isTime, odd), s.wanted()
		got, _ := s.suite.decode(frame, s.URL)
		for i := range min(len(got), len(want)) {
			// The adapter may give no time, or fall back on another in the frame.
			if got[i].Time == 0 || max(got[i].Time-want[i].Time, want[i].Time-got[i].Time) < int64(time.Hour) {
				want[i].Time = got[i].Time
			}
			if isTime(&node{text: want[i].Scope}) { // an id that is unique only with its time
				want[i].Scope = got[i].Scope
			}
		}
		s.suite.wantEvents(t, frame, s.URL, want)
	}
}
