package venue

import "github.com/tickd/tickd/internal/event"

// Missed is one page of a symbol's past trades.
const Missed FetchKind = "trades"

// A Span says which trades are wanted. A page that cannot hold them all has those at the end from
// which the venue pages.
type Span struct {
	// From and To are serials, and both are included. To is 0 where they are not known.
	From uint64 `json:"from,omitzero"`
	To   uint64 `json:"to,omitzero"`
	// Since is a time, in Unix nanoseconds, from before the first. It is 0 if none is known.
	Since int64 `json:"since,omitzero"`
}

// Limit returns how many trades to ask for, where a page holds at most so many.
func (s Span) Limit(most uint64) uint64 { return min(s.To-s.From+1, most) }

// TradePages is how a venue gives past trades over REST.
type TradePages struct {
	// Request takes the feed's URL, and a symbol in the venue's spelling.
	Request func(url, symbol string, span Span) Request
	// Read adds a page's trades to dst, in any order. An error may be the venue's own, sent under HTTP 200.
	Read func(dst *event.List, page []byte, symbol string) error
	// SerialsApart means that a trade's serial is not its id. A span with no serials then goes by time.
	SerialsApart bool
}
