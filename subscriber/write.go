package subscriber

import (
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/codec"
)

// A writer is the state of a session's write side.
type writer struct {
	fragments io.WriteCloser // the message in progress, if its one object is larger than maxMessage
	rest      []byte         // of that object
	// translated brings such an object as protobuf, which is made aside.
	translated chan []byte
	closed     bool
}

func (w *writer) isInMessage() bool { return w.fragments != nil || w.translated != nil }

// buffers are a flusher's, and are lent to one session after another.
type buffers struct {
	parts   [][]byte
	message []byte
	records []byte // for TLS
}

// turn writes at most one message or fragment, and never waits.
func (c *session) turn(b *buffers) {
	if c.writer.closed {
		return
	}
	if c.encrypted {
		c.socket.cork(b.records)
		defer func() { b.records = c.socket.uncork() }()
	}
	if err := c.write(b); err != nil {
		c.writer = writer{closed: true}
		if c.ending.Load() == nil {
			_ = c.socket.SetReadDeadline(time.Now()) // releases the reader, which cleans up
			c.keepReading()
		}
	}
}

func (c *session) write(b *buffers) error {
	now, end := c.age(), c.ending.Load()
	if end != nil && (now >= end.flushBy || !c.writer.isInMessage() && c.outbox.Backlog() == 0) {
		c.writer = writer{closed: true}
		return c.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(end.code, end.text), time.Time{})
	}
	if now >= time.Duration(c.tickAt.Load()) {
		if err := c.tick(now); err != nil {
			return err
		}
	}
	if c.socket.congested() {
		return nil // the session gets another turn when it has drained
	}
	if c.writer.fragments != nil {
		return c.writeFragment(now)
	}
	if c.writer.translated != nil {
		return c.takeTranslated(now)
	}
	b.parts = c.outbox.Take(b.parts[:0], maxMessage)
	defer clear(b.parts)
	if end != nil && len(b.parts) > 0 {
		c.flusher.schedule(c, prompt)
	}
	switch {
	case len(b.parts) > 0 && len(b.parts[0])+len("[]") > maxMessage:
		return c.writeLarge(b.parts[0], now)
	case len(b.parts) > 0:
		if arrived := c.outbox.Arrived(); !arrived.IsZero() {
			c.flusher.counters.delays.Observe(c.since.Add(now).Sub(arrived))
		}
	case now-time.Duration(c.lastSent.Load()) >= heartbeatAfter:
		b.parts = append(b.parts, codec.Heartbeat(nil, time.Now()))
	default:
		return nil
	}
	kind, room := websocket.TextMessage, append(b.message[:0], make([]byte, maxFrameHeader)...)
	if c.protobuf != nil {
		kind, b.message = websocket.BinaryMessage, c.protobuf.AppendBatch(room, b.parts)
	} else {
		b.message = appendArray(room, b.parts)
	}
	if c.count(len(b.message)-maxFrameHeader, now); c.encrypted {
		return c.ws.WriteMessage(kind, b.message[maxFrameHeader:])
	}
	return c.socket.sendFrame(frame(kind, b.message))
}

const (
	maxFrameHeader = 10
	finalFrame     = 0x80 // in a header's first byte
)

// frame puts a header in the room before a message's payload. That spares gorilla's copy of the payload,
// and its lock: the socket keeps frames whole.
func frame(kind int, message []byte) []byte {
	header := append(make([]byte, 0, maxFrameHeader), finalFrame|byte(kind))
	switch length := len(message) - maxFrameHeader; {
	case length < 126:
		header = append(header, byte(length))
	case length <= math.MaxUint16:
		header = binary.BigEndian.AppendUint16(append(header, 126), uint16(length))
	default:
		header = binary.BigEndian.AppendUint64(append(header, 127), uint64(length))
	}
	message = message[maxFrameHeader-len(header):]
	copy(message, header)
	return message
}

func (c *session) count(bytes int, now time.Duration) {
	c.sent.Add(int64(bytes))
	c.flusher.counters.bytes.Add(uint64(bytes))
	c.lastSent.Store(int64(now))
}

// writeLarge starts on an object that is a message by itself.
func (c *session) writeLarge(object []byte, now time.Duration) (err error) {
	if c.protobuf != nil {
		translated := make(chan []byte, 1)
		c.writer.translated = translated
		c.spawn(func() {
			translated <- c.protobuf.LargeBatch(object)
			c.flusher.schedule(c, unhurried)
		})
		return nil
	}
	if c.writer.fragments, err = c.ws.NextWriter(websocket.TextMessage); err != nil {
		return err
	}
	c.writer.rest = object
	_, err = io.WriteString(c.writer.fragments, "[")
	return cmp.Or(err, c.writeFragment(now))
}

func (c *session) takeTranslated(now time.Duration) (err error) {
	select {
	case c.writer.rest = <-c.writer.translated:
	default:
		return nil
	}
	c.writer.translated = nil
	if c.writer.fragments, err = c.ws.NextWriter(websocket.BinaryMessage); err != nil {
		return err
	}
	return c.writeFragment(now)
}

func (c *session) writeFragment(now time.Duration) error {
	w := &c.writer
	n, err := w.fragments.Write(w.rest[:min(len(w.rest), maxMessage)])
	if err != nil {
		return err
	}
	c.count(n, now)
	c.flusher.schedule(c, unhurried)
	if w.rest = w.rest[n:]; len(w.rest) > 0 {
		return nil
	}
	message := w.fragments
	*w = writer{}
	if c.protobuf == nil {
		_, err = io.WriteString(message, "]")
	}
	return cmp.Or(err, message.Close())
}

func appendArray(dst []byte, parts [][]byte) []byte {
	separator := byte('[')
	for _, part := range parts {
		dst, separator = append(append(dst, separator), part...), ','
	}
	return append(dst, ']')
}
