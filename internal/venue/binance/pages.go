package binance

import (
	"fmt"
	"net/url"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const pageSize = 1000

// rowKeys name the fields of a past trade.
type rowKeys struct{ id, price, size, time, buyerMade string }

// Each market's stream has ids of its own kind: single fills on spot, and aggregates on futures.
var (
	spotPages    = pagesAt("/api/v3/historicalTrades", 25, rowKeys{"id", "price", "qty", "time", "isBuyerMaker"})
	futuresPages = pagesAt("/fapi/v1/aggTrades", 20, rowKeys{"a", "p", "q", "T", "m"})
)

func pagesAt(path string, weight int, keys rowKeys) *venue.TradePages {
	return &venue.TradePages{
		Request: func(_, symbol string, span venue.Span) venue.Request {
			query := fmt.Sprintf("?symbol=%s&fromId=%d&limit=%d", url.QueryEscape(symbol), span.From, span.Limit(pageSize))
			return venue.Request{Path: path + query, Weight: weight}
		},
		Read: scan.PageReader(func(dst *event.List, rows scan.Value, symbol string) {
			for row := range rows.Array().Items() {
				e := dst.Add(event.Trade, market.Trades, symbol)
				e.ID, e.Serial = row.Get(keys.id).ID()
				e.Price, e.Size = row.Get(keys.price).Decimal(), row.Get(keys.size).Decimal()
				e.Side, e.Time = row.Get(keys.buyerMade).Side("false", "true"), row.Get(keys.time).Time()
				row.Finish(dst)
			}
		}),
	}
}
