package export

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/venue/catalog"
)

var opening = time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)

func after(seconds float64) time.Time {
	return opening.Add(time.Duration(seconds*1e3) * time.Millisecond)
}

// line returns a capture's line for a message that was received so many seconds after the opening.
func line(seconds float64, message string) string {
	fields := map[string]any{"time": after(seconds), "data": message}
	if strings.Contains(message, "lastUpdateId") {
		fields["url"] = "https://example.com/api/v3/depth?symbol=AB&limit=5000"
	}
	encoded, _ := json.Marshal(fields)
	return string(encoded) + "\n"
}

func optionsFor(t *testing.T, format Format, venue, symbol string, lines ...string) Options {
	path := filepath.Join(t.TempDir(), "x.jsonl")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
	v, _ := catalog.Lookup(venue)
	return Options{
		Options: decode.Options{Paths: []string{path}, Venue: v, Symbols: []string{symbol}, Warn: func(string) {}},
		Folder:  t.TempDir(), Format: format, BookEvery: time.Second, BookDepth: 2,
	}
}

func inEachFormat(t *testing.T, test func(*testing.T, Format)) {
	t.Parallel()
	for _, format := range []Format{Parquet, CSV} {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

// Tables are by name. Their cells are written as in the protocol, with "" for null, false and an empty list.
type tables map[string][]map[string]string

func exported(t *testing.T, options Options) tables {
	t.Helper()
	files, err := Run(t.Context(), options)
	must(t, err)
	all := tables{}
	for _, file := range files {
		read := readCSV
		if options.Format == Parquet {
			read = readParquet
		}
		rows := read(t, file.Path)
		if all[strings.TrimSuffix(filepath.Base(file.Path), filepath.Ext(file.Path))] = rows; len(rows) != file.Rows {
			t.Errorf("%s has %d rows, and is said to have %d", file.Path, len(rows), file.Rows)
		}
	}
	return all
}

// expect checks some columns of every row, with times as the seconds after the opening.
func (all tables) expect(t *testing.T, table, columns string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range all[table] {
		var cells []string
		for column := range strings.FieldsSeq(columns) {
			cell := row[column]
			if at, err := time.Parse(time.RFC3339, cell); err == nil {
				cell = fmt.Sprint(at.Sub(opening).Seconds())
			}
			cells = append(cells, cmp.Or(cell, "_"))
		}
		got = append(got, strings.Join(cells, " "))
	}
	if _, exists := all[table]; !exists || strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s (exists: %t) has %s\n%q, want\n%q", table, exists, columns, got, want)
	}
}

func readCSV(t *testing.T, path string) (rows []map[string]string) {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	must(t, err)
	for _, cells := range lines[1:] {
		row := map[string]string{}
		for i, cell := range cells {
			if at, err := time.Parse(csvTime, cell); err == nil {
				cell = at.Format(time.RFC3339Nano)
			}
			if cell != "false" {
				row[lines[0][i]] = cell
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func readParquet(t *testing.T, path string) (rows []map[string]string) {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	fields := parquet.NewReader(file).Schema().Fields()
	must(t, eachRow(path, func(cells parquet.Row) error {
		row, lists := map[string]string{}, map[string][]string{}
		for _, cell := range cells {
			switch field := fields[cell.Column()]; {
			case cell.IsNull():
			case field.Leaf():
				row[field.Name()] = spell(field.Type().String(), cell)
			default:
				lists[field.Name()] = append(lists[field.Name()], cell.String())
				encoded, _ := json.Marshal(lists[field.Name()])
				row[field.Name()] = string(encoded)
			}
		}
		rows = append(rows, row)
		return nil
	}))
	return rows
}

func spell(kind string, cell parquet.Value) string {
	var precision, scale int64
	if _, err := fmt.Sscanf(kind, "DECIMAL(%d,%d)", &precision, &scale); err == nil {
		n := new(big.Int).SetBytes(cell.ByteArray())
		if n.Bit(127) == 1 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
		}
		number := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil)).FloatString(int(scale))
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	switch {
	case strings.HasPrefix(kind, "TIMESTAMP"):
		return time.Unix(0, cell.Int64()).UTC().Format(time.RFC3339Nano)
	case cell.Kind() == parquet.Boolean && !cell.Boolean():
		return ""
	}
	return cell.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
