package coinbase_test

import (
	"fmt"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/coinbase"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

var (
	trades = []venue.Topic{{Channel: market.Trades, Symbol: "ETH-EUR"}, {Channel: market.Trades, Symbol: "OLD-EUR"}}
	books  = []venue.Topic{{Channel: market.Books, Symbol: "ETH-EUR"}, {Channel: market.Books, Symbol: "SOL-EUR"}}
	alive  = []venue.Notice{{Kind: venue.Alive}}
)

const refusal = `{"type":"error","message":"Failed to subscribe","reason":"OLD-EUR is delisted"}`

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETH-EUR",
	Data: []c.Data{{
		Name:     "TakerBuysFromASellingMaker",
		Frame:    `{"type":"match","trade_id":4100,"maker_order_id":"m","side":"sell","size":"0.075","price":"3120.40","product_id":"ETH-EUR","sequence":880,"time":"2026-01-05T14:30:00.250125Z"}`,
		Optional: []string{"maker_order_id", "sequence"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH-EUR", Time: c.Time("2026-01-05T14:30:00.250125Z"),
			ID: "4100", Serial: event.Serial{Last: 4100, Count: 1}, Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Buy,
		}},
	}, {
		Name:  "TakerSellsToABuyingMaker",
		Frame: `{"type":"match","trade_id":4101,"side":"buy","size":"2","price":"3120.3","product_id":"ETH-EUR"}`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH-EUR",
			ID: "4101", Serial: event.Serial{Last: 4101, Count: 1}, Price: c.Decimal("3120.3"), Size: c.Decimal("2"), Side: market.Sell,
		}},
	}, {
		Name:  "LastMatchIsNotNew",
		Frame: `{"type":"last_match","trade_id":4099,"side":"buy","size":"2","price":"3120.3","product_id":"ETH-EUR"}`,
		Want:  lastTrade(4099),
	}, {
		Name:  "Snapshot",
		Frame: `{"type":"snapshot","product_id":"ETH-EUR","asks":[["3120.60","0.3"],["3121","9"]],"bids":[["3120.40","4.5"]]}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Snapshot: true,
			Bids: c.Levels("3120.4", "4.5"), Asks: c.Levels("3120.6", "0.3", "3121", "9"),
		}},
	}, {
		Name:  "UpdateWithSidesMixed",
		Frame: `{"type":"l2update","product_id":"ETH-EUR","changes":[["buy","3120.1","0.00000000"],["sell","3122","7"],["buy","3119","6"]],"time":"2026-01-05T14:30:00.3Z"}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Time: c.Time("2026-01-05T14:30:00.3Z"),
			Bids: c.Levels("3120.1", "0", "3119", "6"), Asks: c.Levels("3122", "7"),
		}},
	}, {
		Name:  "UpdateOfAnUnknownSide",
		Frame: `{"type":"l2update","product_id":"ETH-EUR","changes":[["offer","3122","7"]]}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETH-EUR", Reason: "want buy or sell"}},
	}},
	Control: []c.Control{
		{Name: "Ack", Subscribed: books, Frame: `{"type":"subscriptions","channels":[{"name":"level2_50","product_ids":["ETH-EUR","SOL-EUR"]}]}`, Want: []venue.Notice{{Kind: venue.Accepted}}},
		{Name: "Heartbeat", Frame: `{"type":"heartbeat","last_trade_id":4101,"product_id":"ETH-EUR","sequence":890}`, Want: alive, Events: lastTrade(4101)},
		{Name: "HeartbeatBeforeAnyTrade", Frame: `{"type":"heartbeat","last_trade_id":0,"product_id":"ETH-EUR"}`, Want: alive},
		{Name: "Refusal", Subscribed: trades, Frame: refusal, Want: []venue.Notice{{Kind: venue.Refused, Symbols: []string{"OLD-EUR"}, Reason: "Failed to subscribe: OLD-EUR is delisted"}}},
		{Name: "RefusalOfNoSymbol", Subscribed: trades, Frame: `{"type":"error","message":"Failed to subscribe"}`, Want: []venue.Notice{{Kind: venue.Refused, Reason: "Failed to subscribe"}}},
		{Name: "RefusedUnsubscribe", Frame: `{"type":"error","message":"Failed to unsubscribe"}`, Want: []venue.Notice{{Kind: venue.Accepted, Reason: "Failed to unsubscribe"}}},
		{Name: "TooFast", Frame: `{"type":"error","message":"Rate limit exceeded"}`, Want: []venue.Notice{{Kind: venue.Throttled, Reason: "Rate limit exceeded"}}},
		{Name: "SlowReader", Frame: `{"type":"error","message":"ErrSlowConsume"}`, Want: []venue.Notice{{Kind: venue.Failed, Reason: "ErrSlowConsume"}}},
	},
	Ignored: []string{
		`{"type":"ticker","product_id":"ETH-EUR","price":"3120.4","best_bid":"3120.3","best_ask":"3120.4","trade_id":4100}`,
		`{"type":"status","products":[]}`,
	},
}

func lastTrade(id uint64) []event.Event {
	return []event.Event{{Kind: event.LastTrade, Channel: market.Trades, Symbol: "ETH-EUR", Serial: event.Serial{Last: id, Count: 1}}}
}

func TestConformance(t *testing.T) { c.Run(t, coinbase.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, coinbase.Venue, samples) }

func BenchmarkCaptures(b *testing.B) { c.Benchmark(b, coinbase.Venue, "coinbase/*.jsonl.gz") }

func TestRecordedTrafficIsAllReadable(t *testing.T) {
	c.Recorded(t, coinbase.Venue, "coinbase/*.jsonl.gz")
}

func TestHeartbeatLastsAsLongAsAnyTopicOfItsProduct(t *testing.T) {
	p := coinbase.Venue.NewProtocol(venue.Options{})
	for i, step := range []struct {
		got  []byte
		want string
	}{
		{p.Subscribe(1, trades[:1]), `{"channels":["matches","heartbeat"],"product_ids":["ETH-EUR"],"type":"subscribe"}`},
		{p.Subscribe(2, books), `{"channels":["level2_batch","heartbeat"],"product_ids":["ETH-EUR","SOL-EUR"],"type":"subscribe"}`},
		{p.Unsubscribe(3, books[:1]), `{"channels":["level2_batch"],"product_ids":["ETH-EUR"],"type":"unsubscribe"}`},
		{p.Subscribe(4, books[:1]), `{"channels":["level2_batch","heartbeat"],"product_ids":["ETH-EUR"],"type":"subscribe"}`},
		{p.Unsubscribe(5, books), `{"channels":[{"name":"level2_batch","product_ids":["ETH-EUR","SOL-EUR"]},{"name":"heartbeat","product_ids":["SOL-EUR"]}],"type":"unsubscribe"}`},
		{p.Unsubscribe(6, trades[:1]), `{"channels":["matches","heartbeat"],"product_ids":["ETH-EUR"],"type":"unsubscribe"}`},
	} {
		if string(step.got) != step.want {
			t.Errorf("request %d = %s, want %s", i+1, step.got, step.want)
		}
	}
}

func TestListAfterARefusalAcceptsOnlyWhatItNames(t *testing.T) {
	for channels, want := range map[string][]venue.Notice{
		`[]`: alive,
		`[{"name":"matches","product_ids":["SOL-EUR"]}]`:   alive,
		`[{"name":"level2_50","product_ids":["ETH-EUR"]}]`: {{Kind: venue.Accepted, Symbols: []string{"ETH-EUR"}}},
	} {
		p := coinbase.Venue.NewProtocol(venue.Options{})
		p.Subscribe(1, books)
		p.Read([]byte(refusal))
		if got := p.Read([]byte(`{"type":"subscriptions","channels":` + channels + `}`)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the list %s gave %+v, want %+v", channels, got, want)
		}
	}
}
