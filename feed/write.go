package feed

import (
	"context"
	"fmt"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/transport/budget"
)

// An outbox holds what is to be sent besides requests.
type outbox struct {
	opening    [][]byte
	awaitReady bool
	// pong answers the latest ping, which is all that a WebSocket peer may expect.
	pong     *message
	nextPing time.Time
	// sent keeps the connection within Limits.ConnectionRequests. Pings and pongs are not counted.
	sent budget.Window
}

// A message is one to be written, of a kind that the websocket package names.
type message struct {
	kind int
	data []byte
}

func textMessage(data []byte) *message { return &message{websocket.TextMessage, data} }

// queuePong leaves the writing to the writer, so that reading never waits for it.
func (c *connection) queuePong(payload string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.pong = &message{websocket.PongMessage, []byte(payload)}
	c.work.Send()
}

func (c *connection) pingNow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.nextPing = time.Now()
	c.work.Send()
}

// write sends all that the connection has to say. It sets no deadline, since the watchdog ends a
// connection that is stuck. Nor does a failed write end it: the reader will meet the same fault,
// after the venue's last words.
func (c *connection) write(ctx context.Context) {
	nap := time.NewTimer(never)
	defer nap.Stop()
	for ctx.Err() == nil {
		next, wait := c.nextToSend()
		if next != nil {
			if c.socket.WriteMessage(next.kind, next.data) != nil {
				return
			}
			continue
		}
		nap.Reset(max(shortestNap, wait))
		select {
		case <-nap.C:
		case <-c.work:
		case <-ctx.Done():
		}
	}
}

// nextToSend returns a message, or how long there will be none unless something happens.
func (c *connection) nextToSend() (*message, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if urgent := c.nextUrgent(); urgent != nil {
		return urgent, 0
	}
	next, wait := c.nextPaced()
	if next != nil {
		c.outbox.sent.Spend(time.Now(), 1)
		return textMessage(next), 0
	}
	return nil, min(wait, time.Until(c.outbox.nextPing))
}

func (c *connection) nextUrgent() *message {
	o := &c.outbox
	switch {
	case o.pong != nil:
		pong := o.pong
		o.pong = nil
		return pong
	case time.Until(o.nextPing) > 0:
		return nil
	}
	o.nextPing = time.Now().Add(c.pingEvery())
	if ping := c.protocol.Ping(); ping != nil {
		return textMessage(ping)
	}
	return &message{kind: websocket.PingMessage}
}

func (c *connection) pingEvery() time.Duration {
	every := c.feed.settings.Timeout / 3
	if limit := c.feed.settings.Limits.PingEvery; limit > 0 {
		every = min(every, limit)
	}
	return max(every, shortestNap)
}

// nextPaced returns the next of the messages that count against the venue's limits.
func (c *connection) nextPaced() ([]byte, time.Duration) {
	o, now := &c.outbox, c.pulse.clock()
	if len(o.opening) > 0 {
		if wait := c.takeTurn(); wait > 0 {
			return nil, wait
		}
		first := o.opening[0]
		o.opening = o.opening[1:]
		return first, 0
	}
	if o.awaitReady {
		timeout := c.feed.settings.Timeout
		if now >= timeout {
			c.end(&ending{reason: fmt.Sprintf("the venue did not answer the login in %v", timeout)})
		}
		return nil, timeout - now
	}
	return c.nextRequest(now)
}

func (c *connection) nextRequest(now time.Duration) ([]byte, time.Duration) {
	c.requests.follow(c.link.shard.load(), now)
	wait := c.startResyncs()
	wait = min(wait, c.requests.expire(now))
	for {
		delay := c.requests.delay(now)
		if delay == 0 {
			delay = c.takeTurn()
		}
		if delay > 0 {
			if len(c.requests.queue) == 0 {
				c.asked.pass()
			}
			if c.requests.settled() {
				c.subscribed.pass()
			}
			return nil, min(wait, delay)
		}
		if request := c.requests.send(c.protocol, now); request != nil {
			return request, 0
		}
	}
}

// takeTurn returns 0 if a request may go now, or else when to ask again.
func (c *connection) takeTurn() time.Duration {
	if wait := c.outbox.sent.Delay(time.Now(), 1, c.feed.settings.Limits.ConnectionRequests...); wait > 0 {
		return wait
	}
	return c.host.Take(budget.Requests, 1)
}
