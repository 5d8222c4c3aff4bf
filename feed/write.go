package feed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
)

// shortestPingEvery is as often as a small max_lag makes pings go. Most venues publish no limit.
const shortestPingEvery = 250 * time.Millisecond

// An outbox holds what is to be sent besides requests.
type outbox struct {
	opening    [][]byte
	awaitReady bool
	// starter is set until its message has gone.
	starter venue.Starter
	// pong answers the latest ping, which is all that a WebSocket peer may expect.
	pong *transport.Message
	// reply does the same for the venue's own kind of ping.
	reply    []byte
	nextPing time.Time
	// pingAfter and pongAfter keep each kind within its part of Limits.Messages.
	pingAfter, pongAfter time.Time
	// sent keeps the connection's requests within rates.
	sent  budget.Window
	rates []venue.Rate
}

func (c *connection) pingNow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.nextPing = time.Now()
	c.work.Send()
}

// write sends all of the connection's messages. It sets no deadline, since the watchdog ends a
// connection that is stuck. Nor does a failed write end it: the reader will meet the same fault,
// after it has read all that the venue sent.
func (c *connection) write(ctx context.Context) {
	sleep := time.NewTimer(never)
	defer sleep.Stop()
	for ctx.Err() == nil {
		next, wait := c.nextToSend()
		if next != nil {
			if c.socket.Send(*next) != nil {
				return
			}
			continue
		}
		sleep.Reset(max(shortestSleep, wait))
		select {
		case <-sleep.C:
		case <-c.work:
		case <-ctx.Done():
		}
	}
}

// nextToSend returns a message, or how long there will be none unless something happens.
func (c *connection) nextToSend() (*transport.Message, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.followMaxLag()
	o, now := &c.outbox, time.Now()
	if pong := o.pong; pong != nil && !now.Before(o.pongAfter) {
		o.pong, o.pongAfter = nil, now.Add(c.feed.settings.Limits.Messages.Per)
		return pong, 0
	}
	if reply := o.reply; reply != nil {
		o.reply = nil
		return &transport.Message{Data: reply}, 0
	}
	untilPing := max(o.nextPing.Sub(now), o.pingAfter.Sub(now))
	if untilPing <= 0 {
		return c.ping(), 0
	}
	next, wait := c.nextPaced()
	if next == nil {
		if o.pong != nil {
			wait = min(wait, o.pongAfter.Sub(now))
		}
		return nil, min(wait, untilPing)
	}
	o.sent.Spend(time.Now(), 1)
	return &transport.Message{Data: next}, 0
}

func (c *connection) ping() *transport.Message {
	every := c.lag.pingEvery
	if c.feed.settings.Limits.Messages.Count > 0 {
		c.outbox.pingAfter = time.Now().Add(every)
	}
	ping := &transport.Message{Data: c.protocol.Ping()}
	if ping.Data != nil && c.lag.hasAnswered && len(c.lag.owed) > 0 {
		every = jitter(every) // see lagMeter.notePong
	}
	c.outbox.nextPing = time.Now().Add(every)
	if payload := c.lag.notePing(c.activity.age()); ping.Data == nil {
		ping.Kind, ping.Data = transport.Ping, payload
	}
	return ping
}

// followMaxLag sets the pace of pings, at the start and after a reload.
func (c *connection) followMaxLag() {
	settings, limit := &c.feed.settings, time.Duration(c.feed.maxLag.Load())
	if limit == c.lag.limit && c.lag.pingEvery > 0 {
		return
	}
	every := settings.Timeout / 3
	if settings.Limits.PingEvery > 0 {
		every = min(every, settings.Limits.PingEvery)
	}
	if limit > 0 {
		every = min(every, max(limit/4, shortestPingEvery))
	}
	c.outbox.rates = settings.Limits.ConnectionRequests
	if rate := settings.Limits.Messages; rate.Count > 0 { // pings take up to half, and requests the rest
		every = max(every, 2*rate.Per/time.Duration(rate.Count))
		rate.Count -= int((rate.Per + every - 1) / every)
		c.outbox.rates = append(slices.Clone(c.outbox.rates), rate)
	}
	every = max(every, shortestSleep)

	// The first ping of a connection goes out early, to learn the round trip before data can queue.
	// A venue's own kind of ping may need the login first.
	c.outbox.nextPing = time.Now()
	if c.lag.pingEvery == 0 && (limit == 0 || c.protocol.Ping() != nil) {
		c.outbox.nextPing = time.Now().Add(every)
	}
	c.lag.setLimit(c.activity.age(), limit, every)
	c.socket.CheckEmptyEvery(min(limit, max(limit/8, shortestSleep)))
}

// nextPaced returns the next of the messages that count against the venue's limits.
func (c *connection) nextPaced() ([]byte, time.Duration) {
	o, now := &c.outbox, c.activity.clock()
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
			c.end(&ending{reason: c.requests.remark.after(fmt.Sprintf("the venue did not answer the login in %v", timeout))})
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
				if starter := c.outbox.starter; starter != nil {
					c.outbox.starter = nil
					return starter.Start(), 0
				}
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
	if wait := c.outbox.sent.Delay(time.Now(), 1, c.outbox.rates...); wait > 0 {
		return wait
	}
	return c.host.Take(budget.Requests, 1)
}
