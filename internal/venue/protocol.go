package venue

import (
	"net/http"
	"time"

	"github.com/tickd/tickd/internal/transport"
)

// A Protocol speaks for one connection to a venue. It is not safe for concurrent use.
type Protocol interface {
	// Open says how the connection begins.
	Open() Opening
	// Subscribe and Unsubscribe return one request. The topics share a channel, and number no more
	// than Limits.TopicsPerRequest. An id is above 0. Nil means that there is nothing to send.
	Subscribe(id int, topics []Topic) []byte
	Unsubscribe(id int, topics []Topic) []byte
	// Ping returns the venue's own kind of ping, or nil if it takes WebSocket pings.
	Ping() []byte
	// Read tells market data from the rest, cheaply. For market data, and for text that it cannot
	// place, it returns nil, without allocating.
	Read(frame []byte) []Notice
}

// An Opening is how a connection begins.
type Opening struct {
	// URL replaces the configured one for the dial, if set. It may hold a secret.
	URL string
	// Header goes with the dial. Its values are treated as secrets.
	Header http.Header
	// Compression is undone before anything reads or records a message.
	Compression transport.Compression
	// OfferDeflate is for a venue that advises the WebSocket extension permessage-deflate.
	OfferDeflate bool
	// Transport, if set, takes the place of a WebSocket.
	Transport func(transport.Network) transport.Transport
	// Preface, if set, is the connection's first frame. It tells the decoder what was asked of the venue.
	Preface []byte
	// Send goes out first.
	Send [][]byte
	// AwaitReady holds subscriptions back until a Ready notice.
	AwaitReady bool
	// Acks says how requests are answered.
	Acks Acks
}

// A Starter is a Protocol whose venue sends no data until it is told to.
type Starter interface {
	// Start returns the message that follows the connection's first requests.
	Start() []byte
}

// Acks is a venue's way of answering requests.
type Acks uint8

// The ways of answering.
const (
	ByID     Acks = iota // answers name the request
	InOrder              // they do not, so one request is sent at a time
	NoAnswer             // only a refusal is answered, and it may name a symbol
)

// A FetchKind is a thing that can be got over REST.
type FetchKind string

// Snapshot is a book to start from. Kinds are part of the recording format.
const Snapshot FetchKind = "snapshot"

// A Fetch is one thing to get over REST.
type Fetch struct {
	Kind  FetchKind `json:"kind"`
	Topic Topic     `json:"topic"`
	// Span goes with Missed.
	Span Span `json:"span,omitzero"`
}

// A Fetcher is a Protocol whose venue has a REST API.
type Fetcher interface {
	// Request reports false if the venue offers no such thing.
	Request(Fetch) (Request, bool)
}

// A Request goes to the feed's REST URL.
type Request struct {
	// Path includes the query. It is shown and recorded, so it holds no secret.
	Path string
	// Weight counts against Limits.REST.
	Weight int
	// Body is JSON, and makes it a POST. Header may hold a secret.
	Body   string
	Header http.Header
}

// A NoticeKind is what a control frame means for the connection.
type NoticeKind uint8

// The kinds of notice.
const (
	// Alive proves only that the connection works: a heartbeat, a greeting. The frame still goes to
	// the decoder. One with a Reason is a remark that the protocol does not know.
	Alive NoticeKind = iota + 1
	// Pong answers one of the protocol's own pings, and comes for nothing else.
	Pong
	// Ping is the venue's own, and wants Reply sent back.
	Ping
	// Ready follows a successful login.
	Ready
	// Accepted answers a request, for Symbols if it names any and otherwise in whole.
	Accepted
	// Refused says that the venue will not serve Symbols or, if it names none, some topic of the
	// request. The request's other topics, unless accepted, are asked for again. Before Ready, it is Denied.
	Refused
	// Full refuses a whole request, since the connection may hold no more than Capacity topics.
	Full
	// Throttled says that Symbols, or the whole request, came too fast, and may be asked for again.
	Throttled
	// Denied says that the credentials are wrong or do not cover the feed.
	Denied
	// Busy says that the key's one connection is in use elsewhere.
	Busy
	// Failed ends the connection for a reason that may pass.
	Failed
	// Leaving warns that the venue will soon close the connection.
	Leaving
)

// A Notice is one thing that a control frame says.
type Notice struct {
	Kind NoticeKind
	// Request is the id answered, or 0 if the venue does not say.
	Request int
	// Capacity goes with Full.
	Capacity int
	// DialEvery is the least time between dials that the venue wants, until a connection on which it
	// has not said so outlasts its probation.
	DialEvery time.Duration
	// Symbols are in the venue's spelling, as Spell gives it.
	Symbols []string
	// Reason is the venue's own words.
	Reason string
	// Reply answers a Ping.
	Reply []byte
}
