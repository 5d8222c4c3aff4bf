package decode

import (
	"cmp"
	"io"
	"slices"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// A merger interleaves captures by recorded time. Among equal times, the one added first comes first.
type merger struct {
	// sources are those that have not ended, earliest first.
	sources []*source
	// given means that the first source's frame has been given out.
	given bool
}

// A source is all of one feed's own recordings, or another recorder's capture of one connection.
type source struct {
	feed   string
	topics []venue.Topic // of that connection
	reader *readAhead
	rank   int
	frame  frame.Frame
}

func (s *source) advance() (err error) {
	s.frame, err = s.reader.next()
	return err
}

func byTime(a, b *source) int {
	return cmp.Or(cmp.Compare(a.frame.Time, b.frame.Time), cmp.Compare(a.rank, b.rank))
}

// add reads the source's first frame, so that a bad capture fails before any output.
func (m *merger) add(s *source) error {
	s.rank, m.sources = len(m.sources), append(m.sources, s)
	err := s.advance()
	slices.SortFunc(m.sources, byTime)
	return err
}

// start returns the time of the first frame, before next is called.
func (m *merger) start() int64 { return m.sources[0].frame.Time }

// has reports whether the feed has frames left.
func (m *merger) has(feed string) bool {
	return slices.ContainsFunc(m.sources, func(s *source) bool { return s.feed == feed })
}

func (m *merger) close() {
	for _, s := range m.sources {
		s.reader.close()
	}
}

// next returns the earliest frame and its feed, and io.EOF once every feed has Ended.
func (m *merger) next() (feed string, f frame.Frame, err error) {
	if len(m.sources) == 0 {
		return "", f, io.EOF
	}
	if m.given {
		if err := m.sources[0].advance(); err != nil {
			return "", f, err
		}
		// This costs a step for each capture that overlaps, and few do.
		for s := m.sources; len(s) > 1 && byTime(s[0], s[1]) > 0; s = s[1:] {
			s[0], s[1] = s[1], s[0]
		}
	}

	first := m.sources[0]
	f = first.frame
	if m.given = f.Kind != frame.Ended; !m.given {
		first.reader.close()
		if m.sources = m.sources[1:]; m.has(first.feed) {
			f.Kind, f.Detail = frame.Dropped, &frame.Detail{Topics: first.topics, Reason: "a capture has ended"}
		}
	}
	return first.feed, f, nil
}
