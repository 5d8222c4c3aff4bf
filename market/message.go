package market

import "time"

// A State says whether a stream's data can be acted on, and if not, why.
type State string

// The states of a stream. Later releases may add more.
const (
	Waiting  State = "waiting"  // nothing valid has been received yet
	Live     State = "live"     // data is arriving; a book is in sync
	Quiet    State = "quiet"    // the connection is healthy and the value holds, but nothing is new
	Stale    State = "stale"    // the value may be out of date
	Halted   State = "halted"   // the venue has halted trading
	Rejected State = "rejected" // the venue refused the symbol or the credentials
	Removed  State = "removed"  // taken out of the config
	Ended    State = "ended"    // a replay has finished
)

// Actionable reports whether it is safe to act on a stream in this state.
func (s State) Actionable() bool { return s == Live || s == Quiet }

// A Side is the side that a trade's taker was on. It is empty if the venue does not say.
type Side string

// The sides.
const (
	Buy  Side = "buy"
	Sell Side = "sell"
)

// A Message is one object of tickd's protocol. Type says which of the other fields it has:
// trade, quote, book, cancel, correction, mark, funding, open_interest, liquidation, candle, gap,
// status, reset, subscribed, unsubscribed, error or heartbeat.
type Message struct {
	Type      string `json:"type"`
	Stream    string `json:"stream,omitzero"`
	Simulated bool   `json:"simulated,omitzero"`
	Epoch     string `json:"epoch,omitzero"`
	Seq       uint64 `json:"seq,omitzero"`

	// Snapshot marks a last value given on subscribing, or a book that replaces the one held.
	Snapshot bool `json:"snapshot,omitzero"`
	// Time is the venue's, if it gave one, and Received is when tickd read the data.
	Time     time.Time `json:"time,omitzero"`
	Received time.Time `json:"received,omitzero"`
	// Flags mark data that is odd but may be real: crossed, jump, partial or late.
	Flags []string `json:"flags,omitzero"`

	// ID is a trade's id, or that of the request answered. Give requests string ids: no other decodes.
	ID string `json:"id,omitzero"`
	// Replaces is the id of the trade that a correction takes the place of.
	Replaces   string   `json:"replaces,omitzero"`
	Price      Decimal  `json:"price,omitzero"`
	Size       Decimal  `json:"size,omitzero"`
	Side       Side     `json:"side,omitzero"`
	Exchange   string   `json:"exchange,omitzero"`
	Conditions []string `json:"conditions,omitzero"`

	// Bid and Ask are zero where a quote's side is empty.
	Bid         Decimal `json:"bid,omitzero"`
	BidSize     Decimal `json:"bid_size,omitzero"`
	BidExchange string  `json:"bid_exchange,omitzero"`
	Ask         Decimal `json:"ask,omitzero"`
	AskSize     Decimal `json:"ask_size,omitzero"`
	AskExchange string  `json:"ask_exchange,omitzero"`
	// Sources counts the feeds that a consolidated quote is the best of.
	Sources int `json:"sources,omitzero"`

	// Bids and Asks are a whole book if Snapshot is set, and otherwise the levels that changed.
	Bids []Level `json:"bids,omitzero"`
	Asks []Level `json:"asks,omitzero"`

	// Index goes with a mark's Price, and is zero if the venue gives none.
	Index Decimal `json:"index,omitzero"`
	// Rate is the fraction that longs pay at Next, for an interval of IntervalSeconds. Either of those
	// is zero if the venue does not give it.
	Rate            Decimal   `json:"rate,omitzero"`
	Next            time.Time `json:"next,omitzero"`
	IntervalSeconds int64     `json:"interval_s,omitzero"`

	// These are of a candle. Its prices are zero if none of its trades may set one. Complete means that
	// tickd can vouch for every trade of the interval so far.
	Start    time.Time `json:"start,omitzero"`
	Open     Decimal   `json:"open,omitzero"`
	High     Decimal   `json:"high,omitzero"`
	Low      Decimal   `json:"low,omitzero"`
	Close    Decimal   `json:"close,omitzero"`
	Volume   Decimal   `json:"volume,omitzero"`
	Trades   uint64    `json:"trades,omitzero"`
	Final    bool      `json:"final,omitzero"`
	Complete bool      `json:"complete,omitzero"`

	State  State  `json:"state,omitzero"`
	Reason string `json:"reason,omitzero"`
	// Since is when a status began.
	Since time.Time `json:"since,omitzero"`
	// Paced marks the status of a replay that waits for its slowest subscriber, so that none is ever behind.
	Paced bool `json:"paced,omitzero"`
	// Missed is how many trades a gap covers, or 0 if that is not known.
	Missed uint64 `json:"missed,omitzero"`
	// End is of a gap among candles. Those from Start until just before it may be wrong.
	End time.Time `json:"end,omitzero"`
	// From and To are the span of a gap in history. To is zero while it lasts.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	// These are of the answer to a request. Code and Text say what went wrong in an error.
	Mode    string   `json:"mode,omitzero"`
	Streams []string `json:"streams,omitzero"`
	Code    string   `json:"code,omitzero"`
	Text    string   `json:"message,omitzero"`
	// Aliases are the names that a request spelled another way, and Canonical has what each stands for.
	Aliases   []string `json:"aliases,omitzero"`
	Canonical []string `json:"canonical,omitzero"`
}
