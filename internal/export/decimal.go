package export

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// maxDigits is the most that DuckDB and Arrow's decimal128 read exactly.
const maxDigits = 38

// A width is how many digits a decimal has before and after its point.
type width struct{ whole, places int }

// usualWidths are fixed, so that exports can be read together. Twelve places leave room in 38 digits for a
// sum of prices times sizes, and nineteen are all that tickd takes from a venue.
var usualWidths = map[kind]width{decimal: {19, 12}, rate: {19, 19}}

// widthOf takes a decimal as the protocol writes it.
func widthOf(number []byte) width {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(number, []byte("-")), []byte("."))
	return width{len(whole), len(fraction)}
}

func (w width) join(other width) width {
	return width{max(w.whole, other.whole), max(w.places, other.places)}
}

// Units are a decimal without its point, as Parquet stores it: 128 bits of two's complement.
type units struct{ hi, lo uint64 }

const unitsBytes = 16

// unitsOf takes a decimal that fits a column with so many places.
func unitsOf(number []byte, places int) (u units) {
	for _, c := range number {
		if c != '-' && c != '.' {
			u = u.appendDigit(c - '0')
		}
	}
	if u = u.appendZeros(places - widthOf(number).places); number[0] == '-' {
		lo, borrow := bits.Sub64(0, u.lo, 0)
		return units{-u.hi - borrow, lo}
	}
	return u
}

func (u units) appendDigit(digit byte) units {
	over, lo := bits.Mul64(u.lo, 10)
	lo, carry := bits.Add64(lo, uint64(digit), 0)
	return units{u.hi*10 + over + carry, lo}
}

// appendZeros holds for either sign.
func (u units) appendZeros(count int) units {
	for range count {
		u = u.appendDigit(0)
	}
	return u
}

func readUnits(stored []byte) units {
	return units{binary.BigEndian.Uint64(stored), binary.BigEndian.Uint64(stored[8:])}
}

func (u units) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, u.hi), u.lo)
}
