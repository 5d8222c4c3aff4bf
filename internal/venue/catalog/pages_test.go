package catalog_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
)

func pagesOf(t *testing.T, name string) *venue.TradePages {
	v, _ := catalog.Lookup(name)
	if v.TradePages == nil {
		t.Fatalf("%s has no pages of trades", name)
	}
	return v.TradePages
}

func spellTrade(e event.Event) string {
	if e.Kind != event.Trade {
		return fmt.Sprintf("invalid #%d", e.Serial.Last)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s #%d %s %v@%v %s %v", e.Symbol, e.ID, e.Serial.Last, e.Side, e.Size, e.Price,
		time.Unix(0, e.Time).UTC().Format(time.RFC3339Nano), e.Conditions), " []")
}

func TestPagesAreAskedForInEachVenuesWay(t *testing.T) {
	span := venue.Span{From: 10, To: 5000, Since: 1798200000123456789}
	for _, c := range []struct {
		venue, url, symbol string
		span               venue.Span
		want               string
	}{
		{"binance", "", "BTCUSDT", span, "25 /api/v3/historicalTrades?symbol=BTCUSDT&fromId=10&limit=1000"},
		{"binance-futures", "", "A&B", venue.Span{From: 10, To: 12}, "20 /fapi/v1/aggTrades?symbol=A%26B&fromId=10&limit=3"},
		{"coinbase", "", "A/B?", span, "1 /products/A%2FB%3F/trades?after=5001&limit=1000"},
		{"okx", "", "BTC-USDT", span, "1 /api/v5/market/history-trades?instId=BTC-USDT&after=5001&limit=100"},
		{"kraken", "", "DOGE/BTC", span, "1 /0/public/Trades?count=1000&pair=XDGXBT&since=1798200000123456789"},
		{"kraken", "", "AAPLx/USD", venue.Span{From: 1, To: 5}, "1 /0/public/Trades?asset_class=tokenized_asset&count=1000&pair=AAPLxUSD"},
		{"deribit", "", "X", span, "1 /api/v2/public/get_last_trades_by_instrument?instrument_name=X&start_seq=10&end_seq=5000&count=1000&sorting=asc"},
		{"bybit", "wss://a.test/v5/public/spot", "X", span, "1 /v5/market/recent-trade?category=spot&limit=60&symbol=X"},
		{"bybit", "wss://a.test/v5/public/linear", "X", span, "1 /v5/market/recent-trade?category=linear&limit=1000&symbol=X"},
	} {
		request := pagesOf(t, c.venue).Request(c.url, c.symbol, c.span)
		if got := fmt.Sprint(request.Weight, " ", request.Path); got != c.want {
			t.Errorf("%s asks for %s, want %s", c.venue, got, c.want)
		}
	}
}

func TestPagesGiveTradesOrTheVenuesError(t *testing.T) {
	for _, c := range []struct{ venue, page, want string }{
		{"binance", `[{"id":7,"price":"x","qty":"1"}]`, "invalid #7"},
		{"binance", `{"code":-1121,"msg":"Invalid symbol."}`, "want an array"},
		{"coinbase", `[{"time":"2026-12-25T12:00:00.123456Z","trade_id":49,"price":"701.000","size":"0.0120","side":"sell"}]`, "X 49 #49 buy 0.012@701 2026-12-25T12:00:00.123456Z"},
		{"coinbase", `{"message":"NotFound"}`, "want an array"},
		{"kraken", `{"error":["EGeneral:Too many requests"]}`, "EGeneral:Too many requests"},
		{"okx", `{"code":"50011","msg":"Too Many Requests","data":[]}`, "Too Many Requests"},
		{"deribit", `{"error":{"code":10028,"message":"too_many_requests"}}`, "too_many_requests"},
		{"bybit", `{"retCode":10006,"retMsg":"Too many visits!","result":{}}`, "Too many visits!"},
		{
			"bybit", `{"retCode":0,"result":{"list":[{"execId":"a-1","symbol":"Y","price":"2","size":"3","side":"Sell","time":"1798200000123","isBlockTrade":true}]}}`,
			"Y a-1 #0 sell 3@2 2026-12-25T12:00:00.123Z [BT]",
		},
	} {
		var list event.List
		got := fmt.Sprint(pagesOf(t, c.venue).Read(&list, []byte(c.page), "X"))
		if len(list.Events) > 0 {
			got = spellTrade(list.Events[0])
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s reads %s as %s, want %s", c.venue, c.page, got, c.want)
		}
	}
}

func TestPagesOfRecordedTrafficAreRead(t *testing.T) {
	for _, c := range []struct {
		venue, file, path string
		count, step       int
		first             string
	}{
		{"binance", "trades-and-candles", "/historicalTrades", 5, 1, "X 870281750 #870281750 sell 0.15@38172.11 2021-05-25T09:07:35.947Z"},
		{"binance-futures", "trades-candles-funding", "/aggTrades", 5, 1, "X 154676475 #154676475 buy 0.001@11376.16 2020-10-18T02:53:02.346Z"},
		{"kraken", "xbtusdt-trades-and-candles-2025-11-10", "/Trades", 1000, 1, "X 10218208 #10218208 buy 0.00027625@105433.6 2025-11-10T17:23:53.9717445Z"},
		{"okx", "trades-2025-05-12", "/history-trades", 2, -1, "BTC-USDT 734864333 #734864333 sell 0.00013669@102537.9 2025-05-12T21:59:23.557Z"},
		{"deribit", "trades-and-candles-2025-12", "/get_last_trades", 10, 1, "ETH-PERPETUAL ETH-284830839 #203024587 sell 1@2968.3 2025-12-21T15:47:20.636Z"},
	} {
		reader, err := recording.Open(filepath.Join(venuetest.CaptureFolder(t), "rest", c.venue, c.file+".jsonl.gz"), recording.Options{})
		var list event.List
		for err == nil {
			var f frame.Frame
			if f, err = reader.Next(); f.Kind == frame.Reply && strings.Contains(f.URL, c.path) {
				err = pagesOf(t, c.venue).Read(&list, f.Data, "X")
			}
		}
		if !errors.Is(err, io.EOF) || len(list.Events) != c.count {
			t.Fatalf("%s gave %d trades and the error %v, want %d", c.venue, len(list.Events), err, c.count)
		}
		reader.Close()
		if got := spellTrade(list.Events[0]); got != c.first {
			t.Errorf("the first of %s = %s, want %s", c.venue, got, c.first)
		}
		for i, e := range list.Events {
			if want := int(list.Events[0].Serial.Last) + i*c.step; e.Kind != event.Trade || int(e.Serial.Last) != want || e.Side == "" || e.Time == 0 {
				t.Fatalf("trade %d of %s = %s, want a whole one with the serial %d", i, c.venue, spellTrade(e), want)
			}
		}
	}
}
