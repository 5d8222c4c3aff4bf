package bybit

import (
	"cmp"
	"net/url"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// There is only one page, of the newest trades.
var pages = &venue.TradePages{Request: requestPage, Read: scan.PageReader(readPage)}

func requestPage(stream, symbol string, _ venue.Span) venue.Request {
	query := url.Values{"category": {category(stream)}, "symbol": {symbol}, "limit": {"1000"}}
	if category(stream) == "spot" {
		query.Set("limit", "60")
	}
	return venue.Request{Path: "/v5/market/recent-trade?" + query.Encode(), Weight: 1}
}

func readPage(dst *event.List, root scan.Value, symbol string) {
	if root.Get("retCode").String() != "0" {
		root.Get("retMsg").Fail("a reply with the retCode 0")
		return
	}
	for row := range root.Get("result").Get("list").Array().Items() {
		e := dst.Add(event.Trade, market.Trades, cmp.Or(row.Get("symbol").String(), symbol))
		e.ID = row.Get("execId").Text()
		e.Price, e.Size = row.Get("price").Decimal(), row.Get("size").Decimal()
		e.Side, e.Time = row.Get("side").Side("Buy", "Sell"), row.Get("time").Time()
		e.Conditions = conditions(row.Get("isBlockTrade"), row.Get("isRPITrade"))
		row.Finish(dst)
	}
}
