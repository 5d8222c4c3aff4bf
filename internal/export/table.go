package export

import "fmt"

// A table lays objects out as rows.
type table struct {
	layout
	file    tableFile
	indexOf map[string]int
	row     [][]byte
	rows    int
}

// A tableFile is a table in some format.
type tableFile interface {
	// write takes a field's value for each column, and keeps none of them.
	write(row [][]byte) error
	// finish makes the file whole, on disk. close is called either way.
	finish() error
	close()
}

func newTable(l layout, file tableFile) *table {
	t := &table{layout: l, file: file, indexOf: map[string]int{}, row: make([][]byte, len(l.columns))}
	for i, c := range l.columns {
		t.indexOf[c.name] = i
	}
	return t
}

// write makes one row of the objects' fields.
func (t *table) write(objects ...object) error {
	clear(t.row)
	for _, o := range objects {
		for _, f := range o {
			if i, has := t.indexOf[f.name]; has {
				t.row[i] = f.value
			}
		}
	}
	t.rows++
	if err := t.file.write(t.row); err != nil {
		return fmt.Errorf("%s of %.100s: %w", t.name, t.row[t.indexOf["symbol"]], err)
	}
	return nil
}
