package scan

import (
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

const (
	// serialDigits always fit in 63 bits.
	serialDigits = 18
	// A time is plausible from 2000 to 2200: less than a thousandfold, so its unit is never in doubt.
	earliestSecond = 946_684_800
	latestSecond   = 7_258_118_400
)

// Decimal returns a required decimal, quoted or bare, which keeps its trailing zeros.
func (v Value) Decimal() market.Decimal {
	d, err := market.ParseDecimal(v.text())
	if err != nil {
		v.Fail("a decimal of at most 38 digits, 19 after the point")
	}
	return d
}

// DecimalOrZero is Decimal for a field that may be absent or "".
func (v Value) DecimalOrZero() market.Decimal {
	if v.isBlank() {
		return market.Decimal{}
	}
	return v.Decimal()
}

func (v Value) isBlank() bool { return !v.Present() || v.String() == "" && v.token().kind == jx.String }

// Uint returns a required whole number of 0 or more, quoted or bare.
func (v Value) Uint() uint64 {
	text := v.text()
	if n, ok := shortNumber(text); ok {
		return n
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		v.Fail("a whole number of 0 or more")
		return 0
	}
	return n
}

// Int returns a required whole number, quoted or bare.
func (v Value) Int() int64 {
	n, err := strconv.ParseInt(v.text(), 10, 64)
	if err != nil {
		v.Fail("a whole number")
		return 0
	}
	return n
}

// RequestID returns the optional id of the request that a frame answers, quoted or bare, or 0.
func (v Value) RequestID() int {
	id, err := strconv.Atoi(v.String())
	if err != nil {
		return 0
	}
	return max(id, 0)
}

// ID returns a required trade id, quoted or bare, and its Serial if it is all digits.
func (v Value) ID() (string, event.Serial) {
	id := v.Text()
	cut := max(len(id)-serialDigits, 0)
	last, ok := shortNumber(id[cut:])
	if !ok {
		return id, event.Serial{}
	}
	serial := event.Serial{Last: last, Count: 1}
	if leading := strings.TrimLeft(id[:cut], "0"); leading != "" {
		if !allDigits(leading) {
			return id, event.Serial{}
		}
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(leading)) // never fails
		serial.Series = hash.Sum64() | 1
	}
	return id, serial
}

// Time returns an optional time in Unix nanoseconds, or 0 if there is none that is plausible. It
// reads RFC 3339, and Unix time in s, ms, µs or ns, quoted or bare, with or without a fraction.
func (v Value) Time() int64 {
	text := v.String()
	if count, ok := shortNumber(text); ok && count >= earliestSecond*1000 && count < latestSecond*1000 {
		return int64(count) * int64(time.Millisecond) // the usual unit
	}
	if len(text) > len("2006-") && text[4] == '-' {
		t, err := time.Parse(time.RFC3339Nano, text)
		if err != nil || t.Unix() < earliestSecond || t.Unix() >= latestSecond {
			return 0
		}
		return t.UnixNano()
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if whole == "" || !allDigits(fraction) {
		return 0
	}
	count, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return 0
	}
	for perSecond := int64(1); perSecond <= int64(time.Second); perSecond *= 1000 {
		if count >= earliestSecond*perSecond && count < latestSecond*perSecond {
			return nanoseconds(count, fraction, int64(time.Second)/perSecond)
		}
	}
	return 0
}

func nanoseconds(count int64, fraction string, unit int64) int64 {
	total := count * unit
	for i := range len(fraction) {
		unit /= 10
		total += int64(fraction[i]-'0') * unit
	}
	return total
}

// shortNumber reads up to serialDigits digits. Having no overflow to check, it is quick.
func shortNumber(text string) (n uint64, ok bool) {
	if text == "" || len(text) > serialDigits {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, true
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
