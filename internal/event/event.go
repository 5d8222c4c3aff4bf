// Package event is what a venue has said, as its decoder gives it to the validator.
package event

import (
	"time"

	"github.com/tickd/tickd/market"
)

// LateAfter is how long after it was made a print may be reported, and not be Late.
const LateAfter = int64(10 * time.Second)

// IsLate takes the times at which a print was made and reported, either of which may be missing.
func IsLate(made, reported int64) bool { return made != 0 && reported-made > LateAfter }

// A Kind says which fields of an Event are set.
type Kind uint8

// The kinds.
const (
	Trade      Kind = iota + 1
	Cancel          // of the trade ID
	Correction      // the trade Replaces becomes this one
	Quote
	Book // a snapshot or an update
	// Figures is the whole value of a channel that has fields.
	Figures
	// LastTrade says that Serial is the newest trade so far. It delivers nothing, but shows a loss.
	LastTrade
	Halt // of Symbol, on every channel; "*" stands for the whole venue
	Resume
	// Invalid is data for Channel and Symbol that could not be read, for Reason. A trade keeps its
	// Serial if that could be read.
	Invalid

	// The rest are verdicts: what a decoder knows of Channel's stream for Symbol or, with the symbol
	// "*", of all that its connection carries.

	// Untrusted says that a book or figures are wrong or old until the next whole value, or that trades are held up
	// until the next one or CaughtUp, for Reason.
	Untrusted
	// TradesLost says that trades may have been lost, for Reason.
	TradesLost
	// Continued says that trades go on exactly where the last connection's ended. It must come in the
	// connection's preface, or the gap may have been sent.
	Continued
	// CaughtUp says that no trade is held up any longer.
	CaughtUp
)

// IsVerdict reports whether the kind is about a stream, and none of its data.
func (k Kind) IsVerdict() bool { return k >= Untrusted }

// A Figure is the value of one field of a channel: Decimal or Whole, by the field's form.
type Figure struct {
	Given   bool           `json:"given"`
	Decimal market.Decimal `json:"decimal,omitzero"`
	Whole   int64          `json:"whole,omitzero"`
}

// A Serial places a trade in a venue's count of one symbol's trades.
type Serial struct {
	// Series stands for the leading digits of an id too long for Last, and is otherwise 0.
	Series uint64
	// Last is the number of the trade, or of the last of Count fills that it merges. Count is 0
	// where the trade has no number.
	Last, Count uint64
}

// An Event is one fact about one stream. Its strings may point into the frame that it came from,
// and its slices into the batch, so whoever keeps one must copy it.
type Event struct {
	Kind    Kind
	Channel market.Channel
	// Symbol is in the venue's spelling.
	Symbol string

	// Time is the venue's, in Unix nanoseconds, or 0 if it gave none that is plausible.
	Time int64
	// Received is set by the parser.
	Received int64
	// Delay is set by the validator: how much later than usual Time shows the event to be.
	Delay int64

	// For a trade, cancel or correction.
	ID          string
	Replaces    string
	Price, Size market.Decimal
	Side        market.Side
	Conditions  []string
	// Exchange is a trade's, or that of a quote's bid.
	Exchange string
	// Scope, with ID, makes the trade's unique key where the id alone is not one.
	Scope  string
	Serial Serial
	// Late marks a print that was made long before the venue reported it.
	Late bool
	// Withheld marks a print that takes a serial, and is not to be delivered.
	Withheld bool
	// VolumeOnly marks a print that sets no price in a candle, where its Conditions alone cannot say so.
	VolumeOnly bool
	// Backfill marks a trade that was fetched after a loss. It is no sign of lag, nor of life.
	Backfill bool
	// MayRepeat marks a trade of a venue whose new connection, unless Continued, may begin in the past.
	MayRepeat bool

	// For a quote. A side whose price and size are 0 is empty.
	Bid, Ask    market.Level
	AskExchange string
	// Irregular marks a quote that the venue does not call firm and open.
	Irregular bool
	// Shut marks a Halt of the whole venue for which the connection is then ended.
	Shut bool

	// Figures are in the order of the channel's fields.
	Figures []Figure

	// For a book.
	Bids, Asks []market.Level
	Snapshot   bool
	// TopOnly marks a snapshot of a book that has only its best levels. It gives quotes, and is not served itself.
	TopOnly bool
	// Repairing, on Untrusted, means that no snapshot is to be asked for.
	Repairing bool
	// Seq is the venue's sequence number of a quote or book, and Prev the one that an update
	// follows. They count only if Sequenced.
	Sequenced bool
	Prev, Seq uint64
	// Checksum is what the book must give after this event, if Checksummed.
	Checksummed bool
	Checksum    uint32

	// For a halt, an invalid event or a verdict.
	Reason string
}
