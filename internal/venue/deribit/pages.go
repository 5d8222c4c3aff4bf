package deribit

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
)

var pages = &venue.TradePages{Request: requestPage, Read: scan.PageReader(readPage), SerialsApart: true}

func requestPage(_, symbol string, span venue.Span) venue.Request {
	bounds := fmt.Sprintf("start_seq=%d&end_seq=%d", span.From, span.To)
	if span.To == 0 {
		since := time.Unix(0, span.Since)
		bounds = fmt.Sprintf("start_timestamp=%d&end_timestamp=%d", since.UnixMilli(), since.Add(time.Minute).UnixMilli())
	}
	query := fmt.Sprintf("?instrument_name=%s&%s&count=1000&sorting=asc", url.QueryEscape(symbol), bounds)
	return venue.Request{Path: "/api/v2/public/get_last_trades_by_instrument" + query, Weight: 1}
}

func readPage(dst *event.List, root scan.Value, symbol string) {
	if problem := root.Get("error"); problem.Present() {
		problem.Get("message").Fail("a reply with no error")
		return
	}
	for row := range root.Get("result").Get("trades").Array().Items() {
		trade(dst, row, cmp.Or(row.Get("instrument_name").String(), symbol))
	}
}
