package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// shapeBytes is how much of a frame's start is taken to tell its kind.
	shapeBytes = 48
	// maxShapes are told apart, and shapesShown are shown, each by exampleBytes of its first frame.
	maxShapes    = 100
	shapesShown  = 5
	exampleBytes = 200
)

// A sampler sorts a feed's frames by how they begin, to say what they were if none gives any data.
type sampler struct {
	frames, binary int
	shapes         []shape
}

type shape struct {
	start, example string
	frames         int
}

func (s *sampler) add(data []byte) {
	s.frames++
	start := make([]byte, 0, shapeBytes)
	for i := 0; i < len(data) && len(start) < shapeBytes; i++ {
		if data[i] < '\t' { // no text has these
			s.binary++
			return
		}
		if data[i] < '0' || data[i] > '9' {
			start = append(start, data[i])
		}
	}
	if i := slices.IndexFunc(s.shapes, func(known shape) bool { return known.start == string(start) }); i >= 0 {
		s.shapes[i].frames++
	} else if len(s.shapes) < maxShapes {
		s.shapes = append(s.shapes, shape{string(start), strings.ToValidUTF8(string(data[:min(len(data), exampleBytes)]), "?"), 1})
	}
}

// summary shows the commonest kinds.
func (s *sampler) summary() string {
	if s.frames == 0 {
		return "no data came out, since there is no frame from a venue"
	}
	slices.SortStableFunc(s.shapes, func(a, b shape) int { return cmp.Compare(b.frames, a.frames) })
	lines := []string{fmt.Sprintf("no data came out of %d frames; check the venue, symbols and channels, and that a book has its snapshot. Passed over:", s.frames)}
	others := s.frames - s.binary
	if s.binary > 0 {
		lines = append(lines, fmt.Sprintf("  %d binary", s.binary))
	}
	for _, shape := range s.shapes[:min(len(s.shapes), shapesShown)] {
		lines = append(lines, fmt.Sprintf("  %d like %s", shape.frames, strings.Join(strings.Fields(shape.example), " ")))
		others -= shape.frames
	}
	if others > 0 {
		lines = append(lines, fmt.Sprintf("  %d of other kinds", others))
	}
	return strings.Join(lines, "\n")
}
