// Package wire has the framings around ITCH messages: Nasdaq's MoldUDP64 and SoupBinTCP, and the frames
// in which a connection or a file hands ordered messages to the decoder.
package wire

import (
	"encoding/binary"
	"errors"
)

// A Kind says what a frame holds. Kinds are part of the recording format.
type Kind byte

// The kinds of frame. Messages in a body each follow their length.
const (
	// Opened is the first frame of a connection. Unless Number is 0, the connection goes on from that
	// message of the session in the body.
	Opened Kind = 'O'
	// SessionBegins has the session in its body. Number is 1 at the start of a day, and 0 for a late start.
	SessionBegins Kind = 'N'
	// Messages begin with the one of that Number.
	Messages Kind = 'M'
	// Lost says why the messages before Number will never come.
	Lost Kind = 'L'
	// SessionEnds says that the day's last message has been given.
	SessionEnds Kind = 'Z'
	// Heartbeat says that there is nothing new.
	Heartbeat Kind = 'H'

	// Delayed says why messages are late, until CaughtUp.
	Delayed  Kind = 'W'
	CaughtUp Kind = 'C'

	// The messages of the SnapshotParts after SnapshotBegins build every book from nothing, as it stands
	// before the message that has the Number of SnapshotEnds. SnapshotFailed has a reason.
	SnapshotBegins Kind = 'B'
	SnapshotPart   Kind = 'S'
	SnapshotEnds   Kind = 'E'
	SnapshotFailed Kind = 'F'

	// Denied says that a login was refused.
	Denied Kind = 'D'
)

// SnapshotWanted is the only thing that a feed sends to its connection.
const SnapshotWanted = "snapshot"

// FrameHeader is the length of a frame with no body.
const FrameHeader = 17

// A Frame is one thing that a connection or a file has to say.
type Frame struct {
	Kind Kind
	// Time is in Unix nanoseconds. It gives the messages their date, which none of them has.
	Time   int64
	Number uint64
	Body   []byte
}

// Bytes returns the frame in new memory.
func (f Frame) Bytes() []byte {
	data := append(make([]byte, 0, FrameHeader+len(f.Body)), byte(f.Kind))
	data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(f.Time)), f.Number)
	return append(data, f.Body...)
}

// ParseFrame returns a frame whose Body points into data.
func ParseFrame(data []byte) (Frame, error) {
	if len(data) < FrameHeader {
		return Frame{}, errors.New("the frame is too short to hold ITCH messages")
	}
	time, number := binary.BigEndian.Uint64(data[1:]), binary.BigEndian.Uint64(data[9:])
	return Frame{Kind: Kind(data[0]), Time: int64(time), Number: number, Body: data[FrameHeader:]}, nil
}

// Next splits off the first of some messages that each follow their length. It reports false if
// there is no whole one.
func Next(messages []byte) (message, rest []byte, ok bool) {
	if len(messages) < 2 {
		return nil, messages, false
	}
	end := 2 + int(binary.BigEndian.Uint16(messages))
	if end > len(messages) {
		return nil, messages, false
	}
	return messages[2:end], messages[end:], true
}

// AppendMessage appends a message of under 64 KiB, after its length.
func AppendMessage(messages, message []byte) []byte {
	return append(binary.BigEndian.AppendUint16(messages, uint16(len(message))), message...)
}
