package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Reader reads one connection's messages, in order. Its zero value is ready.
type Reader struct {
	names map[uint64]string // by stream number
}

// An Object is one of a Batch's, with its stream looked up.
type Object struct {
	fields []byte
	stream string
	// whole is its JSON, if it came with that.
	whole []byte
}

// Read returns the objects of a Batch. They point into it.
func (r *Reader) Read(batch []byte) (objects []Object, err error) {
	err = walk(batch, func(number protowire.Number, v value) error {
		if number != objectsField {
			return nil
		}
		object, err := r.readObject(v.bytes)
		objects = append(objects, object)
		return err
	})
	return objects, err
}

func (r *Reader) readObject(encoded []byte) (Object, error) {
	o, stream := Object{fields: encoded}, uint64(0)
	err := walk(encoded, func(number protowire.Number, v value) error {
		switch number {
		case streamNumberField:
			stream = v.number
		case streamField:
			o.stream = string(v.bytes)
		case jsonField:
			o.whole = v.bytes
		}
		return nil
	})
	switch {
	case err != nil || stream == 0:
	case o.stream != "":
		if r.names == nil {
			r.names = map[uint64]string{}
		}
		r.names[stream] = o.stream
	case r.names[stream] == "":
		err = fmt.Errorf("the stream number %d was never defined", stream)
	default:
		o.stream = r.names[stream]
	}
	return o, err
}

// A value is that of a field on the wire: a number or bytes.
type value struct {
	number uint64
	bytes  []byte
}

var errCut = errors.New("it is not protobuf, or is cut short")

// walk calls visit for each field of a message.
func walk(message []byte, visit func(protowire.Number, value) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeTag(message)
		if size < 0 {
			return errCut
		}
		var v value
		switch message = message[size:]; kind {
		case protowire.VarintType:
			v.number, size = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			v.number, size = protowire.ConsumeFixed64(message)
		case protowire.BytesType:
			v.bytes, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(number, kind, message)
		}
		if size < 0 {
			return errCut
		}
		if err := visit(number, v); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}
