package generic

import (
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

type decoder struct {
	*format
	json   venue.Decoder
	newest newestSnapshots
}

func (f *format) newDecoder(venue.Options) venue.Decoder {
	d := &decoder{format: f}
	d.json = scan.NewDecoder(d.translate)
	return d
}

func (d *decoder) Decode(dst *event.List, frame []byte, url string) error {
	if d.heartbeats.isText(frame) || d.pinged.isText(frame) {
		return nil
	}
	return d.json.Decode(dst, frame, url)
}

func (d *decoder) translate(dst *event.List, root scan.Value, url string) {
	if url != "" && d.book != nil && d.book.rest != nil {
		d.book.readReply(dst, root, url)
		return
	}
	if d.heartbeats.marks(root) || d.pinged.marks(root) {
		return
	}
	for _, l := range d.layouts {
		if allHold(l.frameMatch, root) {
			d.readItems(dst, l, root)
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

func (d *decoder) readItems(dst *event.List, l *layout, root scan.Value) {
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
		d.readItem(dst, l, root, found, &fields)
		return
	}
	first := len(dst.Events)
	for item := range found.Items() {
		d.readItem(dst, l, root, item, &fields)
	}
	if l.channel == market.Trades && d.trades.rising {
		sortByID(dst.Events[first:])
	}
}

func (d *decoder) readItem(dst *event.List, l *layout, root, item scan.Value, fields *values) {
	if !allHold(l.itemMatch, item) {
		return
	}
	fields.fill(l.itemFields, item)
	var symbol string
	if l.symbolIn == nil {
		symbol = fields[symbolField].Text()
	} else if symbol = l.symbolIn.symbol(fields[symbolField].String()); symbol == "" {
		return
	}
	if l.figures != nil {
		l.figures.read(dst, l.channel, symbol, l.unit.read(fields[timeField]), root, item)
		return
	}
	e := dst.Add(event.Trade, l.channel, symbol)
	switch l.channel {
	case market.Trades:
		d.trades.read(e, fields)
		d.trades.addCodes(e, root, item)
	case market.Quotes:
		quote(e, fields)
	case market.Books:
		d.book.read(dst, e, fields, d.book.isSnapshot(root, item))
		if d.book.whole && e.Sequenced {
			d.newest.check(e, fields[sequenceField])
		}
	}
	e.Time = l.unit.read(fields[timeField])
	item.Finish(dst)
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
