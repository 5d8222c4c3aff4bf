package recording

import (
	"bufio"
	"encoding/json"
	"io"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/frame"
)

// A Writer writes the lines of one of tickd's own recordings.
type Writer struct {
	*bufio.Writer
	lines *json.Encoder
}

// NewWriter returns a Writer, which must be flushed. The first line must be a Header.
func NewWriter(w io.Writer) *Writer {
	buffered := bufio.NewWriterSize(w, bufferSize)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	return &Writer{buffered, lines}
}

// Header writes the line that a file starts with.
func (w *Writer) Header(h *Header) error {
	return w.lines.Encode(entry{
		Time: time.Unix(0, h.Time).UTC(), Kind: headerKind, Version: version, Run: h.Run, Part: h.Part, Missed: h.Missed,
		Feed: entryOf(h.Description), Checkpoint: h.State,
	})
}

// Continued writes the last line of a file that another follows.
func (w *Writer) Continued(at int64) error {
	return w.lines.Encode(entry{Time: time.Unix(0, at).UTC(), Kind: continuedKind})
}

// Frame writes one frame.
func (w *Writer) Frame(f *frame.Frame) error {
	e := entry{Time: time.Unix(0, f.Time).UTC(), Kind: kindNames[f.Kind], Conn: f.Conn, Waited: f.Waited}
	if d := f.Detail; d != nil {
		e.Line, e.URL, e.Reason, e.Heard, e.Topics = d.Line, d.URL, d.Reason, d.Heard, d.Topics
		if d.Fetch.Kind != "" {
			e.Fetch = &d.Fetch
		}
	}
	switch {
	case f.Kind == frame.Described:
		e.Feed = entryOf(f.Description)
	case e.Kind != "":
	case utf8.Valid(f.Data):
		e.Data = new(string(f.Data))
	default:
		e.Bytes = f.Data
	}
	return w.lines.Encode(&e)
}
