package binance

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// layouts are those of spot's trades and quotes, which are most of its frames.
var layouts = []scan.Layout{
	scan.NewLayout(`{"stream":"%","data":{"e":"trade","E":%,"s":"%","t":%,"p":"%","q":"%","T":%,"m":%,"M":%}}`, func(dst *event.List, values scan.Slots) {
		const symbol, id, price, size, time, buyerMade = 2, 3, 4, 5, 6, 7
		e := dst.Add(event.Trade, market.Trades, values.At(symbol).Text())
		e.ID, e.Serial = values.At(id).ID()
		e.Price, e.Size = values.At(price).Decimal(), values.At(size).Decimal()
		e.Side, e.Time = values.At(buyerMade).Side("false", "true"), values.At(time).Time()
	}),
	scan.NewLayout(`{"stream":"%","data":{"u":%,"s":"%","b":"%","B":"%","a":"%","A":"%"}}`, func(dst *event.List, values scan.Slots) {
		const id, symbol, bid, bidSize, ask, askSize = 1, 2, 3, 4, 5, 6
		e := dst.Add(event.Quote, market.Quotes, values.At(symbol).Text())
		e.Sequenced, e.Seq = true, values.At(id).Uint()
		e.Bid.Price, e.Bid.Size = values.At(bid).Decimal(), values.At(bidSize).Decimal()
		e.Ask.Price, e.Ask.Size = values.At(ask).Decimal(), values.At(askSize).Decimal()
	}),
}
