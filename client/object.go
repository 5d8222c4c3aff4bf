package client

import (
	"encoding/json"
	"fmt"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/protobuf"
	"github.com/tickd/tickd/market"
)

// An object is a message and its JSON.
type object struct {
	market.Message
	raw json.RawMessage // nil in the client's own and in protobuf, until it is asked for
	// binary is what it came as, if that was protobuf.
	binary *protobuf.Object
	// unreadable is set if only Type, Stream and Seq could be read.
	unreadable error
}

func decode(frame []byte) ([]object, error) {
	var texts []json.RawMessage
	if json.Unmarshal(frame, &texts) != nil {
		return nil, fmt.Errorf("%.60q is not tickd's protocol", frame)
	}
	objects := make([]object, len(texts))
	for i, text := range texts {
		if err := objects[i].read(text); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (o *object) read(text json.RawMessage) error {
	if o.raw, o.unreadable = text, json.Unmarshal(text, &o.Message); o.unreadable == nil {
		return nil
	}
	// A type from a later release may use a known field's name for something else.
	var head struct {
		Type, Stream string
		Seq          uint64
	}
	if json.Unmarshal(text, &head) != nil {
		return fmt.Errorf("%.60q is not tickd's protocol", text)
	}
	o.Message = market.Message{Type: head.Type, Stream: head.Stream, Seq: head.Seq}
	return nil
}

func decodeProtobuf(reader *protobuf.Reader, frame []byte) ([]object, error) {
	read, err := reader.Read(frame)
	objects := make([]object, len(read))
	for i := 0; i < len(read) && err == nil; i++ {
		if o := &objects[i]; read[i].Whole() != nil {
			err = o.read(read[i].Whole())
		} else {
			o.binary, o.unreadable = &read[i], read[i].Decode(&o.Message)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("a binary message is not tickd's protocol: %w", err)
	}
	return objects, nil
}

func (o *object) json() json.RawMessage {
	switch {
	case o.raw != nil:
	case o.binary != nil:
		o.raw = o.binary.JSON()
	case o.Type != "":
		o.raw = encode(o.Message)
	}
	return o.raw
}

// encode writes one of the client's own messages. A status has a seq even if that is 0.
func encode(m market.Message) json.RawMessage {
	var seq *uint64
	if m.Type == "status" || m.Seq != 0 {
		seq = &m.Seq
	}
	text, _ := json.Marshal(struct { // what was decoded always encodes
		market.Message
		Seq *uint64 `json:"seq,omitempty"`
	}{m, seq})
	return text
}

// takesSeq reports whether the type is known to have a seq to itself.
func (o *object) takesSeq() bool {
	return channel.OfType(o.Type) != nil || o.Type == "candle" || o.Type == "cancel" || o.Type == "correction" || o.Type == "gap"
}
