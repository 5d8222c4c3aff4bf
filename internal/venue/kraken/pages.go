package kraken

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// Pages go forward by time. Without one, the page has the newest trades.
var pages = &venue.TradePages{Request: requestPage, Read: scan.PageReader(readPage)}

func requestPage(_, symbol string, span venue.Span) venue.Request {
	base, quote, _ := strings.Cut(symbol, "/")
	query := url.Values{"pair": {restCode(base) + restCode(quote)}, "count": {"1000"}}
	if span.Since > 0 {
		query.Set("since", strconv.FormatInt(span.Since, 10))
	}
	if tokenizedStock.MatchString(symbol) {
		query.Set("asset_class", "tokenized_asset")
	}
	return venue.Request{Path: "/0/public/Trades?" + query.Encode(), Weight: 1}
}

func restCode(code string) string {
	for old, current := range oldCodes {
		if code == current {
			return old
		}
	}
	return code
}

func readPage(dst *event.List, root scan.Value, symbol string) {
	const price, size, time, side, id = 0, 1, 2, 3, 6
	rows := root.Get("result").FirstArray() // its key is yet another name of the pair
	if !rows.IsArray() {
		root.Get("error").Index(0).Fail("a reply with trades")
	}
	for row := range rows.Items() {
		e := dst.Add(event.Trade, market.Trades, symbol)
		e.ID, e.Serial = row.Index(id).ID()
		e.Price, e.Size = row.Index(price).Decimal(), row.Index(size).Decimal()
		e.Side, e.Time = row.Index(side).Side("b", "s"), row.Index(time).Time()
		row.Finish(dst)
	}
}
