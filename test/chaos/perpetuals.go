package chaos

import (
	"encoding/json"
	"fmt"
	"strings"
)

// replayed is how many old trades Hyperliquid's mock answers a subscription with.
const replayed = 30

// The dialects of perpetuals.
var (
	BinanceFutures = &Dialect{
		name: "binance-futures", depth: wholeBook, countsTrades: true, numbered: true, ownPath: "/stream",
		tradeID: countedID, encode: futuresFrame, answer: binanceAnswer,
	}
	Deribit = &Dialect{
		name: "deribit", depth: wholeBook, countsTrades: true, greets: true, suffix: new("-PERPETUAL"),
		tradeID: uniqueID, encode: deribitFrame, answer: deribitAnswer,
	}
	Hyperliquid = &Dialect{
		name: "hyperliquid", depth: wholeBook, greets: true, sendsWhole: true, suffix: new(""),
		tradeID: countedID, encode: hyperliquidFrame, replay: hyperliquidTrades, answer: hyperliquidAnswer,
	}
)

func coinOf(symbol string) string { return strings.TrimSuffix(symbol, "-USD") }

// spell returns a listing's symbol as the feed's config and streams have it.
func (d *Dialect) spell(symbol string) string {
	if d.suffix == nil {
		return symbol
	}
	return coinOf(symbol) + *d.suffix
}

func (d *Dialect) spelled(symbols []string) (all []string) {
	for _, symbol := range symbols {
		all = append(all, d.spell(symbol))
	}
	return all
}

func (u update) mark() (price, index string) {
	_, price = u.levels[0][0].text()
	_, index = u.levels[1][0].text()
	return price, index
}

func futuresFrame(u update) string {
	symbol, at := joined(u.symbol), u.time.UnixMilli()
	wrap := func(kind, format string, args ...any) string {
		return fmt.Sprintf(`{"stream":"%s@%s","data":{"e":%[2]q,"E":%d,"s":%q,%s}}`, strings.ToLower(symbol), kind, at, symbol, fmt.Sprintf(format, args...))
	}
	switch price, size := u.trade.text(); {
	case u.channel == trades:
		return wrap("aggTrade", `"a":%d,"p":%q,"q":%q,"T":%d,"m":%t`, u.n, price, size, at, !u.trade.buy)
	case u.channel == liquidations:
		return wrap("forceOrder", `"o":{"s":%q,"S":%q,"ap":%q,"z":%q,"T":%d}`, symbol, u.trade.side("BUY", "SELL"), price, size, at)
	case u.channel == marks:
		mark, index := u.mark()
		return wrap("markPriceUpdate", `"p":%q,"i":%q,"r":"0.0001","T":%d`, mark, index, at+1000)
	case u.channel == quotes:
		bid, bidSize := u.levels[0][0].text()
		ask, askSize := u.levels[1][0].text()
		return wrap("bookTicker", `"u":%d,"b":%q,"B":%q,"a":%q,"A":%q`, u.n*binanceIDs, bid, bidSize, ask, askSize)
	case u.snapshot:
		return binanceFrame(u)
	}
	// An update's first id is not the one after the last update's.
	return wrap("depthUpdate", `"U":%d,"u":%[1]d,"pu":%d,"b":%s,"a":%s`, u.n*binanceIDs, (u.n-1)*binanceIDs, pairs(u.levels[0]), pairs(u.levels[1]))
}

var deribitChannels = map[string]channel{"trades": trades, "quote": quotes, "book": books, "ticker": marks}

