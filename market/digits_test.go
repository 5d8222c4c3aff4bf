package market

import (
	"strconv"
	"testing"
)

func FuzzQuickWaysAgreeWithTheLibrary(f *testing.F) {
	for _, coefficient := range []uint64{0, 1, 10, 1050, 99_999_999, 1e8, 123_456_789_000, 1e16 - 1, 1e16, 1<<64 - 1} {
		for places := range uint8(20) {
			f.Add(coefficient, places, coefficient*10+uint64(places%2), places+1, "0."+strconv.FormatUint(coefficient, 10))
		}
	}
	for _, text := range []string{"", ".", "1.", ".1", "1.2.3", "007", "0.00", "-1", "1e3", "8.17E+4", "-8.70e-6", "10e-20", "1e-20", "1e19", "2e19", "-0e1", "1e", "9999999999999999999"} {
		f.Add(uint64(0), uint8(0), uint64(0), uint8(0), text)
	}
	f.Fuzz(func(t *testing.T, a uint64, aPlaces uint8, b uint64, bPlaces uint8, text string) {
		d, e := Decimal{lo: a, places: aPlaces % 20}, Decimal{lo: b, places: bPlaces % 20}
		if a == 0 {
			d.places = 0 // as parsing leaves it
		}
		fixed := d.exact().StringFixed(d.places)
		got := string(d.AppendFixed(append(d.Append([]byte("x")), ' ')))
		if want := "x" + d.exact().String() + " " + fixed; got != want {
			t.Errorf("%d with %d places is written %q, want %q", a, d.places, got, want)
		}
		if got, want := d.Cmp(e), d.exact().Cmp(e.exact()); got != want {
			t.Errorf("%v.Cmp(%v) = %d, want %d", d, e, got, want)
		}
		for _, quick := range []func(string) (Decimal, bool){parseShort, parseShortScientific} {
			got, ok := quick(text)
			if want, err := parseAny(text); ok && (err != nil || got != want) {
				t.Errorf("%q is parsed as %#v, want %#v (%v)", text, got, want, err)
			}
		}
	})
}
