package export

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/go-faster/jx"
	"github.com/parquet-go/parquet-go"
)

// A row group is held in memory until it is whole, and each column's page until that is.
const groupRows, pageBytes = 100_000, 64 << 10

// Definition levels: a cell is null, has a value or an empty list, or has an item of a list.
const isNull, isPresent, isItem = 0, 1, 2

type parquetFile struct {
	layout
	path string
	// widths are by column, and zero for those that hold no decimals.
	widths []width
	warn   func(string)

	file   *os.File
	writer *parquet.GenericWriter[any]
	row    parquet.Row
	// stored has the bytes of the row's decimals.
	stored []byte
}

func createParquet(path string, l layout, warn func(string)) (*parquetFile, error) {
	f := &parquetFile{layout: l, path: path, warn: warn}
	for _, c := range l.columns {
		f.widths = append(f.widths, usualWidths[c.kind])
	}
	return f, f.create()
}

func (f *parquetFile) create() (err error) {
	if f.file, err = os.Create(f.path); err != nil {
		return err
	}
	group := orderedGroup{parquet.Group{}, f.columns}
	for i, c := range f.columns {
		group.Group[c.name] = parquet.Optional(nodeOf(c.kind, f.widths[i]))
	}
	f.writer = parquet.NewGenericWriter[any](f.file, parquet.NewSchema(f.name, group),
		parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(pageBytes))
	return nil
}

func nodeOf(k kind, w width) parquet.Node {
	switch k {
	case textList:
		return parquet.List(parquet.String())
	case decimal, rate:
		return parquet.Decimal(w.places, w.whole+w.places, parquet.FixedLenByteArrayType(unitsBytes))
	case timestamp:
		return parquet.Encoded(parquet.Timestamp(parquet.Nanosecond), &parquet.DeltaBinaryPacked)
	case integer:
		return parquet.Encoded(parquet.Int(64), &parquet.DeltaBinaryPacked)
	case boolean:
		return parquet.Leaf(parquet.BooleanType)
	}
	return parquet.String()
}

// An orderedGroup keeps its columns' order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	columns []column
}

func (g orderedGroup) Fields() (ordered []parquet.Field) {
	fields := g.Group.Fields()
	for _, c := range g.columns {
		ordered = append(ordered, fields[slices.IndexFunc(fields, func(f parquet.Field) bool { return f.Name() == c.name })])
	}
	return ordered
}

func (f *parquetFile) write(row [][]byte) error {
	if err := f.makeRoomFor(row); err != nil {
		return err
	}
	f.row, f.stored = f.row[:0], f.stored[:0]
	for i, value := range row {
		if err := f.addCell(i, value); err != nil {
			return fmt.Errorf("%s: %w", f.columns[i].name, err)
		}
	}
	_, err := f.writer.WriteRows([]parquet.Row{f.row})
	return err
}

func (f *parquetFile) addCell(column int, value []byte) (err error) {
	cell, level := parquet.NullValue(), isPresent
	var whole int64
	switch kind := f.columns[column].kind; {
	case kind == boolean:
		cell = parquet.BooleanValue(string(value) == "true")
	case len(value) == 0 && kind == textList:
	case len(value) == 0:
		level = isNull
	case kind == textList:
		return f.addList(column, value)
	case kind == text:
		cell = parquet.ByteArrayValue(value)
	case kind == timestamp:
		whole, err = parseTime(value)
		cell = parquet.Int64Value(whole)
	case kind == integer:
		whole, err = strconv.ParseInt(string(value), 10, 64)
		cell = parquet.Int64Value(whole)
	default:
		cell = f.store(unitsOf(value, f.widths[column].places))
	}
	f.row = append(f.row, cell.Level(0, level, column))
	return err
}

// addList takes a list that is not empty, as all of the protocol's are.
func (f *parquetFile) addList(column int, list []byte) error {
	repetition := 0
	return jx.DecodeBytes(list).Arr(func(d *jx.Decoder) error {
		item, err := d.StrBytes()
		f.row, repetition = append(f.row, parquet.ByteArrayValue(item).Level(repetition, isItem, column)), 1
		return err
	})
}

func (f *parquetFile) store(u units) parquet.Value {
	f.stored = u.appendTo(f.stored)
	return parquet.FixedLenByteArrayValue(f.stored[len(f.stored)-unitsBytes:])
}

func (f *parquetFile) finish() error {
	for i, c := range f.columns {
		if w := f.widths[i]; w != usualWidths[c.kind] {
			f.warn(fmt.Sprintf("%s.%s is DECIMAL(%d,%d), to keep every digit; to read it together with other exports in DuckDB, set union_by_name",
				f.name, c.name, w.whole+w.places, w.places))
		}
	}
	return cmp.Or(f.writer.Close(), f.file.Sync(), f.file.Close())
}

func (f *parquetFile) close() { f.file.Close() }
