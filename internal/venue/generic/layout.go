package generic

import (
	"cmp"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/market"
)

type field int

const (
	symbolField field = iota
	priceField
	sizeField
	bidField
	bidSizeField
	askField
	askSizeField
	bidsField
	asksField
	// The rest are optional.
	timeField
	idField
	sideField
	exchangeField
	conditionsField
	sequenceField
	firstSequenceField
	previousSequenceField
	fieldCount
)

var (
	fieldNames = [fieldCount]string{
		"symbol", "price", "size", "bid", "bid_size", "ask", "ask_size", "bids", "asks",
		"time", "id", "side", "exchange", "conditions", "sequence", "first_sequence", "previous_sequence",
	}
	channelFields = map[market.Channel][]field{
		market.Trades: {symbolField, priceField, sizeField, timeField, idField, sideField, exchangeField, conditionsField},
		market.Quotes: {symbolField, bidField, bidSizeField, askField, askSizeField, timeField},
		market.Books:  {symbolField, bidsField, asksField, timeField, sequenceField, firstSequenceField, previousSequenceField},
	}
)

// FieldNames returns the keys of a channel's Layout.Fields.
func FieldNames(name market.Channel) (names []string) {
	for _, f := range fieldsOf(name) {
		names = append(names, fieldNames[f])
	}
	for _, f := range channel.Named(name).Fields {
		names = append(names, f.Name)
	}
	return names
}

// fieldsOf leaves out the figures of a channel that has them.
func fieldsOf(name market.Channel) []field {
	if fields, found := channelFields[name]; found {
		return fields
	}
	return []field{symbolField, timeField}
}

// format is a Format made ready for use. It never changes, so every connection and decoder shares it.
type format struct {
	heartbeats, pinged signal
	layouts            []*layout
	// trades and book are what only those channels have, or nil if the feed has none.
	trades *tradeLayout
	book   *bookLayout
}

type layout struct {
	channel                 market.Channel
	items                   path
	frameMatch, itemMatch   []condition
	frameFields, itemFields []source
	unit                    timeUnit
	// symbolIn is nil if the symbol has its field to itself.
	symbolIn *pattern
	// figures is nil unless the channel has fields.
	figures *figureLayout
}

// A source is where a field is found.
type source struct {
	field field
	path  path
}

func compileFormat(top place, f Format) *format {
	compiled := &format{
		heartbeats: compileSignal(top.at("heartbeats"), f.Heartbeats, true),
		pinged:     compileSignal(top.at("pinged"), f.Pinged, true),
	}
	for _, name := range Channels {
		l, described := f.Layouts[name]
		if !described {
			continue
		}
		table := top.in(string(name))
		compiled.layouts = append(compiled.layouts, compileLayout(table, channel.Named(name), l))
		switch name {
		case market.Trades:
			compiled.trades = compileTrades(table, l)
		case market.Books:
			compiled.book = compileBook(table, l)
		}
	}
	if len(compiled.layouts) == 0 {
		top.at("generic").refuse("describes no data; add [feed.generic.trades], [feed.generic.quotes] or [feed.generic.book]")
	}
	return compiled
}

func compileLayout(table place, c *channel.Channel, l Layout) *layout {
	compiled := &layout{
		channel: c.Name,
		items:   compilePath(table.at("items"), cmp.Or(l.Items, "$")),
		unit:    timeUnit(table.at("time_unit").choose(l.TimeUnit, int(anyUnit), "s", "ms", "us", "ns", "rfc3339")),
	}
	if l.SymbolIn != "" {
		compiled.symbolIn = new(compilePattern(table.at("symbol_in"), l.SymbolIn, "trades.{symbol}"))
	} else if len(l.Match) == 0 {
		table.at("match").refuse(`is missing or empty; say what marks %s, as in match = ["type = %s"]`, c.Name, c.Type)
	}
	for i, text := range l.Match {
		if c := compileCondition(table.at("match").item(i), text); c.path.rooted {
			compiled.frameMatch = append(compiled.frameMatch, c)
		} else {
			compiled.itemMatch = append(compiled.itemMatch, c)
		}
	}
	if compiled.locateFields(table, l.Fields); c.Fields != nil {
		compiled.figures = compileFigures(table, c, l)
	}
	return compiled
}

func (l *layout) locateFields(table place, paths map[string]string) {
	for _, f := range fieldsOf(l.channel) {
		name := fieldNames[f]
		if paths[name] == "" {
			if f < timeField {
				refuseMissing(table, l.channel, name)
			}
		} else if p := compilePath(table.at(name), paths[name]); p.rooted {
			l.frameFields = append(l.frameFields, source{f, p})
		} else {
			l.itemFields = append(l.itemFields, source{f, p})
		}
	}
}

func refuseMissing(table place, of market.Channel, key string) {
	table.at(key).refuse("is missing from the description of %s; add its path, as in %s = %q", of, key, key)
}
