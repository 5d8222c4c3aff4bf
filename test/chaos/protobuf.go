package chaos

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers in this file are those of docs/tickd.proto.

var (
	typeNames = map[uint64]string{
		1: "trade", 2: "quote", 3: "book", 4: "cancel", 5: "correction", 6: "mark", 7: "funding", 8: "open_interest", 9: "liquidation",
		10: "candle", 11: "gap", 12: "status", 13: "reset", 14: "subscribed", 15: "unsubscribed", 16: "error", 17: "warning", 18: "heartbeat",
	}
	sideNames = map[uint64]string{1: "buy", 2: "sell"}
)

// streamNames are what one connection has defined, by number.
type streamNames map[uint64]string

func (names streamNames) readBatch(batch []byte) (objects []object, err error) {
	var r wireReader
	for _, entry := range r.fields(batch) {
		o, stream := r.object(entry.bytes)
		if o.Stream != "" {
			names[stream] = o.Stream
		} else if o.Stream = names[stream]; stream != 0 && o.Stream == "" {
			return nil, fmt.Errorf("the stream number %d was never defined", stream)
		}
		objects = append(objects, o)
	}
	return objects, r.err
}

// A wireReader keeps the first error that it meets.
type wireReader struct{ err error }

// A wireField has a whole number or bytes.
type wireField struct {
	number protowire.Number
	whole  uint64
	bytes  []byte
}

func (r *wireReader) fields(message []byte) (fields []wireField) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			r.err = cmp.Or(r.err, protowire.ParseError(size))
			break
		}
		f, value := wireField{number: number}, message[protowire.SizeTag(number):size]
		switch kind {
		case protowire.VarintType:
			f.whole, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			f.whole, _ = protowire.ConsumeFixed64(value)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		}
		fields, message = append(fields, f), message[size:]
	}
	return fields
}

func (r *wireReader) object(message []byte) (o object, stream uint64) {
	texts := map[protowire.Number]*string{
		6: &o.ID, 16: &o.Stream, 18: &o.Epoch, 24: &o.BidExchange, 25: &o.AskExchange, 40: &o.State, 41: &o.Reason, 48: &o.Message,
	}
	decimals := map[protowire.Number]*string{
		7: &o.Price, 8: &o.Size, 10: &o.Bid, 11: &o.BidSize, 12: &o.Ask, 13: &o.AskSize, 27: &o.Index,
		32: &o.Open, 33: &o.High, 34: &o.Low, 35: &o.Close, 36: &o.Volume,
	}
	for _, f := range r.fields(message) {
		if text := texts[f.number]; text != nil {
			*text = string(f.bytes)
		} else if decimal := decimals[f.number]; decimal != nil {
			*decimal = r.decimal(f.bytes)
		}
		switch f.number {
		case 1:
			o.Type = typeNames[f.whole]
		case 2:
			stream = f.whole
		case 3:
			o.Seq = int64(f.whole)
		case 4:
			o.Time = time.Unix(0, int64(f.whole)).UTC()
		case 9:
			o.Side = sideNames[f.whole]
		case 14:
			o.Bids = append(o.Bids, r.level(f.bytes))
		case 15:
			o.Asks = append(o.Asks, r.level(f.bytes))
		case 19:
			o.Flags = append(o.Flags, string(f.bytes))
		case 20:
			o.Snapshot = f.whole != 0
		case 26:
			o.Sources = int(f.whole)
		case 31:
			o.Start = time.Unix(0, int64(f.whole)).UTC()
		case 37:
			o.Trades = int64(f.whole)
		case 38:
			o.Final = f.whole != 0
		case 39:
			o.Complete = f.whole != 0
		case 43:
			o.Missed = int64(f.whole)
		case 49:
			r.err = cmp.Or(r.err, fmt.Errorf("the schema has no place for some of %s", f.bytes))
		}
	}
	return o, stream
}

func (r *wireReader) level(message []byte) (level [2]string) {
	for _, f := range r.fields(message) {
		if f.number == 1 || f.number == 2 {
			level[f.number-1] = r.decimal(f.bytes)
		}
	}
	return level
}

// decimal returns the text that JSON has.
func (r *wireReader) decimal(message []byte) string {
	digits, scale := "0", 0
	for _, f := range r.fields(message) {
		switch f.number {
		case 1:
			digits = strconv.FormatInt(protowire.DecodeZigZag(f.whole), 10)
		case 2:
			scale = int(f.whole)
		case 3:
			digits = string(f.bytes)
		}
	}
	if scale == 0 {
		return digits
	}
	unsigned := strings.TrimPrefix(digits, "-")
	sign := digits[:len(digits)-len(unsigned)]
	unsigned = strings.Repeat("0", max(scale+1-len(unsigned), 0)) + unsigned
	return sign + unsigned[:len(unsigned)-scale] + "." + unsigned[len(unsigned)-scale:]
}
