package config

import (
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tickd/tickd/internal/recording"
)

const (
	defaultKeep = 10 << 30
	// minKeepAge is the span of one file, since only whole files are deleted.
	minKeepAge, maxKeepAge = time.Hour, 100 * maxDuration
)

// Record says where a feed's frames are written.
type Record struct {
	// Folder is the feed's own, or empty for no recording.
	Folder string
	Keep   recording.Keep
}

func readRecord(t *feedTable, f *Feed) {
	keep := readKeep(t)
	folder := t.path("record")
	switch {
	case !t.has("record") && t.has("record_keep"):
		t.invalid(t.line("record_keep"), `record_keep has no effect without record; add record = "captures", or remove it`)
	case folder == "":
	case t.has("replay"):
		t.invalid(t.line("record"), "a replay cannot be recorded; remove record or replay")
	default:
		f.Record = Record{Folder: filepath.Join(folder, f.Name), Keep: keep}
	}
}

// readKeep takes a size or an age. What can be a size is one, so "30m" is 30 megabytes.
func readKeep(t *feedTable) recording.Keep {
	const key = "record_keep"
	s, ok := t.quantity(key, "GiB")
	if !ok {
		return recording.Keep{Bytes: defaultKeep}
	}
	if _, err := humanize.ParseBytes(s.value); err == nil {
		return recording.Keep{Bytes: int64(t.sizeOf(key, s, defaultKeep, 1<<10))}
	}
	age, err := ParseDuration(s.value)
	if err != nil || age < minKeepAge || age > maxKeepAge {
		t.invalid(s.line, `%s is %s; write a size, as in "10GiB", or an age from "1h" to "%dd", as in "30d"`, key, s, maxKeepAge/day)
	}
	return recording.Keep{Age: age}
}
