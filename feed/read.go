package feed

import (
	"context"
	"errors"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue"
)

// stampEvery is how long one reading of the wall clock serves the frames of a burst.
const stampEvery = 50 * time.Microsecond

// read is the hot path: it moves the venue's messages into the pipe until the connection ends.
func (c *connection) read(ctx context.Context) {
	buffered, _ := c.socket.(transport.Buffered)
	var reads uint64
	for ctx.Err() == nil {
		data, err := c.socket.Receive()
		if errors.Is(err, transport.ErrTooLarge) {
			c.end(&ending{reason: err.Error(), blame: unhealthy})
			return
		} else if err != nil {
			c.blameHangUp()
			c.end(c.lost(err))
			return
		}
		// The messages of one read share its time. If the process is paused among them, the pipeline sees their age.
		now := c.stampedAt
		if buffered == nil || buffered.Reads() != reads {
			if now = c.hear(); buffered != nil {
				reads = buffered.Reads()
			}
		}
		read := c.interpret(data, now)
		if heard := c.activity.heard.Load(); read.isMarketData && c.activity.fed.Load() != heard {
			c.activity.fed.Store(heard)
		}
		blocked := c.put(frame.Data, data, read.waited)
		if read.isPong && c.put(frame.Pong, nil, read.waited) || blocked {
			reads = 0
		}
		if read.end != nil {
			c.end(read.end)
		}
	}
}

// hear notes a sign of life, and returns the connection's age.
func (c *connection) hear() time.Duration {
	now := c.activity.age()
	if now-c.stampedAt >= stampEvery || c.stamp == 0 {
		c.stamp, c.stampedAt = time.Now().UnixNano(), now
		c.activity.hear(now)
	}
	return now
}

// put queues what was last heard, and reports whether it had to wait for room.
func (c *connection) put(kind frame.Kind, data []byte, waited time.Duration) (blocked bool) {
	c.activity.putting.Store(true)
	blocked, err := c.feed.pipe.Put(c.ctx, frame.Frame{Kind: kind, Conn: c.number, Time: c.stamp, Waited: waited, Data: data})
	if blocked {
		c.activity.noteBlocked()
	}
	c.activity.putting.Store(false)
	if err != nil {
		c.end(&ending{reason: "a frame could not be queued: " + err.Error()})
	}
	return blocked
}

// Progress is a part of transport.Observer, as are Empty, Pinged and Ponged.
func (c *connection) Progress() { c.hear() }

func (c *connection) Empty(at time.Time) { c.lag.empty.Store(int64(at.Sub(c.activity.start))) }

// Pinged leaves the answer to the writer, so that reading never waits for it.
func (c *connection) Pinged(payload []byte) {
	c.hear()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.pong = &transport.Message{Kind: transport.Pong, Data: payload}
	c.work.Send()
}

func (c *connection) Ponged(payload []byte) {
	if read := c.interpretPong(payload, c.hear()); read.isPong {
		c.put(frame.Pong, nil, read.waited)
	}
}

// A reading is what a message means for its connection.
type reading struct {
	// isPong is only set while lag is measured.
	isMarketData, isPong bool
	waited               time.Duration
	end                  *ending
}

func (c *connection) interpretPong(payload []byte, now time.Duration) reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lag.noteEcho(now, payload)
	return reading{isPong: c.lag.limit > 0, waited: c.waited(now)}
}

// interpret acts on a control frame.
func (c *connection) interpret(data []byte, now time.Duration) (read reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	notices := c.protocol.Read(data)
	for _, notice := range notices {
		c.answered = true
		if notice.Kind == venue.Pong {
			c.lag.notePong(now)
			read.isPong = c.lag.limit > 0
		} else if read.end == nil && (notice.Kind != venue.Alive || notice.Reason != "" || notice.DialEvery > 0) {
			read.end = c.actOn(notice)
			c.work.Send()
		}
	}
	read.isMarketData, read.waited = len(notices) == 0, c.waited(now)
	if read.isMarketData && !c.requests.served {
		c.noteUnplaced(data)
	}
	return read
}

// waited also notes lag that is our own: the data was here, and we did not read it.
func (c *connection) waited(now time.Duration) time.Duration {
	waited := c.lag.waited(now)
	if waited > 0 && c.lag.unread(now) > c.lag.limit/2 {
		c.activity.behind.Store(int64(now))
	}
	return waited
}

func (c *connection) actOn(notice venue.Notice) *ending {
	notice.Reason = c.feed.secrets.clean(notice.Reason)
	if notice.DialEvery > 0 {
		c.spacesDials.Store(true)
		c.host.SpaceDials(notice.DialEvery)
	}
	if notice.Kind == venue.Refused && c.outbox.awaitReady { // nothing but the login has been sent
		notice.Kind = venue.Denied
	}
	switch notice.Kind {
	case venue.Alive:
		c.requests.noteRemark(notice.Reason, c.activity.clock())
	case venue.Full:
		c.requests.makeRoom(notice, c.activity.clock())
	case venue.Ready:
		c.outbox.awaitReady, c.requests.remark = false, remark{}
	case venue.Accepted, venue.Refused, venue.Throttled:
		c.requests.answer(notice, c.activity.clock())
	case venue.Ping:
		c.outbox.reply = notice.Reply
	case venue.Leaving:
		c.leaving.pass()
	case venue.Denied:
		return &ending{reason: quoting("the venue refused the credentials", notice.Reason), blame: denied}
	case venue.Busy:
		return &ending{reason: quoting("the key's one connection is in use elsewhere", notice.Reason), blame: busy}
	case venue.Failed:
		return &ending{reason: quoting("the venue reported a failure", notice.Reason)}
	case venue.Pong:
	}
	return nil
}
