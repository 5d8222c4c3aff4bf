package chaos

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"
)

// A Dialect is a real venue's protocol, and what that protocol lets a reader detect.
type Dialect struct {
	name  string
	depth int
	// countsTrades means that trade ids show a loss, and numbered that books and quotes carry
	// numbers that show an old one. A checksum shows a wrong size in a book.
	countsTrades, numbered, checksummed bool
	// sendsWhole means that each frame of a book is a snapshot.
	sendsWhole bool
	// suffix takes the place of -USD in its symbols, unless it is nil.
	suffix *string
	// ownPath is left off a mock's URL, where tickd chooses the path.
	ownPath string
	// greets means that a subscription is answered with the present quote or book, or is refused.
	greets bool
	// leaving is the notice of a shutdown, if there is one.
	leaving string

	tradeID func(n int64) string
	encode  func(update) string
	// replay, if set, gives the frame of old trades that answers a subscription.
	replay func(...update) string
	// answer returns the replies to a request. It calls change for each topic, which reports
	// whether the venue lists it.
	answer func(r *request, change func(t topic, subscribe bool) bool) []string
}

// The dialects, which between them take each of the validator's paths for trades with ids.
var (
	Binance = &Dialect{
		name: "binance", depth: wholeBook, countsTrades: true, numbered: true,
		leaving: `{"stream":"!serverShutdown","data":{"e":"serverShutdown"}}`,
		tradeID: countedID, encode: binanceFrame, answer: binanceAnswer,
	}
	Kraken = &Dialect{
		name: "kraken", depth: 10, countsTrades: true, checksummed: true, greets: true,
		tradeID: countedID, encode: krakenFrame, answer: krakenAnswer,
	}
	Bybit = &Dialect{
		name: "bybit", depth: wholeBook, numbered: true, greets: true,
		tradeID: uniqueID, encode: bybitFrame, answer: bybitAnswer,
	}
)

// A topic's symbol is canonical, as in BTC-USD.
type topic struct {
	channel channel
	symbol  string
}

// An update is the content of one frame of data.
type update struct {
	topic
	n        int64
	time     time.Time
	trade    trade
	snapshot bool
	// levels are those sent, and after is the book that they should leave.
	levels, after book
}

// A request has the fields of every dialect.
type request struct {
	Method, Op string
	ID         int
	ReqID      any `json:"req_id"`
	Params     any
	Args       []string

	Subscription struct{ Type, Coin string }
}

func countedID(n int64) string { return strconv.FormatInt(n, 10) }

func uniqueID(n int64) string { return fmt.Sprintf("%08x-%d", uint32(n)*2654435761, n) }

// tradeNumber undoes countedID and uniqueID, and gives 0 for anything else.
func tradeNumber(id string) int64 {
	n, _ := strconv.ParseInt(id[strings.LastIndex(id, "-")+1:], 10, 64)
	return n
}

func joined(symbol string) string { return strings.Replace(symbol, "-", "", 1) }

func unjoined(symbol string) string {
	return strings.TrimSuffix(strings.ToUpper(symbol), "USD") + "-USD"
}

func list(levels []level, format string) string {
	items := make([]string, len(levels))
	for i, l := range levels {
		price, size := l.text()
		items[i] = fmt.Sprintf(format, price, size)
	}
	return "[" + strings.Join(items, ",") + "]"
}

func pairs(levels []level) string { return list(levels, "[%q,%q]") }

func (t trade) side(buy, sell string) string {
	if t.buy {
		return buy
	}
	return sell
}

var binanceChannels = map[string]channel{
	"trade": trades, "aggTrade": trades, "bookTicker": quotes, "depth@100ms": books, "markPrice@1s": marks, "forceOrder": liquidations,
}

// binanceIDs is how many update ids each change of a book takes.
const binanceIDs = 3

func binanceFrame(u update) string {
	symbol, at := joined(u.symbol), u.time.UnixMilli()
	wrap := func(stream, format string, args ...any) string {
		return fmt.Sprintf(`{"stream":"%s@%s","data":%s}`, strings.ToLower(symbol), stream, fmt.Sprintf(format, args...))
	}
	switch {
	case u.channel == trades:
		price, size := u.trade.text()
		return wrap("trade", `{"e":"trade","E":%d,"s":%q,"t":%d,"p":%q,"q":%q,"T":%d,"m":%t}`, at, symbol, u.n, price, size, at, !u.trade.buy)
	case u.channel == quotes:
		bid, bidSize := u.levels[0][0].text()
		ask, askSize := u.levels[1][0].text()
		return wrap("bookTicker", `{"u":%d,"s":%q,"b":%q,"B":%q,"a":%q,"A":%q}`, u.n*binanceIDs, symbol, bid, bidSize, ask, askSize)
	case u.snapshot:
		return fmt.Sprintf(`{"lastUpdateId":%d,"bids":%s,"asks":%s}`, u.n*binanceIDs, pairs(u.levels[0]), pairs(u.levels[1]))
	}
	return wrap("depth@100ms", `{"e":"depthUpdate","E":%d,"s":%q,"U":%d,"u":%d,"b":%s,"a":%s}`,
		at, symbol, (u.n-1)*binanceIDs+1, u.n*binanceIDs, pairs(u.levels[0]), pairs(u.levels[1]))
}

