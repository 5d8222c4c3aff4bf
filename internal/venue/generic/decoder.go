package generic

import (
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

type decoder struct {
	heartbeats *signal
	json       venue.Decoder
}

func (f *format) newDecoder(venue.Options) venue.Decoder {
	return &decoder{&f.heartbeats, scan.NewDecoder(f.translate)}
}

func (d *decoder) Decode(dst *event.List, frame []byte, url string) error {
	if d.heartbeats.isText(frame) {
		return nil
	}
	return d.json.Decode(dst, frame, url)
}

func (f *format) translate(dst *event.List, root scan.Value, _ string) {
	if f.heartbeats.marks(root) {
		return
	}
	for _, l := range f.layouts {
		if allHold(l.frameMatch, root) {
			l.translate(dst, root)
		}
	}
}

// noKey is not UTF-8, so no frame has it.
const noKey = "\xff"

// values holds an item's fields.
type values [fieldCount]scan.Value

func (v *values) fill(sources []source, from scan.Value) {
	for i := range sources {
		v[sources[i].field] = sources[i].path.follow(from)
	}
}

func (l *layout) translate(dst *event.List, root scan.Value) {
	found := l.items.follow(root)
	if !found.Present() {
		return
	}
	var fields values
	absent := root.Get(noKey)
	for i := range fields {
		fields[i] = absent
	}
	fields.fill(l.frameFields, root)
	// An array that starts with a string or a number is one item, whose fields go by position.
	if !found.IsArray() || found.Index(0).String() != "" {
		l.read(dst, found, &fields)
		return
	}
	for item := range found.Items() {
		l.read(dst, item, &fields)
	}
}

func (l *layout) read(dst *event.List, item scan.Value, fields *values) {
	if !allHold(l.itemMatch, item) {
		return
	}
	fields.fill(l.itemFields, item)
	e := dst.Add(event.Trade, l.channel, fields[symbolField].Text())
	if l.channel == market.Trades {
		l.trade(e, fields)
	} else {
		quote(e, fields)
	}
	e.Time = l.unit.read(fields[timeField])
	item.Finish(dst)
}

func (l *layout) trade(e *event.Event, fields *values) {
	if l.ids == venue.Consecutive {
		e.ID, e.Serial = fields[idField].ID()
	} else {
		e.ID = fields[idField].String()
	}
	e.Price, e.Size = fields[priceField].Decimal(), fields[sizeField].Decimal()
	e.Exchange, e.Conditions = fields[exchangeField].String(), fields[conditionsField].Codes()
	if word := fields[sideField].String(); strings.EqualFold(word, l.buy) {
		e.Side = market.Buy
	} else if strings.EqualFold(word, l.sell) {
		e.Side = market.Sell
	}
}

func quote(e *event.Event, fields *values) {
	e.Kind = event.Quote
	if !fields[bidField].Present() && !fields[askField].Present() {
		fields[bidField].Fail("a bid or an ask") // a wrong path must not pass for an empty market
	}
	if e.Bid.Price = fields[bidField].DecimalOrZero(); !e.Bid.Price.IsZero() {
		e.Bid.Size = fields[bidSizeField].Decimal()
	}
	if e.Ask.Price = fields[askField].DecimalOrZero(); !e.Ask.Price.IsZero() {
		e.Ask.Size = fields[askSizeField].Decimal()
	}
}

// A timeUnit below rfc3339 counts the thousandfold divisions of a second.
type timeUnit int

const (
	rfc3339 timeUnit = iota + 4
	anyUnit
)

// read returns a time, or 0 if there is none that is plausible in the unit.
func (u timeUnit) read(v scan.Value) int64 {
	t := v.Time()
	if t == 0 || u == anyUnit {
		return t
	}
	found := rfc3339
	if whole, _, _ := strings.Cut(v.String(), "."); !strings.Contains(whole, "-") {
		const fewestDigits = 9 // of a plausible time in seconds
		found = timeUnit((len(whole) - fewestDigits) / 3)
	}
	if found != u {
		return 0
	}
	return t
}
