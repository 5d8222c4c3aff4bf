package deribit

import (
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// Funding is paid all the time, at a rate that is stated for eight hours.
const fundingSeconds = 8 * 3600

// These mark prints that the instrument's own book never showed.
var blockTrade, comboTrade = []string{"block"}, []string{"combo"}

func newDecoder(venue.Options) venue.Decoder { return scan.NewDecoder(translate) }

func translate(dst *event.List, root scan.Value, asked string) {
	if asked != "" {
		return
	}
	params := root.Get("params")
	kind, rest, _ := strings.Cut(params.Get("channel").String(), ".")
	symbol, interval, _ := strings.Cut(rest, ".")
	if strings.Contains(interval, ".") { // a grouped book, or the trades of a whole currency
		return
	}
	switch data := params.Get("data"); kind {
	case "trades":
		trades(dst, data, symbol)
	case "quote":
		e := dst.Add(event.Quote, market.Quotes, symbol)
		e.Bid, e.Ask = best(data, "best_bid_price", "best_bid_amount"), best(data, "best_ask_price", "best_ask_amount")
		e.Time = data.Get("timestamp").Time()
		data.Get("instrument_name").Text() // or anything would pass for an empty market
		data.Finish(dst)
	case "book":
		book(dst, data, symbol)
	case "ticker":
		ticker(dst, data, symbol)
	}
}

func trades(dst *event.List, data scan.Value, symbol string) {
	if !data.Array().IsArray() {
		dst.Add(event.Trade, market.Trades, symbol)
		data.Finish(dst)
	}
	for item := range data.Items() {
		trade(dst, item, symbol)
		forced := item.Get("liquidation").String()
		if strings.Contains(forced, "T") {
			liquidation(dst, item, symbol, item.Get("direction").SideFigure("buy", "sell"))
		}
		if strings.Contains(forced, "M") { // the direction is the taker's
			liquidation(dst, item, symbol, item.Get("direction").SideFigure("sell", "buy"))
		}
	}
}

func trade(dst *event.List, item scan.Value, symbol string) {
	e := dst.Add(event.Trade, market.Trades, symbol)
	_, e.Serial = item.Get("trade_seq").ID() // the id itself counts the trades of a whole currency
	e.ID = item.Get("trade_id").Text()
	e.Price, e.Size = item.Get("price").Decimal(), item.Get("amount").Decimal()
	e.Side, e.Time = item.Get("direction").Side("buy", "sell"), item.Get("timestamp").Time()
	if item.Get("block_trade_id").Present() {
		e.Conditions = blockTrade
	} else if item.Get("combo_id").Present() {
		e.Conditions = comboTrade
	}
	item.Finish(dst)
}

func liquidation(dst *event.List, trade scan.Value, symbol string, side event.Figure) {
	dst.AddFigures(market.Liquidations, symbol, trade.Get("timestamp").Time(), side, trade.Get("price").Figure(), trade.Get("amount").Figure())
	trade.Finish(dst)
}

// best reads a side that is null or 0 when empty.
func best(data scan.Value, price, size string) (level market.Level) {
	if level.Price = data.Get(price).DecimalOrZero(); !level.Price.IsZero() {
		level.Size = data.Get(size).Decimal()
	}
	return level
}

func book(dst *event.List, data scan.Value, symbol string) {
	e, kind := dst.Add(event.Book, market.Books, symbol), data.Get("type").String()
	e.Sequenced, e.Seq = true, data.Get("change_id").Uint()
	prev := data.Get("prev_change_id")
	if e.Snapshot = kind == "snapshot" || kind == "" && !prev.Present(); !e.Snapshot { // old frames have no type
		e.Prev = prev.Uint()
	}
	e.Bids, e.Asks = data.Get("bids").LevelsBy(dst, change), data.Get("asks").LevelsBy(dst, change)
	e.Time = data.Get("timestamp").Time()
	data.Finish(dst)
}

// change reads [action, price, amount].
func change(item scan.Value) market.Level {
	level := market.Level{Price: item.Index(1).Decimal()}
	if item.Index(0).String() != "delete" {
		level.Size = item.Index(2).Decimal()
	}
	return level
}

func ticker(dst *event.List, data scan.Value, symbol string) {
	time := data.Get("timestamp").Time()
	dst.AddFigures(market.Marks, symbol, time, data.Get("mark_price").Figure(), data.Get("index_price").OptionalPrice())
	data.Finish(dst)
	if rate := data.Get("current_funding"); rate.Present() { // funding_8h is what has been paid
		dst.AddFigures(market.Funding, symbol, time, rate.Figure(), event.Figure{}, event.WholeFigure(fundingSeconds))
	} else {
		dst.AddAbsence(market.Funding, symbol)
	}
	data.Finish(dst)
	if size := data.Get("open_interest"); size.Present() {
		dst.AddFigures(market.OpenInterest, symbol, time, size.Figure())
	} else {
		dst.AddAbsence(market.OpenInterest, symbol)
	}
	data.Finish(dst)
}
