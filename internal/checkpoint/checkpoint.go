// Package checkpoint is what the validator knows about a feed at one moment, in the form in which
// recordings store it. The JSON is part of the recording format: keys may be added, never changed.
package checkpoint

import (
	"encoding/json"

	"github.com/tickd/tickd/market"
)

// A State shares no memory with the validator. Its times are Unix nanoseconds.
type State struct {
	Connections []Connection `json:"connections,omitempty"`
	Streams     []Stream     `json:"streams,omitempty"`
	// Keys stand for the newest trades of a venue whose ids are unique but do not count up.
	Keys []uint64 `json:"keys,omitempty"`
}

// A Connection is one that is open.
type Connection struct {
	Conn  uint32 `json:"conn"`
	Heard int64  `json:"heard"`
	// Wildcards are the channels on which it carries every symbol.
	Wildcards []market.Channel `json:"wildcards,omitempty"`
}

// A Stream is one channel of one symbol.
type Stream struct {
	Channel market.Channel `json:"channel"`
	Symbol  string         `json:"symbol"`
	State   market.State   `json:"state"`
	Reason  string         `json:"reason,omitzero"`
	Halt    *Halt          `json:"halt,omitzero"`
	// Delivered is when it last had data, Time the venue's stamp on that, and Leader the connection
	// that it follows.
	Delivered int64    `json:"delivered,omitzero"`
	Time      int64    `json:"time,omitzero"`
	Leader    uint32   `json:"leader,omitzero"`
	Sources   []Source `json:"sources,omitempty"`

	// Seq is the venue's number for the newest trade, quote or book, and Series stands for the
	// leading digits of a very long trade id.
	Seq    *uint64 `json:"seq,omitzero"`
	Series uint64  `json:"series,omitzero"`
	// Price is the last trade's, and Owed the reason for a gap that is due.
	Price market.Decimal `json:"price,omitzero"`
	Owed  string         `json:"owed,omitzero"`
	// Quote is the one that holds.
	Quote *Quote `json:"quote,omitzero"`
	// Refreshing means that a new snapshot of a good book has been asked for.
	Refreshing bool `json:"refreshing,omitzero"`
}

// A Quote is the top of a market. An empty side is all zeros.
type Quote struct {
	Received    int64        `json:"received"`
	Bid         market.Level `json:"bid"`
	Ask         market.Level `json:"ask"`
	BidExchange string       `json:"bid_exchange,omitzero"`
	AskExchange string       `json:"ask_exchange,omitzero"`
}

// A Halt is in force. Unsure means that its end may have been missed.
type Halt struct {
	Reason string `json:"reason"`
	Since  int64  `json:"since"`
	Unsure bool   `json:"unsure,omitzero"`
}

// A Source is one connection's supply of a stream.
type Source struct {
	Conn  uint32 `json:"conn"`
	Since int64  `json:"since"`
	// Reached is the number of its newest trade or quote, and Joined means that its trades are known to
	// follow on from those delivered.
	Reached uint64 `json:"reached,omitzero"`
	Joined  bool   `json:"joined,omitzero"`
	// Book is absent while out of sync. Queued updates wait for a REST snapshot.
	Book   *Book  `json:"book,omitzero"`
	Queued []Book `json:"queued,omitempty"`
}

// A Book is a whole book, or an update to one.
type Book struct {
	Prev        uint64  `json:"prev,omitzero"`
	Seq         uint64  `json:"seq,omitzero"`
	Sequenced   bool    `json:"sequenced,omitzero"`
	Checksummed bool    `json:"checksummed,omitzero"`
	Time        int64   `json:"time,omitzero"`
	Received    int64   `json:"received"`
	Bids        []Level `json:"bids"`
	Asks        []Level `json:"asks"`
	// Lowest and Highest bound the prices that a REST snapshot covered.
	Lowest  market.Decimal `json:"lowest,omitzero"`
	Highest market.Decimal `json:"highest,omitzero"`
}

// A Level is written with its trailing zeros, which checksums include.
type Level struct{ market.Level }

// MarshalJSON writes ["price","size"].
func (l Level) MarshalJSON() ([]byte, error) {
	return json.Marshal([...]string{string(l.Price.AppendFixed(nil)), string(l.Size.AppendFixed(nil))})
}
