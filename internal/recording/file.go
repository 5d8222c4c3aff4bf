package recording

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine = 128 << 20
	// maxOwnLine has room for a checkpoint of many deep books.
	maxOwnLine = 1 << 30
	bufferSize = 64 << 10
	gzipMagic  = "\x1f\x8b"
)

var (
	errCutShort = errors.New("cut short")
	errTooLong  = errors.New("the line is longer than the limit")
)

// A file is one of a capture's files, read line by line.
type file struct {
	path   string
	source *os.File
	text   *bufio.Reader
	limit  int
	// own means that tickd recorded it.
	own bool
	// end is why there are no more lines, once that is known.
	end error
	// line is the number of the latest line, and lastWhole that of the latest good one.
	line, lastWhole int
}

func openFile(path string) (*file, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, source: source, limit: maxLine}
	raw := bufio.NewReaderSize(source, bufferSize)
	var plain io.Reader = raw
	if magic, _ := raw.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		if plain, f.end = gzip.NewReader(raw); f.end != nil {
			return f, nil // next reports it, like trouble further in
		}
	}
	f.text = bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), bufferSize)
	return f, nil
}

// isCut reports whether the file has ended early. A power cut can leave zeros in place of the end
// of a recording, which must not keep the files after it from being read.
func (f *file) isCut(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return errors.Is(err, io.ErrUnexpectedEOF) || corrupt && f.own
}

func (f *file) close() { f.source.Close() }

// next returns the next line. After the last it returns io.EOF, or errCutShort.
func (f *file) next() (line, error) {
	text, err := f.nextText()
	switch {
	case errors.Is(err, io.EOF):
		return line{}, io.EOF
	case f.isCut(err):
		return line{}, errCutShort
	case err != nil:
		return line{}, fmt.Errorf("%s:%d: %w", f.path, max(f.line, 1), err)
	}

	frame, err := parseLine(text, f.own)
	if err == nil {
		f.lastWhole, f.own = f.line, f.own || frame.header != nil
		return frame, nil
	}
	number := f.line
	if errors.Is(err, errUnfinished) {
		if _, after := f.nextText(); errors.Is(after, io.EOF) || f.isCut(after) {
			return frame, errCutShort
		}
	}
	return frame, fmt.Errorf("%s:%d: %w", f.path, number, err)
}

// nextText returns the next line that is not blank. It is valid until the next call.
func (f *file) nextText() ([]byte, error) {
	for f.end == nil {
		var line []byte
		f.line++
		line, f.end = f.readLine()
		if f.end != nil && !errors.Is(f.end, io.EOF) && !errors.Is(f.end, io.ErrUnexpectedEOF) {
			break
		}
		// Joining files leaves byte order marks inside, and a power cut can leave zeros at the end.
		if line = bytes.Trim(line, " \t\r\n\x00\ufeff"); len(line) > 0 {
			return line, nil
		}
	}
	return nil, f.end
}

// readLine copies only a line that is longer than the buffer. A bufio.Scanner would search such a
// line again after every read.
func (f *file) readLine() ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := f.text.ReadSlice('\n')
		if size == 0 && f.line == 1 && bytes.Contains(part[:min(len(part), 100)], []byte(`"kind":"`+headerKind+`"`)) {
			f.limit = maxOwnLine
		}
		if size += len(bytes.TrimSuffix(part, []byte("\n"))); size > f.limit {
			return nil, fmt.Errorf("%w of %d MiB", errTooLong, f.limit>>20)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case parts == nil:
			return part, err
		default:
			return bytes.Join(append(parts, part), nil), err
		}
	}
}
