// Package checkpoint is what the validator knows about a feed at one moment, in the form in which
// recordings store it. The JSON is part of the recording format, and README.md says what each
// key means. Keys may be added, never changed.
package checkpoint

import (
	"encoding/json"

	"github.com/tickd/tickd/internal/candle"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

// A State shares no memory with the validator. Its times are Unix nanoseconds.
type State struct {
	Connections []Connection `json:"connections,omitempty"`
	Streams     []Stream     `json:"streams,omitempty"`
	// Keys stand for the newest trades of a venue whose ids are unique but do not count up.
	Keys []uint64 `json:"keys,omitempty"`
	// New connections are held to UsualLag until UsualUntil.
	UsualLag   int64 `json:"usual_lag,omitzero"`
	UsualUntil int64 `json:"usual_until,omitzero"`
	// Private is the validator's own, with a version of its own. New state goes there, and not in new keys.
	Private json.RawMessage `json:"private,omitempty"`
	// Candles are by symbol. They can outgrow what a reader allows Private.
	Candles []candle.State `json:"candles,omitempty"`
	// Decoders are those that keep state between frames.
	Decoders []Decoder `json:"decoders,omitempty"`
}

// A Decoder is the state of one connection's decoder, in parts, and in a layout that is its venue's own.
type Decoder struct {
	Conn    uint32   `json:"conn"`
	Version int      `json:"version"`
	State   [][]byte `json:"state"`
}

// A Connection is one that is open.
type Connection struct {
	Conn   uint32 `json:"conn"`
	Opened int64  `json:"opened,omitzero"`
	Heard  int64  `json:"heard"`
	// Wildcards are the channels on which it carries every symbol.
	Wildcards []market.Channel `json:"wildcards,omitempty"`
	Lag       Lag              `json:"lag,omitzero"`
}

// A Lag is what has been learned of how late a connection's data is.
type Lag struct {
	Usual     int64    `json:"usual,omitzero"`
	Inherited bool     `json:"inherited,omitzero"`
	Least     [3]int64 `json:"least,omitzero"`
	Windows   int      `json:"windows,omitzero"`
	Since     int64    `json:"since,omitzero"`
	Late      Streak   `json:"late,omitzero"`
}

// A Streak is a run of like events.
type Streak struct {
	Count int   `json:"count"`
	Since int64 `json:"since"`
}

// A Stream is one channel of one symbol.
type Stream struct {
	Channel market.Channel `json:"channel"`
	Symbol  string         `json:"symbol"`
	State   market.State   `json:"state"`
	Reason  string         `json:"reason,omitzero"`
	Halt    *Halt          `json:"halt,omitzero"`
	Doubt   Doubt          `json:"doubt,omitzero"`
	// Delivered is when it last had data, Time the venue's stamp on that, and DeliveredBy the connection
	// that brought it. Leader is the one that it follows.
	Delivered   int64    `json:"delivered,omitzero"`
	Time        int64    `json:"time,omitzero"`
	DeliveredBy uint32   `json:"giver,omitzero"`
	Leader      uint32   `json:"leader,omitzero"`
	Sources     []Source `json:"sources,omitempty"`

	// Seq is the venue's number for the newest trade, quote or book, and Series stands for the
	// leading digits of a very long trade id.
	Seq    *uint64 `json:"seq,omitzero"`
	Series uint64  `json:"series,omitzero"`
	// Price is the last trade's. Owed is the reason for a gap that is due, and Settled that of the last.
	Price   market.Decimal `json:"price,omitzero"`
	Owed    string         `json:"owed,omitzero"`
	Settled string         `json:"settled,omitzero"`
	Count   Count          `json:"count,omitzero"`
	// Resumable means that no gap is owed if the next connection goes on where the last one ended.
	Resumable bool `json:"resumable,omitzero"`
	// Held are the trades beyond a hole that another line, or REST, may fill.
	Held []Trade `json:"held,omitempty"`
	// LastKey and LastTerms are what REST must give for the newest trade, where ids do not count up. Merged
	// means that the newest stands for several serials.
	LastKey   uint64  `json:"last_key,omitzero"`
	LastTerms uint32  `json:"last_terms,omitzero"`
	Merged    bool    `json:"merged,omitzero"`
	Repair    *Repair `json:"repair,omitzero"`
	// Quote is the one that holds.
	Quote *Quote `json:"quote,omitzero"`
	Poll  Poll   `json:"poll,omitzero"`
	// Behind means that the leader's book has yet to catch up with the one served.
	Behind bool `json:"behind,omitzero"`
	// Refreshing means that a new snapshot of a good book has been asked for.
	Refreshing bool  `json:"refreshing,omitzero"`
	Surveyed   int64 `json:"surveyed,omitzero"`
}

// A Poll is how far a stream has got with asking for its figures over REST.
type Poll struct {
	// Asked is 0 once it has been answered.
	Asked    int64 `json:"asked,omitzero"`
	Answered int64 `json:"answered,omitzero"`
	// Figures are the last reply's, where they supplement those of a stream.
	Figures []event.Figure `json:"figures,omitempty"`
}

// A Doubt is about a stream's value, and waits for the next to settle it.
type Doubt struct {
	Reason string `json:"reason"`
	Since  int64  `json:"since"`
}

// A Count is what is known of consecutive trade ids besides the newest.
type Count struct {
	Abandoned Serial `json:"abandoned,omitzero"`
	SkipFrom  uint64 `json:"skip_from,omitzero"`
	SkipTo    uint64 `json:"skip_to,omitzero"`
	Stuck     int64  `json:"stuck,omitzero"`
	Doubtful  bool   `json:"doubtful,omitzero"`
}

// A Serial numbers a trade, or the last of Count fills.
type Serial struct {
	Series uint64 `json:"series,omitzero"`
	Last   uint64 `json:"last"`
	Count  uint64 `json:"count"`
}

// A Trade is one that is held back or, by its Kind, what stands in the place of one.
type Trade struct {
	Kind       string         `json:"kind"`
	Time       int64          `json:"time,omitzero"`
	Received   int64          `json:"received,omitzero"`
	ID         string         `json:"id,omitzero"`
	Scope      string         `json:"scope,omitzero"`
	Serial     Serial         `json:"serial,omitzero"`
	Price      market.Decimal `json:"price,omitzero"`
	Size       market.Decimal `json:"size,omitzero"`
	Side       market.Side    `json:"side,omitzero"`
	Exchange   string         `json:"exchange,omitzero"`
	Conditions []string       `json:"conditions,omitempty"`
	Reason     string         `json:"reason,omitzero"`
	Late       bool           `json:"late,omitzero"`
	Withheld   bool           `json:"withheld,omitzero"`
	Delay      int64          `json:"delay,omitzero"`
}

// A Quote is the top of a market. An empty side is all zeros.
type Quote struct {
	// Only a quote that has not been delivered has a Seq of its own.
	Time int64   `json:"time,omitzero"`
	Seq  *uint64 `json:"seq,omitzero"`

	Received    int64        `json:"received"`
	Bid         market.Level `json:"bid"`
	Ask         market.Level `json:"ask"`
	BidExchange string       `json:"bid_exchange,omitzero"`
	AskExchange string       `json:"ask_exchange,omitzero"`
	// Figures take the place of the sides on a channel that has fields.
	Figures []event.Figure `json:"figures,omitempty"`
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
	// Reached is the number of its newest trade or quote, or of the last book that it had.
	Reached    uint64 `json:"reached,omitzero"`
	Unanswered int64  `json:"unanswered,omitzero"`
	// Unread and Mangled are about frames that could not be read and have yet to be acted on.
	Unread  bool  `json:"unread,omitzero"`
	Mangled bool  `json:"mangled,omitzero"`
	Garbled int64 `json:"garbled,omitzero"`

	// Joined means that its trades are known to follow on from those delivered. Until then they are Held.
	Joined bool    `json:"joined,omitzero"`
	Held   []Trade `json:"held,omitempty"`
	Behind bool    `json:"behind,omitzero"`
	Old    bool    `json:"old,omitzero"`
	Time   int64   `json:"time,omitzero"`

	// Quote is its newest, if that was not delivered.
	Quote  *Quote `json:"quote,omitzero"`
	Fallen int    `json:"fallen,omitzero"`

	// Book is absent while out of sync. Queued updates wait for a REST snapshot.
	Book    *Book  `json:"book,omitzero"`
	Queued  []Book `json:"queued,omitempty"`
	Covered Streak `json:"covered,omitzero"`
}

// A Book is a whole book, or an update to one.
type Book struct {
	Prev        uint64  `json:"prev,omitzero"`
	Seq         uint64  `json:"seq,omitzero"`
	Sequenced   bool    `json:"sequenced,omitzero"`
	Checksummed bool    `json:"checksummed,omitzero"`
	TopOnly     bool    `json:"top_only,omitzero"`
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
