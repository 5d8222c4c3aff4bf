package config

import "path/filepath"

// Record says where a feed's frames are written.
type Record struct {
	// Folder is the feed's own, or empty for no recording.
	Folder string
	// Keep is how many bytes it may hold.
	Keep int
}

func readRecord(t *feedTable, f *Feed) {
	keep := t.size("record_keep", 10<<30, 1<<10)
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
