// Package record is what subscribers are to be told, as typed values. The validator makes records,
// the hub numbers them, and a codec turns them into bytes.
package record

import (
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A Record is one fact about one stream. It may point into its batch and the frames of that, so
// whoever keeps a part must copy it.
type Record struct {
	Body    Body
	Channel *channel.Channel
	Symbol  string
	// Slot is a small number that stands for the stream within its feed, from the stream's first
	// Status on. It is used again only after market.Removed.
	Slot int
	// Time is the venue's, or 0, and Received is tickd's. Both are in Unix nanoseconds.
	Time, Received int64
	Flags          Flags

	// Seq and Object, its JSON, are set once a hub has numbered the record. Last marks a last value,
	// which repeats an earlier number unless a Standing gave it.
	Last   bool
	Seq    uint64
	Object []byte
}

// A Body is one of the types below.
type Body interface{ isBody() }

// A Trade is a print, or the venue's later word about one.
type Trade struct {
	// Kind is event.Trade, event.Cancel of the trade ID, or event.Correction of the trade Replaces.
	Kind         event.Kind
	ID, Replaces string
	Price, Size  market.Decimal
	Side         market.Side
	Exchange     string
	Conditions   []string
	// VolumeOnly is as in event.Event.
	VolumeOnly bool
}

// A Quote is the top of a market.
type Quote struct {
	Bid, Ask                 market.Level
	BidExchange, AskExchange string
	// Sources counts the feeds that a consolidated quote is the best of, and is 0 in any other.
	Sources int
}

// IsCrossed reports whether the bid is above the ask.
func (q *Quote) IsCrossed() bool {
	return !IsEmpty(q.Bid) && !IsEmpty(q.Ask) && q.Bid.Price.Cmp(q.Ask.Price) > 0
}

// Equal reports whether the two would be written alike.
func (q *Quote) Equal(other *Quote) bool {
	same := func(a, b market.Level) bool { return a.Price.Cmp(b.Price) == 0 && a.Size.Cmp(b.Size) == 0 }
	return same(q.Bid, other.Bid) && same(q.Ask, other.Ask) &&
		q.BidExchange == other.BidExchange && q.AskExchange == other.AskExchange && q.Sources == other.Sources
}

// IsEmpty reports whether a quote's side has no order. A price of 0 alone is no sign of that.
func IsEmpty(side market.Level) bool { return side.Price.IsZero() && side.Size.IsZero() }

// Figures are in the order of their channel's fields.
type Figures []event.Figure

// A Candle sums up the trades of the interval from Start, which is in Unix nanoseconds.
type Candle struct {
	Start int64
	Prices
	Volume          market.Decimal
	Trades          uint64
	Final, Complete bool
}

// Prices are a candle's. Some prints set none, and some only High and Low. The JSON is part of the recording format.
type Prices struct {
	HasEnds  bool           `json:"has_ends,omitzero"`
	HasRange bool           `json:"has_range,omitzero"`
	Open     market.Decimal `json:"open,omitzero"`
	High     market.Decimal `json:"high,omitzero"`
	Low      market.Decimal `json:"low,omitzero"`
	Close    market.Decimal `json:"close,omitzero"`
}

// A Snapshot is a whole book, which its receiver owns.
type Snapshot struct{ *market.Book }

// An Update is the levels of a book that have changed.
type Update struct{ Bids, Asks []market.Level }

// A Gap stands for trades that were lost. Missed is 0 if their count is not known.
type Gap struct {
	Reason string
	Missed uint64
	// Start is that of a candle that is wrong or missing, or 0. With an End, any from Start until just before that may be.
	Start, End int64
}

// A Status says whether a stream can be acted on. The first creates the stream, and market.Removed
// ends it. With the symbol "*", it speaks for those of a wildcard feed's symbols that have had no data.
type Status struct {
	State  market.State
	Reason string
}

// ServesValue reports whether subscribers may hold a value under this status.
func (s Status) ServesValue() bool {
	return s.State.Actionable() || s.State == market.Halted || s.State == market.Ended
}

// A NumberedStatus is a Status as a hub has published it. Its record's Received is when it began.
type NumberedStatus struct {
	Status
	Epoch string
}

// A Reset puts a stream at its record's Seq in an epoch, whatever came before.
type Reset struct {
	Epoch string
	// Past are the objects that lead up to there, if they are known.
	Past [][]byte
}

// A Profile is what a hub knows of a feed as a whole. Its record names no stream.
type Profile struct {
	Feed
	// Unseen is the status, by channel, of a wildcard feed's symbols that have had no data.
	Unseen map[market.Channel]Status
}

func (*Trade) isBody()          {}
func (*Quote) isBody()          {}
func (Figures) isBody()         {}
func (*Candle) isBody()         {}
func (Snapshot) isBody()        {}
func (*Update) isBody()         {}
func (*Gap) isBody()            {}
func (*Status) isBody()         {}
func (*NumberedStatus) isBody() {}
func (*Reset) isBody()          {}
func (*Profile) isBody()        {}

// Flags mark data that is odd but may be real.
type Flags uint8

// The flags.
const (
	Crossed Flags = 1 << iota
	Jump
	Partial
	Late
	Backfill
)

// FlagNames are the protocol's words for the flags, lowest bit first.
var FlagNames = [...]string{"crossed", "jump", "partial", "late", "backfill"}

// Levels returns how many levels of a book the record holds.
func (r *Record) Levels() int {
	switch body := r.Body.(type) {
	case Snapshot:
		return body.Bids.Len() + body.Asks.Len()
	case *Update:
		return len(body.Bids) + len(body.Asks)
	}
	return 0
}

// Separable reports whether a subscriber may join between two records. One who joined between a value
// and the status that it brings would hold that status and no value.
func Separable(before, after *Record) bool {
	_, resets := before.Body.(*Reset)
	return !resets && (before.isStatus() || !after.isStatus())
}

func (r *Record) isStatus() bool {
	switch r.Body.(type) {
	case *Status, *NumberedStatus:
		return true
	}
	return false
}
