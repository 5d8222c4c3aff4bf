package recording

import (
	"bufio"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickd/tickd/internal/recording/native"
)

const (
	// maxLine has room for the largest message of a venue, 64 MiB, with every character escaped.
	maxLine = 129 << 20
	// maxBlankLines is how many may come in a row.
	maxBlankLines = 1 << 20
	bufferSize    = 64 << 10
	gzipMagic     = "\x1f\x8b"
	zstdMagic     = "\x28\xb5\x2f\xfd"
	// maxWindow is the most memory that the zstd command lets a file ask for.
	maxWindow = 128 << 20
	// Joining files leaves byte order marks inside, and a power cut can leave zeros at the end.
	blanks = " \t\r\n\x00\ufeff"
)

var (
	errCutShort        = errors.New("cut short")
	errInterrupted     = errors.New("interrupted before the end of the capture")
	errTooLong         = errors.New("longer than the limit")
	errOutOfProportion = errors.New("the line would take far more memory than any that tickd writes in a file of this size")
	// errLongHeader comes with the start of a line whose rest is to be decoded as it is read.
	errLongHeader = errors.New("the line is a long header")
)

// A file is one of a capture's files, read line by line or, if it is a venue's own, frame by frame.
type file struct {
	ctx    context.Context
	path   string
	source *os.File
	// size is how much of the source has been read.
	size  int64
	text  *bufio.Reader
	limit int
	usual usualReader
	// progress, if set, is told how many more bytes of the source have been read.
	progress func(int)
	unzstd   *zstd.Decoder
	// native is set in place of text for a venue's own file. Its frames count as lines.
	native *native.File
	// own means that tickd recorded it.
	own bool
	// end is why there are no more lines, once that is known.
	end error
	// line is the number of the latest line, and lastWhole that of the latest good one.
	line, lastWhole int
	// unwatch keeps the end of ctx from closing the source.
	unwatch func() bool
}

// A readerFunc makes an io.Reader of a function.
type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

func openFile(ctx context.Context, path string, progress func(int)) (*file, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{ctx: ctx, path: path, source: source, limit: maxLine, progress: progress}
	f.unwatch = context.AfterFunc(ctx, func() { source.Close() }) // which also ends a wait on a pipe
	var plain *bufio.Reader
	if plain, f.end = f.decompress(); f.end == nil { // next reports an error, like trouble further in
		f.native, f.end = native.Open(path, plain)
	}
	if f.end == nil && f.native == nil {
		f.text = bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), bufferSize)
	}
	return f, nil
}

func (f *file) decompress() (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(readerFunc(f.readSource), bufferSize)
	var plain io.Reader = raw
	var err error
	switch magic, _ := raw.Peek(len(zstdMagic)); {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		plain, err = gzip.NewReader(raw)
	case string(magic) == zstdMagic:
		f.unzstd, err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		plain = f.unzstd
	}
	return bufio.NewReaderSize(plain, bufferSize), err
}

func (f *file) readSource(p []byte) (int, error) {
	n, err := f.source.Read(p)
	if f.progress != nil {
		f.progress(n)
	}
	if f.size += int64(n); f.ctx.Err() != nil {
		return 0, errInterrupted
	}
	return n, err
}

// isCut reports whether the file has ended early. A power cut can leave zeros in place of the end
// of a recording, which must not keep the files after it from being read.
func (f *file) isCut(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return errors.Is(err, io.ErrUnexpectedEOF) || corrupt && f.own
}

func (f *file) close() {
	f.unwatch()
	f.source.Close()
	if f.unzstd != nil {
		f.unzstd.Close()
	}
}

