// Package dbntest writes Databento's DBN, and runs a mock of its live gateway on loopback.
package dbntest

import (
	"encoding/binary"
	"math"
	"strconv"
)

// The flags of a change.
const (
	Last       = 0x80
	TopOfBook  = 0x40
	Snapshot   = 0x20
	MaybeWrong = 0x04
)

const (
	// Unit is a price of 1.
	Unit = 1e9
	// NoPrice is that of an empty side.
	NoPrice     = math.MaxInt64
	symbolWidth = 71
)

var little = binary.LittleEndian

// A Change is a record of market data. Received is Time, if 0.
type Change struct {
	Instrument          uint32
	Publisher           uint16
	Time, Received      int64
	Order               uint64
	Price               int64
	Size                uint32
	Action, Side, Flags byte
}

// A Level is a price and its size.
type Level struct {
	Price int64
	Size  uint32
}

func encode(kind byte, c Change, fields ...any) []byte {
	record := []byte{0, kind}
	for _, field := range append([]any{c.Publisher, c.Instrument, c.Time}, fields...) {
		record, _ = binary.Append(record, little, field) // each has a fixed size
	}
	record[0] = byte(len(record) / 4)
	return record
}

func (c Change) received() int64 {
	if c.Received == 0 {
		return c.Time
	}
	return c.Received
}

// MBO returns the change as a record of that schema.
func (c Change) MBO() []byte {
	return encode(0xA0, c, c.Order, c.Price, c.Size, []byte{c.Flags, 0, c.Action, c.Side}, c.received(), uint64(0))
}

// Levels returns a record of trades, mbp-1 or mbp-10, given no level, 1 or 10. Each has a bid and an ask.
func (c Change) Levels(levels ...[2]Level) []byte {
	fields := []any{c.Price, c.Size, []byte{c.Action, c.Side, c.Flags, 0}, c.received(), uint64(0)}
	for _, l := range levels {
		fields = append(fields, l[0].Price, l[1].Price, l[0].Size, l[1].Size, uint64(0))
	}
	return encode(byte(len(levels)), c, fields...)
}

// Status returns a record with an action such as 7 for trading, or 8 for a halt.
func Status(instrument uint32, time int64, action uint16) []byte {
	return encode(0x12, Change{Instrument: instrument, Time: time}, time, action, make([]byte, 14))
}

// Error returns the gateway's report of an error.
func Error(code byte, words string) []byte {
	return encode(0x15, Change{}, padded(words, 302), code, byte(1))
}

// System returns a remark of the gateway's.
func System(code byte, words string) []byte { return encode(0x17, Change{}, padded(words, 303), code) }

// Mapping returns the record that names an instrument in a live session.
func Mapping(instrument uint32, time int64, symbol string) []byte {
	name := append([]byte{1}, padded(symbol, symbolWidth)...)
	return encode(0x16, Change{Instrument: instrument, Time: time}, name, name, make([]byte, 16))
}

// A Name is an instrument's symbol between two dates, as YYYYMMDD.
type Name struct {
	Symbol                  string
	Instrument, From, Until uint32
}

// Metadata returns the start of a file or a session, in version 3.
func Metadata(schema uint16, names ...Name) []byte {
	data := append(padded("DBN\x03", 112), make([]byte, 12)...)
	little.PutUint16(data[24:], schema)
	little.PutUint16(data[53:], symbolWidth)
	data = little.AppendUint32(data, uint32(len(names)))
	for _, n := range names {
		data, _ = binary.Append(append(data, padded(n.Symbol, symbolWidth)...), little, []uint32{1, n.From, n.Until})
		data = append(data, padded(strconv.Itoa(int(n.Instrument)), symbolWidth)...)
	}
	little.PutUint32(data[4:], uint32(len(data)-8))
	return data
}

func padded(text string, width int) []byte {
	return append([]byte(text), make([]byte, width-len(text))...)
}
