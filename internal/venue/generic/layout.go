package generic

import (
	"cmp"
	"strings"

	"github.com/tickd/tickd/internal/venue"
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
	// The rest are optional.
	timeField
	idField
	sideField
	exchangeField
	conditionsField
	fieldCount
)

var (
	fieldNames = [fieldCount]string{
		"symbol", "price", "size", "bid", "bid_size", "ask", "ask_size", "time", "id", "side", "exchange", "conditions",
	}
	channelFields = map[market.Channel][]field{
		market.Trades: {symbolField, priceField, sizeField, timeField, idField, sideField, exchangeField, conditionsField},
		market.Quotes: {symbolField, bidField, bidSizeField, askField, askSizeField, timeField},
	}
)

// FieldNames returns the keys of a channel's Layout.Fields.
func FieldNames(channel market.Channel) (names []string) {
	for _, f := range channelFields[channel] {
		names = append(names, fieldNames[f])
	}
	return names
}

// format is a Format made ready for use. It never changes, so every connection and decoder shares it.
type format struct {
	heartbeats signal
	layouts    []*layout
}

type layout struct {
	channel                 market.Channel
	items                   path
	frameMatch, itemMatch   []condition
	frameFields, itemFields []source
	unit                    timeUnit
	buy, sell               string
	ids                     venue.TradeIDs
}

// A source is where a field is found.
type source struct {
	field field
	path  path
}

func compileFormat(top place, f Format) *format {
	compiled := &format{heartbeats: compileSignal(top.at("heartbeats"), f.Heartbeats, true)}
	for _, channel := range Channels {
		if l, described := f.Layouts[channel]; described {
			compiled.layouts = append(compiled.layouts, compileLayout(top.in(string(channel)), channel, l))
		}
	}
	if len(compiled.layouts) == 0 {
		top.at("generic").refuse("describes no data; add [feed.generic.trades], [feed.generic.quotes] or both")
	}
	return compiled
}

func compileLayout(table place, channel market.Channel, l Layout) *layout {
	compiled := &layout{
		channel: channel,
		items:   compilePath(table.at("items"), cmp.Or(l.Items, "$")),
		unit:    timeUnit(table.at("time_unit").choose(l.TimeUnit, int(anyUnit), "s", "ms", "us", "ns", "rfc3339")),
		buy:     cmp.Or(l.Buy, "buy"),
		sell:    cmp.Or(l.Sell, "sell"),
		ids:     tradeIDs[table.at("ids").choose(l.IDs, 0, "none", "unique", "consecutive")],
	}
	if len(l.Match) == 0 {
		table.at("match").refuse(`is missing or empty; say what marks %s, as in match = ["type = %s"]`, channel, strings.TrimSuffix(string(channel), "s"))
	}
	for i, text := range l.Match {
		if c := compileCondition(table.at("match").item(i), text); c.path.rooted {
			compiled.frameMatch = append(compiled.frameMatch, c)
		} else {
			compiled.itemMatch = append(compiled.itemMatch, c)
		}
	}
	compiled.locateFields(table, l.Fields)

	if compiled.ids != venue.Unkeyed && l.Fields["id"] == "" {
		table.at("ids").refuse(`is set, but id is not; add the path of the trade's id, as in id = "trade_id"`)
	}
	if l.Buy+l.Sell != "" && l.Fields["side"] == "" {
		table.at("side").refuse(`is missing, so buy and sell mean nothing; add its path, as in side = "side"`)
	}
	if strings.EqualFold(compiled.buy, compiled.sell) {
		table.at("sell").refuse("and buy are both %.60q; give each the feed's own word", compiled.sell)
	}
	return compiled
}

var tradeIDs = [...]venue.TradeIDs{venue.Unkeyed, venue.Unique, venue.Consecutive}

func (l *layout) locateFields(table place, paths map[string]string) {
	for _, f := range channelFields[l.channel] {
		name := fieldNames[f]
		if paths[name] == "" {
			if f < timeField {
				table.at(name).refuse("is missing from the description of %s; add its path, as in %s = %q", l.channel, name, name)
			}
		} else if p := compilePath(table.at(name), paths[name]); p.rooted {
			l.frameFields = append(l.frameFields, source{f, p})
		} else {
			l.itemFields = append(l.itemFields, source{f, p})
		}
	}
}
