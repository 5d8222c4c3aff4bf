package protobuf

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"google.golang.org/protobuf/encoding/protowire"
)

// errUnknown is about a field or value that the schema has no place for.
var errUnknown = errors.New("not in the schema")

// An encoder translates JSON objects. It is not safe for concurrent use.
type encoder struct {
	json    jx.Decoder
	streams *cache

	// These are of the object in hand.
	fields []byte
	kind   string
	stream uint32
}

// appendRun appends objects that are joined by commas, as entries of a Batch. It returns the number of
// their stream, or 0 if they have none.
func (e *encoder) appendRun(dst, run []byte) (_ []byte, stream uint32) {
	for len(run) > 0 {
		object := e.translate(run)
		dst = protowire.AppendBytes(protowire.AppendTag(dst, objectsField, protowire.BytesType), e.fields)
		run = bytes.TrimPrefix(run[len(object):], []byte(","))
	}
	return dst, e.stream
}

// translate takes the first object of a run in hand, and returns its JSON.
func (e *encoder) translate(run []byte) (object []byte) {
	object, isWhole := firstObject(&e.json, run), true
	e.json.ResetBytes(object)
	e.fields, e.kind, e.stream = e.fields[:0], "", 0
	err := e.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		before := len(e.fields)
		err := e.addField(key)
		if errors.Is(err, errUnknown) {
			e.fields, isWhole, err = e.fields[:before], false, nil
		}
		return err
	})
	if err != nil || !isWhole {
		e.addBytes(jsonField, object)
	}
	return object
}

// firstObject looks for a joint first, which spares a lone object a second reading.
func firstObject(json *jx.Decoder, run []byte) []byte {
	if !bytes.Contains(run, []byte("},{")) {
		return run
	}
	json.ResetBytes(run)
	if object, err := json.Raw(); err == nil {
		return object
	}
	return run
}

var jsonTypes = [...]jx.Type{
	text: jx.String, texts: jx.Array, word: jx.String, flag: jx.Bool, count: jx.Number,
	instant: jx.String, decimal: jx.String, levels: jx.Array, streamName: jx.String,
}

// addField reads a value. It returns errUnknown only once it has read all of it.
func (e *encoder) addField(key []byte) error {
	number := numbers[string(key)]
	if number == idField && answersRequest(e.kind) {
		id, err := e.json.Raw()
		e.addBytes(requestIDField, id)
		return err
	}
	f := &fields[number]
	if f.form == unknown || e.json.Next() != jsonTypes[f.form] {
		if err := e.json.Skip(); err != nil {
			return err
		}
		return errUnknown
	}
	switch f.form {
	case flag:
		set, err := e.json.Bool()
		e.addVarint(number, protowire.EncodeBool(set))
		return err
	case count:
		n, err := e.json.UInt64()
		e.addVarint(number, n)
		return err
	case texts:
		return e.json.Arr(func(*jx.Decoder) error { return e.addString(number, f) })
	case levels:
		return e.json.Arr(func(*jx.Decoder) error { return e.addLevel(number) })
	}
	return e.addString(number, f)
}

// addString reads a value that JSON has in quotes.
func (e *encoder) addString(number protowire.Number, f *field) error {
	value, err := e.json.StrBytes()
	if err != nil {
		return err
	}
	switch f.form {
	case word:
		index := slices.Index(f.words, string(value))
		if index < 0 {
			return errUnknown
		} else if number == typeField {
			e.kind = f.words[index]
		}
		e.addVarint(number, uint64(index+1))
	case instant:
		var at time.Time
		if at.UnmarshalText(value) != nil || !time.Unix(0, at.UnixNano()).Equal(at) {
			return errUnknown
		}
		e.fields = protowire.AppendFixed64(protowire.AppendTag(e.fields, number, protowire.Fixed64Type), uint64(at.UnixNano()))
	case decimal:
		if !e.addDecimal(number, value) {
			return errUnknown
		}
	case streamName:
		e.stream = e.streams.number(value)
		e.addVarint(number, uint64(e.stream))
	default:
		e.addBytes(number, value)
	}
	return nil
}

var errLevel = errors.New("a level is a price and a size")

func (e *encoder) addLevel(number protowire.Number) error {
	opened, next := e.open(number), protowire.Number(priceField)
	err := e.json.Arr(func(*jx.Decoder) error {
		value, err := e.json.StrBytes()
		if err == nil && (next > sizeField || !e.addDecimal(next, value)) {
			err = errLevel
		}
		next++
		return err
	})
	e.close(opened)
	return err
}

// maxDecimal is above the length of any decimal, and keeps that of a Level within one byte.
const maxDecimal = 48

// addDecimal reports whether the value is a decimal with no exponent.
func (e *encoder) addDecimal(number protowire.Number, value []byte) bool {
	var room [maxDecimal]byte
	digits, scale := room[:0], 0
	for i, c := range value {
		switch {
		case '0' <= c && c <= '9', c == '-' && i == 0:
			digits = append(digits, c)
		case c == '.' && scale == 0:
			scale = len(value) - 1 - i
		default:
			return false
		}
	}
	whole, err := strconv.ParseInt(string(digits), 10, 64)
	if len(value) > maxDecimal || errors.Is(err, strconv.ErrSyntax) {
		return false
	}
	opened := e.open(number)
	if err != nil {
		e.addBytes(longDigitsField, digits)
	} else if whole != 0 {
		e.addVarint(digitsField, protowire.EncodeZigZag(whole))
	}
	if scale > 0 {
		e.addVarint(scaleField, uint64(scale))
	}
	e.close(opened)
	return true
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
