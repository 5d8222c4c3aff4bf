package market

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Nearly every number on a venue's wire is unsigned and fits in 64 bits. This file has the quick
// ways with those; udecimal does the rest, and a fuzz target holds the two against each other.

// shortDigits always fit in 64 bits.
const shortDigits = 19

var powersOfTen = func() (powers [shortDigits + 1]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, power*10 {
		powers[i] = power
	}
	return powers
}()

func (d *Decimal) isShort() bool { return d.hi == 0 && !d.negative }

func parseShort(text string) (d Decimal, ok bool) {
	if text == "" || len(text) > shortDigits {
		return d, false
	}
	var coefficient uint64
	places := 0
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			coefficient = coefficient*10 + uint64(digit)
		} else if text[i] == '.' && places == 0 && i > 0 && i < len(text)-1 {
			places = len(text) - 1 - i
		} else {
			return d, false
		}
	}
	if coefficient == 0 {
		places = 0
	}
	return Decimal{lo: coefficient, places: uint8(places)}, true
}

// parseShortScientific reads a short number with an exponent, such as 8.17e4, without allocating.
func parseShortScientific(text string) (d Decimal, ok bool) {
	at := strings.IndexAny(text, "eE")
	if at < 0 {
		return d, false
	}
	mantissa, negative := strings.CutPrefix(text[:at], "-")
	shift, err := strconv.Atoi(text[at+1:])
	if d, ok = parseShort(mantissa); !ok || err != nil || d.lo == 0 || shift > maxExponent || shift < -maxExponent {
		return Decimal{}, false
	}
	places := int(d.places) - shift
	for ; places > 0 && d.lo%10 == 0; places-- {
		d.lo /= 10
	}
	for ; places < 0 && d.lo <= math.MaxUint64/10; places++ {
		d.lo *= 10
	}
	d.places, d.negative = uint8(places), negative
	return d, places >= 0 && places <= shortDigits
}

// compare scales each number by the other's places. It has no branch to guess wrong on a venue that
// trims trailing zeros.
func compare(d, e *Decimal) int {
	if d.hi|e.hi != 0 || d.negative || e.negative {
		return d.exact().Cmp(e.exact())
	}
	dHigh, dLow := bits.Mul64(d.lo, powersOfTen[e.places])
	eHigh, eLow := bits.Mul64(e.lo, powersOfTen[d.places])
	low, borrow := bits.Sub64(dLow, eLow, 0)
	high, less := bits.Sub64(dHigh, eHigh, borrow)
	return int(min(high|low, 1)) - 2*int(less)
}

func addShort(d, e *Decimal) (sum Decimal, ok bool) {
	if d.places < e.places {
		d, e = e, d
	}
	high, scaled := bits.Mul64(e.lo, powersOfTen[d.places-e.places])
	lo, carry := bits.Add64(d.lo, scaled, 0)
	return Decimal{lo: lo, places: d.places}, d.isShort() && e.isShort() && high|carry == 0
}

// isPrintable reports whether appendShort can write d.
func (d *Decimal) isPrintable() bool { return d.isShort() && d.lo < 1e16 && d.places < 16 }

// appendShort appends the coefficient, with a point before the last places digits if there are any.
func appendShort(dst []byte, coefficient uint64, places uint8) []byte {
	dst = slices.Grow(dst, 32)
	low := eightDigits(coefficient % 1e8)
	if coefficient < 1e8 && places < 8 {
		return appendEight(dst, low, min(bits.TrailingZeros64(low)/8, 7-int(places)), int(places))
	}
	high, highPlaces := eightDigits(coefficient/1e8), max(int(places)-8, 0)
	dst = appendEight(dst, high, min(bits.TrailingZeros64(high)/8, 7-highPlaces), highPlaces)
	if places > 8 {
		places = 0
	}
	return appendEight(dst, low, 0, int(places))
}

// appendEight appends all but the first skip of eight digits, with a point before the last places.
// It writes eight bytes at a time and then cuts, so dst must have room to spare.
func appendEight(dst []byte, digits uint64, skip, places int) []byte {
	digits |= 0x3030303030303030
	point := len(dst) + 8 - places - skip
	binary.LittleEndian.PutUint64(dst[len(dst):cap(dst)], digits>>(8*skip))
	if places == 0 {
		return dst[:point]
	}
	dst = dst[:point+1+places]
	dst[point] = '.'
	binary.LittleEndian.PutUint64(dst[point+1:cap(dst)], digits>>(8*(8-places)))
	return dst
}

// eightDigits spreads n, which is below 1e8, over eight bytes, the first digit in the lowest. Each
// step halves every group of digits at once, dividing by multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/10_000 | n%10_000<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := (fours-100*hundreds)<<16 | hundreds
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return (twos-10*tens)<<8 | tens
}
