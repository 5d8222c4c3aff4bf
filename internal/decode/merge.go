package decode

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/tickd/tickd/internal/capture"
	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/internal/venue"
)

// A merger interleaves captures by recorded time, as connections of one feed. Among equal times,
// the capture named first comes first.
type merger struct {
	topics []venue.Topic
	// sources are those that have not ended, earliest first.
	sources []*source
	// stale means that the first source's frame has been given out.
	stale bool
}

type source struct {
	reader *capture.Reader
	frame  upstream.Frame
}

func (s *source) advance() (err error) {
	s.frame, err = s.reader.Next()
	return err
}

func byTime(a, b *source) int {
	return cmp.Or(cmp.Compare(a.frame.Time, b.frame.Time), cmp.Compare(a.frame.Conn, b.frame.Conn))
}

// open reads the first frame of every capture, so that a wrong path fails before any output.
func (m *merger) open(paths []string, warn func(string)) error {
	if len(paths) == 0 {
		return errors.New("no capture is named")
	}
	for i, path := range paths {
		reader, err := capture.Open(path, capture.Options{Conn: uint32(i + 1), Topics: m.topics, Warn: warn})
		if err != nil {
			return err
		}
		m.sources = append(m.sources, &source{reader: reader})
		if err := m.sources[i].advance(); err != nil {
			return err
		}
	}
	slices.SortFunc(m.sources, byTime)
	return nil
}

// start returns the time of the first frame, before next is called.
func (m *merger) start() int64 { return m.sources[0].frame.Time }

func (m *merger) close() {
	for _, s := range m.sources {
		s.reader.Close()
	}
}

// next returns the earliest frame, and io.EOF after Ended.
func (m *merger) next() (upstream.Frame, error) {
	if len(m.sources) == 0 {
		return upstream.Frame{}, io.EOF
	}
	if m.stale {
		if err := m.sources[0].advance(); err != nil {
			return upstream.Frame{}, err
		}
		// This costs a step for each capture that overlaps, and few do.
		for s := m.sources; len(s) > 1 && byTime(s[0], s[1]) > 0; s = s[1:] {
			s[0], s[1] = s[1], s[0]
		}
	}

	frame := m.sources[0].frame
	if m.stale = frame.Kind != upstream.Ended; !m.stale {
		if m.sources = m.sources[1:]; len(m.sources) > 0 {
			frame.Kind, frame.Detail = upstream.Dropped, &upstream.Detail{Topics: m.topics, Reason: "a capture has ended"}
		}
	}
	return frame, nil
}
