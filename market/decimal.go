package market

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"
)

// maxExponent bounds the text that a number such as 1e999999999 can expand to.
const maxExponent = 40

// A Decimal is an exact number of up to 38 digits, at most 19 of them after the point. The zero
// value is 0. Compare with Cmp, not ==: 12.5 and 12.50 are one number, written two ways.
type Decimal struct {
	// These are a udecimal.Decimal without its pointer, so the garbage collector never scans a book.
	hi, lo   uint64
	places   uint8
	negative bool
}

// NewDecimal returns units of the given decimal place, so NewDecimal(1250, 2) is 12.5. It panics if
// places is above 19.
func NewDecimal(units int64, places uint8) Decimal {
	if places > 19 {
		panic("market: a Decimal has at most 19 places")
	}
	if units < 0 {
		return Decimal{lo: -uint64(units), places: places, negative: true}
	}
	return Decimal{lo: uint64(units), places: places}
}

// ParseDecimal reads a number such as 70000.50 or 2.5e-7. It is exact, or it fails.
func ParseDecimal(text string) (Decimal, error) {
	if d, ok := parseShort(text); ok {
		return d, nil
	}
	if d, ok := parseShortScientific(text); ok {
		return d, nil
	}
	return parseAny(text)
}

func parseAny(text string) (Decimal, error) {
	parsed, err := udecimal.Parse(text)
	negative, hi, lo, places, fits := parsed.ToHiLo()
	if err != nil || !fits {
		parsed, err = udecimal.Parse(plainNotation(text))
		negative, hi, lo, places, fits = parsed.ToHiLo()
	}
	if err != nil || !fits {
		return Decimal{}, fmt.Errorf("%.50q is not a decimal of at most 38 digits, 19 after the point", text)
	}
	return Decimal{hi: hi, lo: lo, places: places, negative: negative && hi|lo != 0}, nil
}

// plainNotation rewrites text with no exponent and no trailing zeros, or returns "".
func plainNotation(text string) string {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(text), "e")
	shift := 0
	if scientific {
		var err error
		if shift, err = strconv.Atoi(exponent); err != nil || shift > maxExponent || shift < -maxExponent {
			return ""
		}
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, pointed := strings.Cut(unsigned, ".")
	if whole == "" || pointed && fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return ""
	}
	padding := strings.Repeat("0", maxExponent)
	digits, point := padding+whole+fraction+padding, maxExponent+len(whole)+shift
	whole, fraction = cmp.Or(strings.TrimLeft(digits[:point], "0"), "0"), strings.TrimRight(digits[point:], "0")
	if fraction == "" {
		return sign + whole
	}
	return sign + whole + "." + fraction
}

func (d Decimal) exact() udecimal.Decimal {
	exact, _ := udecimal.NewFromHiLo(d.negative, d.hi, d.lo, d.places) // places was checked on parsing
	return exact
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	switch {
	case d.negative:
		return -1
	case d.hi|d.lo == 0:
		return 0
	}
	return 1
}

// IsZero reports whether d is 0.
func (d Decimal) IsZero() bool { return d.hi|d.lo == 0 }

// Cmp returns -1 if d is less than e, 0 if they are equal, and 1 otherwise.
func (d Decimal) Cmp(e Decimal) int { return compare(&d, &e) }

// Add returns the exact sum or, if that has too many digits, d and false.
func (d Decimal) Add(e Decimal) (sum Decimal, ok bool) {
	if sum, ok = addShort(&d, &e); ok {
		return sum, true
	}
	negative, hi, lo, places, fits := d.exact().Add(e.exact()).ToHiLo()
	if !fits {
		return d, false
	}
	return Decimal{hi: hi, lo: lo, places: places, negative: negative && hi|lo != 0}, true
}

// Float64 returns the nearest float, for charts and estimates.
func (d Decimal) Float64() float64 {
	if d.isShort() && d.lo < 1<<53 {
		return float64(d.lo) / float64(powersOfTen[d.places]) // both are exact, so this rounds once
	}
	return d.exact().InexactFloat64()
}

// Append appends d to dst, with no exponent and no trailing zeros. Like [Decimal.AppendFixed], it
// may overwrite dst's spare capacity.
func (d Decimal) Append(dst []byte) []byte {
	if !d.isPrintable() {
		dst, _ = d.exact().AppendText(dst) // never fails
		return dst
	}
	for d.places >= 4 && d.lo%10_000 == 0 {
		d.lo, d.places = d.lo/10_000, d.places-4
	}
	for d.places > 0 && d.lo%10 == 0 {
		d.lo, d.places = d.lo/10, d.places-1
	}
	return appendShort(dst, d.lo, d.places)
}

// AppendFixed appends d with the trailing zeros that it was parsed with.
func (d Decimal) AppendFixed(dst []byte) []byte {
	if !d.isPrintable() {
		return append(dst, d.exact().StringFixed(d.places)...)
	}
	return appendShort(dst, d.lo, d.places)
}

// String returns d with no exponent and no trailing zeros.
func (d Decimal) String() string { return d.exact().String() }

// MarshalText makes d a JSON string.
func (d Decimal) MarshalText() ([]byte, error) { return d.Append(nil), nil }

// UnmarshalText reads what ParseDecimal does.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}
