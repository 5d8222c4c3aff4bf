package export

import (
	"slices"
	"time"
	"unsafe"

	"github.com/go-faster/jx"
)

// An object is one of the protocol's, or the makings of a row.
type object []field

// A field's value is a string's text, or else its JSON. It is empty if there is none.
type field struct {
	name  string
	value []byte
}

// parse fills the object with fields that point into text, which must not change afterwards.
func (o *object) parse(text []byte) error {
	*o = (*o)[:0]
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(text)
	return d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		var value []byte
		if d.Next() == jx.String {
			value, err = d.StrBytes()
		} else {
			value, err = d.Raw()
		}
		*o = o.with(unsafe.String(unsafe.SliceData(key), len(key)), value)
		return err
	})
}

func (o object) with(name string, value []byte) object { return append(o, field{name, value}) }

func (o object) get(name string) []byte {
	for _, f := range o {
		if f.name == name {
			return f.value
		}
	}
	return nil
}

// copyOf returns a copy of the named fields that keeps no other memory alive. It may use that of o.
func (o object) copyOf(other object, names ...string) object {
	o = slices.Grow(o[:0], len(names))[:len(names)]
	for i, name := range names {
		o[i] = field{name, append(o[i].value[:0], other.get(name)...)}
	}
	return o
}

// parseTime returns Unix nanoseconds.
func parseTime(text []byte) (int64, error) {
	var t time.Time
	err := t.UnmarshalText(text)
	return t.UnixNano(), err
}
