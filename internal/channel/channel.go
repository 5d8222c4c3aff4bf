// Package channel is the table of the kinds of market data. The config, tokens, the validator, the
// hub and the cluster all go by it, so a channel that it lists works in each of them.
package channel

import (
	"slices"
	"time"

	"github.com/tickd/tickd/internal/glob"
	"github.com/tickd/tickd/market"
)

// Table lists every channel, in the order in which a symbol's streams are made.
var Table = []*Channel{
	{Name: market.Trades, Type: "trade", Keeps: Log, Default: true},
	{Name: market.Quotes, Type: "quote", Keeps: LastValue, Default: true},
	{Name: market.Books, Type: "book", Keeps: Book},
	{Name: market.Marks, Type: "mark", Keeps: LastValue, Fields: []Field{
		{Name: "price", Form: Price}, {Name: "index", Form: Price, Optional: true},
	}},
	{Name: market.Funding, Type: "funding", Keeps: LastValue, Fields: []Field{
		{Name: "rate", Form: Rate}, {Name: "next", Form: Time, Optional: true}, {Name: "interval_s", Form: Count, Optional: true},
	}},
	{Name: market.OpenInterest, Type: "open_interest", Keeps: LastValue, Fields: []Field{
		{Name: "size", Form: Size},
	}},
	{Name: market.Liquidations, Type: "liquidation", Keeps: Log, Fields: []Field{
		{Name: "side", Form: Side}, {Name: "price", Form: Price}, {Name: "size", Form: Size},
	}},
}

// A Channel is one row of the table.
type Channel struct {
	Name market.Channel
	// Type is what the protocol calls its objects.
	Type  string
	Keeps Retention
	// Default means that a feed which names no channel has this one, if its venue does.
	Default bool
	// Fields are those of a Log or LastValue channel whose objects are only a few figures. Such a
	// channel needs no checker or encoding of its own.
	Fields []Field
	// Interval is 0 unless it is one of Candles.
	Interval time.Duration
}

// IsSparse reports whether the channel is a log of figures. Those may be hours apart, so it is quiet as
// soon as the venue accepts it.
func (c *Channel) IsSparse() bool { return c.Keeps == Log && c.Fields != nil }

// A Retention is what a subscriber must hold of a channel in order to have the right data.
type Retention uint8

// The retentions.
const (
	Log       Retention = iota // every object, so a loss is announced by a gap
	LastValue                  // the newest object
	Book                       // a snapshot, and every update since
)

// A Field is one figure of a channel's objects.
type Field struct {
	Name     string
	Form     Form
	Optional bool
}

// A Form says how a figure is checked and written.
type Form uint8

// The forms. The first three are decimals.
const (
	Price Form = iota // above 0
	Size              // 0 or more
	Rate              // of either sign
	Time              // in Unix nanoseconds
	Count             // a whole number above 0
	Side              // buy or sell, as event.SideFigure has it
)

// Named returns the channel of that name, or nil.
func Named(name market.Channel) *Channel {
	for _, c := range Table {
		if c.Name == name {
			return c
		}
	}
	return candlesByName[name]
}

// AnyMatches reports whether a name or a pattern stands for some channel.
func AnyMatches(pattern market.Channel) bool {
	matches := func(c *Channel) bool { return glob.Match(string(pattern), string(c.Name)) }
	return slices.ContainsFunc(Table, matches) || slices.ContainsFunc(Candles, matches)
}

// OfType returns the channel whose objects have that type, or nil.
func OfType(kind string) *Channel {
	for _, c := range Table {
		if c.Type == kind {
			return c
		}
	}
	return nil
}

// Names returns the name of every channel.
func Names() []string {
	names := make([]string, len(Table))
	for i, c := range Table {
		names[i] = string(c.Name)
	}
	return names
}
