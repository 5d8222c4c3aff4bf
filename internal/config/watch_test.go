package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A desk is a folder where someone edits a watched config.
type desk struct {
	*testing.T
	folder string
	// loads has, for each call of changed, the feed's name or "refused".
	loads chan string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	return &desk{t, t.TempDir(), make(chan string, 100)}
}

func (d *desk) path(name string) string { return filepath.Join(d.folder, name) }

func (d *desk) write(name, content string) {
	must(d.T, os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	must(d.T, os.WriteFile(d.path(name), []byte(content), 0o600))
}

func (d *desk) save(name, feed string) {
	d.write(name, strings.Replace(sim, "'sim'", "'"+feed+"'", 1))
}

func (d *desk) rename(from, to string) { must(d.T, os.Rename(d.path(from), d.path(to))) }

func (d *desk) link(name, target string) {
	must(d.T, os.Symlink(target, d.path("new-link")))
	d.rename("new-link", name)
}

// watchEvents never polls, so that only events can pass a test.
func (d *desk) watchEvents(name string) { d.watch(name, time.Hour) }

func (d *desk) watch(name string, pollEvery time.Duration) {
	started, done := make(chan struct{}), make(chan error)
	go func() {
		done <- watch(d.Context(), d.path(name), new(atomic.Bool), pollEvery, func() { close(started) }, func() {
			if c, err := Load(d.path(name)); err != nil {
				d.loads <- "refused"
			} else {
				d.loads <- c.Feeds[0].Name
			}
		})
	}()
	d.Cleanup(func() {
		if err := <-done; !errors.Is(err, context.Canceled) {
			d.Errorf("Watch returned %v, want %v", err, context.Canceled)
		}
	})
	<-started
}

// expect passes over other loads: on a busy machine a save can be caught half done.
func (d *desk) expect(want string) {
	d.Helper()
	var got []string
	for {
		select {
		case load := <-d.loads:
			if load == want {
				return
			}
			got = append(got, load)
		case <-time.After(10 * time.Second):
			d.Fatalf("loads = %q, want %q", got, want)
		}
	}
}

func TestSavesByRenameAndSymlinkApplyAndAHalfWrittenOneIsRefused(t *testing.T) {
	d := newDesk(t)
	d.save("c.toml", "first")
	d.watchEvents("c.toml")
	for _, feed := range []string{"second", "third"} {
		d.save("c.tmp", feed)
		d.rename("c.tmp", "c.toml")
		d.expect(feed)
	}
	d.save("other.toml", "linked")
	d.link("c.toml", "other.toml")
	d.expect("linked")
	d.write("c.toml", sim[:len(sim)-5])
	d.expect("refused")
	d.save("c.toml", "mended")
	d.expect("mended")
}

func TestDeletedFileAndFolderAreFoundAgain(t *testing.T) {
	d := newDesk(t)
	d.save("etc/c.toml", "first")
	d.watchEvents("etc/c.toml")
	for _, gone := range []string{"etc/c.toml", "etc"} {
		must(t, os.RemoveAll(d.path(gone)))
		d.expect("refused")
		d.save("etc/c.toml", "back")
		d.expect("back")
	}
}

func TestKubernetesDataSwapIsSeen(t *testing.T) {
	d := newDesk(t)
	d.save("..a/c.toml", "a")
	d.link("..data", "..a")
	d.link("c.toml", "..data/c.toml")
	d.watchEvents("c.toml")
	old := "..a"
	for _, feed := range []string{"b", "c"} {
		d.save(".."+feed+"/c.toml", feed)
		d.link("..data", ".."+feed)
		must(t, os.RemoveAll(d.path(old)))
		old = ".." + feed
		d.expect(feed)
	}
}

func TestSymlinkIsFollowedToEachNewFolder(t *testing.T) {
	d := newDesk(t)
	d.save("a/c.toml", "a")
	d.save("b/c.toml", "b")
	d.write("etc/other", "")
	d.link("etc/c.toml", "../a/c.toml")
	d.watchEvents("etc/c.toml")
	d.save("a/c.toml", "a2")
	d.expect("a2")
	d.link("etc/c.toml", d.path("b/c.toml"))
	d.expect("b")
	d.save("b/c.toml", "b2")
	d.expect("b2")
	d.link("etc/c.toml", "c.toml") // a loop
	d.expect("refused")
}

func TestBusyFolderDoesNotHoldASaveBack(t *testing.T) {
	d := newDesk(t)
	d.save("c.toml", "first")
	d.watchEvents("c.toml")
	var noise sync.WaitGroup
	t.Cleanup(noise.Wait)
	noise.Go(func() {
		for t.Context().Err() == nil {
			now := <-time.After(2 * time.Millisecond)
			if err := errors.Join(os.WriteFile(d.path("log"), nil, 0o600), os.Chtimes(d.path("c.toml"), now, now)); err != nil {
				t.Error(err)
			}
		}
	})
	d.save("c.toml", "second")
	d.expect("second")
}

func TestSaveThatRaisesNoEventIsFoundByPolling(t *testing.T) {
	d := newDesk(t)
	d.save("etc/c.toml", "first")
	must(t, os.Link(d.path("etc/c.toml"), d.path("elsewhere")))
	d.watch("etc/c.toml", pollEvery)
	d.save("elsewhere", "second")
	d.expect("second")
}

func TestOnlyNewContentThatHasSettledIsAChange(t *testing.T) {
	d := newDesk(t)
	d.save("c.toml", "first")
	w := &watcher{path: d.path("c.toml"), reread: new(atomic.Bool)}
	w.seen = w.look()
	w.tell(func() {})
	changes := 0
	look := func() { w.check(func() { changes++ }) }

	d.write("c.toml", "")
	look()
	d.save("c.toml", "first")
	look()
	look()
	equal(t, "changes after saving the same content", changes, 0)
	d.save("c.toml", "second")
	for range 3 {
		look()
	}
	equal(t, "changes after saving new content", changes, 1)

	d.save("c.toml", "third")
	w.reread.Store(true)
	d.save("c.toml", "second")
	must(t, os.Chtimes(w.path, time.Time{}, time.Now().Add(time.Minute))) // some disks keep whole seconds
	for range 3 {
		look()
	}
	equal(t, "changes after undoing a save that was reloaded by hand", changes, 2)
}
