package coinbase

import (
	"fmt"
	"net/url"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
)

const pageSize = 1000

// Pages go back in time: "after" means older.
var pages = &venue.TradePages{
	Request: func(_, symbol string, span venue.Span) venue.Request {
		return venue.Request{Path: fmt.Sprintf("/products/%s/trades?after=%d&limit=%d", url.PathEscape(symbol), span.To+1, span.Limit(pageSize)), Weight: 1}
	},
	Read: scan.PageReader(func(dst *event.List, rows scan.Value, symbol string) {
		for row := range rows.Array().Items() {
			trade(dst, row, symbol)
		}
	}),
}
