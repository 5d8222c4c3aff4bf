package export

import (
	"slices"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

// A layout is a table's name and columns. Each column takes the field of its name.
type layout struct {
	name    string
	columns []column
}

type column struct {
	name string
	kind kind
}

// A kind is the type of a column.
type kind uint8

const (
	text kind = iota
	textList
	decimal
	rate // a decimal that often has many places
	timestamp
	integer
	boolean // false where the field is left out
)

var kindOfForm = map[channel.Form]kind{
	channel.Price: decimal, channel.Size: decimal, channel.Rate: rate, channel.Time: timestamp, channel.Count: integer, channel.Side: text,
}

var (
	tradeColumns = []column{{"id", text}, {"price", decimal}, {"size", decimal}, {"side", text}, {"exchange", text}, {"conditions", textList}}
	sideColumns  = []column{{"bid", decimal}, {"bid_size", decimal}, {"ask", decimal}, {"ask_size", decimal}}
	// ownColumns are those of the channels that list no Fields.
	ownColumns = map[market.Channel][]column{
		market.Trades: tradeColumns,
		market.Quotes: append(slices.Clone(sideColumns), column{"bid_exchange", text}, column{"ask_exchange", text}),
	}

	cancelLayout     = dataLayout("cancels", tradeColumns)
	correctionLayout = dataLayout("corrections", append([]column{{"replaces", text}}, tradeColumns...))
	candleLayout     = streamLayout("candles", []column{
		{"interval", text}, {"start", timestamp}, {"open", decimal}, {"high", decimal}, {"low", decimal}, {"close", decimal},
		{"volume", decimal}, {"trades", integer}, {"final", boolean}, {"complete", boolean}, {"seq", integer}, {"received", timestamp},
	})
	statusLayout = streamLayout("status", []column{
		{"channel", text}, {"type", text}, {"seq", integer}, {"received", timestamp},
		{"state", text}, {"since", timestamp}, {"reason", text}, {"missed", integer}, {"start", timestamp}, {"end", timestamp},
	})
)

func layoutOf(c *channel.Channel) layout {
	switch {
	case c.Interval != 0:
		return candleLayout
	case c.Keeps == channel.Book:
		return dataLayout(string(c.Name)+"s", append([]column{{"sampled", timestamp}, {"state", text}, {"level", integer}}, sideColumns...))
	}
	columns := slices.Clone(ownColumns[c.Name])
	for _, f := range c.Fields {
		columns = append(columns, column{f.Name, kindOfForm[f.Form]})
	}
	if c.Keeps == channel.LastValue {
		columns = append(columns, column{"snapshot", boolean})
	}
	return dataLayout(string(c.Name), columns)
}

// dataLayout adds the fields that all of the protocol's data has.
func dataLayout(name string, own []column) layout {
	return streamLayout(name, slices.Concat([]column{{"seq", integer}, {"time", timestamp}, {"received", timestamp}}, own, []column{{"flags", textList}}))
}

func streamLayout(name string, own []column) layout {
	return layout{name, slices.Concat([]column{{"feed", text}, {"symbol", text}}, own, []column{{"simulated", boolean}})}
}

// tableNames returns the name of every table that an export can have.
func tableNames() (names []string) {
	for _, c := range channel.Table {
		names = append(names, layoutOf(c).name)
	}
	return append(names, cancelLayout.name, correctionLayout.name, candleLayout.name, statusLayout.name)
}