// next returns the next line. After the last it returns io.EOF, or errCutShort.
func (f *file) next() (l line, err error) {
	if f.native != nil {
		return f.nextFrame()
	}
	text, err := f.nextText()
	switch {
	case err == nil:
		var isUsual bool
		if l, isUsual = f.usual.read(text); !isUsual {
			l, err = parseLine(text, f)
		}
	case errors.Is(err, errLongHeader):
		f.own, f.end = true, nil
		l, err = parseOwn(f.restOfLine(text), f)
	case errors.Is(err, io.EOF):
		return l, io.EOF
	}
	if err == nil {
		f.lastWhole, f.own = f.line, f.own || l.header != nil
		return l, nil
	}
	number := max(f.line, 1)
	if f.lastWhole == 0 && !f.own && isBinary(text) {
		err = errUnknownFormat
	}
	if errors.Is(err, errUnfinished) {
		if _, after := f.nextText(); errors.Is(after, io.EOF) || f.isCut(after) {
			return l, errCutShort
		}
	} else if f.isCut(err) {
		return l, errCutShort
	}
	return l, fmt.Errorf("%s:%d: %w", f.path, number, err)
}

// nextText returns the next line that is not blank. It is valid until the next call.
func (f *file) nextText() ([]byte, error) {
	for first, size := f.line, 0; f.end == nil; {
		if f.line-first > maxBlankLines || size > f.limit {
			f.end = fmt.Errorf("a run of blank lines is %w of %d lines or %d MiB", errTooLong, maxBlankLines, f.limit>>20)
			break
		}
		var line []byte
		f.line++
		line, f.end = f.readLine()
		if f.end != nil && !errors.Is(f.end, io.EOF) && !errors.Is(f.end, io.ErrUnexpectedEOF) {
			return line, f.end
		}
		size += len(line)
		if line = bytes.Trim(line, blanks); len(line) > 0 {
			return line, nil
		}
	}
	return nil, f.end
}

// readLine copies only a line that is longer than the buffer. A bufio.Scanner would search such a
// line again after every read.
func (f *file) readLine() ([]byte, error) {
	part, err := f.text.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	if bytes.Contains(part[:100], []byte(`"kind":"`+headerKind+`","version"`)) {
		return bytes.TrimLeft(part, blanks), errLongHeader
	}
	var parts [][]byte
	size, controls := 0, 0
	for more := true; more; {
		if size += len(bytes.TrimSuffix(part, []byte("\n"))); size <= f.limit {
			parts = append(parts, bytes.Clone(part))
		}
		if f.own {
			controls += bytes.Count(part, []byte(`\u000`)) + bytes.Count(part, []byte(`\u001`))
		}
		if size-4*controls > f.limit { // as if their escapes took two bytes, like the others
			return nil, fmt.Errorf("the line is %w of %d MiB", errTooLong, f.limit>>20)
		}
		if more = errors.Is(err, bufio.ErrBufferFull); more {
			part, err = f.text.ReadSlice('\n')
		}
	}
	if size > f.limit {
		return unreadableMessage(parts[0]), err
	}
	return bytes.Join(parts, nil), err
}

// unreadableMessage shortens a line whose message is mostly control characters, which take six bytes
// each. No venue's decoder could read that message, and none can read this one.
func unreadableMessage(start []byte) []byte {
	keys, message, _ := bytes.Cut(start, []byte(`"data":"`))
	if bytes.HasPrefix(message, []byte("{")) { // the validator tells broken JSON from other text
		return fmt.Appendf(nil, `%s"data":"{\u0000"}`, keys)
	}
	return fmt.Appendf(nil, `%s"data":"\u0000"}`, keys)
}

// restOfLine returns a reader of the line that starts with part. A power cut's zeros are left out.
func (f *file) restOfLine(part []byte) io.Reader {
	more := true
	return readerFunc(func(p []byte) (int, error) {
		for len(part) == 0 && more {
			if part, f.end = f.text.ReadSlice('\n'); errors.Is(f.end, bufio.ErrBufferFull) {
				f.end, more = nil, part[len(part)-1] != 0
			} else {
				more = false
			}
			part = bytes.TrimRight(part, "\x00")
		}
		if len(part) == 0 && (f.end == nil || f.isCut(f.end)) {
			return 0, io.EOF
		} else if len(part) == 0 {
			return 0, f.end
		}
		n := copy(p, part)
		part = part[n:]
		return n, nil
	})
}
