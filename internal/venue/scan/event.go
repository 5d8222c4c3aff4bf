package scan

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var errNoSymbol = errors.New("data names no symbol")

// NewDecoder returns a decoder that parses each frame and hands it to translate, which calls
// [Value.Finish] after each event that it adds. A fault that belongs to no stream is Decode's error.
func NewDecoder(translate func(dst *event.List, root Value, url string)) venue.Decoder {
	return &decoder{translate: translate}
}

type decoder struct {
	scanner   Scanner
	translate func(*event.List, Value, string)
}

// A strayError is venue.ErrStray in the words of the fault that showed it.
type strayError struct{ error }

func (e strayError) Unwrap() []error { return []error{e.error, venue.ErrStray} }

func (d *decoder) Decode(dst *event.List, frame []byte, url string) error {
	err := d.decode(dst, frame, url)
	if err == nil {
		return nil
	}
	if text := bytes.TrimSpace(frame); len(text) == 0 || text[0] != '{' && text[0] != '[' && isText(text) {
		return strayError{err}
	}
	return err
}

func isText(frame []byte) bool {
	return utf8.Valid(frame) && !bytes.ContainsFunc(frame, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

func (d *decoder) decode(dst *event.List, frame []byte, url string) error {
	root, err := d.scanner.Parse(frame)
	if err != nil {
		return err
	}
	d.translate(dst, root, url)
	d.scanner.Release()
	if d.scanner.unplaced != nil {
		return d.scanner.unplaced
	}
	return d.scanner.fault
}

// Finish settles the event last added to dst, and clears the fault. After a fault the event becomes
// an event.Invalid. One with no symbol is taken out again.
func (v Value) Finish(dst *event.List) {
	s, last := v.s, len(dst.Events)-1
	switch e := &dst.Events[last]; {
	case e.Symbol == "":
		s.unplaced = cmp.Or(s.unplaced, s.fault, errNoSymbol)
		dst.Truncate(last)
	case s.fault != nil:
		*e = event.Event{Kind: event.Invalid, Channel: e.Channel, Symbol: e.Symbol, Serial: e.Serial, Reason: s.fault.Error()}
	}
	s.fault = nil
}

// Fault returns the fault since the last Finish, if any.
func (v Value) Fault() error { return v.s.fault }

// FinishWith is Finish for one of several events that a fault spoils.
func (v Value) FinishWith(dst *event.List, fault error) {
	v.s.fault = fault
	v.Finish(dst)
}

// Side returns the taker's side, given the venue's words for it, or none for any other value. For a
// venue that names the maker's side, swap the words.
func (v Value) Side(takerBought, takerSold string) market.Side {
	switch v.String() {
	case takerBought:
		return market.Buy
	case takerSold:
		return market.Sell
	}
	return ""
}

// Level reads a required [price, size, …].
func (v Value) Level() market.Level {
	return market.Level{Price: v.Index(0).Decimal(), Size: v.Index(1).Decimal()}
}

// Levels reads a required array of [price, size, …] into dst's memory.
func (v Value) Levels(dst *event.List) []market.Level {
	array, s := v.Array().token(), v.s
	if array.kind != jx.Array {
		return nil
	}
	start, tokens, text := len(dst.Levels), s.tokens[:array.end], view(s.text)
	dst.Levels = slices.Grow(dst.Levels, (len(tokens)-int(v.at))/3) // a level takes three tokens or more
	for at := v.at + 1; int(at) < len(tokens); at = tokens[at].end {
		if item := &tokens[at]; item.kind == jx.Array && item.end >= at+3 {
			priceAt, sizeAt := tokens[at+1].text, tokens[at+2].text
			price, priceErr := market.ParseDecimal(text[priceAt.from:priceAt.to])
			size, sizeErr := market.ParseDecimal(text[sizeAt.from:sizeAt.to])
			if priceErr == nil && sizeErr == nil {
				dst.Levels = append(dst.Levels, market.Level{Price: price, Size: size})
				continue
			}
		}
		Value{s, at, v.name}.Level() // for the fault that it leaves
		break
	}
	return dst.LevelsFrom(start)
}

// LevelsBy is Levels for items of another shape.
func (v Value) LevelsBy(dst *event.List, read func(item Value) market.Level) []market.Level {
	start := len(dst.Levels)
	for item := range v.Array().Items() {
		if dst.Levels = append(dst.Levels, read(item)); v.s.fault != nil {
			break
		}
	}
	return dst.LevelsFrom(start)
}
