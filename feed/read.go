package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

// messageLimit bounds a WebSocket message and a REST reply.
const messageLimit = 64 << 20

var errTooLarge = fmt.Errorf("the venue sent a message above the limit of %d MiB", messageLimit>>20)

// read is the hot path: it moves the venue's messages into the pipe until the connection ends.
func (c *connection) read(ctx context.Context) {
	c.socket.SetReadLimit(messageLimit)
	c.socket.SetPongHandler(func(string) error {
		c.pulse.hear(time.Now())
		return nil
	})
	c.socket.SetPingHandler(func(payload string) error {
		c.pulse.hear(time.Now())
		c.queuePong(payload)
		return nil
	})
	memory := arena{progress: func() { c.pulse.hear(time.Now()) }}

	c.lastRead = time.Now() // for frames that came with the handshake

	for ctx.Err() == nil {
		data, err := c.nextMessage(&memory)
		if err != nil {
			c.end(whyUnreadable(err))
			return
		}
		now := c.lastRead
		heard := c.pulse.hear(now)
		isMarketData, end := c.interpret(data)
		if isMarketData {
			c.pulse.fed.Store(heard)
		}

		c.pulse.putting.Store(true)
		waited, err := c.feed.pipe.Put(ctx, frame.Frame{Kind: frame.Data, Conn: c.number, Time: now.UnixNano(), Data: data})
		if waited {
			c.pulse.excuse(now)
			c.lastRead = time.Now()
		}
		c.pulse.putting.Store(false)

		if end != nil {
			c.end(end)
		} else if err != nil {
			c.end(&ending{reason: "a frame could not be queued: " + err.Error()})
		}
	}
}

func (c *connection) nextMessage(memory *arena) ([]byte, error) {
	_, message, err := c.socket.NextReader()
	if err != nil {
		return nil, err
	}
	return memory.readAll(message)
}

func whyUnreadable(err error) *ending {
	if errors.Is(err, websocket.ErrReadLimit) {
		return &ending{reason: errTooLarge.Error(), blame: unhealthy}
	}
	closed, ok := errors.AsType[*websocket.CloseError](err)
	switch {
	case !ok:
		return &ending{reason: "connection lost: " + err.Error()}
	case closed.Code == websocket.CloseAbnormalClosure:
		return &ending{reason: "connection lost"}
	default:
		return &ending{reason: quoting(fmt.Sprintf("the venue closed the connection with code %d", closed.Code), closed.Text)}
	}
}

// interpret acts on a control frame, and says if that ends the connection.
func (c *connection) interpret(frame []byte) (isMarketData bool, end *ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	notices := c.protocol.Read(frame)
	for _, notice := range notices {
		if notice.Kind != venue.Alive && end == nil {
			end = c.actOn(notice)
			c.work.Send()
		}
	}
	return len(notices) == 0, end
}

func (c *connection) actOn(notice venue.Notice) *ending {
	switch notice.Kind {
	case venue.Ready:
		c.outbox.awaitReady = false
	case venue.Accepted, venue.Refused, venue.Throttled:
		notice.Reason = c.feed.secrets.clean(notice.Reason)
		c.requests.answer(notice, c.pulse.clock())
	case venue.Leaving:
		c.leaving.pass()
	case venue.Denied:
		return &ending{reason: quoting("the venue refused the credentials", notice.Reason), blame: denied}
	case venue.Busy:
		return &ending{reason: quoting("the key's one connection is in use elsewhere", notice.Reason), blame: busy}
	case venue.Failed:
		return &ending{reason: quoting("the venue reported a failure", notice.Reason)}
	case venue.Alive:
	}
	return nil
}

// quoting adds the venue's words, if it had any, to ours.
func quoting(ours, theirs string) string {
	if theirs == "" {
		return ours
	}
	return ours + ": " + theirs
}
