package wire

import (
	"encoding/binary"
	"errors"
)

const (
	moldHeader   = 20
	endOfSession = 0xFFFF
	// maxSequence is far beyond any day, and keeps sums of sequence numbers from overflowing.
	maxSequence = 1 << 62
)

var errNotMold = errors.New("the packet is not MoldUDP64")

// A Session names one day's run of sequence numbers.
type Session [10]byte

// A Packet is a run of messages with consecutive numbers.
type Packet struct {
	Session Session
	// First is the number of the first message. With no message, it is the number that comes next.
	First, Count uint64
	// Messages each follow their length.
	Messages []byte
	// Last means that the session has ended.
	Last bool
}

// End returns the number of the message after the packet's last.
func (p Packet) End() uint64 { return p.First + p.Count }

// Split returns the messages before the given number, and the others.
func (p Packet) Split(at uint64) (before, from Packet) {
	before, from = p, p
	before.Count = min(max(at, p.First), p.End()) - p.First
	from.First, from.Count = before.End(), p.Count-before.Count
	if from.Count == 0 {
		from.Messages = nil
		return before, from
	}
	for range before.Count {
		_, from.Messages, _ = Next(from.Messages)
	}
	length := len(p.Messages) - len(from.Messages)
	before.Messages = p.Messages[:length:length]
	return before, from
}

// ParseMold reads a MoldUDP64 packet. Its Messages point into the datagram.
func ParseMold(datagram []byte) (Packet, error) {
	if len(datagram) < moldHeader {
		return Packet{}, errNotMold
	}
	p := Packet{Session: Session(datagram), First: binary.BigEndian.Uint64(datagram[10:]), Count: uint64(binary.BigEndian.Uint16(datagram[18:]))}
	if p.Count == endOfSession {
		p.Count, p.Last = 0, true
	}
	rest, ok := datagram[moldHeader:], p.First < maxSequence
	for i := uint64(0); i < p.Count && ok; i++ {
		_, rest, ok = Next(rest)
	}
	if !ok || len(rest) > 0 {
		return Packet{}, errNotMold
	}
	p.Messages = datagram[moldHeader:]
	return p, nil
}

// Mold returns the packet as a datagram.
func (p Packet) Mold() []byte {
	count := uint16(p.Count)
	if p.Last {
		count = endOfSession
	}
	return append(MoldRequest(p.Session, p.First, count), p.Messages...)
}

// MoldRequest returns the packet that asks for messages again.
func MoldRequest(session Session, first uint64, count uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(session[:], first), count)
}
