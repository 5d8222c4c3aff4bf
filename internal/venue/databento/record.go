package databento

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strings"
)

var little = binary.LittleEndian

// A recordType says how a record is laid out. Each schema has one.
type recordType byte

const (
	tradeRecord   recordType = 0x00
	topRecord     recordType = 0x01
	tenRecord     recordType = 0x0A
	statusRecord  recordType = 0x12
	errorRecord   recordType = 0x15
	mappingRecord recordType = 0x16
	systemRecord  recordType = 0x17
	orderRecord   recordType = 0xA0
	// noRecord is a type that DBN does not have.
	noRecord recordType = 0xFF
)

var schemas = map[recordType]string{tradeRecord: "trades", topRecord: "mbp-1", orderRecord: "mbo", statusRecord: "status"}

// sizes are the least of each type that is read, in any version.
var sizes = [256]int{
	tradeRecord: 48, topRecord: 80, tenRecord: 368, statusRecord: 40, orderRecord: 56, errorRecord: 80, mappingRecord: 80, systemRecord: 80,
}

const (
	endsEvent  = 0x80
	topOfBook  = 0x40
	inSnapshot = 0x20
	maybeWrong = 0x04
)

// The codes of error records, and of system records.
const (
	loginFailed = 1 + iota
	keyIsOff
	tooManyConnections
	unknownSymbol
	badRequest
	_
	recordsSkipped
	replayAgedOut

	replayCaughtUp = 3
)

const (
	recordHeader = 16
	pricePlaces  = 9
	noPrice      = math.MaxInt64
	// noCode stands in for that of version 1.
	noCode = 0xFF
)

var errBadLength = errors.New("a DBN record is shorter than its type allows")

// A record is at least as long as its type needs.
type record []byte

// recordSize returns that of the record which data begins with, or 0 if data does not hold all of it.
func recordSize(data []byte) (int, error) {
	if len(data) < 2 {
		return 0, nil
	}
	size := 4 * int(data[0])
	if size < max(recordHeader, sizes[data[1]]) {
		return 0, errBadLength
	} else if size > len(data) {
		return 0, nil
	}
	return size, nil
}

func (r record) kind() recordType   { return recordType(r[1]) }
func (r record) publisher() uint16  { return little.Uint16(r[2:]) }
func (r record) instrument() uint32 { return r.u32(4) }
func (r record) u32(at int) uint32  { return little.Uint32(r[at:]) }
func (r record) i64(at int) int64   { return int64(little.Uint64(r[at:])) }

// time is the venue's. Like received, it is 0 if there is none.
func (r record) time() int64 { return max(0, r.i64(8)) }

// received is when Databento got the market data that the record holds.
func (r record) received() int64 {
	switch r.kind() {
	case tradeRecord, topRecord, tenRecord:
		return max(0, r.i64(32))
	case orderRecord:
		return max(0, r.i64(40))
	case statusRecord:
		return max(0, r.i64(16))
	}
	return 0
}

// A change is the part that trades, orders and levels have in common.
type change struct {
	price               int64
	size                uint32
	action, side, flags byte
}

func (r record) change() change {
	if r.kind() == orderRecord {
		return change{price: r.i64(24), size: r.u32(32), flags: r[36], action: r[38], side: r[39]}
	}
	return change{price: r.i64(16), size: r.u32(24), action: r[28], side: r[29], flags: r[30]}
}

// remark returns the code and the words of an error or system record.
func (r record) remark() (code byte, words string) {
	const codedSize = 320
	switch {
	case len(r) < codedSize:
		return noCode, text(r[recordHeader:80])
	case r.kind() == errorRecord:
		return r[318], text(r[recordHeader:318])
	}
	return r[319], text(r[recordHeader:319])
}

// mappedSymbol returns the venue's own name for the instrument of a mapping record.
func (r record) mappedSymbol() string {
	if len(r) < 176 { // version 1
		return text(r[38:60])
	}
	return text(r[89:160])
}

// endsReplay reports whether the record says that market data has caught up. Statuses have a replay of their own.
func (r record) endsReplay() bool {
	if r.kind() != systemRecord {
		return false
	}
	code, words := r.remark()
	return code == replayCaughtUp && !strings.Contains(words, schemas[statusRecord])
}

func text(padded []byte) string {
	field, _, _ := bytes.Cut(padded, []byte{0})
	return strings.ToValidUTF8(string(field), "?")
}
