package venuetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Levels are one side of a book, as price and size.
type Levels [][2]string

type binanceRequest struct {
	Method string   `json:"method"`
	Params []string `json:"params"`
	ID     int      `json:"id"`
}

// BinanceAcks is a Responder that accepts every request.
func BinanceAcks(request string) []string {
	var r binanceRequest
	if json.Unmarshal([]byte(request), &r) != nil {
		return []string{`{"code":3,"msg":"Invalid JSON"}`}
	}
	return []string{fmt.Sprintf(`{"result":null,"id":%d}`, r.ID)}
}

// AwaitBinanceStreams takes requests until each of the streams, such as btcusdt@trade, has been
// subscribed by one of them.
func (c *Conn) AwaitBinanceStreams(streams ...string) {
	c.venue.t.Helper()
	for missing := slices.Clone(streams); len(missing) > 0; {
		var r binanceRequest
		if json.Unmarshal([]byte(c.NextRequest()), &r) == nil && r.Method == "SUBSCRIBE" {
			missing = slices.DeleteFunc(missing, func(stream string) bool { return slices.Contains(r.Params, stream) })
		}
	}
}

// BinanceTrade returns a trade that a taker bought just now. Here and below, the symbol is spelt
// as in BTCUSDT.
func BinanceTrade(symbol string, id int, price, size string) string {
	return BinanceTradeAt(time.Now(), symbol, id, price, size)
}

// BinanceTradeAt is BinanceTrade at a given time.
func BinanceTradeAt(at time.Time, symbol string, id int, price, size string) string {
	return wrapped(symbol, "trade", `{"e":"trade","E":%d,"s":%q,"t":%d,"p":%q,"q":%q,"T":%[1]d,"m":false,"M":true}`,
		at.UnixMilli(), symbol, id, price, size)
}

// BinanceQuote returns a top of the book.
func BinanceQuote(symbol string, updateID int, bid, bidSize, ask, askSize string) string {
	return wrapped(symbol, "bookTicker", `{"u":%d,"s":%q,"b":%q,"B":%q,"a":%q,"A":%q}`,
		updateID, symbol, bid, bidSize, ask, askSize)
}

// BinanceDepth returns a book update that covers the update ids from first to last.
func BinanceDepth(symbol string, first, last int, bids, asks Levels) string {
	return wrapped(symbol, "depth@100ms", `{"e":"depthUpdate","E":%d,"s":%q,"U":%d,"u":%d,"b":%s,"a":%s}`,
		time.Now().UnixMilli(), symbol, first, last, bids.json(), asks.json())
}

// BinanceSnapshot returns the body of a reply to /api/v3/depth.
func BinanceSnapshot(lastUpdateID int, bids, asks Levels) string {
	return fmt.Sprintf(`{"lastUpdateId":%d,"bids":%s,"asks":%s}`, lastUpdateID, bids.json(), asks.json())
}

func wrapped(symbol, stream, format string, args ...any) string {
	return fmt.Sprintf(`{"stream":%q,"data":%s}`, strings.ToLower(symbol)+"@"+stream, fmt.Sprintf(format, args...))
}

func (l Levels) json() []byte {
	text, _ := json.Marshal(append(Levels{}, l...)) // strings always encode
	return text
}
