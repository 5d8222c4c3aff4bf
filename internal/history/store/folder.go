package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// formatVersion is that of the keys, the values and Pebble's own files. docs/history.md describes it.
	formatVersion = 1
	formatLine    = "tickd store format %d"

	formatFile = "FORMAT"
	// Pebble has a folder of its own, since it deletes files whose names look like its own.
	dataFolder = "pebble"
)

func lockFolder(folder string) (*pebble.Lock, error) {
	marked, err := checkFormat(filepath.Join(folder, formatFile))
	if err != nil {
		return nil, err
	}
	data := filepath.Join(folder, dataFolder)
	if err := os.MkdirAll(data, 0o750); err != nil {
		return nil, unusable(err)
	}
	lock, err := pebble.LockDirectory(data, vfs.Default)
	if _, ofPath := errors.AsType[*fs.PathError](err); ofPath {
		return nil, unusable(err)
	} else if err != nil {
		return nil, fmt.Errorf("the store in %s is in use by another tickd (%w); stop that one, or give each its own path under [store]", folder, err)
	}
	if !marked {
		if err := os.WriteFile(filepath.Join(folder, formatFile), fmt.Appendf(nil, formatLine+"\n", formatVersion), 0o640); err != nil {
			return nil, errors.Join(unusable(err), lock.Close())
		}
	}
	return lock, nil
}

// checkFormat reports whether the file names this release's format. A crash may have left it empty.
func checkFormat(path string) (marked bool, err error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, unusable(err)
	}
	line, version := strings.TrimSpace(string(content)), 0
	if line == "" {
		return false, nil
	}
	if _, err := fmt.Sscanf(line, formatLine, &version); err != nil || version < 1 {
		return false, fmt.Errorf("%s is not tickd's; give the store a folder of its own, with path under [store]", path)
	}
	if version > formatVersion {
		return false, fmt.Errorf("the store in %s has format %d, and this tickd reads only format %d; upgrade tickd, or change path under [store]",
			filepath.Dir(path), version, formatVersion)
	}
	return true, nil
}

func unusable(err error) error {
	return fmt.Errorf("cannot use the store: %w; mend the folder, or change path under [store]", err)
}
