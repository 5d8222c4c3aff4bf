package scan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

// A Layout is the exact form in which a venue sends one of its most frequent frames. Reading such a
// frame takes no search for keys. Any other, and any that has a fault, is left to the full decoder.
type Layout struct {
	// literals stand before, between and after the values.
	literals  []string
	translate func(*event.List, Slots)
}

// NewLayout takes JSON in which each % stands for a value: a string if it is in quotes, and otherwise a
// number, true, false or null. translate must give what the full decoder would, and calls no Finish.
func NewLayout(form string, translate func(*event.List, Slots)) Layout {
	return Layout{strings.Split(form, "%"), translate}
}

// Slots are the values of a frame that has a Layout.
type Slots struct{ s *Scanner }

// At returns value i, counted from 0.
func (s Slots) At(i int32) Value { return Value{s: s.s, at: i} }

// match indexes the frame's values, if it has the layout.
func (l *Layout) match(s *Scanner, frame []byte) bool {
	last := len(l.literals) - 1
	s.tokens = slices.Grow(s.tokens[:0], last)
	text, tokens, i := view(frame), s.tokens, 0
	for _, literal := range l.literals[:last] {
		if !strings.HasPrefix(text[i:], literal) {
			return false
		}
		i += len(literal)
		var kind jx.Type
		var end int
		if literal[len(literal)-1] == '"' {
			kind, end = jx.String, closingQuote(frame, i)
		} else {
			kind, end = bare(frame, i)
		}
		if end < 0 {
			return false
		}
		tokens, i = append(tokens, token{kind: kind, text: span{int32(i), int32(end)}}), end
	}
	s.text, s.tokens, s.fault = frame, tokens, nil
	return text[i:] == l.literals[last] && utf8.Valid(frame)
}

// WithLayouts returns a decoder that tries them on each frame of the connection, ahead of the full one.
func WithLayouts(full venue.Decoder, layouts ...Layout) venue.Decoder {
	return &layoutDecoder{full: full, layouts: layouts}
}

type layoutDecoder struct {
	scanner Scanner
	full    venue.Decoder
	layouts []Layout
}

func (d *layoutDecoder) Decode(dst *event.List, frame []byte, url string) error {
	for i := 0; i < len(d.layouts) && url == "" && len(frame) <= largeFrame; i++ {
		if layout, before := &d.layouts[i], len(dst.Events); layout.match(&d.scanner, frame) {
			if layout.translate(dst, Slots{&d.scanner}); d.scanner.fault == nil {
				return nil
			}
			dst.Truncate(before)
		}
	}
	return d.full.Decode(dst, frame, url)
}
