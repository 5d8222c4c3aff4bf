// Package client subscribes to tickd. It reconnects, resumes each stream where it left off, and
// keeps order books, so that its caller has the right data or has been told that it does not.
//
// Call [Client.Next] in a loop, and act on a stream only while its [Client.State] is actionable.
// Next hands out everything that the daemon sends, and [Client.State] and [Client.Book] change only
// within it, so the loop needs no locks. Only time that passes can also make a State stale.
//
// # Disconnects
//
// The client reports a lost connection with messages of its own, whose Code is [Disconnected]:
//
//   - An error, which gives the cause. From then on no stream is actionable. Each attempt that
//     fails gives another.
//   - A stale status for each stream.
//   - A reset for a stream that it cannot ask to resume, such as one whose epoch had yet to arrive.
//   - When a book resumes, a snapshot of it at the seq already reached. So the first book after a
//     stale status is always a snapshot, as it is from the daemon.
//
// In mode [All] each stream then goes on from its next seq, or gets a reset. In mode [Latest] it
// starts again with its last value.
//
// The new connection may be to a node that does not know a stream yet. The node's unknown_stream
// error is handed out, the stream stays stale, and the client asks for it again every few seconds.
//
// # Falling behind
//
// While data has waited for more than MaxLag, wherever it waited, no stream is actionable. Each gets a
// stale status whose Code is [Behind], and a book then gets a snapshot. Data keeps coming: skip your
// work on it until you are within half of MaxLag, when each status returns with the Code [CaughtUp].
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tickd/tickd/market"
)

// The Codes of the messages that come from the client and not from the daemon.
const (
	Disconnected = "disconnected" // the connection was lost
	Behind       = "behind"       // the caller is more than MaxLag behind
	CaughtUp     = "caught_up"    // it no longer is
)

// askAgainAfter is the least pause before a missing stream is asked for again. The request goes out
// with the next frame after that, which heartbeats guarantee.
const askAgainAfter = 2 * time.Second

var (
	// ErrRefused is wrapped by an error that trying again cannot mend: the token is refused or has
	// expired, the request is wrong, or none of the named streams has ever existed.
	ErrRefused = errors.New("refused")
	// ErrClosed is what Next returns after Close.
	ErrClosed = errors.New("the client is closed")
)

// A Client is one subscription, over as many connections as it takes. Make one with [New], and
// Close it when done. Only Close may be called while another method is running.
type Client struct {
	options Options
	typed   []string // the streams and those with a position, as the caller spelled them
	life    context.Context
	close   context.CancelFunc
	route   route
	streams streams

	link     *link    // nil between connections
	own      []object // the client's messages, which go first
	received []object // what is left of the link's last frame
	last     object
	answered bool  // some connection has brought a message
	hoped    int   // how many names this connection serves, or may yet
	ended    error // returned once own is empty

	taken  int // how many of the link's objects have been handed out, heartbeats apart
	behind bool
	untold []string // the streams that may not have been told of the last change of behind

	missing []string // names that an earlier connection served, and this one does not know
	askAt   time.Time
}

// New checks the options and returns a client, which connects on the first call of Next.
func New(options Options) (*Client, error) {
	typed := slices.AppendSeq(slices.Clone(options.Streams), maps.Keys(options.Resume))
	options, nodes, err := options.resolve()
	if err != nil {
		return nil, err
	}
	c := &Client{
		options: options,
		typed:   typed,
		route:   route{nodes: nodes, maxBackoff: options.MaxBackoff},
		streams: streams{numbered: options.Mode == All, byName: map[string]*stream{}, aliases: map[string]string{}},
	}
	for name, position := range options.Resume {
		id, err := market.ParseStream(name)
		if err != nil {
			return nil, err
		}
		if id.Channel != market.Books { // with no snapshot, it would be live and empty
			c.streams.byName[name] = &stream{Position: position, state: market.Waiting, interrupted: true}
		}
	}
	c.life, c.close = context.WithCancel(context.Background())
	return c, nil
}

// Next waits for the next message, and brings State and Book up to it. Skip types that you do not know.
//
// If ctx ends, Next returns its error, loses nothing, and may be called again. Any other error is final.
//
// Little is read ahead. The daemon cuts off a caller that falls far behind, which then resumes.
func (c *Client) Next(ctx context.Context) (market.Message, error) {
	for {
		switch {
		case c.life.Err() != nil:
			return market.Message{}, ErrClosed
		case ctx.Err() != nil:
			return market.Message{}, ctx.Err()
		case len(c.own) > 0:
			c.last, c.own = c.own[0], c.own[1:]
			return c.last.Message, nil
		case c.ended != nil:
			return market.Message{}, c.ended
		case c.reviewLag():
		case len(c.received) > 0:
			if c.take() {
				return c.last.Message, nil
			}
		case c.link == nil:
			c.connect()
		default:
			c.receive(ctx)
		}
	}
}

