package recording

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue/binance"
)

// A rig is a recorder on fake time, with a disk that can be made full or slow.
type rig struct {
	t *testing.T
	*Recorder
	path   string
	logged bytes.Buffer
	stop   func()
	full   atomic.Bool
	stuck  atomic.Pointer[chan struct{}]
}

type disk struct {
	io.WriteCloser
	*rig
	name string
}

func (d disk) Write(p []byte) (int, error) {
	if stuck := d.stuck.Load(); stuck != nil {
		<-*stuck
	}
	if d.full.Load() {
		return 0, &os.PathError{Op: "write", Path: d.name, Err: syscall.ENOSPC}
	}
	return d.WriteCloser.Write(p)
}

func start(t *testing.T, path string, keep int64) *rig {
	return startKeeping(t, path, Keep{Bytes: keep})
}

func startKeeping(t *testing.T, path string, keep Keep) *rig {
	r := &rig{t: t, path: path}
	r.Recorder = NewRecorder(path, keep, zerolog.New(&r.logged))
	create := r.folder.create
	r.folder.create = func(path string) (io.WriteCloser, error) {
		file, err := create(path)
		return disk{file, r, path}, err
	}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = r.Serve(ctx) })
	r.stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(r.stop)
	return r
}

// send does what the validator does, and then lets the span pass.
func (r *rig) send(span time.Duration, frames ...string) {
	for _, text := range frames {
		now := time.Now().UnixNano()
		if r.Due(now) {
			r.Begin(now, &frame.Description{Name: "x", Venue: binance.Venue}, &checkpoint.State{})
		}
		r.Record(&frame.Frame{Time: now, Data: []byte(text)})
	}
	time.Sleep(span)
	synctest.Wait()
}

func (r *rig) files() []string {
	names, _ := filepath.Glob(filepath.Join(r.path, "*"))
	for i, name := range names {
		names[i] = filepath.Base(name)
	}
	return names
}

// read returns the data, with a bar wherever the recording starts afresh, and the warnings.
func (r *rig) read() (data, warnings []string) {
	reader, err := Open(r.path, Options{Warn: func(w string) { warnings = append(warnings, w) }})
	for err == nil {
		var f frame.Frame
		if f, err = reader.Next(); err == nil && f.Kind == frame.Data {
			data = append(data, string(f.Data[:min(len(f.Data), 8)]))
		} else if f.Kind == frame.Checkpoint {
			data = append(data, "|")
		}
	}
	if !errors.Is(err, io.EOF) {
		r.t.Fatal(err)
	}
	return data, warnings
}

func (r *rig) expect(want, warning string) {
	r.t.Helper()
	data, warnings := r.read()
	if got := strings.Join(data, " "); got != want {
		r.t.Errorf("recorded %q, want %q", got, want)
	}
	if got := strings.Join(warnings, "\n"); !strings.Contains(got, warning) || warning == "" && got != "" {
		r.t.Errorf("warnings = %q, want %q", got, warning)
	}
}

func TestFilesAreHourlyAndReadAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		r.send(40*time.Minute, "a", "\xff<&>")
		r.send(40*time.Minute, "b")
		r.send(0, "c")
		r.stop()
		want := []string{"2000-01-01T00-00-00.000000000Z.jsonl.gz", "2000-01-01T01-20-00.000000000Z.jsonl.gz"}
		if got := r.files(); !slices.Equal(got, want) {
			t.Errorf("files = %q, want %q", got, want)
		}
		r.expect("| a \xff<&> b c", "")
	})
}

func TestFramesAreOnDiskWithinHalfASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		r.send(500*time.Millisecond, "a", "b")
		r.expect("| a b", "cut short")
	})
}

func TestNoFileIsOverwritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := t.TempDir()
		var r *rig
		for _, text := range []string{"a", "b"} {
			r = start(t, path, 1<<30)
			r.send(0, text)
			r.stop()
		}
		r.expect("| a | b", "")
	})
}

func TestFullDiskLeavesAMarkedHole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		r.send(time.Second, "a")
		r.full.Store(true)
		for range 30 {
			r.send(time.Second, "lost")
		}
		r.full.Store(false)
		r.send(10 * time.Second)
		r.send(time.Second, "b")
		r.stop()
		r.expect("| a | b", "the 30 frames before this file could not be recorded")
		if got := r.Stats(); got.Written != 2 || got.Dropped != 30 || !strings.Contains(got.LastError, "no space") || len(r.files()) != 2 {
			t.Errorf("stats = %+v with files %q, want 2 written, 30 dropped, the cause, and 2 files", got, r.files())
		}
	})
}

func TestEachHoleIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		for i := range 80 {
			r.full.Store(i/20%2 == 0)
			r.send(time.Second, "a")
		}
		r.stop()
		if got := r.logged.String(); strings.Count(got, "has a hole") != 2 || strings.Count(got, "has resumed") != 2 {
			t.Errorf("logged\n%swant the start and the end of two holes", got)
		}
	})
}

func TestSlowDiskHoldsNobodyUpAndLeavesAMarkedHole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		stuck := make(chan struct{})
		r.stuck.Store(&stuck)
		r.send(time.Second, "a")
		r.mu.Lock()
		r.queued = maxQueued - 1
		r.mu.Unlock()
		r.send(time.Second, "b", "lost", "lost")
		close(stuck)
		r.send(time.Second)
		r.send(time.Second, "c")
		r.stop()
		r.expect("| a b | c", "the 2 frames before")
	})
}

func TestOldestRecordingsGoFirstAndNothingElseIsTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keep = 8 << 10
		r := start(t, t.TempDir(), keep)
		notes := filepath.Join(r.path, "0-notes.txt")
		if err := os.WriteFile(notes, make([]byte, 2*keep), 0o600); err != nil {
			t.Fatal(err)
		}
		for i := range 1000 {
			r.send(time.Second, strconv.Itoa(i))
		}
		r.stop()
		var size int64
		for _, name := range r.files()[1:] {
			info, _ := os.Stat(filepath.Join(r.path, name))
			size += info.Size()
		}
		data, _ := r.read()
		if r.files()[0] != "0-notes.txt" || size > keep+100 || size < keep/2 || data[1] == "0" || data[len(data)-1] != "999" || slices.Contains(data[1:], "|") {
			t.Errorf("kept %d bytes in %q, holding %q; want the notes, and the newest frames in nearly %d bytes", size, r.files(), data, keep)
		}
	})
}

func TestRecordingsAreKeptForTheirAgeAndNoLongerEvenWhileNothingIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startKeeping(t, t.TempDir(), Keep{Age: 2 * time.Hour})
		expect := func(want string) {
			t.Helper()
			if data, _ := r.read(); strings.Join(data, " ") != want {
				t.Errorf("at %s the folder holds %q, want %q", time.Now().UTC().Format(time.TimeOnly), data, want)
			}
		}
		r.send(59*time.Minute, "0:00")
		r.send(time.Minute, "0:59")
		r.send(time.Hour, "1:00")
		r.send(59*time.Minute, "2:00")
		expect("| 0:00 0:59 1:00 2:00")
		r.send(3 * time.Minute)
		expect("| 1:00 2:00")
	})
}

func TestFileThatIsTakenAwayIsReportedAndFollowedByANewOne(t *testing.T) {
	other := []byte("\n\n")
	for name, takeAway := range map[string]func(folder, file string) error{
		"folder deleted":   func(folder, _ string) error { return os.RemoveAll(folder) },
		"folder renamed":   func(folder, _ string) error { return os.Rename(folder, folder+"-old") },
		"file deleted":     func(_, file string) error { return os.Remove(file) },
		"file renamed":     func(_, file string) error { return os.Rename(file, file+".old") },
		"file replaced":    func(_, file string) error { return errors.Join(os.Remove(file), os.WriteFile(file, other, 0o600)) },
		"file overwritten": func(_, file string) error { return os.WriteFile(file, other, 0o600) },
		"file emptied":     func(_, file string) error { return os.Truncate(file, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, filepath.Join(t.TempDir(), "x"), 1<<30)
				r.send(time.Second, "a")
				file := filepath.Join(r.path, r.files()[0])
				if err := takeAway(r.path, file); err != nil {
					t.Fatal(err)
				}
				r.send(writeEvery, "b")
				r.send(time.Second, "c")
				r.stop()
				r.expect("| c", "")
				if got := r.Stats().LastError; !strings.HasPrefix(got, file+" was ") || strings.Count(r.logged.String(), "is gone") != 1 {
					t.Errorf("last error = %q, and logged\n%swant the file named, and one line", got, &r.logged)
				}
			})
		})
	}
}

func TestFileThatIsMovedAndTheNextMissNothingBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, t.TempDir(), 1<<30)
		r.send(time.Second, "a")
		if err := os.Rename(filepath.Join(r.path, r.files()[0]), filepath.Join(r.path, "0-kept.jsonl.gz")); err != nil {
			t.Fatal(err)
		}
		r.send(time.Second, "b")
		r.send(time.Second, "c")
		r.stop()
		if r.expect("| a b c", ""); len(r.files()) != 2 {
			t.Errorf("files = %q, want the one that was moved and a new one", r.files())
		}
	})
}
