package okx

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const pageSize = 100

// Pages go back in time: "after" means older. A row is one fill, where the stream may merge several.
var pages = &venue.TradePages{
	Request: func(_, symbol string, span venue.Span) venue.Request {
		query := fmt.Sprintf("?instId=%s&after=%d&limit=%d", url.QueryEscape(symbol), span.To+1, span.Limit(pageSize))
		return venue.Request{Path: "/api/v5/market/history-trades" + query, Weight: 1}
	},
	Read: scan.PageReader(func(dst *event.List, root scan.Value, symbol string) {
		if root.Get("code").String() != "0" {
			root.Get("msg").Fail("a reply with the code 0")
			return
		}
		for row := range root.Get("data").Array().Items() {
			trade(dst.Add(event.Trade, market.Trades, cmp.Or(row.Get("instId").String(), symbol)), row)
			row.Finish(dst)
		}
	}),
}
