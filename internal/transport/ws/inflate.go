package ws

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/tickd/tickd/internal/transport"
)

// An inflater unpacks one message after another. It keeps its reader, which is costly to make.
type inflater struct {
	compression transport.Compression
	packed      bytes.Reader
	reader      io.Reader
}

// inflate fails for a damaged message, which ends the connection: nobody can tell what it held.
func (f *inflater) inflate(packed []byte, memory *arena) (data []byte, err error) {
	f.packed.Reset(packed)
	if err = f.restart(); err == nil {
		data, err = memory.readAll(f.reader)
	}
	if err != nil && !errors.Is(err, transport.ErrTooLarge) {
		f.reader = nil
		return nil, fmt.Errorf("a message could not be inflated: %w", err)
	}
	return data, err
}

func (f *inflater) restart() (err error) {
	switch reader := f.reader.(type) {
	case *gzip.Reader:
		return reader.Reset(&f.packed)
	case flate.Resetter: // as is zlib's reader
		return reader.Reset(&f.packed, nil)
	}
	switch f.compression {
	case transport.Gzip:
		f.reader, err = gzip.NewReader(&f.packed)
	case transport.Zlib:
		f.reader, err = zlib.NewReader(&f.packed)
	default:
		f.reader = flate.NewReader(&f.packed)
	}
	return err
}
