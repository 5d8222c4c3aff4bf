package binance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/binance"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

const snapshotURL = "https://example.test/api/v3/depth?symbol=ETHEUR&limit=1000"

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETHEUR",
	Data: []c.Data{{
		Name:     "TakerSellsToABuyingMaker",
		Frame:    `{"stream":"etheur@trade","data":{"e":"trade","E":1767623400999,"s":"ETHEUR","t":4100,"p":"3120.40000000","q":"0.07500000","T":1767623400250,"m":true,"M":false}}`,
		Optional: []string{"stream", "E", "M"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETHEUR", Time: c.Time("2026-01-05T14:30:00.25Z"),
			ID: "4100", Serial: event.Serial{Last: 4100, Count: 1}, Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Sell,
		}},
	}, {
		Name:     "BareTradeInMicrosecondsWithOrderIDs",
		Frame:    `{"e":"trade","E":1767623400999000,"s":"币安EUR","t":4101,"p":"3120.5","q":"2","b":88,"a":89,"T":1767623400250125,"m":false,"M":true}`,
		Optional: []string{"a", "b"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "币安EUR", Time: c.Time("2026-01-05T14:30:00.250125Z"),
			ID: "4101", Serial: event.Serial{Last: 4101, Count: 1}, Price: c.Decimal("3120.5"), Size: c.Decimal("2"), Side: market.Buy,
		}},
	}, {
		Name:  "Quote",
		Frame: `{"stream":"etheur@bookTicker","data":{"u":91000000007,"s":"ETHEUR","b":"3120.40","B":"4.5","a":"3120.60","A":"0.3"}}`,
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: "ETHEUR", Sequenced: true, Seq: 91000000007,
			Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3"),
		}},
	}, {
		Name:  "BareQuoteWithNoBid",
		Frame: `{"u":8,"s":"ETHEUR","b":"0.00000000","B":"0.00000000","a":"3120.60","A":"0.3"}`,
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "ETHEUR", Sequenced: true, Seq: 8, Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:  "BookUpdate",
		Frame: `{"stream":"etheur@depth@100ms","data":{"e":"depthUpdate","E":1767623400300,"s":"ETHEUR","U":501,"u":507,"b":[["3120.1","0.00000000"],["3119","6"]],"a":[]}}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETHEUR", Time: c.Time("2026-01-05T14:30:00.3Z"),
			Sequenced: true, Prev: 500, Seq: 507, Bids: c.Levels("3120.1", "0", "3119", "6"),
		}},
	}, {
		Name: "Snapshot", URL: snapshotURL,
		Frame: `{"lastUpdateId":503,"bids":[["3120.4","4.5"]],"asks":[["3120.6","0.3"],["3121","9"]]}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETHEUR", Snapshot: true, Sequenced: true, Seq: 503,
			Bids: c.Levels("3120.4", "4.5"), Asks: c.Levels("3120.6", "0.3", "3121", "9"),
		}},
	}, {
		Name: "ErrorInPlaceOfASnapshot", URL: snapshotURL,
		Frame: `{"code":-1121,"msg":"Invalid symbol."}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETHEUR", Reason: `"lastUpdateId" is missing`}},
	}, {
		Name:  "TradeWithNoSize",
		Frame: `{"e":"trade","s":"ETHEUR","t":4102,"p":"3120.5"}`,
		Want: []event.Event{{
			Kind: event.Invalid, Channel: market.Trades, Symbol: "ETHEUR", Serial: event.Serial{Last: 4102, Count: 1}, Reason: `"q" is missing`,
		}},
	}},
	Control: []c.Control{
		{Name: "Ack", Frame: `{"result":null,"id":7}`, Want: []venue.Notice{{Kind: venue.Accepted, Request: 7}}},
		{Name: "Refusal", Frame: `{"code":0,"msg":"Unknown property"}`, Want: []venue.Notice{{Kind: venue.Refused, Reason: "Unknown property"}}},
		{Name: "NestedRefusal", Frame: `{"error":{"code":2,"msg":"no"},"id":"7"}`, Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Reason: "no"}}},
		{Name: "BareShutdown", Frame: `{"e":"serverShutdown","E":1767623400000}`, Want: leaving},
		{Name: "Shutdown", Frame: `{"stream":"!serverShutdown","data":{"e":"serverShutdown","E":1767623400000}}`, Want: leaving},
	},
	Ignored: []string{
		`{"stream":"etheur@aggTrade","data":{"e":"aggTrade","s":"ETHEUR","a":12,"p":"3120.4","q":"1","f":4100,"l":4101,"m":true}}`,
		`{"stream":"etheur@kline_1m","data":{"e":"kline","s":"ETHEUR","k":{"o":"3120.4","B":"0"}}}`,
		`{"stream":"etheur@depth5","data":{"lastUpdateId":503,"bids":[["3120.4","4.5"]],"asks":[]}}`,
		`{"result":["etheur@trade"],"id":7}`,
	},
}

var leaving = []venue.Notice{{Kind: venue.Leaving, Reason: "the server is shutting down"}}

func TestConformance(t *testing.T) { c.Run(t, binance.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, binance.Venue, samples) }

func BenchmarkCaptures(b *testing.B) { c.Benchmark(b, binance.Venue, "binance/*.jsonl.gz") }

func TestRecordedTrafficIsAllReadable(t *testing.T) {
	c.Recorded(t, binance.Venue, "binance/*.jsonl.gz")
}

func TestRequestsNameStreamsInLowerCase(t *testing.T) {
	p := binance.Venue.NewProtocol(venue.Options{})
	for channel, stream := range map[market.Channel]string{market.Trades: "trade", market.Quotes: "bookTicker", market.Books: "depth@100ms"} {
		topics := []venue.Topic{{Channel: channel, Symbol: "ETH-EUR"}, {Channel: channel, Symbol: "SOL-BTC"}}
		want := `{"id":3,"method":"SUBSCRIBE","params":["etheur@` + stream + `","solbtc@` + stream + `"]}`
		if got := string(p.Subscribe(3, topics)); got != want {
			t.Errorf("Subscribe = %s, want %s", got, want)
		}
		if got, want := string(p.Unsubscribe(3, topics)), strings.Replace(want, "SUB", "UNSUB", 1); got != want {
			t.Errorf("Unsubscribe = %s, want %s", got, want)
		}
	}
}

func TestDeeperSnapshotsWeighMore(t *testing.T) {
	var got []int
	fetch := venue.Fetch{Kind: venue.Snapshot, Topic: venue.Topic{Channel: market.Books, Symbol: "ETH-EUR"}}
	for _, depth := range binance.Venue.Depths {
		request, _ := binance.Venue.NewProtocol(venue.Options{Depth: depth}).(venue.Fetcher).Request(fetch)
		got = append(got, request.Weight)
	}
	if want := []int{5, 25, 50, 250}; !slices.Equal(got, want) {
		t.Errorf("weights of depths %v = %v, want %v", binance.Venue.Depths, got, want)
	}
	request, _ := binance.Venue.NewProtocol(venue.Options{}).(venue.Fetcher).Request(fetch)
	if want := "/api/v3/depth?symbol=ETHEUR&limit=1000"; request.Path != want {
		t.Errorf("default snapshot = %s, want %s", request.Path, want)
	}
}

func TestEachSiteHasItsOwnRESTHost(t *testing.T) {
	for stream, want := range map[string]string{
		"wss://stream.binance.com:443/ws":       "https://api.binance.com",
		"wss://Stream.Binance.US:9443/stream":   "https://api.binance.us",
		"wss://data-stream.binance.vision/ws":   "https://data-api.binance.vision",
		"wss://stream.binance.com.example.test": "",
		"::":                                    "",
	} {
		if got := binance.Venue.RESTURL(stream); got != want {
			t.Errorf("RESTURL(%q) = %q, want %q", stream, got, want)
		}
	}
}