func binanceAnswer(r *request, change func(topic, bool) bool) []string {
	streams, _ := r.Params.([]any)
	for _, stream := range streams {
		symbol, name, _ := strings.Cut(fmt.Sprint(stream), "@")
		change(topic{binanceChannels[name], unjoined(symbol)}, r.Method == "SUBSCRIBE")
	}
	return []string{fmt.Sprintf(`{"result":null,"id":%d}`, r.ID)}
}

var krakenChannels = map[any]channel{"trade": trades, "ticker": quotes, "book": books}

func krakenFrame(u update) string {
	wrap := func(name, format string, args ...any) string {
		kind := "update"
		if u.snapshot {
			kind = "snapshot"
		}
		return fmt.Sprintf(`{"channel":%q,"type":%q,"data":[{"symbol":%q,%s,"timestamp":%q}]}`,
			name, kind, strings.Replace(u.symbol, "-", "/", 1), fmt.Sprintf(format, args...), u.time.Format(time.RFC3339Nano))
	}
	switch u.channel {
	case trades:
		price, size := u.trade.text()
		return wrap("trade", `"side":%q,"price":%s,"qty":%s,"trade_id":%d`, u.trade.side("buy", "sell"), price, size, u.n)
	case quotes:
		bid, bidSize := u.levels[0][0].text()
		ask, askSize := u.levels[1][0].text()
		return wrap("ticker", `"bid":%s,"bid_qty":%s,"ask":%s,"ask_qty":%s`, bid, bidSize, ask, askSize)
	}
	var digits []byte
	for _, side := range [...][]level{u.after[1], u.after[0]} {
		for _, l := range side {
			digits = fmt.Appendf(digits, "%d%d", l.price, l.size)
		}
	}
	const item = `{"price":%s,"qty":%s}`
	return wrap("book", `"bids":%s,"asks":%s,"checksum":%d`, list(u.levels[0], item), list(u.levels[1], item), crc32.ChecksumIEEE(digits))
}

func krakenAnswer(r *request, change func(topic, bool) bool) (replies []string) {
	if r.Method == "ping" {
		return []string{`{"method":"pong"}`}
	}
	params, _ := r.Params.(map[string]any)
	symbols, _ := params["symbol"].([]any)
	for _, symbol := range symbols {
		outcome := fmt.Sprintf(`"success":true,"result":{"channel":%q,"symbol":%q}`, params["channel"], symbol)
		if !change(topic{krakenChannels[params["channel"]], strings.Replace(fmt.Sprint(symbol), "/", "-", 1)}, r.Method == "subscribe") {
			outcome = fmt.Sprintf(`"success":false,"error":"Currency pair not supported","symbol":%q`, symbol)
		}
		replies = append(replies, fmt.Sprintf(`{"method":%q,"req_id":%v,%s}`, r.Method, r.ReqID, outcome))
	}
	return replies
}

var bybitChannels = map[string]channel{"publicTrade": trades, "orderbook.1": quotes, "orderbook.200": books}

func bybitFrame(u update) string {
	symbol, at := joined(u.symbol), u.time.UnixMilli()
	if u.channel == trades {
		price, size := u.trade.text()
		return fmt.Sprintf(`{"topic":"publicTrade.%s","type":"snapshot","ts":%d,"data":[{"i":%q,"T":%d,"p":%q,"v":%q,"S":%q,"s":%q}]}`,
			symbol, at, uniqueID(u.n), at, price, size, u.trade.side("Buy", "Sell"), symbol)
	}
	depth, kind := 200, "snapshot"
	if u.channel == quotes {
		depth = 1
	} else if !u.snapshot {
		kind = "delta"
	}
	return fmt.Sprintf(`{"topic":"orderbook.%d.%s","type":%q,"ts":%d,"data":{"s":%q,"b":%s,"a":%s,"u":%d}}`,
		depth, symbol, kind, at, symbol, pairs(u.levels[0]), pairs(u.levels[1]), u.n)
}

func bybitAnswer(r *request, change func(topic, bool) bool) []string {
	if r.Op == "ping" {
		return []string{`{"success":true,"ret_msg":"pong","op":"ping"}`}
	}
	var refused []string
	for _, name := range r.Args {
		dot := max(0, strings.LastIndex(name, "."))
		if !change(topic{bybitChannels[name[:dot]], unjoined(strings.TrimPrefix(name[dot:], "."))}, r.Op == "subscribe") {
			refused = append(refused, name)
		}
	}
	words := ""
	if len(refused) > 0 {
		words = "Invalid symbol :[" + strings.Join(refused, ",") + "]"
	}
	return []string{fmt.Sprintf(`{"success":%t,"ret_msg":%q,"req_id":%q,"op":%q}`, words == "", words, r.ReqID, r.Op)}
}
