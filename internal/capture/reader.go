// Package capture reads recorded traffic as the frames that a feed would have sent.
//
// A capture is a file of JSON Lines, gzipped or plain, or a folder of such files, which are read in
// name order. Each line is a message from the venue or, with a url, the body of a REST reply:
//
//	{"time":"2026-01-05T14:30:00.125Z","data":"<the text of the message>"}
//	{"time":"2026-01-05T14:30:00.250Z","url":"<what was asked for>","data":"<the body>"}
//
// The time is when it was received. Other keys are ignored.
package capture

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tickd/tickd/internal/upstream"
	"github.com/tickd/tickd/internal/venue"
)

// Options say what a capture does not say for itself.
type Options struct {
	// Conn numbers the one connection that the capture is taken to be.
	Conn uint32
	// Topics are what that connection is taken to have subscribed.
	Topics []venue.Topic
	// Warn is told of a file that is cut short.
	Warn func(warning string)
}

// A Reader gives a capture's frames: Opened and Subscribed, then Data and Reply with Ticks among
// them, then Ended. The caller sends Described first, with a MaxLag of 0, since a recorder's clock
// says nothing about lag.
type Reader struct {
	path    string
	options Options
	paths   []string // the files not yet opened
	file    *file    // nil between files

	queue  []upstream.Frame // what the latest line gave
	taken  int
	now    int64 // the latest line's time
	opened bool
	cut    bool // a file was cut short since the latest line
	ended  bool
}

// Open prepares to read the file or folder at path.
func Open(path string, options Options) (*Reader, error) {
	paths, err := list(path)
	if err != nil {
		return nil, err
	}
	return &Reader{path: path, options: options, paths: paths}, nil
}

// list returns a capture's files in name order.
func list(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz")
		if !entry.IsDir() && strings.HasSuffix(name, ".jsonl") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no .jsonl or .jsonl.gz file", path)
	}
	return paths, nil
}

// Next returns the next frame, which is the caller's to keep, and io.EOF after Ended. Any other
// error names the file and line, and ends the reading.
func (r *Reader) Next() (upstream.Frame, error) {
	if r.taken == len(r.queue) {
		r.queue, r.taken = r.queue[:0], 0
		if err := r.refill(); err != nil {
			return upstream.Frame{}, err
		}
	}
	r.taken++
	return r.queue[r.taken-1], nil
}

// Close releases the file being read.
func (r *Reader) Close() {
	if r.file != nil {
		r.file.close()
		r.file = nil
	}
}

// refill queues the next line's frame, behind those that its coming implies.
func (r *Reader) refill() error {
	if r.ended {
		return io.EOF
	}
	frame, err := r.nextLine()
	switch {
	case errors.Is(err, io.EOF) && !r.opened && !r.cut:
		return fmt.Errorf("%s: the capture is empty", r.path)
	case errors.Is(err, io.EOF):
		r.ended = true
		r.add(upstream.Frame{Kind: upstream.Ended, Time: r.now})
		return nil
	case err != nil:
		return err
	}

	if r.cut && r.opened {
		r.add(upstream.Frame{Kind: upstream.Lost, Time: r.now, Detail: &upstream.Detail{Reason: "part of the capture is missing"}})
	}
	if !r.opened {
		r.add(upstream.Frame{Kind: upstream.Opened, Time: frame.Time, Detail: &upstream.Detail{}})
		r.add(upstream.Frame{Kind: upstream.Subscribed, Time: frame.Time, Detail: &upstream.Detail{Topics: r.options.Topics}})
	} else if tick := frame.Time - frame.Time%int64(upstream.TickEvery); tick > r.now {
		// Only the last tick of a silence is given, so a long one costs nothing.
		r.add(upstream.Frame{Kind: upstream.Tick, Time: tick})
	}
	r.add(frame)
	r.now, r.opened, r.cut = frame.Time, true, false
	return nil
}

func (r *Reader) add(frame upstream.Frame) {
	frame.Conn = r.options.Conn
	r.queue = append(r.queue, frame)
}

// nextLine reads on from one file into the next.
func (r *Reader) nextLine() (frame upstream.Frame, err error) {
	for r.file != nil || len(r.paths) > 0 {
		if r.file == nil {
			if r.file, err = openFile(r.paths[0]); err != nil {
				return frame, err
			}
			r.paths = r.paths[1:]
		}
		frame, err = r.file.next()
		if errors.Is(err, errCutShort) {
			r.cut = true
			r.options.Warn(fmt.Sprintf("%s is cut short after line %d; the lines up to there were read", r.file.path, r.file.lastWhole))
		} else if !errors.Is(err, io.EOF) {
			return frame, err
		}
		r.Close()
	}
	return frame, io.EOF
}
