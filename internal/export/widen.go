package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
)

// makeRoomFor widens each column that would lose a digit of the row.
func (f *parquetFile) makeRoomFor(row [][]byte) error {
	for i, has := range f.widths {
		if has == (width{}) {
			continue
		}
		switch needs := has.join(widthOf(row[i])); {
		case needs == has:
		case needs.whole+needs.places > maxDigits:
			return fmt.Errorf("%s %s does not fit a Parquet column of %d digits, %d of them after the point; export to CSV, or leave the symbol out",
				f.columns[i].name, row[i], maxDigits, needs.places)
		default:
			if err := f.widen(i, needs); err != nil {
				return err
			}
		}
	}
	return nil
}

// widen writes the file again, since a column has one scale throughout. That can happen seven times to a
// column at most, and seldom does at all.
func (f *parquetFile) widen(column int, to width) error {
	narrow := f.path + ".narrow"
	if err := cmp.Or(f.writer.Close(), f.file.Close(), os.Rename(f.path, narrow)); err != nil {
		return err
	}
	defer os.Remove(narrow)
	zeros := to.places - f.widths[column].places
	f.widths[column] = to
	if err := f.create(); err != nil {
		return err
	}
	return eachRow(narrow, func(row parquet.Row) error {
		f.stored = f.stored[:0]
		for i, cell := range row {
			if cell.Column() == column && !cell.IsNull() {
				row[i] = f.store(readUnits(cell.ByteArray()).appendZeros(zeros)).Level(0, isPresent, column)
			}
		}
		_, err := f.writer.WriteRows([]parquet.Row{row})
		return err
	})
}

func eachRow(path string, do func(parquet.Row) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	table, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return err
	}
	reader := parquet.NewReader(table)
	defer reader.Close()
	for rows := make([]parquet.Row, 256); ; {
		n, err := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			if err := do(row); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
