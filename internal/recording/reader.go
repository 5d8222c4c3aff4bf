// Package recording reads recorded traffic as the frames that a feed would have sent, and writes the
// lines of tickd's own recordings.
//
// A capture is a file of JSON Lines, plain or compressed, or a folder of such files, which are read in
// name order. Each line is a message from the venue or, with a url, the body of a REST reply:
//
//	{"time":"2026-01-05T14:30:00.125Z","data":"<the text of the message>"}
//	{"time":"2026-01-05T14:30:00.250Z","url":"<what was asked for>","data":"<the body>"}
//
// The time is when it was received. Other keys are ignored. tickd's own recordings start with a
// header, and have a line for every other kind of frame too. A venue's own files are read as frames too.
package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

const (
	// clockStep is more than the lines of one recording are ever out of order, unless the clock was set.
	clockStep = time.Minute
	// overlapTickEvery makes Next return during a long overlap, so that its caller can be stopped.
	overlapTickEvery = 1 << 16
)

// Options say what a capture does not say for itself.
type Options struct {
	// Conn numbers the one connection that the capture is taken to be.
	Conn uint32
	// Topics are what that connection is taken to have subscribed.
	Topics []venue.Topic
	// Venue, if set, is the one that the capture must be of.
	Venue *venue.Venue
	// Window lets Open leave out the files that it does not need. The reader gives all frames of the others.
	Window Window
	// Progress, if set, is told how many more bytes of the files have been read.
	Progress func(bytes int)
	// Warn is told of a file that is cut short, follows a hole or overlaps another.
	Warn func(warning string)
	// Context, if set, makes Next fail soon after it ends, even within a line or a run of them that gives no frame.
	Context context.Context
}

// A Reader gives a capture's frames, and then Ended. One of tickd's own recordings gives Described,
// a Checkpoint, and what was recorded. Any other gives Opened and Subscribed, then Data and Reply
// with Ticks among them; the caller describes it, with a MaxLag of 0, since another recorder's
// clock says nothing about lag.
type Reader struct {
	path    string
	options Options
	paths   []string // the files not yet opened
	file    *file    // nil between files

	queue  []frame.Frame // what the latest line gave
	taken  int
	now    int64 // the time reached
	opened bool
	cut    bool // a file was cut short since the latest line
	ended  bool

	// header is that of the latest own recording, and continued means that it was read to its end.
	header    *Header
	continued bool
	overlap   *overlap          // nil unless the file in hand is being passed over
	ahead     map[string]Header // the time, run and part of files not yet opened
}

// Open prepares to read the file or folder at path.
func Open(path string, options Options) (*Reader, error) {
	paths, err := List(path)
	if err != nil {
		return nil, err
	}
	reader := OpenFiles(options.Window.Needed(paths), options)
	reader.path = path
	return reader, nil
}

// OpenFiles prepares to read one file or more, in order, as one capture.
func OpenFiles(paths []string, options Options) *Reader {
	return &Reader{path: paths[0], options: options, paths: paths, ahead: map[string]Header{}}
}

// HeaderOf returns the header of one of tickd's own recordings, and nil for any other file.
func HeaderOf(path string) (*Header, error) {
	f, err := openFile(context.Background(), path, nil)
	if err != nil {
		return nil, err
	}
	defer f.close()
	first, err := f.next()
	if errors.Is(err, io.EOF) || errors.Is(err, errCutShort) {
		return nil, ErrNoLine
	}
	return first.header, err
}

// ErrNoLine says that a file ends before its first line does.
var ErrNoLine = errors.New("the file has no whole line")

// List returns a capture's files in name order.
func List(path string) ([]string, error) {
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
		if !entry.IsDir() && captureName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no .jsonl or .jsonl.gz file, nor any of a direct feed", path)
	}
	return paths, nil
}

// SizeOf returns how many bytes the files have.
func SizeOf(files []string) (size int64) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // reading it reports any error
			size += info.Size()
		}
	}
	return size
}

// Next returns the next frame, which is the caller's to keep, and io.EOF after Ended. Any other
// error names the file and line, and ends the reading.
func (r *Reader) Next() (frame.Frame, error) {
	for r.taken == len(r.queue) {
		r.queue, r.taken = r.queue[:0], 0
		if err := r.refill(); err != nil {
			return frame.Frame{}, err
		}
	}
	r.taken++
	return r.queue[r.taken-1], nil
}

