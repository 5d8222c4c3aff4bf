// Package frame is where feeds and the pipeline meet. Everything that a feed learns travels as
// a frame, so status keeps its place among the data, the stages read no clock, and a recording
// replays exactly.
package frame

import (
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/handover"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/recording/checkpoint"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// TickEvery is how often a running feed sends a Tick.
const TickEvery = 250 * time.Millisecond

// A Kind says what a frame reports.
type Kind uint8

// The kinds of frame.
const (
	// Data is a message from the venue, market data or not.
	Data Kind = iota
	// Reply is the body of a REST reply, from URL.
	Reply
	// Described gives the feed's Description: first of all, and again when it changes.
	Described
	// Opened says that Conn is connected. It comes before any other frame of Conn but a Dropped.
	Opened
	// Subscribed says that the venue has accepted Topics on Conn or, if it sends no answers, has
	// been asked for them.
	Subscribed
	// Refused says that the venue will not serve Topics on Conn, for Reason.
	Refused
	// Dropped says that Conn, which was to carry Topics, has ended or could not be made, for Reason.
	Dropped
	// Tick tells the time.
	Tick
	// Stopped says that the feed has stopped, for Reason, with all of its connections.
	Stopped
	// Ended says that a replay has finished.
	Ended
	// Removed says that the feed has left the config.
	Removed
	// Lost stands where frames of any connection went missing inside tickd, for Reason.
	Lost
	// Checkpoint carries the validator's own State, so that a recording can start there.
	Checkpoint
	// Pong says that Conn has answered a ping. Its Waited shows how current a silent connection is.
	Pong
	// CaughtUp says that tickd itself was behind, that subscribers were told stale for Reason, and
	// that it is prompt again.
	CaughtUp
	// FetchFailed says that Conn's Fetch has not been got so far, for Reason, and will be tried again.
	// It has the fetch's topic in Topics if the venue said that there is no such symbol. A page of missed
	// trades is tried again only on demand, and has Topics if that would be of no use.
	FetchFailed
	// Overdue says that Reason may be why Topics have had no data on Conn, if they have had none.
	Overdue
	// Handover is a Step in the feed's move between nodes. It is not recorded.
	Handover
)

// A Frame is one thing that a feed has learned.
type Frame struct {
	Kind Kind
	// Conn is the number of a connection attempt, which no other of the feed's attempts has.
	Conn uint32
	// Time is when the frame was read, in Unix nanoseconds.
	Time int64
	// Waited is how much longer than usual a Data or Pong frame took from the venue to its reading,
	// as far as the connection shows that without the venue's timestamps. It is about 0 in health.
	// Once the true wait is over half of MaxLag, it is never less than that wait.
	Waited time.Duration
	// Data is never changed once the frame is queued, so events may point into it.
	Data []byte
	// Detail is nil for Data, Tick and the other kinds that have none.
	*Detail
}

// Detail holds the fields that only rare frames have. None holds a secret.
type Detail struct {
	// Line is the redundant line that Conn belongs to, from 0.
	Line   int
	URL    string
	Reason string
	// Fetch is what a Reply answers, or what failed. It is zero in another recorder's capture.
	Fetch venue.Fetch
	// Heard is when a dropped connection last showed that it worked, if only by a pong. In
	// CaughtUp, it is when subscribers were told stale.
	Heard       int64
	Topics      []venue.Topic
	Description *Description
	State       *checkpoint.State
	Step        *handover.Step
}

// IsPayload reports whether the frame's Data is for a decoder.
func (f *Frame) IsPayload() bool { return f.Kind == Data || f.Kind == Reply }

// IsAboutPage reports whether a Reply or FetchFailed is about a page of missed trades.
func (f *Frame) IsAboutPage() bool { return f.Detail != nil && f.Fetch.Kind == venue.Missed }

// A Description is all that the pipeline needs to know about a feed. It is never changed.
type Description struct {
	Name  string
	Venue *venue.Venue
	// Symbols are canonical, or just "*".
	Symbols  []string
	Channels []market.Channel
	// Candles are made from its trades, and are not among Channels.
	Candles []*channel.Channel
	Depth   int
	// QuietAfter and MaxLag are off when 0.
	QuietAfter, MaxLag time.Duration
	// Backfill is how long a stream may wait for lost trades. It is 0 unless they can be fetched.
	Backfill time.Duration
	// RedialAfter and HasREST only shape demands, so a recording leaves them out.
	RedialAfter time.Duration
	HasREST     bool
	// Live means that the frames' times are this machine's, now, as those of a recording are not.
	Live bool
	// Paced means that the feed waits for its slowest subscriber.
	Paced bool
	// Withheld keeps the feed's results from subscribers. The next description without it tells them how the
	// streams then stand.
	Withheld bool
	// History is how many bytes are kept for resume.
	History int
	// Origin changes when the feed's name comes to stand for other data.
	Origin string
	// Offer is nil unless some symbols come from the venue's list. Remarks are by symbol.
	Offer   *instrument.Offer
	Remarks map[string]instrument.Remark
	// Secrets hides the feed's credentials in text that the venue sent. It is nil if there are none.
	Secrets *strings.Replacer
}

// SourceOf returns the channel at the venue that one of the feed's is made from.
func (d *Description) SourceOf(channel market.Channel) market.Channel {
	if channel == market.Quotes && d.Venue.Rules.QuotesFromBook {
		return market.Books
	}
	return channel
}

// Frame returns the Described frame that puts the description in force.
func (d *Description) Frame(at int64) Frame {
	return Frame{Kind: Described, Time: at, Detail: &Detail{Description: d}}
}

// Withholding is Frame for a copy that is Withheld.
func (d *Description) Withholding(at int64) Frame {
	withheld := *d
	withheld.Withheld = true
	return withheld.Frame(at)
}

// Emptied returns what is left of the description once the feed has been Removed.
func (d *Description) Emptied() *Description {
	return &Description{Name: d.Name, Venue: d.Venue, Origin: d.Origin, Live: d.Live, Withheld: d.Withheld}
}

// Topics returns what must be subscribed at the venue to serve the feed's streams, symbol by symbol.
func (d *Description) Topics() []venue.Topic {
	var channels []market.Channel
	for _, channel := range d.Channels {
		channel = d.Venue.Carrier(d.SourceOf(channel))
		if !slices.Contains(channels, channel) {
			channels = append(channels, channel)
		}
	}
	topics := make([]venue.Topic, 0, len(d.Symbols)*len(channels))
	for _, symbol := range d.Symbols {
		for _, channel := range channels {
			topics = append(topics, venue.Topic{Channel: channel, Symbol: symbol})
		}
	}
	return topics
}
