// Package codec turns records into the bytes of the protocol.
package codec

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// LastMark ends a trade or quote that is sent as a last value.
const LastMark = `,"snapshot":true}`

// A Label is the fields that name a stream in each of its objects.
type Label []byte

// NewLabel returns the label of the stream with that name.
func NewLabel(name string, simulated bool) Label {
	label := appendText(nil, `,"stream":`, name)
	if simulated {
		label = append(label, `,"simulated":true`...)
	}
	return label
}

// JSON writes objects without reflection or allocation. Its zero value is ready; it is not safe for
// concurrent use.
type JSON struct {
	time, received, start clock
}

// Append writes a record of data, or a gap, under the number seq.
func (c *JSON) Append(dst []byte, label Label, seq uint64, r *record.Record) []byte {
	kind := r.Channel.Type
	switch body := r.Body.(type) {
	case *record.Trade:
		switch body.Kind {
		case event.Cancel:
			kind = "cancel"
		case event.Correction:
			kind = "correction"
		}
		dst = appendTrade(c.appendHead(dst, kind, label, seq, r), body)
	case *record.Quote:
		dst = appendQuote(c.appendHead(dst, kind, label, seq, r), body)
	case record.Figures:
		dst = appendFigures(c.appendHead(dst, kind, label, seq, r), r.Channel.Fields, body)
	case *record.Candle:
		dst = c.appendCandle(c.appendHead(dst, kind, label, seq, r), body)
	case record.Snapshot:
		return c.AppendTop(dst, label, seq, r, r.Levels())
	case *record.Update:
		dst = appendLevels(append(c.appendHead(dst, kind, label, seq, r), `,"bids":[`...), body.Bids)
		dst = appendLevels(append(dst, `,"asks":[`...), body.Asks)
	case *record.Gap:
		dst = appendText(c.appendHead(dst, "gap", label, seq, r), `,"reason":`, body.Reason)
		if body.Missed > 0 {
			dst = strconv.AppendUint(append(dst, `,"missed":`...), body.Missed, 10)
		}
		dst = c.start.append(dst, `,"start":"`, body.Start)
		dst = c.start.append(dst, `,"end":"`, body.End)
	}
	return append(dst, '}')
}

// AppendTop writes the best levels of a record that is a snapshot.
func (c *JSON) AppendTop(dst []byte, label Label, seq uint64, r *record.Record, depth int) []byte {
	book := r.Body.(record.Snapshot)
	dst = c.appendHead(dst, r.Channel.Type, label, seq, r)
	dst = appendLadder(append(dst, `,"snapshot":true,"bids":[`...), book.Bids, depth)
	dst = appendLadder(append(dst, `,"asks":[`...), book.Asks, depth)
	return append(dst, '}')
}

// MarkLast returns a copy of an object that says that it is a last value.
func MarkLast(object []byte) []byte { return slices.Concat(object[:len(object)-1], []byte(LastMark)) }

// UnmarkLast returns a copy of an object without the mark, or nil if it has none.
func UnmarkLast(object []byte) []byte {
	if rest, marked := bytes.CutSuffix(object, []byte(LastMark)); marked {
		return slices.Concat(rest, []byte("}"))
	}
	return nil
}

// Status returns a status object. Since is in Unix nanoseconds.
func (c *JSON) Status(label Label, epoch string, seq uint64, status record.Status, since int64) []byte {
	dst := appendType(make([]byte, 0, 120+len(label)+len(status.Reason)), "status", label)
	dst = appendSeq(appendText(dst, `,"epoch":`, epoch), seq)
	dst = appendText(appendText(dst, `,"state":`, string(status.State)), `,"reason":`, status.Reason)
	return append(c.received.append(dst, `,"since":"`, since), '}')
}

// MarkPaced adds to a status that its feed waits for its subscribers.
func MarkPaced(status []byte) []byte { return append(status[:len(status)-1], `,"paced":true}`...) }

// Reset returns a reset object.
func Reset(label Label, reason string) []byte {
	return append(appendText(appendType(nil, "reset", label), `,"reason":`, reason), '}')
}

// ResetTo returns the reset by which one node gives another a stream's position. Past counts the
// objects of its history that follow.
func ResetTo(label Label, epoch string, seq uint64, past int) []byte {
	dst := appendSeq(appendText(appendType(nil, "reset", label), `,"epoch":`, epoch), seq)
	if past > 0 {
		dst = strconv.AppendInt(append(dst, `,"past":`...), int64(past), 10)
	}
	return append(dst, '}')
}

// Reply returns the answer, of that kind, to the request with that id, which may be nil.
func Reply(kind string, id json.RawMessage, mode string, streams []string) []byte {
	dst := appendText(replyHead(kind, id), `,"mode":`, mode)
	size := len(`,"streams":[]}`)
	for _, name := range streams {
		size += len(name) + len(`"",`)
	}
	return append(appendTexts(append(slices.Grow(dst, size), `,"streams":[`...), streams), '}')
}

// Error returns the error object that answers the request with that id, which may be nil.
func Error(id json.RawMessage, code string, streams []string, message string) []byte {
	dst := appendText(replyHead("error", id), `,"code":`, code)
	if len(streams) > 0 {
		dst = appendTexts(append(dst, `,"streams":[`...), streams)
	}
	return append(appendText(dst, `,"message":`, message), '}')
}

