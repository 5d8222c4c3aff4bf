// Package protobuf translates the protocol's JSON objects into the messages of docs/tickd.proto, and back.
//
// JSON is what a hub remembers and what nodes send each other. Translating that, and only for those who
// ask, makes the two encodings agree by construction, for resumes and on edges too.
package protobuf

import "google.golang.org/protobuf/encoding/protowire"

// A form is how a field's value is written, in JSON and on the wire.
type form uint8

const (
	unknown form = iota
	text
	texts
	word // one of a few texts, as an enum
	flag
	count
	instant
	decimal
	levels
	streamName
	anyJSON
)

// A field is one of Object's.
type field struct {
	key  string // in JSON
	form form
	// words are the values of an enum, from 1 on.
	words []string
}

// The numbers of the fields that are more than a row of the table.
const (
	objectsField = 1 // of Batch

	typeField         = 1
	streamNumberField = 2
	idField           = 6
	streamField       = 16
	requestIDField    = 44
	jsonField         = 49

	digitsField, scaleField, longDigitsField = 1, 2, 3 // of Decimal
	priceField, sizeField                    = 1, 2    // of Level
)

var types = []string{
	"trade", "quote", "book", "cancel", "correction", "mark", "funding", "open_interest", "liquidation", "candle",
	"gap", "status", "reset", "subscribed", "unsubscribed", "error", "warning", "heartbeat",
}

// fields are by number. A test holds them against tickd.proto.
var fields = [...]field{
	typeField:         {"type", word, types},
	streamNumberField: {key: "stream", form: streamName},
	3:                 {key: "seq", form: count},
	4:                 {key: "time", form: instant},
	5:                 {key: "received", form: instant},
	idField:           {key: "id", form: text},
	7:                 {key: "price", form: decimal},
	8:                 {key: "size", form: decimal},
	9:                 {"side", word, []string{"buy", "sell"}},
	10:                {key: "bid", form: decimal},
	11:                {key: "bid_size", form: decimal},
	12:                {key: "ask", form: decimal},
	13:                {key: "ask_size", form: decimal},
	14:                {key: "bids", form: levels},
	15:                {key: "asks", form: levels},
	17:                {key: "simulated", form: flag},
	18:                {key: "epoch", form: text},
	19:                {key: "flags", form: texts},
	20:                {key: "snapshot", form: flag},
	21:                {key: "replaces", form: text},
	22:                {key: "exchange", form: text},
	23:                {key: "conditions", form: texts},
	24:                {key: "bid_exchange", form: text},
	25:                {key: "ask_exchange", form: text},
	26:                {key: "sources", form: count},
	27:                {key: "index", form: decimal},
	28:                {key: "rate", form: decimal},
	29:                {key: "next", form: instant},
	30:                {key: "interval_s", form: count},
	31:                {key: "start", form: instant},
	32:                {key: "open", form: decimal},
	33:                {key: "high", form: decimal},
	34:                {key: "low", form: decimal},
	35:                {key: "close", form: decimal},
	36:                {key: "volume", form: decimal},
	37:                {key: "trades", form: count},
	38:                {key: "final", form: flag},
	39:                {key: "complete", form: flag},
	40:                {key: "state", form: text},
	41:                {key: "reason", form: text},
	42:                {key: "since", form: instant},
	43:                {key: "missed", form: count},
	requestIDField:    {key: "id", form: anyJSON},
	45:                {key: "mode", form: text},
	46:                {key: "streams", form: texts},
	47:                {key: "code", form: text},
	48:                {key: "message", form: text},
	50:                {key: "end", form: instant},
	51:                {key: "from", form: instant},
	52:                {key: "to", form: instant},
	53:                {key: "paced", form: flag},
	54:                {key: "aliases", form: texts},
	55:                {key: "canonical", form: texts},
}

// numbers are by JSON key. That of "id" is a trade's.
var numbers = func() map[string]protowire.Number {
	numbers := map[string]protowire.Number{}
	for number, f := range fields {
		if f.form != unknown && number != requestIDField {
			numbers[f.key] = protowire.Number(number)
		}
	}
	return numbers
}()

// answersRequest reports whether the id in an object of that type is a request's.
func answersRequest(kind string) bool {
	return kind == "subscribed" || kind == "unsubscribed" || kind == "error" || kind == "heartbeat"
}

// lists returns the keys of the lists that JSON has in an object of that type even if they are empty.
func lists(kind string) []string {
	switch kind {
	case "book":
		return []string{"bids", "asks"}
	case "subscribed", "unsubscribed":
		return []string{"streams"}
	}
	return nil
}
