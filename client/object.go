package client

import (
	"encoding/json"
	"fmt"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

// An object is a message and its JSON.
type object struct {
	market.Message
	raw json.RawMessage // nil in the client's own, until it is asked for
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
		o := &objects[i]
		if o.raw, o.unreadable = text, json.Unmarshal(text, &o.Message); o.unreadable == nil {
			continue
		}
		// A type from a later release may use a known field's name for something else.
		var head struct {
			Type, Stream string
			Seq          uint64
		}
		if json.Unmarshal(text, &head) != nil {
			return nil, fmt.Errorf("%.60q is not tickd's protocol", text)
		}
		o.Message = market.Message{Type: head.Type, Stream: head.Stream, Seq: head.Seq}
	}
	return objects, nil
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
