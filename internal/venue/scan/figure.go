package scan

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

const (
	mostPlaces = 19
	// longestFigure is more than it takes to write out any double in full.
	longestFigure = 1100
)

// Figure returns a required decimal of a channel that has fields. Venues work these out in floating
// point, so one with more places than a Decimal holds is rounded to the nearest, halves away from zero.
func (v Value) Figure() event.Figure {
	d, err := market.ParseDecimal(v.text())
	if err != nil {
		var ok bool
		if d, ok = rounded(v.text()); !ok {
			v.Fail("a decimal of at most 38 digits before the point")
		}
	}
	return event.Figure{Given: true, Decimal: d}
}

func rounded(text string) (_ market.Decimal, ok bool) {
	if len(text) > longestFigure || !json.Valid([]byte(text)) {
		return market.Decimal{}, false
	}
	// A number that a float can hold has no exponent that would take long to work out.
	if approximate, err := strconv.ParseFloat(text, 64); err != nil || approximate == 0 {
		return market.Decimal{}, err == nil
	}
	return nearest(text)
}

func nearest(text string) (_ market.Decimal, ok bool) {
	exact, ok := new(big.Rat).SetString(text)
	for places := mostPlaces; ok && places >= 0; places-- {
		if d, err := market.ParseDecimal(exact.FloatString(places)); err == nil {
			return d, true
		}
	}
	return market.Decimal{}, false
}

// OptionalFigure is Figure for a field that may be absent or "".
func (v Value) OptionalFigure() event.Figure {
	if v.isBlank() {
		return event.Figure{}
	}
	return v.Figure()
}

// OptionalPrice is OptionalFigure for a price, of which 0 too means that there is none.
func (v Value) OptionalPrice() event.Figure {
	if price := v.OptionalFigure(); !price.Decimal.IsZero() {
		return price
	}
	return event.Figure{}
}

// OptionalHalf is Half for a field that may be absent or "".
func (v Value) OptionalHalf() event.Figure {
	if v.isBlank() {
		return event.Figure{}
	}
	return v.Half()
}

// Half returns half of a Figure, for a venue that counts both sides of each position.
func (v Value) Half() event.Figure {
	digits, carry := v.Figure().Decimal.Append(v.s.digits[:0]), byte(0)
	for i, digit := range digits {
		if digit >= '0' {
			n := carry*10 + digit - '0'
			digits[i], carry = '0'+n/2, n%2
		}
	}
	if carry > 0 && !slices.Contains(digits, '.') {
		digits = append(digits, '.')
	}
	if carry > 0 {
		digits = append(digits, '5')
	}
	half, err := market.ParseDecimal(view(digits))
	if v.s.digits = digits; err != nil {
		half, _ = nearest(string(digits)) // it is smaller than a number that fits
	}
	return event.Figure{Given: true, Decimal: half}
}

// OptionalCount returns a whole number of units, where absent, "" and 0 mean that there is none.
func (v Value) OptionalCount(unit int64) event.Figure {
	if v.isBlank() {
		return event.Figure{}
	}
	n, err := strconv.ParseUint(v.text(), 10, 32)
	if err != nil {
		v.Fail("a whole number from 0 to 4,294,967,295")
	}
	return event.WholeFigure(int64(n) * unit)
}

// SideFigure returns a required side, given the venue's words for an order that buys and one that sells.
func (v Value) SideFigure(buy, sell string) event.Figure {
	side := event.SideFigure(v.Side(buy, sell))
	if !side.Given {
		v.Fail(buy + " or " + sell)
	}
	return side
}

// FigureOf reads a field in its usual form.
func (v Value) FigureOf(field channel.Field) event.Figure {
	switch {
	case field.Form == channel.Time:
		return event.WholeFigure(v.Time())
	case field.Form == channel.Count:
		return v.OptionalCount(1)
	case field.Form == channel.Side:
		return v.SideFigure(string(market.Buy), string(market.Sell))
	case !field.Optional:
		return v.Figure()
	case field.Form == channel.Price:
		return v.OptionalPrice()
	}
	return v.OptionalFigure()
}
