package scan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

func parse(t *testing.T, frame string) Value {
	t.Helper()
	root, err := new(Scanner).Parse([]byte(frame))
	if err != nil {
		t.Fatalf("Parse(%s): %v", frame, err)
	}
	return root
}

func FuzzParseAcceptsWhatEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e-7,true,null,"\u00e9\n"]}`, ` 7 `, `{"a":1,}`, `[1 2]`, `[01]`, `[1.]`, `{"a":tru}`, `{} [`, `{} x`,
		"{}\x00", `"\x"`, "\"\t\"", `{"a"}`, `[-]`, `"\ud800"`, "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		_, err := new(Scanner).Parse(frame)
		if want := json.Valid(frame) && utf8.Valid(frame); (err == nil) != want && !errors.Is(err, errNesting) {
			t.Errorf("Parse(%q) = %v, want valid to be %t", frame, err, want)
		}
	})
}

func TestLimitsAreNamed(t *testing.T) {
	parse(t, strings.Repeat("[", maxNesting)+strings.Repeat("]", maxNesting))
	for want, frame := range map[string]string{
		"more than 32 deep":        strings.Repeat(`{"a":`, 1_000_000),
		"more than 8388608 values": "[" + strings.Repeat("0,", maxValues) + "0]",
	} {
		if _, err := new(Scanner).Parse([]byte(frame)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one that says %q", err, want)
		}
	}
}

func TestHugeSnapshotIsReadAndItsIndexLetGo(t *testing.T) {
	const level = `["70000.50000000","1.25000000"],`
	const count = 16 << 20 / len(level)
	var list event.List
	d := &decoder{translate: func(dst *event.List, root Value, _ string) { root.Levels(dst) }}
	err := d.Decode(&list, []byte("["+strings.Repeat(level, count)+`["1","2"]]`), "")
	if got := len(list.Levels); err != nil || got != count+1 {
		t.Errorf("levels = %d, %v; want %d", got, err, count+1)
	}
	if got := cap(d.scanner.tokens); got != 0 {
		t.Errorf("tokens kept = %d, want 0", got)
	}
}

func TestKeysMatchExactlyAndOnlyAtTheirOwnDepth(t *testing.T) {
	root := parse(t, `{"x":{"m":"inner"},"M":"upper","\u006d":"lower","m":"again","":"empty","ab":"1","ac":"2"}`)
	for key, want := range map[string]string{"m": "lower", "M": "upper", "": "empty", "ac": "2", "x": "", "y": ""} {
		if got := root.Get(key).String(); got != want {
			t.Errorf("Get(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestTimesAreReadInAnyUnitOrLeftOut(t *testing.T) {
	const second = 1767623400_000000000
	for text, want := range map[string]int64{
		`1767623400`: second, `"1767623400123"`: second + 123e6, `1767623400123456`: second + 123456e3,
		`1767623400123456789`: second + 123456789, `"1767623400.1234567891"`: second + 123456789, `1767623400123.5`: second + 1235e5,
		`"2026-01-05T14:30:00.000000001Z"`: second + 1, `"2026-01-05T09:30:00-05:00"`: second,
		`0`: 0, `-1767623400`: 0, `86400000`: 0, `17676234001`: 0, `9223372036854775807`: 0, `1e400`: 0, `null`: 0, `{}`: 0, `"1767623400.x"`: 0,
		`"0001-01-01T00:00:00Z"`: 0, `"1970-01-01T00:00:00Z"`: 0, `"9999-12-31T23:59:59Z"`: 0, `"2026-13-01T00:00:00Z"`: 0,
	} {
		if got := parse(t, text).Time(); got != want {
			t.Errorf("Time of %s = %d, want %d", text, got, want)
		}
	}
}

func TestOnlyDigitsGiveASerial(t *testing.T) {
	serial := func(text string) event.Serial {
		_, serial := parse(t, text).ID()
		return serial
	}
	for text, want := range map[string]event.Serial{
		`41`: {Last: 41, Count: 1}, `"0000000000000000000041"`: {Last: 41, Count: 1},
		`999999999999999999`: {Last: 999999999999999999, Count: 1},
		`-4`:                 {}, `1e3`: {}, `"6f1c-77"`: {}, `"x123456789012345678"`: {},
	} {
		if got := serial(text); got != want {
			t.Errorf("serial of %s = %+v, want %+v", text, got, want)
		}
	}
	first, next, other := serial(`2290000001300000001`), serial(`"2290000001300000002"`), serial(`3290000001300000002`)
	if first.Series == 0 || first.Series != next.Series || next.Last != first.Last+1 || other.Series == next.Series {
		t.Errorf("serials = %+v, %+v, %+v; want two in a row, then another series", first, next, other)
	}
}

func TestDecimalKeepsItsPlaces(t *testing.T) {
	for _, text := range []string{`0.00005100`, `"0.00005100"`} {
		if got := parse(t, text).Decimal(); got.String() != "0.000051" || string(got.AppendFixed(nil)) != "0.00005100" {
			t.Errorf("%s = %s written as %s, want 0.000051 written as 0.00005100", text, got, got.AppendFixed(nil))
		}
	}
}

func TestFaultSpoilsOnlyItsOwnEvent(t *testing.T) {
	var list event.List
	err := NewDecoder(func(dst *event.List, root Value, _ string) {
		for item := range root.Items() {
			e := dst.Add(event.Trade, market.Trades, item.Get("s").Text())
			e.Price, e.Size, e.Checksum = item.Get("p").Decimal(), item.Get("q").DecimalOrZero(), uint32(item.Get("c").Int())
			item.Finish(dst)
		}
	}).Decode(&list, []byte(`[{"s":"A","p":[],"q":"x"},{"p":1},{"s":"B","p":0,"q":"","c":-1},{"s":"C","p":1,"c":"\u001b"}]`), "")

	var got []string
	for _, e := range list.Events {
		got = append(got, fmt.Sprint(e.Symbol, " ", e.Kind == event.Invalid, " ", e.Checksum, " ", e.Reason))
	}
	want := []string{
		`A true 0 field "p" is an array; want a decimal of at most 38 digits, 19 after the point`,
		`B false 4294967295 `,
		`C true 0 field "c" is "\x1b"; want a whole number`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("events = %q, want %q", got, want)
	}
	if want := `field "s" is missing; want text`; err == nil || err.Error() != want {
		t.Errorf("error = %v, want %s", err, want)
	}
}

func TestRepeatedCodesCostNoAllocation(t *testing.T) {
	root := parse(t, `[[" ",37,null,""],[],null]`)
	if got, want := root.Index(0).Codes(), []string{" ", "37", ""}; !slices.Equal(got, want) {
		t.Errorf("codes = %q, want %q", got, want)
	}
	if got := append(root.Index(1).Codes(), root.Index(2).Codes()...); got != nil {
		t.Errorf("codes of [] and null = %q, want none", got)
	}
	if got := testing.AllocsPerRun(10, func() { root.Index(0).Codes() }); got != 0 {
		t.Errorf("allocations = %v, want 0", got)
	}
}
