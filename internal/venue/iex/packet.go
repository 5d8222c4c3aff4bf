package iex

import (
	"bytes"
	"encoding/binary"
)

const (
	tops = 0x8003
	deep = 0x8004

	packetHeader = 40
	// maxSequence is far beyond any day, and keeps sums of sequence numbers from overflowing.
	maxSequence = 1 << 62
	pricePlaces = 4
)

var little = binary.LittleEndian

// A packet is a header of IEX's transport protocol, and then messages that each follow their length.
type packet []byte

func (p packet) isFeed() bool {
	return len(p) >= packetHeader && p[0] == 1 && (p.protocol() == tops || p.protocol() == deep) && p.first() < maxSequence
}

func (p packet) protocol() uint16 { return little.Uint16(p[2:]) }
func (p packet) session() uint32  { return little.Uint32(p[8:]) }
func (p packet) count() uint64    { return uint64(little.Uint16(p[14:])) }
func (p packet) sent() int64      { return int64(little.Uint64(p[32:])) }

// first is the number of the first message or, with none, of the next.
func (p packet) first() uint64 { return little.Uint64(p[24:]) }

// The types of message that are read.
const (
	bidLevel        = '8'
	askLevel        = '5'
	quote           = 'Q'
	trade           = 'T'
	brokenTrade     = 'B'
	tradingStatus   = 'H'
	operationalHalt = 'O'
)

// sizes are the least of each type. IEX may add fields at the end.
var sizes = [256]int{bidLevel: 30, askLevel: 30, quote: 42, trade: 38, brokenTrade: 38, tradingStatus: 22, operationalHalt: 18}

type message []byte

// nextMessage reports false if rest does not begin with a whole message.
func nextMessage(rest []byte) (m message, after []byte, ok bool) {
	if len(rest) < 3 {
		return nil, nil, false
	}
	end := 2 + int(little.Uint16(rest))
	if end > len(rest) || end-2 < max(1, sizes[rest[2]]) {
		return nil, nil, false
	}
	return rest[2:end], rest[end:], true
}

func (m message) flags() byte       { return m[1] }
func (m message) time() int64       { return max(0, m.i64(2)) }
func (m message) ticker() []byte    { return bytes.TrimRight(m[10:18], " ") }
func (m message) u32(at int) uint32 { return little.Uint32(m[at:]) }
func (m message) i64(at int) int64  { return int64(little.Uint64(m[at:])) }

// conditions are IEX's codes for a trade's flags, by their five highest bits.
var conditions = func() (table [32][]string) {
	for flags := range table {
		for i, code := range []string{"F", "T", "I", "8", "X"} {
			if flags&(16>>i) != 0 {
				table[flags] = append(table[flags], code)
			}
		}
	}
	return table
}()
