package coinbase

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

func newDecoder(venue.Options) venue.Decoder { return scan.NewDecoder(translate) }

func translate(dst *event.List, root scan.Value, _ string) {
	switch root.Get("type").String() {
	case "l2update":
		update(dst, root)
	case "match":
		trade(dst, root, root.Get("product_id").Text())
	case "snapshot":
		snapshot(dst, root)
	case "last_match": // from before the subscription
		lastTrade(dst, root, root.Get("trade_id"))
	case "heartbeat":
		lastTrade(dst, root, root.Get("last_trade_id"))
	}
}

func trade(dst *event.List, data scan.Value, symbol string) {
	e := dst.Add(event.Trade, market.Trades, symbol)
	e.ID, e.Serial = data.Get("trade_id").ID()
	e.Price, e.Size = data.Get("price").Decimal(), data.Get("size").Decimal()
	e.Side = data.Get("side").Side("sell", "buy") // the side is the maker's
	e.Time = data.Get("time").Time()
	data.Finish(dst)
}

// lastTrade passes over a frame that names no trade, since nothing is lost with it.
func lastTrade(dst *event.List, data, id scan.Value) {
	symbol := data.Get("product_id").String()
	if symbol == "" || id.String() == "" || id.String() == "0" {
		return
	}
	e := dst.Add(event.LastTrade, market.Trades, symbol)
	_, e.Serial = id.ID()
	data.Finish(dst)
}

func snapshot(dst *event.List, data scan.Value) {
	e := dst.Add(event.Book, market.Books, data.Get("product_id").Text())
	e.Snapshot = true
	e.Bids, e.Asks = data.Get("bids").Levels(dst), data.Get("asks").Levels(dst)
	e.Time = data.Get("time").Time()
	data.Finish(dst)
}

func update(dst *event.List, data scan.Value) {
	e := dst.Add(event.Book, market.Books, data.Get("product_id").Text())
	changes := data.Get("changes").Array()
	e.Bids, e.Asks = changesTo(dst, changes, "buy"), changesTo(dst, changes, "sell")
	e.Time = data.Get("time").Time()
	data.Finish(dst)
}

// changesTo picks one side's levels from a list of [side, price, size].
func changesTo(dst *event.List, changes scan.Value, side string) []market.Level {
	start := len(dst.Levels)
	for change := range changes.Items() {
		switch named := change.Index(0); named.String() {
		case side:
			dst.Levels = append(dst.Levels, market.Level{Price: change.Index(1).Decimal(), Size: change.Index(2).Decimal()})
		case "buy", "sell":
		default:
			named.Fail("buy or sell")
			return nil
		}
	}
	return dst.LevelsFrom(start)
}
