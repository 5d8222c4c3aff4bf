package market_test

import (
	"math/big"
	"strings"
	"testing"

	"github.com/tickd/tickd/market"
)

func decimal(t *testing.T, text string) market.Decimal {
	t.Helper()
	d, err := market.ParseDecimal(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestNewDecimalPlacesThePoint(t *testing.T) {
	for want, got := range map[string]market.Decimal{
		"12.5": market.NewDecimal(1250, 2), "0": market.NewDecimal(0, 9), "-0.0001": market.NewDecimal(-1, 4),
		"-9223372036.854775808": market.NewDecimal(-1<<63, 9), "500": market.NewDecimal(500_000_000_000, 9),
	} {
		if got.String() != want || got.Cmp(decimal(t, want)) != 0 {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestDecimalIsExactAndPrintsPlainly(t *testing.T) {
	nines := strings.Repeat("9", 19)
	for text, want := range map[string]string{
		"70000.50000000": "70000.5", "100": "100", "007.0": "7", "-0.00": "0", "-1.50": "-1.5",
		"2.5e-7": "0.00000025", "1E+3": "1000", "-12.5e1": "-125", "0e5": "0", "1e-19": "0.0000000000000000001",
		"123456789012345.678": "123456789012345.678", nines + "." + nines: nines + "." + nines,
		"1.5000000000000000000000000":                        "1.5",
		"123456789012345678901234567890.0000000000000000000": "123456789012345678901234567890",
	} {
		if got, err := market.ParseDecimal(text); err != nil || got.String() != want || string(got.Append(nil)) != want {
			t.Errorf("ParseDecimal(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestWhatCannotBeExactIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "-", ".", ".5", "5.", "1.2.3", "1,5", " 1", "NaN", "Infinity", "0x10", "1e", "e5", "--1",
		"1e-20", "1e39", "1e999999999", strings.Repeat("9", 40), strings.Repeat("1", 100_000),
	} {
		if got, err := market.ParseDecimal(text); err == nil || len(err.Error()) > 200 {
			t.Errorf("ParseDecimal(%.50q) = %s, %v; want a short error", text, got, err)
		}
	}
}

func TestDecimalRemembersItsPlaces(t *testing.T) {
	if d := decimal(t, "0.00005100"); string(d.AppendFixed(nil)) != "0.00005100" || d.Float64() != 0.000051 {
		t.Errorf("got %v written as %s, want 0.000051 written as 0.00005100", d.Float64(), d.AppendFixed(nil))
	}
}

func FuzzDecimalAgreesWithBigRat(f *testing.F) {
	for _, pair := range [][2]string{
		{"18446744073709551615", "1"}, {"9999999999999999999", "0.01"},
		{"12.5", "12.50"}, {"-1", "1"}, {"-2", "-1"}, {"0", "-0.0"}, {"9.99", "10"}, {"2.5e-7", "0.0000003"},
		{"18446744073709551616", "18446744073709551615"}, {strings.Repeat("9", 38), "0.0000000000000000001"},
	} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, errX := market.ParseDecimal(a)
		y, errY := market.ParseDecimal(b)
		if errX != nil || errY != nil {
			return
		}
		exactX, okX := new(big.Rat).SetString(a)
		exactY, okY := new(big.Rat).SetString(b)
		if !okX || !okY {
			t.Fatalf("%q and %q gave %s and %s, want an error", a, b, x, y)
		}
		if printed, _ := new(big.Rat).SetString(x.String()); printed.Cmp(exactX) != 0 || x.Sign() != exactX.Sign() {
			t.Errorf("%q = %s with sign %d, want %s", a, x, x.Sign(), exactX)
		}
		if got, want := x.Cmp(y), exactX.Cmp(exactY); got != want {
			t.Errorf("Cmp(%s, %s) = %d, want %d", a, b, got, want)
		}
		sum, fits := x.Add(y)
		if got, _ := new(big.Rat).SetString(sum.String()); fits && got.Cmp(exactY.Add(exactX, exactY)) != 0 || !fits && len(x.AppendFixed(y.AppendFixed(nil))) < 38 {
			t.Errorf("%s + %s = %s, %t; want %s", a, b, sum, fits, exactY)
		}
	})
}
