package binance

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const (
	secondsPerHour = 3600
	usualInterval  = 8 * secondsPerHour
)

// A futuresDecoder knows the feed's symbols, since the list of funding intervals leaves the usual ones out.
type futuresDecoder struct {
	venue.Decoder
	selection venue.Selection
}

func newFuturesDecoder(venue.Options) venue.Decoder {
	d := new(futuresDecoder)
	d.Decoder = scan.NewDecoder(d.translate)
	return d
}

func (d *futuresDecoder) Select(s venue.Selection) { d.selection = s }

func (d *futuresDecoder) translate(dst *event.List, root scan.Value, asked string) {
	if asked != "" {
		d.reply(dst, root, asked)
		return
	}
	switch data := payload(root); data.Get("e").String() {
	case "aggTrade":
		trade(dst, data, "a")
	case "trade":
		fill(dst, data)
	case "bookTicker":
		quote(dst, data, data.Get("E").Time())
	case "depthUpdate": // its ids jump, so it names the update before it
		update(dst, data, data.Get("pu").Uint())
	case "markPriceUpdate":
		markAndFunding(dst, data)
	case "forceOrder":
		liquidation(dst, data.Get("o"))
	}
}

// fill reads the undocumented stream of single fills, whose ids also count prints that were off the book.
func fill(dst *event.List, data scan.Value) {
	if kind := data.Get("X").String(); kind != "INSURANCE_FUND" && kind != "ADL" && kind != "NA" {
		trade(dst, data, "t")
		return
	}
	e := dst.Add(event.Trade, market.Trades, data.Get("s").Text())
	e.ID, e.Serial = data.Get("t").ID()
	e.Withheld = true
	data.Finish(dst)
}

func markAndFunding(dst *event.List, data scan.Value) {
	symbol, time, next := data.Get("s").Text(), data.Get("E").Time(), data.Get("T")
	dst.AddFigures(market.Marks, symbol, time, data.Get("p").Figure(), data.Get("i").OptionalPrice())
	data.Finish(dst)
	if next.String() == "0" { // a dated future, whose rate of 0 is none
		dst.AddAbsence(market.Funding, symbol)
	} else {
		dst.AddFigures(market.Funding, symbol, time, data.Get("r").Figure(), event.WholeFigure(next.Time()), event.Figure{})
	}
	data.Finish(dst)
}

// liquidation gives what the order has filled or, if that is nothing yet, what it is for.
func liquidation(dst *event.List, order scan.Value) {
	price, size := order.Get("ap").OptionalPrice(), order.Get("z").OptionalFigure()
	if !price.Given || size.Decimal.IsZero() {
		price, size = order.Get("p").Figure(), order.Get("q").Figure()
	}
	dst.AddFigures(market.Liquidations, order.Get("s").Text(), order.Get("T").Time(), order.Get("S").SideFigure("BUY", "SELL"), price, size)
	order.Finish(dst)
}

func (d *futuresDecoder) reply(dst *event.List, reply scan.Value, asked string) {
	switch address, err := url.Parse(asked); {
	case err != nil:
	case strings.HasSuffix(address.Path, openInterestPath):
		dst.AddFigures(market.OpenInterest, address.Query().Get("symbol"), reply.Get("time").Time(), reply.Get("openInterest").Figure())
		reply.Finish(dst)
	case strings.HasSuffix(address.Path, fundingInfoPath):
		d.intervals(dst, reply)
	default:
		snapshot(dst, reply, asked)
	}
}

func (d *futuresDecoder) intervals(dst *event.List, list scan.Value) {
	if !list.Array().IsArray() {
		return
	}
	adjusted := map[string]scan.Value{}
	for item := range list.Items() {
		adjusted[item.Get("symbol").String()] = item
	}
	for _, symbol := range slices.Sorted(maps.Keys(d.selection.Symbols)) {
		interval := event.WholeFigure(usualInterval)
		if item, found := adjusted[symbol]; found {
			interval = item.Get("fundingIntervalHours").OptionalCount(secondsPerHour)
		}
		dst.AddFigures(market.Funding, symbol, 0, event.Figure{}, event.Figure{}, interval)
		list.Finish(dst)
	}
}