// Size returns how many bytes there are in the files that have yet to be opened.
func (r *Reader) Size() int64 { return SizeOf(r.paths) }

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
	f, err := r.nextLine()
	switch {
	case errors.Is(err, io.EOF) && !r.opened && !r.cut:
		return fmt.Errorf("%s: the capture is empty", r.path)
	case errors.Is(err, io.EOF):
		r.ended = true
		r.add(frame.Frame{Kind: frame.Ended, Time: r.now})
		return nil
	case err != nil:
		return err
	}

	if r.file.own {
		r.takeOwn(f)
		return nil
	}
	if r.header != nil {
		return fmt.Errorf("%s: this is not one of tickd's own recordings, and the file before it is; keep them apart", r.file.path)
	}
	if r.file.lastWhole == 1 || r.file.native == nil {
		if err := r.file.checkVenue(r.options.Venue); err != nil {
			return err
		}
	}
	if r.file.native != nil {
		if warner, ok := r.file.native.FrameReader.(venue.Warner); ok && r.file.lastWhole == 1 && warner.Warning() != "" {
			r.options.Warn(r.file.path + ": " + warner.Warning())
		}
		if f.Time <= 0 {
			f.Time = r.now
		}
		if r.opened && r.file.lastWhole == 1 { // each such file is a connection of its own
			r.add(frame.Frame{Kind: frame.Dropped, Time: r.now, Detail: &frame.Detail{Topics: r.options.Topics, Reason: "a capture has ended"}})
			r.opened = false
		}
	}
	if r.cut && r.opened {
		r.add(frame.Frame{Kind: frame.Lost, Time: r.now, Detail: &frame.Detail{Reason: "part of the capture is missing"}})
	}
	if !r.opened {
		r.add(frame.Frame{Kind: frame.Opened, Time: f.Time, Detail: &frame.Detail{}})
		r.add(frame.Frame{Kind: frame.Subscribed, Time: f.Time, Detail: &frame.Detail{Topics: r.options.Topics}})
	} else if tick := f.Time - f.Time%int64(frame.TickEvery); tick > r.now {
		// Only the last tick of a silence is given, so a long one costs nothing.
		r.add(frame.Frame{Kind: frame.Tick, Time: tick})
	}
	r.add(f.Frame)
	r.now, r.opened, r.cut = f.Time, true, false
	return nil
}

// takeOwn passes over a header that only repeats what the file before has led up to, and over
// frames from a time that another file has covered.
func (r *Reader) takeOwn(l line) {
	switch h := l.header; {
	case h != nil && r.overlaps(h):
		r.options.Warn(fmt.Sprintf("%s covers a time that another file does; only what it has after %s is read",
			r.file.path, time.Unix(0, r.now).UTC().Format(time.RFC3339Nano)))
		r.overlap = newOverlap(h)
		return
	case h != nil && r.continued && h.continues(r.header) && h.Missed == 0:
		r.header, r.overlap = h, nil
	case h != nil:
		r.startFrom(h)
	case r.overlap != nil && l.continued:
		return
	case r.overlap != nil && l.Time <= r.now:
		if r.overlap.take(&l.Frame); r.overlap.frames%overlapTickEvery == 0 {
			r.queue = append(r.queue, frame.Frame{Kind: frame.Tick, Time: r.now})
		}
		return
	case r.overlap != nil:
		r.startFrom(r.overlap.end(l.Time))
		fallthrough
	case !l.continued:
		r.queue = append(r.queue, l.Frame)
	}
	if l.Time > r.now || l.Time < r.now-int64(clockStep) {
		r.now = l.Time
	}
	if r.opened, r.cut, r.continued = true, false, l.continued; l.continued {
		r.preferNextPart()
	}
}

// overlaps is never true of a run's later part, whatever its clock did.
func (r *Reader) overlaps(h *Header) bool {
	return r.header != nil && h.Time < r.now && (h.Run != r.header.Run || h.Part <= r.header.Part)
}

func (r *Reader) startFrom(h *Header) {
	if h.Missed > 0 {
		r.options.Warn(fmt.Sprintf("%s: the %d frames before this file could not be recorded", r.file.path, h.Missed))
	}
	if r.opened {
		r.queue = append(r.queue, frame.Frame{Kind: frame.Stopped, Time: r.now, Detail: &frame.Detail{Reason: "the recording is interrupted"}})
	}
	r.header, r.overlap, r.queue = h, nil, append(r.queue, h.frames()...)
}

func (r *Reader) add(frame frame.Frame) {
	frame.Conn = r.options.Conn
	r.queue = append(r.queue, frame)
}

// nextLine reads on from one file into the next.
func (r *Reader) nextLine() (frame line, err error) {
	for r.file != nil || len(r.paths) > 0 {
		if r.file == nil {
			if r.file, err = openFile(cmp.Or(r.options.Context, context.Background()), r.paths[0], r.options.Progress); err != nil {
				return frame, err
			}
			r.paths = r.paths[1:]
		}
		frame, err = r.file.next()
		if errors.Is(err, errCutShort) {
			r.cut = true
			r.options.Warn(r.file.cutWarning())
		} else if !errors.Is(err, io.EOF) {
			return frame, err
		}
		r.Close()
	}
	return frame, io.EOF
}
