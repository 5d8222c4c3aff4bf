package protobuf

import (
	"bytes"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// An encoder translates JSON objects. It is not safe for concurrent use.
type encoder struct {
	streams *cache
	// follows has the field that last came after each, which is nearly always the one that comes again.
	follows [len(fields)]protowire.Number

	// These are of the object in hand.
	json   cursor
	fields []byte
	kind   string
	stream uint32
}

// appendRun appends objects that are joined by commas, as entries of a Batch. It returns the number of
// their stream, or 0 if they have none.
func (e *encoder) appendRun(dst, run []byte) (_ []byte, stream uint32) {
	for e.json = run; len(e.json) > 0; e.json.skip(",") {
		start := e.json
		if e.fields, e.kind, e.stream = e.fields[:0], "", 0; !e.addObject() {
			e.json = start
			object, ok := e.json.any()
			if !ok {
				object, e.json = start, nil
			}
			e.addBytes(jsonField, object)
		}
		dst = protowire.AppendBytes(protowire.AppendTag(dst, objectsField, protowire.BytesType), e.fields)
	}
	e.json = nil
	return dst, e.stream
}

// addObject passes over what the schema has no place for, and reports whether there was none of that.
func (e *encoder) addObject() (isWhole bool) {
	isWhole = e.json.skip("{")
	for last := protowire.Number(0); ; {
		number, ok := e.readKey(last)
		if value, before := e.json, len(e.fields); ok && !e.addValue(number) {
			e.json, e.fields, isWhole = value, e.fields[:before], false
			_, ok = e.json.any()
		}
		if last = number; !ok || !e.json.skip(",") {
			return ok && isWhole && e.json.skip("}")
		}
	}
}

// readKey returns 0 for one that the schema lacks.
func (e *encoder) readKey(last protowire.Number) (number protowire.Number, ok bool) {
	if number = e.follows[last]; number != 0 && e.json.skip(quotedKeys[number]) {
		return number, true
	}
	key, ok := e.json.text()
	e.follows[last] = numbers[string(key)]
	return e.follows[last], ok && e.json.skip(":")
}

var quotedKeys = func() (keys [len(fields)]string) {
	for number, f := range fields {
		keys[number] = `"` + f.key + `":`
	}
	return keys
}()

func (e *encoder) addValue(number protowire.Number) bool {
	switch f := &fields[number]; {
	case number == idField && answersRequest(e.kind):
		id, ok := e.json.any()
		e.addBytes(requestIDField, id)
		return ok
	case f.form == flag:
		set := e.json.skip("true")
		e.addVarint(number, protowire.EncodeBool(set))
		return set || e.json.skip("false")
	case f.form == count:
		n, ok := e.json.whole()
		e.addVarint(number, n)
		return ok
	case f.form == texts:
		return e.json.list(func() bool { return e.addQuoted(number, f) })
	case f.form == levels:
		return e.json.list(func() bool { return e.addLevel(number) })
	default:
		return f.form != unknown && e.addQuoted(number, f)
	}
}

// addQuoted reads a value that JSON has in quotes.
func (e *encoder) addQuoted(number protowire.Number, f *field) bool {
	if f.form == decimal {
		return e.addDecimal(number)
	}
	value, ok := e.json.text()
	if !ok {
		return false
	}
	switch f.form {
	case word:
		index := slices.Index(f.words, string(value))
		if ok = index >= 0; ok && number == typeField {
			e.kind = f.words[index]
		}
		e.addVarint(number, uint64(index+1))
	case instant:
		var at time.Time
		ok = at.UnmarshalText(value) == nil && time.Unix(0, at.UnixNano()).Equal(at)
		e.fields = protowire.AppendFixed64(protowire.AppendTag(e.fields, number, protowire.Fixed64Type), uint64(at.UnixNano()))
	case streamName:
		e.stream = e.streams.number(value)
		e.addVarint(number, uint64(e.stream))
	default:
		e.addBytes(number, value)
	}
	return ok
}

func (e *encoder) addLevel(number protowire.Number) bool {
	defer e.close(e.open(number))
	return e.json.skip("[") && e.addDecimal(priceField) && e.json.skip(",") && e.addDecimal(sizeField) && e.json.skip("]")
}

// maxDecimal is above the length of any decimal, and keeps that of a Level within one byte.
const maxDecimal = 48

// addDecimal takes a number in quotes, with no exponent.
func (e *encoder) addDecimal(number protowire.Number) bool {
	value, ok := e.json.text()
	unsigned, negative := bytes.CutPrefix(value, []byte("-"))
	ok = ok && len(unsigned) > 0 && len(value) <= maxDecimal
	digits, scale, fits := int64(0), 0, true
	for i, c := range unsigned {
		if digit := int64(c - '0'); digit <= 9 {
			digits, fits = 10*digits+digit, fits && (i < 18 || digits <= (math.MaxInt64-digit)/10)
		} else {
			scale, ok = len(unsigned)-1-i, ok && c == '.' && scale == 0
		}
	}
	opened := e.open(number)
	switch {
	case !fits:
		long := bytes.TrimLeft(bytes.ReplaceAll(unsigned, []byte("."), nil), "0")
		e.addBytes(longDigitsField, slices.Concat(value[:len(value)-len(unsigned)], long))
	case negative:
		e.addVarint(digitsField, protowire.EncodeZigZag(-digits))
	case digits != 0:
		e.addVarint(digitsField, protowire.EncodeZigZag(digits))
	}
	if scale > 0 {
		e.addVarint(scaleField, uint64(scale))
	}
	e.close(opened)
	return ok
}

// open starts a message of under 128 bytes, whose length close fills in.
func (e *encoder) open(number protowire.Number) (opened int) {
	e.fields = append(protowire.AppendTag(e.fields, number, protowire.BytesType), 0)
	return len(e.fields)
}

func (e *encoder) close(opened int) { e.fields[opened-1] = byte(len(e.fields) - opened) }

func (e *encoder) addVarint(number protowire.Number, value uint64) {
	e.fields = protowire.AppendVarint(protowire.AppendTag(e.fields, number, protowire.VarintType), value)
}

func (e *encoder) addBytes(number protowire.Number, value []byte) {
	e.fields = protowire.AppendBytes(protowire.AppendTag(e.fields, number, protowire.BytesType), value)
}

// appendNamed appends entries of a Batch, the first of them with its stream's name added.
func appendNamed(dst, entries []byte, name string) []byte {
	_, _, tagSize := protowire.ConsumeTag(entries)
	first, size := protowire.ConsumeBytes(entries[tagSize:])
	named := protowire.SizeTag(streamField) + protowire.SizeBytes(len(name)) + len(first)
	dst = protowire.AppendVarint(append(dst, entries[:tagSize]...), uint64(named))
	dst = protowire.AppendString(protowire.AppendTag(dst, streamField, protowire.BytesType), name)
	return append(append(dst, first...), entries[tagSize+size:]...)
}
