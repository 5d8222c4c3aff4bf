package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/internal/testkit"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, folder string, fs vfs.FS) *Store {
	t.Helper()
	s, err := claim(folder, fs, zerolog.Nop())
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(s.Close(), s.Release())) })
	must(t, s.Open())
	return s
}

// serve runs an archive that stores every stream for a century.
func serve(t testing.TB, s *Store) *history.Archive {
	archive := history.New(history.Store{Shelf: s, Keep: 100 * 365 * 24 * time.Hour}, zerolog.Nop())
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- archive.Children()[1].Service.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-done)
	})
	return archive
}

func at(nanosecond int64) history.Position { return history.Position{Time: nanosecond} }

func expect(t *testing.T, s *Store, list string, from, to int64, way history.Direction, want string) {
	t.Helper()
	var got []byte
	for e, err := range s.Scan(list, at(from), at(to), way) {
		must(t, err)
		got = append(got, e.Value...)
	}
	if string(got) != want {
		t.Errorf("%q from %d to %d = %q, want %q", list, from, to, got, want)
	}
}

func TestListsStayApartAndInOrderThroughAReopening(t *testing.T) {
	s := open(t, t.TempDir(), vfs.Default)
	for _, list := range []string{"oA", "oA\x00", "oAB", "sA"} {
		for i, value := range []byte("abcde") {
			must(t, s.Put(list, history.Entry{Position: at(int64(i) << 7), Value: []byte{value}}))
		}
	}
	must(t, errors.Join(s.Trim("oA", at(1<<7)), s.Sync(), s.Close(), s.Open()))
	expect(t, s, "oA", 0, 1000, history.OldestFirst, "bcde")
	expect(t, s, "oAB", 1<<7, 4<<7, history.NewestFirst, "dcb")
	expect(t, s, "oAB", 5, 4, history.NewestFirst, "")
	if lists, err := s.Lists("o"); err != nil || !slices.Equal(slices.Sorted(slices.Values(lists)), []string{"oA", "oA\x00", "oAB"}) {
		t.Errorf("the lists are %q (%v), want the three that begin with o", lists, err)
	}
}

func TestFullDiskIsWaitedOutWhileReadsGoOn(t *testing.T) {
	var full atomic.Bool
	noSpace := errors.New("no space left on device")
	s := open(t, t.TempDir(), errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && (op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite) {
			return noSpace
		}
		return nil
	})))
	must(t, s.Put("o", history.Entry{Position: at(1), Value: []byte("a")}))
	full.Store(true)
	done := make(chan error)
	go func() { // a flush makes new files, and writes to the manifest
		done <- errors.Join(s.Put("o", history.Entry{Position: at(2), Value: []byte("b")}), s.db.Flush(), s.Sync())
	}()
	testkit.Eventually(t, "the store says that the disk is full", func() bool { return errors.Is(s.Trouble(), noSpace) })
	expect(t, s, "o", 0, 2, history.OldestFirst, "a")
	full.Store(false)
	must(t, errors.Join(<-done, s.Close(), s.Open()))
	expect(t, s, "o", 0, 3, history.OldestFirst, "ab")
}

func TestTrimmedEntriesLeaveTheDisk(t *testing.T) {
	s := open(t, t.TempDir(), vfs.Default)
	for i := range int64(100) {
		must(t, s.Put("o", history.Entry{Position: at(i), Value: []byte("a")}))
	}
	must(t, errors.Join(s.db.Flush(), s.Trim("o", at(100)), s.db.Flush()))
	testkit.Eventually(t, "no table is left", func() bool {
		tables, _ := filepath.Glob(filepath.Join(s.folder, "*.sst"))
		return len(tables) == 0
	})
}

func TestFormatIsMarkedAndAnotherIsRefusedUntouched(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	open(t, folder, vfs.Default)
	if mark, err := os.ReadFile(filepath.Join(folder, formatFile)); string(mark) != "tickd store format 1\n" {
		t.Errorf("the mark is %q (%v), want format 1", mark, err)
	}
	for mark, want := range map[string]string{"tickd store format 2\r\n": "has format 2, and this tickd reads only format 1", "mine": "is not tickd's"} {
		folder := t.TempDir()
		must(t, os.WriteFile(filepath.Join(folder, formatFile), []byte(mark), 0o600))
		_, err := Claim(folder, zerolog.Nop())
		if files, _ := os.ReadDir(folder); err == nil || !strings.Contains(err.Error(), want) || len(files) != 1 {
			t.Errorf("%q gave %v and left %d files, want %q and 1", mark, err, len(files), want)
		}
	}
}
