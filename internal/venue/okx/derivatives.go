package okx

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const (
	markChannel         = "mark-price"
	indexChannel        = "index-tickers"
	fundingChannel      = "funding-rate"
	openInterestChannel = "open-interest"
	liquidationChannel  = "liquidation-orders"
)

// These are sent at least this often, even if unchanged.
const markEvery, indexEvery, fundingEvery = 10 * time.Second, time.Minute, 90 * time.Second

// indexOf returns the index that an instrument follows, such as BTC-USD for BTC-USD_UM-SWAP.
func indexOf(symbol string) string {
	base, rest, _ := strings.Cut(symbol, "-")
	if end := strings.IndexAny(rest, "-_"); end >= 0 {
		rest = rest[:end]
	}
	return base + "-" + rest
}

// typeOf returns OKX's word for the kind of an instrument that can be liquidated.
func typeOf(symbol string) string {
	switch parts := strings.Count(symbol, "-") + 1; {
	case strings.HasSuffix(symbol, "-SWAP"):
		return "SWAP"
	case parts == 2:
		return "MARGIN"
	case parts == 3:
		return "FUTURES"
	}
	return "OPTION"
}

// A mark is put together from two channels.
type mark struct {
	Price stamped `json:"price"`
	Index stamped `json:"index"`
}

type stamped struct {
	Figure event.Figure `json:"figure"`
	Time   int64        `json:"time"`
}

// asOf returns the figure unless its channel has missed three of its turns by then.
func (s stamped) asOf(now int64, every time.Duration) event.Figure {
	if s.Time != 0 && now-s.Time > 3*int64(every) {
		return event.Figure{}
	}
	return s.Figure
}

// Select finds the symbols that follow each index.
func (d *decoder) Select(s venue.Selection) {
	d.Memory.Select(s)
	d.followers = map[string][]string{}
	for _, symbol := range slices.Sorted(maps.Keys(s.Symbols)) {
		d.followers[indexOf(symbol)] = append(d.followers[indexOf(symbol)], symbol)
	}
}

// derivative reads the channels that are not trades, quotes or books.
func (d *decoder) derivative(dst *event.List, name string, data scan.Value) {
	var read func(*decoder, *event.List, scan.Value)
	switch name {
	case markChannel:
		read = (*decoder).markPrice
	case indexChannel:
		read = (*decoder).indexPrice
	case fundingChannel:
		read = (*decoder).funding
	case openInterestChannel:
		read = (*decoder).openInterest
	case liquidationChannel:
		read = (*decoder).liquidations
	default:
		return
	}
	for item := range data.Array().Items() {
		read(d, dst, item)
	}
}

func (d *decoder) markPrice(dst *event.List, item scan.Value) {
	symbol := item.Get("instId").Text()
	held := d.Hold(symbol)
	held.Price = stamped{item.Get("markPx").Figure(), item.Get("ts").Time()}
	held.add(dst, symbol)
	if item.Fault() != nil {
		held.Price = stamped{}
	}
	item.Finish(dst)
}

func (d *decoder) indexPrice(dst *event.List, item scan.Value) {
	index := stamped{item.Get("idxPx").OptionalPrice(), item.Get("ts").Time()}
	for _, symbol := range d.followers[item.Get("instId").String()] {
		held := d.Hold(symbol)
		if held.Index = index; held.Price.asOf(index.Time, markEvery).Given {
			held.add(dst, symbol)
			item.Finish(dst)
		}
	}
}

func (m *mark) add(dst *event.List, symbol string) {
	now := max(m.Price.Time, m.Index.Time)
	dst.AddFigures(market.Marks, symbol, now, m.Price.Figure, m.Index.asOf(now, indexEvery))
}

// funding is due at fundingTime. What OKX calls nextFundingTime is the one after that.
func (*decoder) funding(dst *event.List, item scan.Value) {
	symbol, rate := item.Get("instId").Text(), item.Get("fundingRate").OptionalFigure()
	due, following := item.Get("fundingTime").Time(), item.Get("nextFundingTime").Time()
	var seconds int64
	if due != 0 && following > due {
		seconds = (following - due) / int64(time.Second)
	}
	if rate.Given {
		dst.AddFigures(market.Funding, symbol, item.Get("ts").Time(), rate, event.WholeFigure(due), event.WholeFigure(seconds))
	} else {
		dst.AddAbsence(market.Funding, symbol)
	}
	item.Finish(dst)
}

func (*decoder) openInterest(dst *event.List, item scan.Value) {
	dst.AddFigures(market.OpenInterest, item.Get("instId").Text(), item.Get("ts").Time(), item.Get("oi").Figure())
	item.Finish(dst)
}

// liquidations come for every instrument of a type.
func (d *decoder) liquidations(dst *event.List, item scan.Value) {
	symbol := item.Get("instId").Text()
	if !d.Serves(symbol) {
		return
	}
	for order := range item.Get("details").Array().Items() {
		side := order.Get("side").SideFigure("buy", "sell")
		dst.AddFigures(market.Liquidations, symbol, order.Get("ts").Time(), side, order.Get("bkPx").Figure(), order.Get("sz").Figure())
		order.Finish(dst)
	}
}
