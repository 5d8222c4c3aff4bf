package instrument

import (
	"slices"

	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/market"
)

// An Offer says which streams a feed may come to have, by its venue's list. It is never changed. Its JSON
// is part of the format between nodes.
type Offer struct {
	Venue    string           `json:"venue"`
	Channels []market.Channel `json:"channels"`
	// Globs are folded. Every trading instrument that matches one is served.
	Globs []string `json:"globs,omitempty"`
	// OnDemand is how many others are served when subscribers name them, and Full that so many are.
	OnDemand int  `json:"on_demand,omitzero"`
	Full     bool `json:"full,omitzero"`
}

// Covers reports whether the stream would be served if it were listed and asked for. The offer may be nil.
func (o *Offer) Covers(id market.Stream) bool {
	return o != nil && slices.Contains(o.Channels, id.Channel) && (o.OnDemand > 0 || glob.MatchSymbol(o.Globs, id.Symbol))
}

// Demands reports whether it takes a subscriber to start the symbol. The offer may be nil.
func (o *Offer) Demands(symbol string) bool {
	return o != nil && o.OnDemand > 0 && !glob.MatchSymbol(o.Globs, symbol)
}

// A Remark is what a feed has to say of a symbol that does not trade, or that it has just let go. Its
// JSON is part of the recording format.
type Remark struct {
	Reason string `json:"reason"`
	// Ended means that the symbol was trading, by an earlier list.
	Ended bool `json:"ended,omitzero"`
}
