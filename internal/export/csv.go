package export

import (
	"bufio"
	"bytes"
	"cmp"
	"os"
	"time"
)

// csvTime has every digit, since pandas takes the first time's format for that of the column.
const csvTime = "2006-01-02T15:04:05.000000000Z"

// formulaStarts begin a formula in some spreadsheet, but for the apostrophe. That is guarded too, so that a
// reader can take the guard off again.
const formulaStarts = "=+-@＝＋－＠'"

// A csvFile does without encoding/csv, which cannot quote all text. Unquoted, a semicolon would start a new
// cell in some spreadsheets, and that cell could be a formula.
type csvFile struct {
	file    *os.File
	lines   *bufio.Writer
	columns []column
}

func createCSV(path string, l layout) (*csvFile, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	f := &csvFile{file: file, lines: bufio.NewWriterSize(file, 64<<10), columns: l.columns}
	var line []byte
	for _, c := range l.columns {
		line = append(append(line, c.name...), ',')
	}
	return f, f.writeLine(line)
}

func (f *csvFile) write(row [][]byte) error {
	line := f.lines.AvailableBuffer()
	for i, value := range row {
		switch kind := f.columns[i].kind; {
		case len(value) == 0 && kind == boolean:
			line = append(line, "false"...)
		case len(value) == 0:
		case kind == text || kind == textList:
			line = appendText(line, value)
		case kind == timestamp:
			at, err := parseTime(value)
			if err != nil {
				return err
			}
			line = time.Unix(0, at).UTC().AppendFormat(line, csvTime)
		default:
			line = append(line, value...)
		}
		line = append(line, ',')
	}
	return f.writeLine(line)
}

// writeLine takes cells that each end in a comma.
func (f *csvFile) writeLine(line []byte) error {
	line[len(line)-1] = '\n'
	_, err := f.lines.Write(line)
	return err
}

func appendText(line, value []byte) []byte {
	line = append(line, '"')
	if bytes.IndexAny(bytes.TrimSpace(value), formulaStarts) == 0 {
		line = append(line, '\'')
	}
	return append(append(line, bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...), '"')
}

func (f *csvFile) finish() error { return cmp.Or(f.lines.Flush(), f.file.Sync(), f.file.Close()) }

func (f *csvFile) close() { f.file.Close() }
