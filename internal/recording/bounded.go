package recording

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/go-faster/jx"
)

// A header may hold many deep books, so its length alone does not show that it is false. A true one
// is made of short values, and takes memory in proportion to its text and to its size in the file.
const (
	maxHeader = 1 << 30
	// A value may take this part of a line's limit, which is more than any name, reason or definition needs.
	valuesPerLine = 8
	// maxList is more levels than one message of a venue can hold.
	maxList = 3_000_000
	// These apply beyond a line's limit. They leave room for the true header that packs best:
	// hundreds of thousands of streams that differ only in name.
	maxTextPerFileByte   = 128
	maxMemoryPerTextByte = 16
	maxMemoryPerFileByte = 512
)

// A boundedDecoder does what json.Unmarshal does, but value by value, so that it never holds a
// line's text and can stop as soon as the line is out of proportion.
type boundedDecoder struct {
	text io.Reader
	from *file
	// read counts the text, valueStart is where the value in hand began, and held counts memory.
	read, valueStart, held int64
	// err is why the text ended or was refused, without what jx adds to it.
	err error
}

// decodeBounded fills in the struct that target points to.
func decodeBounded(text io.Reader, from *file, target any) error {
	b := &boundedDecoder{text: text, from: from}
	d := jx.Decode(b, 0)
	err := b.decode(d, "", reflect.ValueOf(target).Elem())
	switch {
	case err == nil && d.Next() == jx.Invalid && errors.Is(b.err, io.EOF):
		return nil
	case errors.Is(b.err, io.EOF):
		return errUnfinished
	case b.err != nil:
		return b.err
	case err == nil:
		return errMoreFollows
	}
	return errors.New(strings.ReplaceAll(err.Error(), "callback: ", "")) // jx adds that for each level
}

// Read gives jx the text.
func (b *boundedDecoder) Read(p []byte) (n int, err error) {
	switch limit := int64(b.from.limit); {
	case b.err != nil:
	case b.read-b.valueStart > limit/valuesPerLine:
		b.err = fmt.Errorf("a value is %w of %d MiB", errTooLong, limit/valuesPerLine>>20)
	case b.read > maxHeader:
		b.err = fmt.Errorf("the header is %w of %d MiB", errTooLong, maxHeader>>20)
	case b.read > limit+b.from.size*maxTextPerFileByte,
		b.held > limit+min(b.read*maxMemoryPerTextByte, b.from.size*maxMemoryPerFileByte):
		b.err = errOutOfProportion
	default:
		n, b.err = b.text.Read(p)
		b.read += int64(n)
	}
	return n, b.err
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

// decode reads the value of key, or an item of it, into v.
func (b *boundedDecoder) decode(d *jx.Decoder, key string, v reflect.Value) error {
	b.valueStart = b.read
	switch kind, next := v.Kind(), d.Next(); {
	case v.Addr().Type().Implements(unmarshaler):
	case kind == reflect.Pointer && next == jx.Object:
		b.held += int64(v.Type().Elem().Size())
		v.Set(reflect.New(v.Type().Elem()))
		return b.decode(d, key, v.Elem())
	case kind == reflect.Struct && next == jx.Object:
		fields := fieldsOf(v.Type())
		return d.Obj(func(d *jx.Decoder, key string) error {
			if index, known := fields[key]; known {
				return b.decode(d, key, v.FieldByIndex(index))
			}
			return d.Skip()
		})
	case kind == reflect.Slice && next == jx.Array:
		return d.Arr(func(d *jx.Decoder) error {
			if v.Len() == maxList {
				return fmt.Errorf("%q is %w of %d items", key, errTooLong, maxList)
			}
			b.held += int64(v.Type().Elem().Size())
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			return b.decode(d, key, v.Index(v.Len()-1))
		})
	}
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	b.held += int64(len(raw))
	if err := json.Unmarshal(raw, v.Addr().Interface()); err != nil {
		return fmt.Errorf("%q is %.40s (%w)", key, raw, err)
	}
	return nil
}

// knownFields caches the results of fieldsOf.
var knownFields sync.Map

// fieldsOf returns the index of each of a struct's fields, by its JSON key.
func fieldsOf(t reflect.Type) map[string][]int {
	if fields, known := knownFields.Load(t); known {
		return fields.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			fields[key] = field.Index
		}
	}
	knownFields.Store(t, fields)
	return fields
}