func deribitFrame(u update) string {
	symbol := coinOf(u.symbol) + "-PERPETUAL"
	fields := func(format string, args ...any) string {
		return fmt.Sprintf(`{"instrument_name":%q,"timestamp":%d,%s}`, symbol, u.time.UnixMilli(), fmt.Sprintf(format, args...))
	}
	var name, data string
	switch u.channel {
	case trades:
		price, size := u.trade.text()
		name, data = "trades.%s.100ms", "["+fields(`"trade_seq":%d,"trade_id":%q,"price":%s,"amount":%s,"direction":%q`,
			u.n, uniqueID(u.n), price, size, u.trade.side("buy", "sell"))+"]"
	case quotes:
		bid, bidSize := u.levels[0][0].text()
		ask, askSize := u.levels[1][0].text()
		name, data = "quote.%s", fields(`"best_bid_price":%s,"best_bid_amount":%s,"best_ask_price":%s,"best_ask_amount":%s`, bid, bidSize, ask, askSize)
	case marks:
		mark, index := u.mark()
		name, data = "ticker.%s.100ms", fields(`"mark_price":%s,"index_price":%s,"current_funding":8.7e-6,"open_interest":1`, mark, index)
	default:
		const item = `["change",%s,%s]`
		kind := fmt.Sprintf(`"change","prev_change_id":%d`, (u.n-1)*binanceIDs)
		if u.snapshot {
			kind = `"snapshot"`
		}
		name, data = "book.%s.100ms", fields(`"type":%s,"change_id":%d,"bids":%s,"asks":%s`, kind, u.n*binanceIDs, list(u.levels[0], item), list(u.levels[1], item))
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"subscription","params":{"channel":%q,"data":%s}}`, fmt.Sprintf(name, symbol), data)
}

func deribitAnswer(r *request, change func(topic, bool) bool) []string {
	var result any = "ok"
	if params, _ := r.Params.(map[string]any); params["channels"] != nil {
		granted := []any{}
		for _, name := range params["channels"].([]any) {
			kind, rest, _ := strings.Cut(fmt.Sprint(name), ".")
			if coin, _, _ := strings.Cut(rest, "-"); change(topic{deribitChannels[kind], coin + "-USD"}, r.Method == "public/subscribe") {
				granted = append(granted, name)
			}
		}
		result = granted
	}
	text, _ := json.Marshal(result) // strings always encode
	return []string{fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, r.ID, text)}
}

var hyperliquidChannels = map[string]channel{"trades": trades, "bbo": quotes, "l2Book": books, "activeAssetCtx": marks}

func hyperliquidFrame(u update) string {
	const item = `{"px":%q,"sz":%q,"n":1}`
	wrap := func(name, format string, args ...any) string {
		return fmt.Sprintf(`{"channel":%q,"data":{"coin":%q,%s}}`, name, coinOf(u.symbol), fmt.Sprintf(format, args...))
	}
	switch u.channel {
	case trades:
		return hyperliquidTrades(u)
	case quotes:
		return wrap("bbo", `"time":%d,"bbo":%s`, u.time.UnixMilli(), list([]level{u.levels[0][0], u.levels[1][0]}, item))
	case marks:
		mark, index := u.mark()
		return wrap("activeAssetCtx", `"ctx":{"markPx":%q,"oraclePx":%q,"funding":"0.0000125","openInterest":"1"}`, mark, index)
	}
	return wrap("l2Book", `"time":%d,"levels":[%s,%s]`, u.time.UnixMilli(), list(u.levels[0], item), list(u.levels[1], item))
}

func hyperliquidTrades(updates ...update) string {
	items := make([]string, len(updates))
	for i, u := range updates {
		price, size := u.trade.text()
		items[i] = fmt.Sprintf(`{"coin":%q,"side":%q,"px":%q,"sz":%q,"time":%d,"tid":%d}`, coinOf(u.symbol), u.trade.side("B", "A"), price, size, u.time.UnixMilli(), u.n)
	}
	return `{"channel":"trades","data":[` + strings.Join(items, ",") + "]}"
}

func hyperliquidAnswer(r *request, change func(topic, bool) bool) []string {
	echo := fmt.Sprintf(`{"type":%q,"coin":%q}`, r.Subscription.Type, r.Subscription.Coin)
	switch {
	case r.Method == "ping":
		return []string{`{"channel":"pong"}`}
	case !change(topic{hyperliquidChannels[r.Subscription.Type], r.Subscription.Coin + "-USD"}, r.Method == "subscribe"):
		return []string{fmt.Sprintf(`{"channel":"error","data":%q}`, "Invalid subscription "+echo)}
	}
	return []string{fmt.Sprintf(`{"channel":"subscriptionResponse","data":{"method":%q,"subscription":%s}}`, r.Method, echo)}
}
