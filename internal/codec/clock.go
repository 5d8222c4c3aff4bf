package codec

import (
	"strconv"
	"time"
)

// A clock writes times. It remembers the last, since events that arrive together share one, and
// nearly all share the second.
type clock struct {
	unixNano, second int64
	text             []byte
}

const toTheSecond = "2006-01-02T15:04:05"

func (c *clock) append(dst []byte, key string, unixNano int64) []byte {
	if unixNano == 0 {
		return dst
	}
	if unixNano != c.unixNano {
		c.set(unixNano)
	}
	return append(append(dst, key...), c.text...)
}

func (c *clock) set(unixNano int64) {
	t := time.Unix(0, unixNano)
	if t.Unix() != c.second || c.text == nil {
		c.second, c.text = t.Unix(), t.UTC().AppendFormat(c.text[:0], toTheSecond)
	}
	text := c.text[:len(toTheSecond)]
	if fraction := t.Nanosecond(); fraction > 0 {
		text = strconv.AppendInt(text, int64(fraction)+1e9, 10) // the leading 1 keeps the zeros after it
		text[len(toTheSecond)] = '.'
		for text[len(text)-1] == '0' {
			text = text[:len(text)-1]
		}
	}
	c.unixNano, c.text = unixNano, append(text, 'Z', '"')
}
