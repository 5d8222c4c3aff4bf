package databento

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/tickd/tickd/internal/venue"
)

// maxFrame cuts a long run of records with one stamp, such as a snapshot.
const maxFrame = 32 << 10

// A fileReader gives the metadata, and then the records that Databento received at one time, run by run.
type fileReader struct {
	stream  *bufio.Reader
	started bool
	schema  uint16
	now     int64
	// ahead is the record that has been looked at and not taken, or err why there is none.
	ahead record
	err   error
}

func newFileReader(_ string, stream *bufio.Reader) venue.FrameReader {
	return &fileReader{stream: stream}
}

// Warning is for a schema that gives nothing, such as bars or definitions.
func (r *fileReader) Warning() string {
	if r.schema <= tradesSchema || r.schema == statusSchema || r.schema == mixedSchemas {
		return ""
	}
	return "its schema is none of those that tickd reads: mbo, mbp-1, mbp-10, tbbo, trades and status"
}

func (r *fileReader) Next() (frame []byte, time int64, err error) {
	if !r.started {
		r.started = true
		return r.readMetadata()
	}
	if r.err != nil {
		return nil, 0, r.err
	}
	r.now = max(r.now, r.ahead.received()) // which is in order only for each instrument
	for r.err == nil && r.ahead.received() <= r.now && len(frame) < maxFrame {
		frame = append(frame, r.ahead...)
		_, _ = r.stream.Discard(len(r.ahead)) // it is in the buffer
		r.lookAhead()
	}
	return frame, r.now, nil
}

func (r *fileReader) lookAhead() {
	head, err := r.stream.Peek(2)
	if err == nil {
		head, err = r.stream.Peek(max(2, 4*int(head[0])))
	}
	if errors.Is(err, io.EOF) && len(head) > 0 {
		err = io.ErrUnexpectedEOF
	}
	_, bad := recordSize(head)
	r.ahead, r.err = head, cmp.Or(bad, err)
}

func (r *fileReader) readMetadata() ([]byte, int64, error) {
	prefix, err := r.stream.Peek(prefixSize)
	size := 0
	if err == nil {
		size, err = metadataSize(prefix)
	}
	var frame bytes.Buffer // which grows with what is really there
	if err == nil {
		_, err = io.CopyN(&frame, r.stream, int64(size))
	}
	var parsed *metadata
	if err == nil {
		parsed, err = parseMetadata(frame.Bytes())
	}
	if errors.Is(err, io.EOF) {
		return nil, 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, 0, err
	}
	r.schema = parsed.schema
	r.now = record(frame.Bytes()).i64(26) // the start of the time that was asked for
	if r.lookAhead(); r.err == nil {
		r.now = cmp.Or(r.ahead.received(), r.now, r.ahead.time())
	}
	r.now = max(0, r.now)
	return frame.Bytes(), r.now, nil
}
