package recording

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"
)

// nameLayout sorts by time, and suits every file system.
const nameLayout = "2006-01-02T15-04-05.000000000Z.jsonl.gz"

// Keep says which recordings stay. A limit of zero is no limit.
type Keep struct {
	// Bytes is the most that the files may take up together.
	Bytes int64
	// Age is how long a file stays after the end of its hour.
	Age time.Duration
}

// A folder is one feed's files, and the one being written.
type folder struct {
	path   string
	keep   int64
	maxAge time.Duration
	// create makes a file that did not exist.
	create func(path string) (io.WriteCloser, error)

	name     string
	file     io.WriteCloser // nil between files
	zip      *gzip.Writer
	lines    *Writer
	size     int64
	flushed  bool
	finished int64 // the size of the other files
	// created tells the open file from any other that takes its name. It is nil once the file is gone.
	created fs.FileInfo
}

func newFolder(path string, keep Keep) *folder {
	return &folder{path: path, keep: cmp.Or(keep.Bytes, math.MaxInt64), maxAge: keep.Age, create: func(path string) (io.WriteCloser, error) {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}}
}

// write puts the entries on disk. After an error the file is closed, and those of them that may
// not have reached it are returned.
func (f *folder) write(entries []queuedLine) (unwritten []queuedLine, err error) {
	for i, e := range entries {
		switch {
		case e.header != nil:
			if err = f.finish(e.header); err == nil {
				unwritten = entries[i:]
				err = f.begin(e.header)
			}
		case f.file == nil:
			err = errors.New("no file is open")
		default:
			err = f.lines.Frame(&e.frame)
		}
		if err != nil {
			break
		}
	}
	if err == nil && len(entries) > 0 {
		err = f.flush()
	}
	if err == nil {
		return nil, nil
	}
	f.close()
	if unwritten == nil {
		unwritten = entries
	}
	return unwritten, err
}

func (f *folder) begin(header *Header) error {
	if err := cmp.Or(os.MkdirAll(f.path, 0o777), f.prune()); err != nil {
		return err
	}
	for at := time.Unix(0, header.Time).UTC(); f.file == nil; at = at.Add(1) {
		f.name = at.Format(nameLayout)
		file, err := f.create(filepath.Join(f.path, f.name))
		if err == nil {
			f.file = file
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	f.zip, _ = gzip.NewWriterLevel(f, gzip.BestSpeed) // the level is valid
	f.lines = NewWriter(f.zip)
	var err error
	f.created, err = os.Stat(filepath.Join(f.path, f.name))
	return cmp.Or(err, f.lines.Header(header))
}

// Write takes what the compressor makes.
func (f *folder) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.size += int64(n)
	return n, err
}

func (f *folder) flush() error {
	if err := cmp.Or(f.lines.Flush(), f.zip.Flush()); err != nil {
		return err
	}
	f.flushed = true
	if f.created != nil && f.finished > 0 && f.finished+f.size > f.keep {
		return f.prune()
	}
	return nil
}

// finish ends the open file, if any, with word of the one that follows.
func (f *folder) finish(next *Header) error {
	if f.file == nil {
		return nil
	}
	if err := cmp.Or(f.lines.Continued(next.Time), f.flush()); err != nil {
		return err
	}
	f.close()
	return nil
}

// close needs no error: all that counts has been flushed, and a file with no end is still read.
func (f *folder) close() {
	if f.file == nil {
		return
	}
	_ = f.zip.Close()
	if file, ok := f.file.(*os.File); ok {
		_ = file.Sync()
	}
	_ = f.file.Close()
	if !f.flushed {
		_ = os.Remove(filepath.Join(f.path, f.name)) // or a full disk would collect empty files
	}
	f.file, f.name, f.size, f.flushed = nil, "", 0, false
}

// checkFile returns an error, once, if the open file is no longer in the folder as it was written. One
// that has moved is still written until the next begins, so the two together miss nothing.
func (f *folder) checkFile() error {
	if f.file == nil || f.created == nil {
		return nil
	}
	path := filepath.Join(f.path, f.name)
	info, err := os.Stat(path)
	switch {
	case err != nil || !os.SameFile(info, f.created):
		f.created = nil
		return fmt.Errorf("%s was deleted, moved or replaced", path)
	case info.Size() != f.size:
		_ = f.file.Close() // or tickd's lines would spoil what is there now
		f.file, f.created = discard{io.Discard}, nil
		return fmt.Errorf("%s was overwritten", path)
	}
	return nil
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

// wantsNewFile reports whether the open file is gone, or should end early since only whole files are deleted.
func (f *folder) wantsNewFile() bool { return f.created == nil || f.size > f.keep/4 }

// prune deletes the oldest recordings until the rest fit and are young enough. It touches no file of another name.
func (f *folder) prune() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var finished []fs.FileInfo
	f.finished = 0
	for _, entry := range entries {
		if _, err := time.Parse(nameLayout, entry.Name()); err != nil || entry.Name() == f.name {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			finished, f.finished = append(finished, info), f.finished+info.Size()
		}
	}
	for ; len(finished) > 0 && (f.finished+f.size > f.keep || f.isTooOld(finished[0].Name())); finished = finished[1:] {
		if err := os.Remove(filepath.Join(f.path, finished[0].Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.finished -= finished[0].Size()
	}
	return nil
}

// isTooOld goes by the name, which a copy or a restore leaves as it was. No file outlasts the hour that it began in.
func (f *folder) isTooOld(name string) bool {
	began, _ := time.Parse(nameLayout, name) // prune has checked it
	return f.maxAge > 0 && time.Since(began.Truncate(time.Hour).Add(time.Hour)) > f.maxAge
}
