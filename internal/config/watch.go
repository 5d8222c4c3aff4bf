package config

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleFor is how long new content must stay the same before it counts as saved.
	settleFor = 100 * time.Millisecond
	// pollEvery covers what raises no event: a network disk, a file mounted into a container, a
	// folder renamed higher up.
	pollEvery = 500 * time.Millisecond
	maxLinks  = 40
)

// Watch calls started once it is watching, and changed after each save that alters the file's
// content; a file that goes missing counts as altered. Both run on the caller's goroutine. It
// returns the context's error when that ends.
//
// The caller sets reread before it reads the file on its own account. It may then hold content that
// Watch never saw, so the next save counts even if it only puts the old content back.
func Watch(ctx context.Context, path string, reread *atomic.Bool, started, changed func()) error {
	return watch(ctx, path, reread, pollEvery, started, changed)
}

func watch(ctx context.Context, path string, reread *atomic.Bool, pollEvery time.Duration, started, changed func()) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return fmt.Errorf("watch %s: %w", path, err)
	}
	w := &watcher{path: absolute, reread: reread}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	// If the system has no watches left, polling alone is slower but just as sure.
	if w.notifier, err = fsnotify.NewWatcher(); err == nil {
		defer func() { _ = w.notifier.Close() }()
		events, overflows = w.notifier.Events, w.notifier.Errors
	}
	w.seen = w.look()
	w.tell(started)

	next := time.NewTimer(pollEvery)
	defer next.Stop()
	soon := false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event, open := <-events:
			if !open {
				events = nil
			} else if !w.route[filepath.Clean(event.Name)] && !w.folders[event.Name] {
				continue
			}
		case _, open := <-overflows: // events were lost, so any may have been ours
			if !open {
				overflows = nil
			}
		case <-next.C:
			soon = false
			if w.check(changed) {
				next.Reset(pollEvery)
				continue
			}
		}
		// Further events do not put the look off, so a stream of them cannot starve it.
		if !soon {
			soon = true
			next.Reset(settleFor)
		}
	}
}

type watcher struct {
	path     string
	reread   *atomic.Bool
	notifier *fsnotify.Watcher
	// route holds the entries that decide what path means, and folders the folders they are in.
	route, folders map[string]bool
	// seen is the latest version, and told the content that the caller has.
	seen version
	told [sha256.Size]byte
}

// A version is one state of the file. That of a file that cannot be read is zero.
type version struct {
	content  [sha256.Size]byte
	modified int64
}

// unknownContent matches no file.
var unknownContent = [sha256.Size]byte{1}

// check calls changed if there is new content that has settled, and reports whether all is at rest.
func (w *watcher) check(changed func()) bool {
	before := w.seen
	w.seen = w.look()
	if w.seen != before && w.reread.Load() {
		w.told = unknownContent
	}
	switch w.seen.content {
	case w.told:
		return true
	case before.content:
		w.tell(changed)
	}
	return false
}

func (w *watcher) tell(callback func()) {
	w.told = w.seen.content
	w.reread.Store(false)
	callback()
	// If a save overlapped the call, nobody knows what the caller read.
	if readVersion(w.path) != w.seen {
		w.told = unknownContent
	}
}

// look moves the watches to where the path now leads, and only then reads, so no save falls between.
func (w *watcher) look() version {
	if w.notifier != nil {
		w.route, w.folders = route(w.path), map[string]bool{}
		for entry := range w.route {
			w.folders[filepath.Dir(entry)] = true
		}
		for _, folder := range w.notifier.WatchList() {
			if !w.folders[folder] {
				_ = w.notifier.Remove(folder) // it may be gone already
			}
		}
		for folder := range w.folders {
			_ = w.notifier.Add(folder) // polling covers a folder that cannot be watched
		}
	}
	return readVersion(w.path)
}

func readVersion(path string) version {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
		return version{}
	}
	content, err := readFile(path)
	if err != nil {
		return version{}
	}
	return version{sha256.Sum256(content), info.ModTime().UnixNano()}
}

// route returns each symlink on the way to an absolute path, and the entry where the way ends: the
// file, or the first part that is missing.
func route(path string) map[string]bool {
	entries := map[string]bool{}
	at, rest := splitRoot(path)
	for links := 0; rest != "" && links < maxLinks; {
		var part string
		part, rest, _ = strings.Cut(rest, string(filepath.Separator))
		at = filepath.Join(at, part)
		if _, err := os.Lstat(at); err != nil {
			break
		}
		target, err := os.Readlink(at)
		if err != nil {
			continue
		}
		links++
		entries[at] = true
		if at = filepath.Dir(at); filepath.IsAbs(target) {
			at, target = splitRoot(target)
		}
		rest = target + string(filepath.Separator) + rest
	}
	entries[at] = true
	return entries
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), path[len(volume):]
}
