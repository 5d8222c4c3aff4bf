package decode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/recording/native"
)

// ErrUndescribed says that a capture is not tickd's own, and that the options do not describe it.
var ErrUndescribed = errors.New("it is not one of tickd's own recordings")

// inputs are the files to decode.
type inputs struct {
	// plain are the paths of other recorders' captures, as they were given.
	plain []string
	// own are the paths of tickd's recordings, by feed and oldest first.
	own map[string][]string
	// blank means that no file has a whole line.
	blank bool
	// native is what the first of plain is, if it is a venue's own.
	native *native.File
	// size is that of all the files.
	size int64
}

type ownFile struct {
	path  string
	start int64
}

func sortOut(paths []string, window recording.Window, warn func(string)) (inputs, error) {
	in, own := inputs{own: map[string][]string{}}, map[string][]ownFile{}
	if len(paths) == 0 {
		return in, errors.New("no capture is named")
	}
	var lineless []string
	for _, path := range withFeedFolders(paths) {
		if isPipe(path) { // a look at its start would take that away
			in.plain = append(in.plain, path)
			continue
		}
		files, err := recording.List(path)
		if err != nil {
			return in, err
		}
		files = window.Needed(files)
		plain := false
		for _, file := range files {
			header, err := recording.HeaderOf(file)
			switch {
			case errors.Is(err, recording.ErrNoLine):
				lineless = append(lineless, file)
			case err != nil:
				return in, err
			case header == nil:
				if plain = true; len(in.plain) == 0 {
					in.native = recording.NativeOf(file)
				}
			default:
				name := header.Description.Name
				own[name] = append(own[name], ownFile{filepath.Clean(file), header.Time})
			}
			if plain {
				in.plain, in.size = append(in.plain, path), in.size+recording.SizeOf(files)
				break
			}
		}
	}
	if len(own) == 0 {
		if in.blank = len(in.plain) == 0; in.blank {
			in.size = recording.SizeOf(lineless)
		}
		in.plain = paths // whose reader says what is wrong with a file that has no line
		return in, nil
	}
	for feed, files := range own {
		in.own[feed] = window.Needed(oldestFirst(files))
		in.size += recording.SizeOf(in.own[feed])
	}
	for _, file := range lineless {
		warn(fmt.Sprintf("%s is cut short before its first line", file))
	}
	return in, nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// withFeedFolders replaces a folder that feeds record into, which has no captures itself, by theirs.
func withFeedFolders(paths []string) (expanded []string) {
	for _, path := range paths {
		found := len(expanded)
		if _, err := recording.List(path); err != nil {
			entries, _ := os.ReadDir(path) // List's error is reported later
			for _, entry := range entries {
				inner := filepath.Join(path, entry.Name())
				if _, err := recording.List(inner); err == nil && entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
					expanded = append(expanded, inner)
				}
			}
		}
		if len(expanded) == found {
			expanded = append(expanded, path)
		}
	}
	return expanded
}

func (in inputs) feeds() []string { return slices.Sorted(maps.Keys(in.own)) }

// oldestFirst returns the path of each file once.
func oldestFirst(files []ownFile) (paths []string) {
	slices.SortFunc(files, func(a, b ownFile) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.path, b.path)) })
	for _, r := range slices.Compact(files) {
		paths = append(paths, r.path)
	}
	return paths
}

// progress adds up what all readers have read.
func (in inputs) progress(tell func(read, total int64)) func(int) {
	if tell == nil {
		return nil
	}
	var mu sync.Mutex
	var read int64
	return func(more int) {
		mu.Lock()
		defer mu.Unlock()
		read += int64(more)
		tell(read, in.size)
	}
}
