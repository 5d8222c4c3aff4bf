package subscriber

import (
	"io"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/broadcast"
)

// Most subscribers send only a pong every 10 s, and a goroutine that waited for it would be half of what
// they cost. So where the system allows, a session is parked between frames, and gets a goroutine again
// when its socket has something to read.

// emptyMessage is a masked text frame with no payload. gorilla returns only with a message, so it is
// given this one after a control frame.
const emptyMessage = "\x81\x80\x00\x00\x00\x00"

// A reader is the state of a session's read side. One goroutine at a time has it.
type reader struct {
	// betweenMessages holds while gorilla waits for the start of one.
	betweenMessages bool
	// interrupted means that gorilla's next message is emptyMessage.
	interrupted bool
}

// read takes frames until the session is parked, or else finishes it.
func (c *session) read() {
	parked := false
	defer func() {
		if !parked {
			c.finish()
		}
	}()
	for !parked && c.readMessage() {
		parked = c.park()
	}
}

// readMessage reports false at the end of the connection.
func (c *session) readMessage() bool {
	c.reader.betweenMessages = true
	kind, message, err := c.ws.NextReader()
	if c.reader.betweenMessages = false; err != nil {
		return false
	}
	if c.reader.interrupted {
		c.reader.interrupted = false
		c.input.Reset(c.ws.NetConn())
		return true
	}
	if !c.heard() {
		return true // only the peer's close frame is of interest now
	}
	text, err := io.ReadAll(io.LimitReader(message, maxRequest+1))
	switch {
	case err != nil:
		return false
	case len(text) > maxRequest:
		c.end(&tooLarge)
	case kind != websocket.TextMessage:
		c.enqueue(pending{parse: refuseBinary})
	default:
		c.enqueue(pending{len(text), func(r *request) *broadcast.Refusal { return r.parse(text) }})
	}
	return true
}

func (c *session) handleControlFrames() {
	c.ws.SetPongHandler(func(string) error {
		c.unansweredPing.Store(0)
		c.heard()
		c.afterControlFrame()
		return nil
	})
	c.ws.SetPingHandler(func(payload string) error {
		if !c.heard() {
			return nil
		}
		defer c.afterControlFrame()
		return c.ws.WriteControl(websocket.PongMessage, []byte(payload), time.Time{})
	})
}

// afterControlFrame makes gorilla return if the session could be parked now.
func (c *session) afterControlFrame() {
	if c.reader.betweenMessages && c.canPark() {
		c.reader.interrupted = true
		c.input.Reset(strings.NewReader(emptyMessage))
	}
}

// canPark is false under TLS, which may hold bytes that the socket no longer shows.
func (c *session) canPark() bool {
	return !c.encrypted && c.socket.direct.isAttached() && c.input.Buffered() == 0 && !c.mustRead.Load()
}

// park reports whether the reading is now for another goroutine to go on with.
func (c *session) park() bool {
	if !c.canPark() {
		return false
	}
	c.parked.Store(true)
	return c.server.poller.watch(c) && !c.mustRead.Load() || !c.parked.Swap(false)
}

func (c *session) unpark() {
	if c.parked.Swap(false) {
		c.spawn(c.read)
	}
}

// keepReading ends parking, so that the reader meets the socket's deadline.
func (c *session) keepReading() {
	c.mustRead.Store(true)
	c.unpark()
}
