package venuetest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

// A PastTrade is a row of a page of trades. Serial is its place in its symbol's count.
type PastTrade struct {
	Serial          int64
	ID, Price, Size string
	Buy             bool
	Time            time.Time
}

// Side returns one of the words, by the taker's side.
func (t PastTrade) Side(buy, sell string) string {
	if t.Buy {
		return buy
	}
	return sell
}

// A Tape is a symbol's trades, with the serials from Oldest to Newest.
type Tape struct {
	Oldest, Newest int64
	At             func(serial int64) PastTrade
}

func (t Tape) firstFrom(at time.Time) int64 {
	return t.Oldest + int64(sort.Search(int(t.Newest-t.Oldest+1), func(i int) bool { return !t.At(t.Oldest + int64(i)).Time.Before(at) }))
}

// A PageRequest asks one of the venues for past trades.
type PageRequest struct {
	// Symbol is as the request spells it.
	Symbol string
	query  url.Values
	api    *pageAPI
}

type pageAPI struct {
	path *regexp.Regexp
	// span returns the serials of the page, which may reach past the tape's.
	span        func(PageRequest, Tape) (first, last int64)
	newestFirst bool
	// reply has a %s for the rows.
	reply string
	row   func(PastTrade) string
}

// limit returns the size of the page, given the key that sets it, its default and its most.
func (p PageRequest) limit(key string, usual, most int64) int64 {
	return min(cmp.Or(p.number(key), usual), most)
}

func (p PageRequest) number(key string) int64 {
	n, _ := strconv.ParseInt(p.query.Get(key), 10, 64) // 0 stands for none
	return n
}

func fromID(p PageRequest, _ Tape) (first, last int64) {
	return p.number("fromId"), p.number("fromId") + p.limit("limit", 500, 1000) - 1
}

func olderThanAfter(most int64) func(PageRequest, Tape) (first, last int64) {
	return func(p PageRequest, t Tape) (first, last int64) {
		last = min(p.number("after")-1, t.Newest)
		return last - p.limit("limit", 100, most) + 1, last
	}
}

var pageAPIs = []*pageAPI{
	{path: regexp.MustCompile(`^/api/v3/historicalTrades$`), span: fromID, reply: "[%s]", row: func(t PastTrade) string {
		return fmt.Sprintf(`{"id":%s,"price":%q,"qty":%q,"time":%d,"isBuyerMaker":%t}`, t.ID, t.Price, t.Size, t.Time.UnixMilli(), !t.Buy)
	}},
	{path: regexp.MustCompile(`^/fapi/v1/aggTrades$`), span: fromID, reply: "[%s]", row: func(t PastTrade) string {
		return fmt.Sprintf(`{"a":%s,"p":%q,"q":%q,"f":1,"l":1,"T":%d,"m":%t}`, t.ID, t.Price, t.Size, t.Time.UnixMilli(), !t.Buy)
	}},
	{path: regexp.MustCompile(`^/products/(.+)/trades$`), span: olderThanAfter(1000), newestFirst: true, reply: "[%s]", row: func(t PastTrade) string {
		return fmt.Sprintf(`{"time":%q,"trade_id":%s,"price":%q,"size":%q,"side":%q}`, t.Time.Format(time.RFC3339Nano), t.ID, t.Price, t.Size, t.Side("sell", "buy"))
	}},
	{
		path: regexp.MustCompile(`^/api/v5/market/history-trades$`), span: olderThanAfter(100), newestFirst: true, reply: `{"code":"0","msg":"","data":[%s]}`,
		row: func(t PastTrade) string {
			return fmt.Sprintf(`{"tradeId":%q,"px":%q,"sz":%q,"side":%q,"ts":"%d"}`, t.ID, t.Price, t.Size, t.Side("buy", "sell"), t.Time.UnixMilli())
		},
	},
	{
		path: regexp.MustCompile(`^/0/public/Trades$`), reply: `{"error":[],"result":{"last":"1","XPAIR":[%s]}}`,
		span: func(p PageRequest, t Tape) (first, last int64) {
			size := p.limit("count", 1000, 1000)
			if first = t.Newest - size + 1; p.query.Has("since") {
				first = t.firstFrom(time.Unix(0, p.number("since")+1))
			}
			return first, first + size - 1
		},
		row: func(t PastTrade) string {
			return fmt.Sprintf(`[%q,%q,%d.%07d,%q,"l","",%s]`, t.Price, t.Size, t.Time.Unix(), t.Time.Nanosecond()/100, t.Side("b", "s"), t.ID)
		},
	},
	{
		path: regexp.MustCompile(`^/api/v2/public/get_last_trades_by_instrument$`), reply: `{"jsonrpc":"2.0","result":{"trades":[%s],"has_more":false}}`,
		span: func(p PageRequest, t Tape) (first, last int64) {
			if first, last = p.number("start_seq"), p.number("end_seq"); last == 0 {
				first, last = t.firstFrom(time.UnixMilli(p.number("start_timestamp"))), t.firstFrom(time.UnixMilli(p.number("end_timestamp")+1))-1
			}
			return first, min(last, first+p.limit("count", 10, 1000)-1)
		},
		row: func(t PastTrade) string {
			return fmt.Sprintf(`{"trade_seq":%d,"trade_id":%q,"price":%s,"amount":%s,"direction":%q,"timestamp":%d}`,
				t.Serial, t.ID, t.Price, t.Size, t.Side("buy", "sell"), t.Time.UnixMilli())
		},
	},
	{
		path: regexp.MustCompile(`^/v5/market/recent-trade$`), newestFirst: true, reply: `{"retCode":0,"retMsg":"OK","result":{"list":[%s]}}`,
		span: func(p PageRequest, t Tape) (first, last int64) {
			if p.query.Get("category") == "spot" {
				return t.Newest - p.limit("limit", 60, 60) + 1, t.Newest
			}
			return t.Newest - p.limit("limit", 500, 1000) + 1, t.Newest
		},
		row: func(t PastTrade) string {
			return fmt.Sprintf(`{"execId":%q,"price":%q,"size":%q,"side":%q,"time":"%d","isBlockTrade":false}`, t.ID, t.Price, t.Size, t.Side("Buy", "Sell"), t.Time.UnixMilli())
		},
	},
}

// ReadPageRequest reports false for a request of another kind.
func ReadPageRequest(r *http.Request) (PageRequest, bool) {
	for _, api := range pageAPIs {
		if match := api.path.FindStringSubmatch(r.URL.Path); match != nil {
			q := r.URL.Query()
			return PageRequest{cmp.Or(q.Get("symbol"), q.Get("instId"), q.Get("pair"), q.Get("instrument_name"), match[len(match)-1]), q, api}, true
		}
	}
	return PageRequest{}, false
}

// Rows returns what the venue would answer with, oldest first.
func (p PageRequest) Rows(t Tape) (rows []PastTrade) {
	first, last := p.api.span(p, t)
	for serial := max(first, t.Oldest); serial <= min(last, t.Newest); serial++ {
		rows = append(rows, t.At(serial))
	}
	return rows
}

// Reply returns the rows in the venue's form and order.
func (p PageRequest) Reply(rows []PastTrade) string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = p.api.row(row)
	}
	if p.api.newestFirst {
		slices.Reverse(texts)
	}
	return fmt.Sprintf(p.api.reply, strings.Join(texts, ","))
}
