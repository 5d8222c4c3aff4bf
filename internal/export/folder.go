package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrExists says that a file has the name of a table, and may not be replaced.
var ErrExists = errors.New("already has tables")

// A folder holds an export's tables in a hidden folder, under names that no reader's pattern matches,
// until all are whole.
type folder struct {
	path, hidden string
	format       Format
	overwrite    bool
	warn         func(string)
	tables       map[string]*table
}

func openFolder(options Options) (*folder, error) {
	f := &folder{path: options.Folder, format: options.Format, overwrite: options.Overwrite, warn: options.Warn, tables: map[string]*table{}}
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the folder for the tables: %w", err)
	}
	if _, err := f.oldTables(); err != nil {
		return nil, err
	}
	var err error
	if f.hidden, err = os.MkdirTemp(f.path, ".unfinished-"); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", f.path, err)
	}
	return f, nil
}

func (f *folder) pathOf(table string) string {
	return filepath.Join(f.path, table+"."+string(f.format))
}

func (f *folder) hiddenPathOf(table string) string { return filepath.Join(f.hidden, table+".part") }

// oldTables returns the files that must go. Those of the tables that this export lacks count too, since
// they would pass for a part of it.
func (f *folder) oldTables() (paths []string, err error) {
	var names []string
	for _, table := range tableNames() {
		path := f.pathOf(table)
		switch info, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case info.IsDir():
			return nil, fmt.Errorf("%s is a folder, and has the name of a table; export to another place", path)
		default:
			paths, names = append(paths, path), append(names, info.Name())
		}
	}
	if len(paths) > 0 && !f.overwrite {
		return nil, fmt.Errorf("%s %w (%s)", f.path, ErrExists, strings.Join(names, ", "))
	}
	return paths, nil
}

// table makes the table if it is new.
func (f *folder) table(l layout) (*table, error) {
	if t := f.tables[l.name]; t != nil {
		return t, nil
	}
	var file tableFile
	var err error
	if f.format == CSV {
		file, err = createCSV(f.hiddenPathOf(l.name), l)
	} else {
		file, err = createParquet(f.hiddenPathOf(l.name), l, f.warn)
	}
	if err != nil {
		return nil, err
	}
	f.tables[l.name] = newTable(l, file)
	return f.tables[l.name], nil
}

func (f *folder) write(l layout, objects ...object) error {
	t, err := f.table(l)
	if err != nil {
		return err
	}
	return t.write(objects...)
}

func (f *folder) finish() error {
	for _, name := range tableNames() {
		if t := f.tables[name]; t != nil {
			if err := t.file.finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish gives the tables their names. The old status goes first and the new comes last, so a folder that
// has one has a whole export.
func (f *folder) publish() (files []File, err error) {
	old, err := f.oldTables() // some may have come meanwhile
	for i := len(old) - 1; i >= 0 && err == nil; i-- {
		err = os.Remove(old[i])
	}
	for _, name := range tableNames() {
		if t := f.tables[name]; t != nil && err == nil {
			files, err = append(files, File{f.pathOf(name), t.rows}), os.Rename(f.hiddenPathOf(name), f.pathOf(name))
		}
	}
	return files, err
}

// close removes whatever has not been published.
func (f *folder) close() {
	for _, t := range f.tables {
		t.file.close()
	}
	if err := os.RemoveAll(f.hidden); err != nil {
		f.warn(err.Error())
	}
}
