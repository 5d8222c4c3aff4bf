package generic

import (
	"cmp"
	"strings"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// withFields returns the channels whose row in the table says all that there is to describe.
func withFields() (names []market.Channel) {
	for _, c := range channel.Table {
		if c.Fields != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// A figureLayout reads a channel that has fields.
type figureLayout struct {
	fields []channel.Field
	// paths are nil for the fields that the feed lacks.
	paths     []*path
	buy, sell string
}

func compileFigures(table place, c *channel.Channel, l Layout) *figureLayout {
	compiled := &figureLayout{fields: c.Fields, paths: make([]*path, len(c.Fields)), buy: cmp.Or(l.Buy, "buy"), sell: cmp.Or(l.Sell, "sell")}
	for i, field := range c.Fields {
		if text := l.Fields[field.Name]; text != "" {
			compiled.paths[i] = new(compilePath(table.at(field.Name), text))
		} else if !field.Optional {
			refuseMissing(table, c.Name, field.Name)
		}
	}
	if c.IsSparse() && l.Fields["time"] == "" { // nothing else tells one from the next
		refuseMissing(table, c.Name, "time")
	}
	checkSideWords(table, compiled.buy, compiled.sell)
	return compiled
}

func (l *figureLayout) read(dst *event.List, name market.Channel, symbol string, time int64, root, item scan.Value) {
	figures := make([]event.Figure, 0, 8)
	for i, field := range l.fields {
		switch p := l.paths[i]; {
		case p == nil:
			figures = append(figures, event.Figure{})
		case field.Form == channel.Side:
			figures = append(figures, l.side(p.from(root, item)))
		default:
			figures = append(figures, p.from(root, item).FigureOf(field))
		}
	}
	dst.AddFigures(name, symbol, time, figures...)
	item.Finish(dst)
}

func (l *figureLayout) side(v scan.Value) event.Figure {
	side := event.SideFigure(sideOf(v.String(), l.buy, l.sell))
	if !side.Given {
		v.Fail(l.buy + " or " + l.sell)
	}
	return side
}

func sideOf(word, buy, sell string) market.Side {
	switch {
	case strings.EqualFold(word, buy):
		return market.Buy
	case strings.EqualFold(word, sell):
		return market.Sell
	}
	return ""
}

func checkSideWords(table place, buy, sell string) {
	if strings.EqualFold(buy, sell) {
		table.at("sell").refuse("and buy are both %.60q; give each the feed's own word", sell)
	}
}

// compileCarriers returns the channels that come with another's subscription, for [venue.Venue.Carriers].
func compileCarriers(top place, spec Spec) map[market.Channel]market.Channel {
	carriers := map[market.Channel]market.Channel{}
	for _, name := range Channels {
		carrier := market.Channel(spec.Format.Layouts[name].With)
		switch other, described := spec.Format.Layouts[carrier]; {
		case carrier == "":
		case !described || other.With != "":
			top.in(string(name)).at("with").refuse(`is %.60q; name a channel that has a table and a subscription of its own, as in with = "mark"`, carrier)
		case spec.Session.Requests[name] != Requests{}:
			top.in(string(name)).at("with").refuse("is set, so subscribe and unsubscribe would never be sent; remove them, or it")
		default:
			carriers[name] = carrier
		}
	}
	return carriers
}

// HasFigures reports whether the channel takes the key with.
func HasFigures(name market.Channel) bool { return channel.Named(name).Fields != nil }
