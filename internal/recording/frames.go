package recording

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/tickd/tickd/internal/recording/native"
	"github.com/tickd/tickd/internal/venue"
)

// captureName matches the files of a folder that are read.
var captureName = regexp.MustCompile(`(?i)^[^.].*(\.jsonl|\.dbn|\.pcap|\.pcapng|[._]itch_?(50)?)(\.gz|\.zst)?$`)

var errUnknownFormat = errors.New("the file is in no format that tickd reads: JSON Lines, DBN, ITCH, pcap or pcapng, each plain, gzipped or in zstd")

// isBinary reports whether a first line is no text, nor an attempt at JSON.
func isBinary(line []byte) bool { return bytes.IndexByte(line, 0) > 0 && line[0] != '{' }

// nextFrame is next for a venue's own file.
func (f *file) nextFrame() (l line, err error) {
	switch l.Data, l.Time, err = f.native.Next(); {
	case err == nil:
		f.lastWhole++
		return l, nil
	case errors.Is(err, io.EOF):
		return l, io.EOF
	case f.isCut(err):
		return l, errCutShort
	}
	return l, fmt.Errorf("%s: %w", f.path, err)
}

func (f *file) cutWarning() string {
	if f.native != nil {
		return fmt.Sprintf("%s is cut short; it was read up to its last whole packet", f.path)
	}
	if f.lastWhole == 0 { // so its format may not be known
		return fmt.Sprintf("%s is cut short before its first line or packet", f.path)
	}
	return fmt.Sprintf("%s is cut short after line %d; the lines up to there were read", f.path, f.lastWhole)
}

// checkVenue says why a file that tickd did not record cannot be of the venue, if one is named.
func (f *file) checkVenue(v *venue.Venue) error {
	switch {
	case v == nil:
	case f.native != nil && f.native.Venue.Name != v.Name:
		return fmt.Errorf("%s: %w", f.path, &native.MismatchError{File: f.native, Named: v})
	case f.native == nil && v.Binary:
		return fmt.Errorf("%s: it looks like a WebSocket's messages in JSON Lines, and the venue %s needs %s",
			f.path, v.Name, cmp.Or(v.Files.StreamName, v.Files.PacketsName))
	}
	return nil
}

// NativeOf returns what a file is, if it is a venue's own, and otherwise nil. It cannot be read through that.
func NativeOf(path string) *native.File {
	f, err := openFile(context.Background(), path, nil)
	if err != nil {
		return nil
	}
	defer f.close()
	return f.native
}
