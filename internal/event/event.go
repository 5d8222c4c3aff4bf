// Package event defines what flows from a venue's decoder through the validator to the
// broadcaster.
package event

import "github.com/tickd/tickd/market"

// A Kind says which fields of an Event are set.
type Kind uint8

// Decoders make these kinds, and the validator passes them on.
const (
	Trade      Kind = iota + 1
	Cancel          // of the trade ID
	Correction      // the trade Replaces becomes this one
	Quote
	Book // a snapshot or an update
)

// Decoders make these kinds, and they end at the validator.
const (
	// LastTrade says that Serial is the newest trade so far. It delivers nothing, but shows a loss.
	LastTrade Kind = iota + 16
	Halt           // of Symbol, on every channel
	Resume
	// Invalid is data for Channel and Symbol that could not be read, for Reason. A trade keeps its
	// Serial if that could be read.
	Invalid
)

// The validator makes these kinds.
const (
	Gap Kind = iota + 32
	// Status gives a stream's State. The first one creates the stream, and market.Removed ends it.
	// With the symbol "*", it speaks for those of a wildcard feed's symbols that have had no data.
	Status
)

// Flags mark data that is odd but may be real.
type Flags uint8

// The flags.
const (
	Crossed Flags = 1 << iota
	Jump
	Partial
)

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
	Flags   Flags
	Channel market.Channel
	// Symbol is in the venue's spelling until the validator makes it canonical.
	Symbol string
	// Slot is set by the validator: a small number that stands for the stream within its feed,
	// from the stream's first Status on. It is used again only after market.Removed.
	Slot int

	// Time is the venue's, in Unix nanoseconds, or 0 if it gave none that is plausible.
	Time int64
	// Received is set by the parser.
	Received int64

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

	// For a quote. A side whose price is 0 is empty.
	Bid, Ask    market.Level
	AskExchange string

	// For a book.
	Bids, Asks []market.Level
	Snapshot   bool
	// Seq is the venue's sequence number of a quote or book, and Prev the one that an update
	// follows. They count only if Sequenced.
	Sequenced bool
	Prev, Seq uint64
	// Checksum is what the book must give after this event, if Checksummed.
	Checksummed bool
	Checksum    uint32

	// For a status, gap or invalid event. Missed is 0 if the count is not known.
	State  market.State
	Reason string
	Missed uint64
}
