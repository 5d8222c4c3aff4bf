package subscriber

import (
	"io"
	"time"

	"github.com/gorilla/websocket"
)

// A writer is the state of a session's write side.
type writer struct {
	fragments io.WriteCloser // the message in progress, if its one object is larger than maxMessage
	rest      []byte         // of that object
	closed    bool
}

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
		}
	}
}

func (c *session) write(b *buffers) error {
	now, end := c.age(), c.ending.Load()
	if end != nil && (now >= end.flushBy || c.writer.fragments == nil && c.outbox.Backlog() == 0) {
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
	b.parts = c.outbox.Take(b.parts[:0], maxMessage)
	defer clear(b.parts)
	if end != nil && len(b.parts) > 0 {
		c.flusher.schedule(c, prompt)
	}
	switch {
	case len(b.parts) > 0 && len(b.parts[0])+len("[]") > maxMessage:
		return c.startFragments(b.parts[0], now)
	case len(b.parts) > 0:
		b.message = appendArray(b.message[:0], b.parts)
		if arrived := c.outbox.Arrived(); !arrived.IsZero() {
			c.flusher.counters.delays.Observe(c.since.Add(now).Sub(arrived))
		}
	case now-time.Duration(c.lastSent.Load()) >= heartbeatAfter:
		b.message = appendHeartbeat(b.message[:0], time.Now())
	default:
		return nil
	}
	c.count(len(b.message), now)
	return c.ws.WriteMessage(websocket.TextMessage, b.message)
}

func (c *session) count(bytes int, now time.Duration) {
	c.sent.Add(int64(bytes))
	c.flusher.counters.bytes.Add(uint64(bytes))
	c.lastSent.Store(int64(now))
}

func (c *session) startFragments(object []byte, now time.Duration) (err error) {
	if c.writer.fragments, err = c.ws.NextWriter(websocket.TextMessage); err != nil {
		return err
	}
	if _, err = io.WriteString(c.writer.fragments, "["); err != nil {
		return err
	}
	c.writer.rest = object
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
	if _, err := io.WriteString(message, "]"); err != nil {
		return err
	}
	return message.Close()
}

func appendArray(dst []byte, parts [][]byte) []byte {
	separator := byte('[')
	for _, part := range parts {
		dst, separator = append(append(dst, separator), part...), ','
	}
	return append(dst, ']')
}

func appendHeartbeat(dst []byte, now time.Time) []byte {
	dst = append(dst, `[{"type":"heartbeat","time":"`...)
	return append(now.UTC().AppendFormat(dst, time.RFC3339Nano), `"}]`...)
}
