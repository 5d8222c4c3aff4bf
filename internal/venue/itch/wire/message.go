package wire

import (
	"encoding/binary"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

// MessageHeader is the length of what every message begins with: its type, locate, tracking number and stamp.
const MessageHeader = 11

// Lengths has the length of each type of ITCH 5.0 message, and 0 for other bytes.
var Lengths = [256]uint8{
	'S': 12, 'R': 39, 'H': 25, 'h': 21, 'A': 36, 'F': 40, 'E': 31, 'C': 36, 'X': 23, 'D': 19, 'U': 35, 'P': 44, 'Q': 40, 'B': 19,
	'Y': 20, 'L': 26, 'V': 35, 'W': 12, 'K': 28, 'J': 35, 'I': 50, 'N': 20, 'O': 48,
}

// NewYork is the zone of every stamp.
var NewYork, _ = time.LoadLocation("America/New_York") // it is built in

// Stamp returns the nanoseconds since midnight of a message that has a whole header.
func Stamp(message []byte) int64 { return int64(binary.BigEndian.Uint64(message[3:]) & (1<<48 - 1)) }

// Midnight returns the start of the day in New York. Both times are in Unix nanoseconds.
func Midnight(at int64) int64 {
	year, month, day := time.Unix(0, at).In(NewYork).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, NewYork).UnixNano()
}

// A Calendar gives stamps their date. Its zero value is ready.
type Calendar struct{ now, midnight, previous, until int64 }

// Set says when the stamps to come were read, in Unix nanoseconds.
func (c *Calendar) Set(now int64) {
	if c.now = now; now < c.midnight || now >= c.until {
		c.midnight = Midnight(now)
		c.previous, c.until = Midnight(c.midnight-1), Midnight(c.midnight+int64(36*time.Hour))
	}
}

// Time returns a stamp as Unix nanoseconds. One that would lie far in the future is yesterday's.
func (c *Calendar) Time(stamp int64) int64 {
	if c.midnight+stamp > c.now+int64(18*time.Hour) {
		return c.previous + stamp
	}
	return c.midnight + stamp
}
