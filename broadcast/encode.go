package broadcast

import (
	"encoding/json"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

const (
	// wholeBook is the depth that leaves no level out.
	wholeBook = math.MaxInt
	// smallObject is room for an object without levels or lists.
	smallObject = 160
)

// A stamp is the times and flags of an event.
type stamp struct {
	time, received int64
	flags          event.Flags
}

func stampOf(e *event.Event) stamp { return stamp{e.Time, e.Received, e.Flags} }

// An encoder writes data objects without reflection or allocation.
type encoder struct {
	time, received clock
}

func (c *encoder) appendEvent(dst, label []byte, seq uint64, e *event.Event) []byte {
	switch e.Kind {
	case event.Gap:
		dst = appendText(appendHead(dst, "gap", label, seq), `,"reason":`, e.Reason)
		if e.Missed > 0 {
			dst = strconv.AppendUint(append(dst, `,"missed":`...), e.Missed, 10)
		}
	case event.Quote:
		dst = c.appendStamp(appendHead(dst, "quote", label, seq), stampOf(e))
		if !e.Bid.Price.IsZero() {
			dst = appendDecimal(appendDecimal(dst, `,"bid":"`, e.Bid.Price), `,"bid_size":"`, e.Bid.Size)
			dst = appendText(dst, `,"bid_exchange":`, e.Exchange)
		}
		if !e.Ask.Price.IsZero() {
			dst = appendDecimal(appendDecimal(dst, `,"ask":"`, e.Ask.Price), `,"ask_size":"`, e.Ask.Size)
			dst = appendText(dst, `,"ask_exchange":`, e.AskExchange)
		}
	case event.Book:
		dst = c.appendStamp(appendHead(dst, "book", label, seq), stampOf(e))
		dst = appendLevels(append(dst, `,"bids":[`...), e.Bids)
		dst = appendLevels(append(dst, `,"asks":[`...), e.Asks)
	case event.Cancel:
		dst = c.appendTrade(appendHead(dst, "cancel", label, seq), e)
	case event.Correction:
		dst = c.appendTrade(appendHead(dst, "correction", label, seq), e)
	default:
		dst = c.appendTrade(appendHead(dst, "trade", label, seq), e)
	}
	return append(dst, '}')
}

func (c *encoder) appendTrade(dst []byte, e *event.Event) []byte {
	dst = c.appendStamp(dst, stampOf(e))
	dst = appendText(dst, `,"replaces":`, e.Replaces)
	dst = appendText(dst, `,"id":`, e.ID)
	dst = appendText(dst, `,"exchange":`, e.Exchange)
	if e.Kind != event.Cancel || !e.Price.IsZero() { // a cancel may name its trade by id alone
		dst = appendDecimal(appendDecimal(dst, `,"price":"`, e.Price), `,"size":"`, e.Size)
	}
	dst = appendText(dst, `,"side":`, string(e.Side))
	if len(e.Conditions) > 0 {
		dst = appendTexts(append(dst, `,"conditions":[`...), e.Conditions)
	}
	return dst
}

func (c *encoder) appendSnapshot(dst, label []byte, seq uint64, at stamp, book *market.Book, depth int) []byte {
	dst = c.appendStamp(appendHead(dst, "book", label, seq), at)
	dst = appendLadder(append(dst, `,"snapshot":true,"bids":[`...), book.Bids, depth)
	dst = appendLadder(append(dst, `,"asks":[`...), book.Asks, depth)
	return append(dst, '}')
}

var flagNames = [...]struct {
	flag event.Flags
	item string
}{{event.Crossed, `"crossed",`}, {event.Jump, `"jump",`}, {event.Partial, `"partial",`}}

func (c *encoder) appendStamp(dst []byte, at stamp) []byte {
	dst = c.time.append(dst, `,"time":"`, at.time)
	dst = c.received.append(dst, `,"received":"`, at.received)
	if at.flags == 0 {
		return dst
	}
	dst = append(dst, `,"flags":[`...)
	for _, name := range flagNames {
		if at.flags&name.flag != 0 {
			dst = append(dst, name.item...)
		}
	}
	return closeList(dst)
}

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

func encodeLabel(name string, simulated bool) []byte {
	label := appendText(nil, `,"stream":`, name)
	if simulated {
		label = append(label, `,"simulated":true`...)
	}
	return label
}

func encodeStatus(label []byte, epoch string, seq uint64, c condition) []byte {
	dst := appendType(make([]byte, 0, 80+len(label)+len(c.reason)), "status", label)
	dst = strconv.AppendUint(append(appendText(dst, `,"epoch":`, epoch), `,"seq":`...), seq, 10)
	return append(appendText(appendText(dst, `,"state":`, string(c.state)), `,"reason":`, c.reason), '}')
}

func encodeReset(label []byte, reason string) []byte {
	return append(appendText(appendType(nil, "reset", label), `,"reason":`, reason), '}')
}

func appendType(dst []byte, kind string, label []byte) []byte {
	return append(append(append(append(dst, `{"type":"`...), kind...), '"'), label...)
}

func appendHead(dst []byte, kind string, label []byte, seq uint64) []byte {
	return strconv.AppendUint(append(appendType(dst, kind, label), `,"seq":`...), seq, 10)
}

func appendDecimal(dst []byte, key string, d market.Decimal) []byte {
	return append(d.Append(append(dst, key...)), '"')
}

func appendLevel(dst []byte, level market.Level) []byte {
	return append(appendDecimal(appendDecimal(dst, `["`, level.Price), `,"`, level.Size), ']', ',')
}

func appendLevels(dst []byte, levels []market.Level) []byte {
	for _, level := range levels {
		dst = appendLevel(dst, level)
	}
	return closeList(dst)
}

func appendLadder(dst []byte, ladder *market.Ladder, depth int) []byte {
	for level := range ladder.All() {
		if depth--; depth < 0 {
			break
		}
		dst = appendLevel(dst, level)
	}
	return closeList(dst)
}

func appendTexts(dst []byte, texts []string) []byte {
	for _, text := range texts {
		dst = append(appendQuoted(dst, text), ',')
	}
	return closeList(dst)
}

// closeList ends a list in which a comma follows every item.
func closeList(dst []byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']')
}

// appendText leaves the field out if text is empty.
func appendText(dst []byte, key, text string) []byte {
	if text == "" {
		return dst
	}
	return appendQuoted(append(dst, key...), text)
}

func appendQuoted(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // never fails, and mends invalid UTF-8
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}
