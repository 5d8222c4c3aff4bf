package bybit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/bybit"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

var (
	pair     = []string{"ETHEUR"}
	accepted = []venue.Notice{{Kind: venue.Accepted, Request: 7}}
)

const (
	unknownTopic = "error:handler not found,topic:orderbook.50.ETHEUR"
	invalidTopic = "Invalid symbol :[publicTrade.ETHEUR]"
	repeatTopic  = "error:already subscribed,topic:orderbook.1.ETHEUR"
)

func failure(op, words string) string {
	return fmt.Sprintf(`{"success":false,"ret_msg":%q,"req_id":"7","op":%q}`, words, op)
}

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETHEUR",
	Data: append([]c.Data{{
		Name: "TradesWithSpotAndLinearIDs",
		Frame: `{"topic":"publicTrade.ETHEUR","ts":1767623400999,"type":"snapshot","data":[` +
			`{"i":"2290000000000004100","T":1767623400250,"p":"3120.4","v":"0.075","S":"Buy","seq":900,"s":"ETHEUR","BT":false,"RPI":false},` +
			`{"i":"0f0e0d0c-aaaa-5bbb-8ccc-000000000001","p":"3120.3","v":"2","S":"Sell","seq":900,"s":"ETHEUR","L":"MinusTick"}]}`,
		Optional: []string{"seq", "RPI", "L", "ts"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETHEUR", Time: c.Time("2026-01-05T14:30:00.25Z"),
			ID: "2290000000000004100", Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Buy,
		}, {
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETHEUR",
			ID: "0f0e0d0c-aaaa-5bbb-8ccc-000000000001", Price: c.Decimal("3120.3"), Size: c.Decimal("2"), Side: market.Sell,
		}},
	}, {
		Name:     "Quote",
		Frame:    `{"topic":"orderbook.1.ETHEUR","ts":"1767623400300","type":"snapshot","data":{"s":"ETHEUR","b":[["3120.4","4.5"]],"a":[["3120.6","0.3"]],"u":501,"seq":901},"cts":1767623400299}`,
		Optional: []string{"seq", "cts"},
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: "ETHEUR", Time: c.Time("2026-01-05T14:30:00.3Z"),
			Sequenced: true, Seq: 501, Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3"),
		}},
	}, {
		Name:  "QuoteOfAFutureWithNoBid",
		Frame: `{"topic":"orderbook.1.ETHUSDT-26MAR27","type":"snapshot","data":{"b":[],"a":[["3120.6","0.3"]],"u":502}}`,
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "ETHUSDT-26MAR27", Sequenced: true, Seq: 502, Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:  "DeltaIsNoWholeQuote",
		Frame: `{"topic":"orderbook.1.ETHEUR","type":"delta","data":{"b":[],"a":[["3120.6","0.4"]],"u":503}}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Quotes, Symbol: "ETHEUR", Reason: "want snapshot"}},
	}, {
		Name:  "Snapshot",
		Frame: `{"topic":"orderbook.200.ETHEUR","type":"snapshot","data":{"s":"ETHEUR","b":[["3120.4","4.5"]],"a":[["3120.6","0.3"],["3121","9"]],"u":700}}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETHEUR", Snapshot: true, Sequenced: true, Seq: 700,
			Bids: c.Levels("3120.4", "4.5"), Asks: c.Levels("3120.6", "0.3", "3121", "9"),
		}},
	}, {
		Name:  "Delta",
		Frame: `{"topic":"orderbook.50.ETHEUR","type":"delta","ts":1767623400400,"data":{"s":"ETHEUR","b":[["3120.4","0"]],"a":[],"u":701,"seq":950}}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETHEUR", Time: c.Time("2026-01-05T14:30:00.4Z"),
			Sequenced: true, Prev: 700, Seq: 701, Bids: c.Levels("3120.4", "0"),
		}},
	}, {
		Name:  "RestartIsASnapshot",
		Frame: `{"topic":"orderbook.200.ETHEUR","type":"delta","data":{"b":[["3119","6"]],"a":[],"u":1}}`,
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: "ETHEUR", Snapshot: true, Sequenced: true, Seq: 1, Bids: c.Levels("3119", "6")}},
	}, {
		Name:  "BookDeeperThanTheFeed",
		Frame: `{"topic":"orderbook.1000.ETHEUR","type":"snapshot","data":{"b":[],"a":[],"u":702}}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETHEUR", Reason: "depth set to 1000"}},
	}, {
		Name:  "TradesWithNoList",
		Frame: `{"topic":"publicTrade.ETHEUR"}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Trades, Symbol: "ETHEUR", Reason: `"data" is missing`}},
	}}, derivatives...),
	Control: []c.Control{
		{Name: "Ack", Frame: `{"success":true,"ret_msg":"","conn_id":"c","req_id":"7","op":"subscribe"}`, Want: accepted},
		{Name: "UnknownTopic", Frame: failure("subscribe", unknownTopic), Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Symbols: pair, Reason: unknownTopic}}},
		{Name: "InvalidSymbol", Frame: failure("subscribe", invalidTopic), Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Symbols: pair, Reason: invalidTopic}}},
		{Name: "RefusalOfNoSymbol", Frame: failure("subscribe", "no"), Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Reason: "no"}}},
		{
			Name: "RepeatSpoilsTheRest", Frame: failure("subscribe", repeatTopic),
			Want: []venue.Notice{{Kind: venue.Accepted, Request: 7, Symbols: pair}, {Kind: venue.Throttled, Request: 7, Reason: repeatTopic}},
		},
		{Name: "TooFast", Frame: failure("subscribe", "Too many requests"), Want: []venue.Notice{{Kind: venue.Throttled, Request: 7, Reason: "Too many requests"}}},
		{Name: "RefusedUnsubscribe", Frame: failure("unsubscribe", unknownTopic), Want: accepted},
		{Name: "Pong", Frame: `{"success":true,"ret_msg":"pong","conn_id":"c","op":"ping"}`, Want: []venue.Notice{{Kind: venue.Pong}}},
		{Name: "OtherPong", Frame: `{"op":"pong","args":["1767623400000"]}`, Want: []venue.Notice{{Kind: venue.Pong}}},
	},
	Ignored: []string{
		`{"topic":"tickers.ETHEUR","type":"snapshot","data":{"symbol":"ETHEUR","lastPrice":"3120.4"}}`,
		`{"topic":"orderbook.full.ETHEUR","type":"delta","data":{"s":"ETHEUR","b":[],"a":[],"u":9}}`,
	},
}

func TestConformance(t *testing.T) { c.Run(t, bybit.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, bybit.Venue, samples) }

func BenchmarkCaptures(b *testing.B) { c.Benchmark(b, bybit.Venue, "bybit/*.jsonl.gz") }

func TestRecordedTrafficIsAllReadable(t *testing.T) { c.Recorded(t, bybit.Venue, "bybit/*.jsonl.gz") }

func TestTopicsNameChannelAndDepth(t *testing.T) {
	p := bybit.Venue.NewProtocol(venue.Options{Depth: 50})
	for channel, prefix := range map[market.Channel]string{market.Trades: "publicTrade", market.Quotes: "orderbook.1", market.Books: "orderbook.50"} {
		topics := []venue.Topic{{Channel: channel, Symbol: "ETH-EUR"}}
		for op, got := range map[string][]byte{"subscribe": p.Subscribe(3, topics), "unsubscribe": p.Unsubscribe(3, topics)} {
			if want := fmt.Sprintf(`{"args":["%s.ETHEUR"],"op":%q,"req_id":"3"}`, prefix, op); string(got) != want {
				t.Errorf("request = %s, want %s", got, want)
			}
		}
	}
}

func TestContractsAreSpeltAsBybitListsThem(t *testing.T) {
	for typed, want := range map[string]string{
		"btc-perp": "BTCPERP", "PERP/USDT": "PERPUSDT", "btc/usdt-26mar27": "BTCUSDT-26MAR27", "BTCUSDT-26MAR27": "BTCUSDT-26MAR27", "BTC-2APR27": "BTC-2APR27",
	} {
		symbol, err := bybit.Venue.Canonical(typed)
		if got := bybit.Venue.Spell(symbol); got != want || err != nil {
			t.Errorf("%q is spelt %q, error %v; want %q", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{"BTCPERP": `write "BTC-PERP"`, "BTC-USDT-SWAP": "write BTC-USDT,", "BTCUSDT": "write BTC-USDT"} {
		if _, err := bybit.Venue.Canonical(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Canonical(%q) gave error %v, want one that says %s", typed, err, want)
		}
	}
}

func TestOffBookPrintsAreMarked(t *testing.T) {
	for marks, want := range map[string]string{
		`"BT":false,"RPI":false`: "[] false", `"BT":true`: "[BT] true", `"BT":false,"RPI":true`: "[RPI] false", `"BT":true,"RPI":true`: "[BT RPI] true",
	} {
		var list event.List
		aMinuteLate := `{"topic":"publicTrade.ETHEUR","ts":1767623460250,"data":[{"i":"1","T":1767623400250,"p":"3","v":"2",` + marks + `}]}`
		if err := bybit.Venue.NewDecoder(venue.Options{}).Decode(&list, []byte(aMinuteLate), ""); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(list.Events[0].Conditions, list.Events[0].Late); got != want {
			t.Errorf("conditions and lateness with %s = %s, want %s", marks, got, want)
		}
	}
}