// Warning returns the object that tells of a part of a request that had no effect.
func Warning(message string) []byte {
	return append(appendText(replyHead("warning", nil), `,"message":`, message), '}')
}

// Heartbeat returns a heartbeat object. The id is that of a ping, or nil.
func Heartbeat(id json.RawMessage, now time.Time) []byte {
	return append(now.UTC().AppendFormat(append(replyHead("heartbeat", id), `,"time":"`...), time.RFC3339Nano), `"}`...)
}

// WithAliases adds to a reply the names that were spelled another way, if any, and what each stands for.
func WithAliases(reply []byte, aliases, canonical []string) []byte {
	if len(aliases) == 0 {
		return reply
	}
	reply = appendTexts(append(reply[:len(reply)-1], `,"aliases":[`...), aliases)
	return append(appendTexts(append(reply, `,"canonical":[`...), canonical), '}')
}

// WithMessage adds a message to a reply, unless it is empty.
func WithMessage(reply []byte, message string) []byte {
	if message == "" {
		return reply
	}
	return append(appendText(reply[:len(reply)-1], `,"message":`, message), '}')
}

func replyHead(kind string, id json.RawMessage) []byte {
	dst := appendType(nil, kind, nil)
	if len(id) > 0 {
		dst = append(append(dst, `,"id":`...), id...)
	}
	return dst
}

func (c *JSON) appendHead(dst []byte, kind string, label Label, seq uint64, r *record.Record) []byte {
	dst = appendSeq(appendType(dst, kind, label), seq)
	dst = c.time.append(dst, `,"time":"`, r.Time)
	dst = c.received.append(dst, `,"received":"`, r.Received)
	if r.Flags == 0 {
		return dst
	}
	dst = append(dst, `,"flags":[`...)
	for bit, name := range record.FlagNames {
		if r.Flags&(1<<bit) != 0 {
			dst = append(appendQuoted(dst, name), ',')
		}
	}
	return closeList(dst)
}

func appendTrade(dst []byte, t *record.Trade) []byte {
	dst = appendText(dst, `,"replaces":`, t.Replaces)
	dst = appendText(dst, `,"id":`, t.ID)
	dst = appendText(dst, `,"exchange":`, t.Exchange)
	if t.Kind != event.Cancel || !t.Price.IsZero() { // a cancel may name its trade by id alone
		dst = appendDecimal(appendDecimal(dst, `,"price":"`, t.Price), `,"size":"`, t.Size)
	}
	dst = appendText(dst, `,"side":`, string(t.Side))
	if len(t.Conditions) > 0 {
		dst = appendTexts(append(dst, `,"conditions":[`...), t.Conditions)
	}
	return dst
}

func appendQuote(dst []byte, q *record.Quote) []byte {
	if !record.IsEmpty(q.Bid) {
		dst = appendDecimal(appendDecimal(dst, `,"bid":"`, q.Bid.Price), `,"bid_size":"`, q.Bid.Size)
		dst = appendText(dst, `,"bid_exchange":`, q.BidExchange)
	}
	if !record.IsEmpty(q.Ask) {
		dst = appendDecimal(appendDecimal(dst, `,"ask":"`, q.Ask.Price), `,"ask_size":"`, q.Ask.Size)
		dst = appendText(dst, `,"ask_exchange":`, q.AskExchange)
	}
	if q.Sources > 0 {
		dst = strconv.AppendInt(append(dst, `,"sources":`...), int64(q.Sources), 10)
	}
	return dst
}

func (c *JSON) appendCandle(dst []byte, candle *record.Candle) []byte {
	dst = c.start.append(dst, `,"start":"`, candle.Start)
	if candle.HasEnds {
		dst = appendDecimal(dst, `,"open":"`, candle.Open)
	}
	if candle.HasRange {
		dst = appendDecimal(appendDecimal(dst, `,"high":"`, candle.High), `,"low":"`, candle.Low)
	}
	if candle.HasEnds {
		dst = appendDecimal(dst, `,"close":"`, candle.Close)
	}
	dst = strconv.AppendUint(append(appendDecimal(dst, `,"volume":"`, candle.Volume), `,"trades":`...), candle.Trades, 10)
	dst = strconv.AppendBool(append(dst, `,"final":`...), candle.Final)
	return strconv.AppendBool(append(dst, `,"complete":`...), candle.Complete)
}

func appendFigures(dst []byte, fields []channel.Field, figures record.Figures) []byte {
	for i, figure := range figures {
		if !figure.Given {
			continue
		}
		switch dst = append(appendQuoted(append(dst, ','), fields[i].Name), ':'); fields[i].Form {
		case channel.Time:
			dst = append(time.Unix(0, figure.Whole).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
		case channel.Count:
			dst = strconv.AppendInt(dst, figure.Whole, 10)
		case channel.Side:
			dst = appendQuoted(dst, string(figure.Side()))
		default:
			dst = appendDecimal(dst, `"`, figure.Decimal)
		}
	}
	return dst
}

func appendType(dst []byte, kind string, label []byte) []byte {
	return append(append(append(append(dst, `{"type":"`...), kind...), '"'), label...)
}

func appendSeq(dst []byte, seq uint64) []byte {
	return strconv.AppendUint(append(dst, `,"seq":`...), seq, 10)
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
