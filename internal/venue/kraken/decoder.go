package kraken

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

func newDecoder(venue.Options) venue.Decoder { return scan.NewDecoder(translate) }

func translate(dst *event.List, root scan.Value, _ string) {
	data, kind := root.Get("data"), root.Get("type").String()
	switch channel := root.Get("channel").String(); {
	case channel == "book":
		for item := range data.Array().Items() {
			book(dst, item, kind)
		}
	case channel == "ticker":
		for item := range data.Array().Items() {
			quote(dst, item)
		}
	case channel == "trade" && kind == "snapshot":
		lastTrade(dst, data)
	case channel == "trade":
		for item := range data.Array().Items() {
			trade(dst, item)
		}
	case channel == "status":
		status(dst, data.Index(0).Get("system").String())
	}
}

func isHalt(system string) bool {
	return system == "cancel_only" || system == "post_only" || system == "maintenance"
}

// status reads the state of the whole exchange, which comes on connecting and at each change.
func status(dst *event.List, system string) {
	if isHalt(system) {
		e := dst.Add(event.Halt, "", market.Any)
		e.Reason, e.Shut = "the exchange has stopped matching orders: "+system, system == "maintenance"
	} else if system == "online" || system == "limit_only" {
		dst.Add(event.Resume, "", market.Any)
	}
}

func trade(dst *event.List, data scan.Value) {
	e := dst.Add(event.Trade, market.Trades, data.Get("symbol").Text())
	e.ID, e.Serial = data.Get("trade_id").ID()
	e.Price, e.Size = data.Get("price").Decimal(), data.Get("qty").Decimal()
	e.Side = data.Get("side").Side("buy", "sell")
	e.Time = data.Get("timestamp").Time()
	data.Finish(dst)
}

// lastTrade reads a replay of one pair's earlier trades, which shows only where the count stands.
func lastTrade(dst *event.List, trades scan.Value) {
	if !trades.Index(0).Present() {
		return
	}
	e := dst.Add(event.LastTrade, market.Trades, trades.Index(0).Get("symbol").Text())
	for item := range trades.Items() {
		if _, serial := item.Get("trade_id").ID(); serial.Last >= e.Serial.Last {
			e.Serial = serial
		}
	}
	trades.Finish(dst)
}

func quote(dst *event.List, data scan.Value) {
	e := dst.Add(event.Quote, market.Quotes, data.Get("symbol").Text())
	e.Bid, e.Ask = best(data.Get("bid"), data.Get("bid_qty")), best(data.Get("ask"), data.Get("ask_qty"))
	e.Time = data.Get("timestamp").Time()
	data.Finish(dst)
}

// best reads a side of a quote, where 0 means that it is empty.
func best(price, size scan.Value) market.Level {
	if top := (market.Level{Price: price.Decimal(), Size: size.Decimal()}); !top.Price.IsZero() && !top.Size.IsZero() {
		return top
	}
	return market.Level{}
}

func book(dst *event.List, data scan.Value, kind string) {
	e := dst.Add(event.Book, market.Books, data.Get("symbol").Text())
	e.Snapshot = kind == "snapshot"
	e.Bids, e.Asks = levels(dst, data.Get("bids")), levels(dst, data.Get("asks"))
	e.Checksummed, e.Checksum = true, uint32(data.Get("checksum").Uint())
	e.Time = data.Get("timestamp").Time()
	data.Finish(dst)
}

// levels lets a side be absent, since the checksum shows whether it should have been.
func levels(dst *event.List, side scan.Value) []market.Level {
	if !side.Present() {
		return nil
	}
	return side.LevelsBy(dst, func(item scan.Value) market.Level {
		return market.Level{Price: item.Get("price").Decimal(), Size: item.Get("qty").Decimal()}
	})
}
