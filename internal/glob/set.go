package glob

import (
	"iter"
	"strings"

	"github.com/tickd/tickd/market"
)

// MaxShapes is how many shapes one connection or one token may use. It bounds the cost of a match.
const MaxShapes = 256

// ShapeRule explains a limit on shapes to whoever has met it.
const ShapeRule = "patterns share a shape if each part has its one * as far from both ends, or has none"

// A Set holds a value for each of its names and patterns. They are grouped by shape, and a match takes
// one look-up for each shape, however many patterns have it. The nil Set is empty, and cannot be added to.
type Set[V any] map[shape]map[string]V

// A shape is all that a pattern says apart from its letters. Given a shape, only one pattern can
// match a name.
type shape struct {
	cuts [3]cut
	// lone is a pattern with several * in one part, which has a shape to itself.
	lone string
}

// A cut is how many bytes stand before and after a part's *, if it has one.
type cut struct {
	wild          bool
	before, after int32
}

func partsOf(id market.Stream) [3]string { return [...]string{id.Feed, string(id.Channel), id.Symbol} }

func shapeOf(pattern market.Stream) (s shape) {
	for i, part := range partsOf(pattern) {
		before, after, wild := strings.Cut(part, market.Any)
		if strings.Contains(after, market.Any) {
			return shape{lone: pattern.String()}
		} else if wild {
			s.cuts[i] = cut{true, int32(len(before)), int32(len(after))}
		}
	}
	return s
}

// isPlain reports whether each * stands for a whole part. There are only eight such shapes.
func (s *shape) isPlain() bool {
	var letters int32
	for _, c := range s.cuts {
		letters += c.before + c.after
	}
	return letters == 0 && s.lone == ""
}

// appendPattern appends the pattern of this shape that matches the name, and reports whether there is one.
func (s *shape) appendPattern(dst []byte, id market.Stream) ([]byte, bool) {
	if s.lone != "" {
		return append(dst, s.lone...), MatchStream(split(s.lone), id)
	}
	for i, part := range partsOf(id) {
		switch c := s.cuts[i]; {
		case !c.wild:
			dst = append(dst, part...)
		case int(c.before+c.after) > len(part):
			return dst, false
		default:
			dst = append(append(append(dst, part[:c.before]...), '*'), part[len(part)-int(c.after):]...)
		}
		dst = append(dst, ':')
	}
	return dst[:len(dst)-1], true
}

func split(text string) market.Stream {
	feed, rest, _ := strings.Cut(text, ":")
	channel, symbol, _ := strings.Cut(rest, ":")
	return market.Stream{Feed: feed, Channel: market.Channel(channel), Symbol: symbol}
}

// Put adds a pattern, or replaces its value.
func (s Set[V]) Put(pattern market.Stream, value V) {
	key := shapeOf(pattern)
	if s[key] == nil {
		s[key] = map[string]V{}
	}
	s[key][pattern.String()] = value
}

// Get returns the value of that very pattern.
func (s Set[V]) Get(pattern market.Stream) (value V, found bool) {
	value, found = s[shapeOf(pattern)][pattern.String()]
	return value, found
}

// Delete takes a pattern out.
func (s Set[V]) Delete(pattern market.Stream) {
	key := shapeOf(pattern)
	if delete(s[key], pattern.String()); len(s[key]) == 0 {
		delete(s, key)
	}
}

// Len counts the patterns.
func (s Set[V]) Len() (n int) {
	for _, patterns := range s {
		n += len(patterns)
	}
	return n
}

// All yields every pattern, in no order. The one in hand may be deleted.
func (s Set[V]) All() iter.Seq2[market.Stream, V] {
	return func(yield func(market.Stream, V) bool) {
		for _, patterns := range s {
			for text, value := range patterns {
				if !yield(split(text), value) {
					return
				}
			}
		}
	}
}

// Matching yields the value of each pattern that stands for the name, in no order.
func (s Set[V]) Matching(id market.Stream) iter.Seq[V] {
	return func(yield func(V) bool) {
		var buffer [128]byte
		for key, patterns := range s {
			if text, fits := key.appendPattern(buffer[:0], id); fits {
				if value, found := patterns[string(text)]; found && !yield(value) {
					return
				}
			}
		}
	}
}

// Matches reports whether any pattern stands for the name.
func (s Set[V]) Matches(id market.Stream) bool {
	for range s.Matching(id) {
		return true
	}
	return false
}

// Shapes counts the shapes, less those in which each * stands for a whole part.
func (s Set[V]) Shapes() (n int) {
	for key := range s {
		if !key.isPlain() {
			n++
		}
	}
	return n
}

// ShapesWith is what a's Shapes would be with b's patterns in it.
func ShapesWith[A, B any](a Set[A], b Set[B]) int {
	n := a.Shapes()
	for key := range b {
		if !key.isPlain() && a[key] == nil {
			n++
		}
	}
	return n
}
