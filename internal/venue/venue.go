// Package venue says what tickd needs to know about an exchange. A venue is a translation, with no
// socket, clock or goroutine: the feed runs its Protocol, and the pipeline runs its Decoder.
package venue

import (
	"cmp"
	"errors"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A Venue describes one exchange or vendor.
type Venue struct {
	Name     string
	Channels []market.Channel
	// Carriers name, for a channel that has no subscription of its own, the one whose subscription brings it.
	Carriers map[market.Channel]market.Channel
	Polls    map[market.Channel]Poll
	// Lacks says why a live feed at the URL cannot have one of Channels, or returns "". It may be nil.
	Lacks func(url string, channel market.Channel) string
	// URL is the default, or empty if the user must choose one.
	URL string
	// Schemes are those that a URL may have, if it is no WebSocket's. The protocol then names the transport.
	Schemes []string
	// DatasetURL is set if a feed must name a dataset. It returns that dataset's default URL.
	DatasetURL func(dataset string) string
	// Paths, if set, say where each channel is served. A URL then has none, and each path takes its own connections.
	Paths map[market.Channel]string
	// RESTURL returns the scheme and host that go with a WebSocket URL, or "" if they are not
	// known. It is nil if the venue needs no REST.
	RESTURL func(url string) string
	// List is nil if the venue has no list of instruments. ListURL is for one that keeps it on a host of its own.
	List    Lister
	ListURL func(ListOptions) string
	// TradePages is nil unless lost trades can be fetched, and proved complete.
	TradePages *TradePages
	// Credentials names the config keys that are required: "key", "secret".
	Credentials []string
	// Depths lists the book depths on offer, and DefaultDepth is one of them. A venue that
	// always sends the whole book has neither.
	Depths       []int
	DefaultDepth int

	// Canonical turns a symbol as typed into its name in tickd, or says what would work.
	Canonical func(typed string) (string, error)
	// Spell turns a canonical symbol into what the venue's data calls it.
	Spell func(symbol string) string
	// Wildcard means that the symbol "*" subscribes to all. Spell must then change nothing.
	Wildcard bool
	// HangsUp means that the venue answers in order, and ends the connection at a symbol that it does not know.
	HangsUp bool
	// Stocks means that the market closes, so that silence is no fault.
	Stocks    bool
	Simulated bool
	// Binary means that its frames are no text, so that hiding a secret in one would break it. Its
	// protocol must keep secrets out of them.
	Binary bool

	// Hints say what to do about an HTTP status that means something special at this venue.
	Hints map[int]string
	// RefusesSymbol reports whether a failed REST reply says that there is no such symbol. It may be nil.
	RefusesSymbol func(body string) bool

	Limits Limits
	Rules  Rules

	// Files is set if the venue publishes files. NewProtocol is nil if it has nothing else.
	Files       Files
	NewProtocol func(Options) Protocol
	NewDecoder  func(Options) Decoder
	// Definition is JSON from which the decoder of a venue that a config describes can be built
	// again. It holds no secret, and is nil for a built-in venue.
	Definition []byte
}

// SourceChannel returns the channel to subscribe to at the venue in order to serve the given one.
func (v *Venue) SourceChannel(served market.Channel) market.Channel {
	if served == market.Quotes && v.Rules.QuotesFromBook {
		return market.Books
	}
	return v.Carrier(served)
}

// Carrier returns the channel whose subscription brings the given one's events, which is usually itself.
func (v *Venue) Carrier(channel market.Channel) market.Channel {
	return cmp.Or(v.Carriers[channel], channel)
}

// Options are the parts of a feed's config that a venue reads.
type Options struct {
	// URL is the one in use, Key and Secret the credentials. A decoder gets none of them.
	URL, Key, Secret string
	Depth            int
	// Now is the feed's clock, for a request that must carry the time.
	Now func() time.Time
	// The rest are for a protocol too.
	Dataset string
	Servers Servers
	// Channels are those served when the connection is made.
	Channels []market.Channel
	// Previous is the protocol of the connection that this one follows, on a feed with one line, or nil.
	// Its last frames may not have reached the decoder. To keep it is to keep all before it.
	Previous Protocol
}

// Servers are what a multicast feed has besides its first URL. All but Interface are URLs, and any may be empty.
type Servers struct {
	// OtherLines carry the same packets, and are read too.
	OtherLines           []string
	Retransmit, Snapshot string
	// Interface is the one on which groups are joined.
	Interface string
}

// A Topic is one subscription at a venue. Its symbol is canonical, or "*".
type Topic struct {
	Channel market.Channel `json:"channel"`
	Symbol  string         `json:"symbol"`
}

// A Rate allows Count units in any span of length Per. The zero Rate allows everything.
type Rate struct {
	Count int
	Per   time.Duration
}

// Limits are what a venue asks of its clients. A zero means that there is none.
type Limits struct {
	// Dials, Requests and REST (in weight) are shared by every feed of a host and port.
	Dials, Requests, REST Rate
	// ConnectionRequests hold on each connection, all at once.
	ConnectionRequests []Rate
	// Messages holds on each connection, for requests and pings together. A span also has at most one pong.
	Messages            Rate
	TopicsPerRequest    int
	TopicsPerConnection int
	BooksPerConnection  int
	// Spread is how many connections are opened before two symbols share one.
	Spread int
	// BlockedFor is how long the venue wants to be left alone after HTTP 403.
	BlockedFor time.Duration
	// Exclusive means one connection per key.
	Exclusive bool
	// FixedChannels means that a connection cannot change its channels, so a change restarts the feed.
	FixedChannels bool
	// MaxAge is a little less than the age at which the venue cuts a connection.
	MaxAge time.Duration
	// PingEvery is the longest that the venue tolerates between pings, less a margin.
	PingEvery time.Duration
}

// TradeIDs says what a venue's trade ids prove.
type TradeIDs uint8

// What trade ids can prove.
const (
	Unkeyed     TradeIDs = iota // nothing: equal trades are all delivered
	Unique                      // ID and Scope show a repeat
	Consecutive                 // Serial shows a repeat and a loss; without one, ID shows a repeat
)

// Rules are how the validator checks a venue's data.
type Rules struct {
	// TradeIDs decides how trades are merged across lines. Cancels and corrections are not merged,
	// so a venue that sends them must be Unkeyed or Exclusive.
	TradeIDs TradeIDs
	// ReplaysTrades means that a subscription is answered with one frame of earlier trades, not marked as such.
	ReplaysTrades bool
	// Cadence is the longest that the venue leaves a channel without a value, even if nothing has changed.
	// A book that has one may be that much older than the quote.
	Cadence map[market.Channel]time.Duration
	// SharedSequence means that a book's sequence numbers are the same on every connection. Those
	// of quotes must be, or a decoder leaves them out.
	SharedSequence bool
	// RESTSnapshots means that a book starts from the reply to a Snapshot fetch. Its updates then overlap
	// the snapshot, and reach past the price range that it covers.
	RESTSnapshots bool
	// QuotesInBookSequence means that quotes bear the number of the book's update that made them.
	QuotesInBookSequence bool
	// QuoteOnSubscribing means that the venue answers a subscription with the quote that stands.
	QuoteOnSubscribing bool
	// FiguresOnSubscribing means the same of marks, funding and open interest.
	FiguresOnSubscribing bool
	// OffExchange is the Exchange of a stock's prints that were made on none.
	OffExchange string
	// SaleConditions says what a print counts in, by its codes. One that is not listed counts in all.
	SaleConditions map[string]Counts
	// Unacknowledged means that nothing says when a subscription has begun.
	Unacknowledged bool
	// AmendsTrades means that the venue sends cancels or corrections, so that candles must keep their prints.
	AmendsTrades bool
	// OnlySnapshots means that every message of a book is a snapshot, sent as it changes or at its Cadence.
	OnlySnapshots bool
	// CutToDepth means that levels pushed past the subscribed depth get no delete.
	CutToDepth bool
	// MayCross means that a crossed book can be real.
	MayCross bool
	// SignedPrices means that a price may be 0 or negative, as that of a spread is.
	SignedPrices bool
	// QuotesFromBook means that quotes are the top of the book, which is subscribed in their place.
	QuotesFromBook bool
	// BuildsBooks means that the decoder keeps the books, and gives a verdict on any that fails. After
	// a loss inside tickd, only a new connection restores it.
	BuildsBooks bool
	// ResyncsAll, with BuildsBooks, means that subscribing again to any book brings a snapshot of all.
	ResyncsAll bool
	// Checksum computes what an event's Checksum must equal. It may use scratch, and returns it.
	Checksum func(book *market.Book, scratch []byte) (uint32, []byte)
}

// ErrStray is wrapped by a Decoder's error for a frame that does not even look like the venue's data,
// such as a line of plain text, and so is unlikely to have held any.
var ErrStray = errors.New("the frame is not JSON")

// A Decoder reads the frames of one connection, in order, and may keep state between them.
type Decoder interface {
	// Decode adds a frame's events to dst. For a REST reply, url is what was asked for. A control
	// frame, or one of an unknown type, yields no event and no error. Bad data for a known stream
	// yields an event.Invalid; an error means that even the stream could not be told.
	Decode(dst *event.List, frame []byte, url string) error
}
