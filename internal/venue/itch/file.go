package itch

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

const (
	// A file's messages share a frame up to this size, and for this long by their stamps.
	frameSize = 16 << 10
	frameSpan = int64(10 * time.Millisecond)
	// longestMessage is far above any type's length, so a longer one shows that a file is damaged.
	longestMessage = 1024
)

// fileDates are the ways in which a name may give its day. Nasdaq's own put the month first.
var fileDates = []struct {
	pattern *regexp.Regexp
	layouts []string
}{
	{regexp.MustCompile(`(?:^|\D)(\d{4}-\d\d-\d\d)(?:\D|$)`), []string{"2006-01-02"}},
	{regexp.MustCompile(`(?:^|\D)(\d{8})(?:\D|$)`), []string{"01022006", "20060102"}},
	{regexp.MustCompile(`^S(\d{6})(?:\D|$)`), []string{"010206"}},
}

// midnightOf returns the start of the day that a file's name gives.
func midnightOf(name string) (int64, bool) {
	for _, date := range fileDates {
		for _, match := range date.pattern.FindAllStringSubmatch(name, -1) {
			for _, layout := range date.layouts {
				if day, err := time.ParseInLocation(layout, match[1], wire.NewYork); err == nil && day.Year() >= 2000 && day.Year() < 2200 {
					return day.UnixNano(), true
				}
			}
		}
	}
	return 0, false
}

// lengthAt returns that of the message which follows the first two of three bytes, or 0 if it cannot be
// told. Some writers leave the length 0.
func lengthAt(data []byte) int {
	return cmp.Or(int(binary.BigEndian.Uint16(data)), int(wire.Lengths[data[2]]))
}

// isFile takes a few whole messages of known types for proof.
func isFile(head []byte) bool {
	messages := 0
	for ; len(head) >= 3 && messages < 4; messages++ {
		length := lengthAt(head)
		if length == 0 || length != int(wire.Lengths[head[2]]) {
			return messages > 1
		} else if len(head) < 2+length {
			break
		}
		head = head[2+length:]
	}
	return messages > 0
}

// A file gives the frames of one day's messages.
type file struct {
	in       *bufio.Reader
	midnight int64
	undated  bool
	// next is the number of the next message, or 0 before the session has been announced.
	next   uint64
	offset int64
}

func readFile(name string, in *bufio.Reader) venue.FrameReader {
	midnight, dated := midnightOf(name)
	if !dated {
		midnight = wire.Midnight(time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC).UnixNano())
	}
	return &file{in: in, midnight: midnight, undated: !dated}
}

// Warning is for a name with no date, since no message has one.
func (f *file) Warning() string {
	if !f.undated {
		return ""
	}
	return "its name has no date, so its times are given as on 2000-01-01; name it as in 01302019.NASDAQ_ITCH50 or 2019-01-30.itch"
}

// beginsDay reports whether no order can have come before the message.
func beginsDay(m []byte) bool {
	return m[0] == 'S' && (m[11] == 'O' || m[11] == 'S') || m[0] == 'R' && binary.BigEndian.Uint16(m[1:]) == 1
}

func (f *file) Next() ([]byte, int64, error) {
	first, err := f.peek()
	if err != nil {
		return nil, 0, err
	}
	frame := wire.Frame{Kind: wire.Messages, Time: f.midnight + wire.Stamp(first), Number: f.next}
	if f.next == 0 {
		if frame.Kind, f.next = wire.SessionBegins, 1; len(first) > wire.MessageHeader && beginsDay(first) {
			frame.Number = 1
		}
		return frame.Bytes(), frame.Time, nil
	}

	buffered, _ := f.in.Peek(f.in.Buffered()) // which needs no read
	size, count, stamp := measureFrame(buffered)
	frame.Time, frame.Body = f.midnight+stamp, buffered[:size]
	data := frame.Bytes()
	for rest := data[wire.FrameHeader:]; len(rest) > 0; {
		length := lengthAt(rest)
		binary.BigEndian.PutUint16(rest, uint16(length))
		rest = rest[2+length:]
	}
	f.next, f.offset = f.next+count, f.offset+int64(size)
	_, err = f.in.Discard(size)
	return data, frame.Time, err
}

// measureFrame returns how much of data makes a frame, and its latest stamp. The first message is whole.
func measureFrame(data []byte) (size int, count uint64, latest int64) {
	first := wire.Stamp(data[2:])
	for size < frameSize && len(data)-size >= 3 {
		length := lengthAt(data[size:])
		if length < wire.MessageHeader || length > longestMessage || size+2+length > len(data) {
			break
		}
		stamp := wire.Stamp(data[size+2:])
		if stamp > first+frameSpan {
			break
		}
		size, count, latest = size+2+length, count+1, max(latest, stamp)
	}
	return size, count, latest
}

// peek returns the next message, and leaves it in the reader's buffer.
func (f *file) peek() ([]byte, error) {
	data, err := f.in.Peek(3)
	if errors.Is(err, io.EOF) && (len(data) == 0 || string(data) == "\x00\x00") { // Nasdaq may end a file with an empty message
		return nil, io.EOF
	}
	if err == nil {
		length := lengthAt(data)
		if length < wire.MessageHeader || length > longestMessage {
			return nil, fmt.Errorf("the ITCH file is damaged: no message begins at byte %d", f.offset)
		}
		data, err = f.in.Peek(2 + length)
	}
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return data[2:], nil
}
