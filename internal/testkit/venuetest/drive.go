package venuetest

import (
	"encoding/binary"
	"time"

	"github.com/gorilla/websocket"
)

// Drive hands each later connection to driver, on a goroutine of its own, in place of Accept and the
// Responder. The connection ends when driver returns. The venue keeps nothing of it, so a test may
// go through any number.
func (v *Venue) Drive(driver func(*Conn)) { v.locked(func() { v.driver = driver }) }

func (c *Conn) drive(driver func(*Conn)) {
	defer close(c.closed)
	defer c.venue.locked(func() { delete(c.venue.live, c) })
	defer c.Drop()
	driver(c)
}

// Listen passes on a driven connection's requests and WebSocket pings until it ends. It answers neither.
func (c *Conn) Listen(request, ping func(string)) {
	c.socket.SetPingHandler(func(payload string) error {
		ping(payload)
		return nil
	})
	for {
		_, text, err := c.socket.ReadMessage()
		if err != nil {
			return
		}
		request(string(text))
	}
}

// Pong answers a ping, behind all that has been sent, and reports whether it was written.
func (c *Conn) Pong(payload string) bool {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.socket.WriteControl(websocket.PongMessage, []byte(payload), c.writeDeadline()) == nil
}

// String returns the client's address.
func (c *Conn) String() string { return c.socket.RemoteAddr().String() }

// Flood sends so many frames a second until the connection ends, or as many as its reader takes.
// They are numbered from 1, and each must be under 64 KiB. Many go in one write, so that the mock
// is faster than its reader.
func (c *Conn) Flood(perSecond int, frame func(n int) string) {
	const writesPerSecond, textFrame, twoByteLength = 20, 0x81, 126
	ticker := time.NewTicker(time.Second / writesPerSecond)
	defer ticker.Stop()
	var batch []byte
	for n := 0; ; <-ticker.C {
		batch = batch[:0]
		for range max(1, perSecond/writesPerSecond) {
			n++
			text := frame(n)
			if len(text) < twoByteLength {
				batch = append(batch, textFrame, byte(len(text)))
			} else {
				batch = binary.BigEndian.AppendUint16(append(batch, textFrame, twoByteLength), uint16(len(text)))
			}
			batch = append(batch, text...)
		}
		if c.writeRaw(batch) != nil {
			return
		}
	}
}

func (c *Conn) writeRaw(frames []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.socket.NetConn().SetWriteDeadline(time.Time{}) // the write reports a closed socket
	_, err := c.socket.NetConn().Write(frames)
	return err
}
