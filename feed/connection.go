package feed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/budget"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/wake"
)

// lastConn numbers connections across feeds, so that a feed's replacement never repeats a number.
var lastConn atomic.Uint32

// A connection is one attempt, from its dial to its end.
type connection struct {
	feed   *Feed
	run    *run
	link   *link
	route  *route
	host   *budget.Share
	number uint32
	// secretURL is as configured, and url is fit to be shown.
	secretURL, url string
	log            zerolog.Logger
	// settle tells the breaker how the attempt went, and is then nil. The feed's lock guards it.
	settle func(error)

	ctx context.Context
	// end takes an *ending. The first one counts.
	end  context.CancelCauseFunc
	done chan struct{}
	// asked passes when the first requests are all out, and subscribed when they are all answered.
	asked, subscribed milestone
	// leaving passes on the venue's warning, and retiring when a successor is wanted.
	leaving, retiring milestone

	// previous is the protocol of the connection that this one follows, if it may go on from there.
	previous venue.Protocol

	socket   transport.Conn
	activity activity
	// stamp is the reader's last look at the wall clock, taken at the age stampedAt.
	stamp     int64
	stampedAt time.Duration
	// unheard and unfed are the watchdog's.
	unheard, unfed silence
	// spacesDials means that the venue has asked on this connection for a pause between dials.
	spacesDials atomic.Bool
	// work wakes the writer.
	work wake.Signal

	// mu is held by the reader for each frame, and by others only briefly and rarely.
	mu       sync.Mutex
	protocol venue.Protocol
	outbox   outbox
	lag      lagMeter
	requests *requests
	resyncs  resyncs
	// answered means that the venue has sent a notice.
	answered bool
}

func newConnection(ctx context.Context, r *run, l *link, index int, settle func(error)) *connection {
	c := &connection{
		feed: r.feed, run: r, link: l, route: l.routes[index], host: r.shares[index],
		number: lastConn.Add(1), secretURL: l.shard.load().urlAt(r.urls[index]), url: l.url, settle: settle,
		done: make(chan struct{}), work: wake.NewSignal(),
		asked: newMilestone(), subscribed: newMilestone(), leaving: newMilestone(), retiring: newMilestone(),
	}
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.log = r.feed.log.With().Str("url", c.url).Int("line", l.line).Logger()
	return c
}

// serve runs the attempt, and reports its end.
func (c *connection) serve(context.Context) {
	defer close(c.done)
	crashed := true
	defer func() {
		if crashed { // or the link could dial again before the supervisor hears of the panic
			c.run.cancel(errors.New("a connection crashed"))
		}
		c.noteEnded(c.ending())
	}()
	c.dialAndWatch()
	crashed = false
}

func (c *connection) dialAndWatch() {
	settings := &c.feed.settings
	c.protocol = settings.Venue.NewProtocol(c.protocolOptions())
	if reporter, ok := c.protocol.(transport.Reporter); ok {
		c.feed.locked(func() { c.link.reporter = reporter })
	}
	opening := c.protocol.Open()
	dialled := time.Now()
	socket, end := c.dial(opening)
	if end != nil {
		c.end(end)
		return
	}
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	defer c.end(nil)
	defer socket.Close()

	c.socket, c.activity.start = socket, time.Now()
	c.outbox = outbox{opening: opening.Send, awaitReady: opening.AwaitReady}
	c.lag.dialTook = time.Since(dialled)
	c.lag.empty.Store(0) // the handshake's reads came before the clock's start
	c.followMaxLag()
	c.requests = newRequests(settings, opening.Acks, &c.feed.refusals, c)
	c.outbox.starter, _ = c.protocol.(venue.Starter)
	if c.noteOpened(); opening.Preface != nil {
		c.hear()
		c.put(frame.Data, opening.Preface, 0)
	}
	spawn(c.ctx, &goroutines, c.read)
	spawn(c.ctx, &goroutines, c.write)
	c.watch()

	if c.ending().blame == nobody { // a venue that allows one connection frees its slot sooner for a goodbye
		socket.Goodbye()
	}
}

func (c *connection) protocolOptions() venue.Options {
	settings := &c.feed.settings
	options := venue.Options{
		URL: c.secretURL, Key: settings.Key, Secret: settings.Secret, Depth: settings.Depth,
		Now: time.Now, Dataset: settings.Dataset, Servers: settings.Servers, Previous: c.previous,
	}
	c.feed.locked(func() { options.Channels = c.feed.description.Channels })
	return options
}

// ending says why the connection's context has ended.
func (c *connection) ending() *ending {
	end, ok := errors.AsType[*ending](context.Cause(c.ctx))
	switch {
	case !ok || c.run.ctx.Err() != nil:
		return &ending{reason: "the feed is stopped", blame: nobody}
	case end.blame == unhealthy && c.activity.wasBehind():
		return &ending{reason: end.reason, blame: overload}
	}
	return end
}

// retire closes a connection that is being replaced, and waits until it is gone.
func (c *connection) retire() {
	c.end(&ending{reason: "the connection is being replaced", blame: nobody})
	<-c.done
}

func (c *connection) detail() frame.Detail {
	return frame.Detail{Line: c.link.line, URL: c.url}
}

// announce tells the pipeline of the venue's answer for topics.
func (c *connection) announce(kind frame.Kind, topics []venue.Topic, reason string) {
	detail := c.detail()
	detail.Topics, detail.Reason = topics, reason
	c.feed.report(kind, c.number, detail)
}

func (c *connection) logger() *zerolog.Logger { return &c.log }
