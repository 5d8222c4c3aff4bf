package scan

import (
	"strings"
	"testing"
)

func TestFigureWithTooManyDigitsIsRoundedToTheNearest(t *testing.T) {
	for text, want := range map[string]string{
		`"1200.01000000309"`:                         "1200.01000000309",
		`1.2345678901234567e-7`:                      "0.0000001234567890123",
		`-8.700000000000001e-6`:                      "-0.0000087",
		`"0.00000000000000000005"`:                   "0.0000000000000000001",
		`"-0.00000000000000000005"`:                  "-0.0000000000000000001",
		`"-0.000000000000000000049"`:                 "0",
		`"0.99999999999999999999"`:                   "1",
		`5e-324`:                                     "0",
		`1e-999999999`:                               "0",
		`"999999999999999999999999999999.123456789"`: "999999999999999999999999999999.12345679",
		`1e39`:                                  "",
		`1e999999999`:                           "",
		`"1/3"`:                                 "",
		`"0x1p-90"`:                             "",
		`"NaN"`:                                 "",
		`true`:                                  "",
		`"0.` + strings.Repeat("1", 2000) + `"`: "",
	} {
		var s Scanner
		value, err := s.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := value.Figure().Decimal.String()
		if s.Fault() != nil {
			got = ""
		}
		if got != want {
			t.Errorf("Figure of %.50s = %q, want %q", text, got, want)
		}
	}
}

func TestHalfIsExactWhereItFits(t *testing.T) {
	for text, want := range map[string]string{
		`"0"`: "0", `"1"`: "0.5", `"1000.10"`: "500.05", `"-13"`: "-6.5", `1.1e3`: "550", `"1.0000000000000000003"`: "0.5000000000000000002",
	} {
		value, _ := new(Scanner).Parse([]byte(text))
		if got := value.OptionalHalf().Decimal.String(); got != want {
			t.Errorf("half of %s = %s, want %s", text, got, want)
		}
	}
}
