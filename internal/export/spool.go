package export

import (
	"bufio"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// A spool keeps objects in a compressed file until the end of the export. It makes none until it is used.
type spool struct {
	folder string
	file   *os.File
	lines  *zstd.Encoder
}

func (s *spool) add(object []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.Create(filepath.Join(s.folder, "spool")); err != nil {
			return err
		}
		s.lines, _ = zstd.NewWriter(s.file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // it fails only on bad options
	}
	_, err = s.lines.Write(append(object, '\n'))
	return err
}

// each gives the objects back in order. Nothing may be added afterwards.
func (s *spool) each(do func(object []byte) error) error {
	if s.file == nil {
		return nil
	}
	if err := s.lines.Close(); err != nil {
		return err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	plain, err := zstd.NewReader(s.file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer plain.Close()
	lines := bufio.NewScanner(plain)
	for lines.Scan() {
		if err := do(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