// Raw returns the JSON of the message that Next last returned, as the daemon wrote it or would have.
func (c *Client) Raw() json.RawMessage { return c.last.json() }

// Buffered returns how many messages arrived along with the last one and have yet to be handed out.
// When it is 0, Next may have to wait, so that is the time to flush output or to act on a burst.
func (c *Client) Buffered() int { return len(c.own) + len(c.received) }

// State returns the state of a stream, named as in its messages or as in Options. It is waiting before
// the first status and after a reset. It is stale from a disconnect until the next status, and while
// the caller is behind.
func (c *Client) State(stream string) market.State {
	switch s := c.streams.find(stream); {
	case s == nil:
		return market.Waiting
	case c.life.Err() != nil, s.ages() && (s.toldBehind || c.behind || c.isLate()):
		return market.Stale
	default:
		return s.state
	}
}

// Book returns the order book of a stream, named as for State. It is empty if there is none,
// and State says whether it is current. Do not change it, and Clone it to keep it past the next
// call of Next.
func (c *Client) Book(stream string) *market.Book {
	if s := c.streams.find(stream); s != nil && s.book != nil {
		return s.book
	}
	return market.NewBook()
}

// Close hangs up, and ends a call of Next that is waiting. It always returns nil.
func (c *Client) Close() error {
	c.close()
	return nil
}

func (c *Client) connect() {
	request := c.options.request(c.streams.positions())
	c.link, c.hoped = open(c.life, c.options, c.route.node(), c.route.due, request), len(c.options.Streams)
}

func (c *Client) receive(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-c.link.pulse:
		c.askForMissing()
	case frame, open := <-c.link.frames:
		if open {
			c.received, c.answered = frame, true
			c.askForMissing()
		} else {
			c.disconnect(c.link.err)
		}
	}
}

func (c *Client) askForMissing() {
	if len(c.missing) == 0 || time.Now().Before(c.askAt) {
		return
	}
	again := c.options
	again.Streams, c.missing = c.missing, nil
	_ = c.link.send(again.request(c.streams.positions())) // the link's read reports a broken connection
}

// take makes the oldest received object the last, or reports that something else has to go first.
func (c *Client) take() bool {
	next := &c.received[0]
	if snapshot, owed := c.streams.restate(next); owed {
		c.own = append(c.own, snapshot)
		return false
	}
	if err := c.streams.apply(next); err != nil {
		c.disconnect(fmt.Errorf("%s sent %w", c.link.host, err))
		return false
	}
	if c.last, c.received = *next, c.received[1:]; c.last.Type != "heartbeat" {
		c.taken++
	}
	switch m := &c.last.Message; {
	case m.Type == "error":
		c.heed(m)
	case m.Type == "subscribed":
		c.streams.learnAliases(c.typed, m)
		c.untold = slices.DeleteFunc(c.untold, func(name string) bool { return c.streams.byName[name] == nil })
	case m.Type == "status" && m.Stream != "" && c.behind:
		c.own = c.streams.byName[m.Stream].tellLag(m.Stream, c.behind)
		return len(c.own) == 0 // a status that invites action is replaced
	}
	return true
}

// heed ends the client if an error from the daemon means that no data will follow.
func (c *Client) heed(refusal *market.Message) {
	switch refusal.Code {
	case "bad_request", "limit":
		c.hoped = 0
	case "forbidden":
		c.hoped -= len(refusal.Streams)
	case "unknown_stream":
		c.missing, c.askAt = c.streams.known(refusal.Streams), time.Now().Add(askAgainAfter)
		c.hoped -= len(refusal.Streams) - len(c.missing)
	}
	if c.hoped <= 0 {
		c.disconnect(fmt.Errorf("%w by %s: %s", ErrRefused, c.link.host, refusal.Text))
	}
}

func (c *Client) disconnect(cause error) {
	c.link.hangUp()
	c.route.moveOn(c.link.lasted, c.link.retryAfter)
	c.link, c.received, c.missing = nil, nil, nil
	c.taken, c.behind, c.untold = 0, false, nil
	if errors.Is(cause, ErrRefused) || c.options.FailFast && !c.answered && c.route.triedAll() {
		c.ended = cause
	} else {
		c.own = append(c.own, object{Message: market.Message{Type: "error", Code: Disconnected, Text: cause.Error()}})
	}
	c.own = c.streams.interrupt(c.own, maxRequest-len(c.options.request(nil)))
}
