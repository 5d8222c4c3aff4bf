package generic_test

import (
	"bytes"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

// invented has trades as objects, and quotes as arrays whose fields go by position.
func invented() generic.Spec {
	return generic.Spec{
		Session: generic.Session{
			OnConnect: []string{`{"login":"{key}:{secret}","v":1.50}`, "hello"},
			Ready:     []string{"auth = ok"}, Denied: []string{`auth = "bad key"`},
			Ping: `{"ping":"{id}"}`, Batch: 10,
			Requests: map[market.Channel]generic.Requests{
				market.Trades: {Subscribe: `{"id":"r{id}","add":["all",{"t":["{symbol}"],"of":"{symbol}"}]}`, Unsubscribe: `{"drop":["t.{symbol}"]}`},
				market.Quotes: {Subscribe: `[{"add":["q.{symbol}"]}]`, Unsubscribe: `{"drop":["q.{symbol}"]}`},
			},
		},
		Format: generic.Format{
			Heartbeats: []string{"pong", "beat = *"},
			Spelling:   generic.Spelling{Separator: new("_"), Case: "lower", Map: []string{"btc/usd = XBT"}, RequestMap: []string{"SOL-USD = 17"}},
			Layouts: map[market.Channel]generic.Layout{
				market.Trades: {
					Items: "result.rows", Match: []string{"$.topic = deals.*", "kind = 1"}, TimeUnit: "s", Buy: "B", Sell: "S", IDs: "consecutive",
					Fields: map[string]string{
						"symbol": "$.market", "price": "fill.0", "size": "fill.1", "time": "at", "id": "n", "side": "by", "exchange": "x", "conditions": "c",
					},
				},
				market.Quotes: {
					Items: "2", Match: []string{"$.0 = top"},
					Fields: map[string]string{"symbol": "$.1", "bid": "0", "bid_size": "1", "ask": "2", "ask_size": "3"},
				},
			},
		},
	}
}

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "eth_eur",
	Data: []c.Data{{
		Name: "ArrayOfTradesWithTheSymbolAtTheTop",
		Frame: `{"topic":"deals.spot","market":"eth_eur","result":{"rows":[{"kind":1,"n":41,"fill":["3120.4",0.5],"by":"b","at":1767623400.25,"x":"N","c":[12]},` +
			`{"kind":2,"n":90},{"kind":"1","n":42,"fill":[3121,"7"],"by":"S"}]}}`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "eth_eur", Time: c.Time("2026-01-05T14:30:00.25Z"), ID: "41", Serial: event.Serial{Last: 41, Count: 1},
			Price: c.Decimal("3120.4"), Size: c.Decimal("0.5"), Side: market.Buy, Exchange: "N", Conditions: []string{"12"},
		}, {
			Kind: event.Trade, Channel: market.Trades, Symbol: "eth_eur", ID: "42", Serial: event.Serial{Last: 42, Count: 1},
			Price: c.Decimal("3121"), Size: c.Decimal("7"), Side: market.Sell,
		}},
	}, {
		Name:  "OneTradeWithATimeInAnotherUnit",
		Frame: `{"topic":"deals.","market":"XBT","result":{"rows":{"kind":1,"n":43,"fill":[70000,2],"at":1767623400250}}}`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "XBT", ID: "43", Serial: event.Serial{Last: 43, Count: 1}, Price: c.Decimal("70000"), Size: c.Decimal("2"),
		}},
	}, {
		Name:  "QuoteByPosition",
		Frame: `["top","eth_eur",[3120.4,4.5,3120.6,0.3]]`,
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "eth_eur", Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:  "QuotesWithSidesMissing",
		Frame: `["top","eth_eur",[[null,null,3120.6,0.3],[]]]`,
		Want: []event.Event{
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "eth_eur", Ask: c.Level("3120.6", "0.3")},
			{Kind: event.Invalid, Channel: market.Quotes, Symbol: "eth_eur", Reason: "a bid or an ask"},
		},
	}},
	Control: []c.Control{
		{Name: "TextPong", Frame: "pong", Want: []venue.Notice{{Kind: venue.Alive}}},
		{Name: "Heartbeat", Frame: `{"beat":{"n":1}}`, Want: []venue.Notice{{Kind: venue.Alive}}},
		{Name: "LoggedIn", Frame: `{"auth":"ok"}`, Want: []venue.Notice{{Kind: venue.Ready}}},
	},
	Ignored: []string{`{"topic":"deals.spot","subscribed":true}`, `["candle","eth_eur",[1,2,3,4]]`},
}

func build(t testing.TB, spec generic.Spec) *venue.Venue {
	t.Helper()
	v, err := generic.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestConformance(t *testing.T) { c.Run(t, build(t, invented()), samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, build(f, invented()), samples) }

func TestPlaceholdersAreFilledAsText(t *testing.T) {
	p := build(t, invented()).NewProtocol(venue.Options{Key: `k"`, Secret: "{id}"})
	topics := []venue.Topic{{Channel: market.Trades, Symbol: "BTC-USD"}, {Channel: market.Trades, Symbol: "SOL-USD"}, {Channel: market.Trades, Symbol: "{KEY}-A"}}
	sent := append(p.Open().Send, p.Subscribe(1, topics[:2]), p.Ping(), p.Unsubscribe(2, topics))
	for i, want := range []string{
		`{"login":"k\":{id}","v":1.50}`, `hello`,
		`{"add":["all",{"of":"XBT","t":["XBT"]},{"of":"17","t":["17"]}],"id":"r3"}`,
		`{"ping":4}`, `{"drop":["t.XBT","t.17","t.{key}_a"]}`,
	} {
		if string(sent[i]) != want {
			t.Errorf("message %d = %s, want %s", i, sent[i], want)
		}
	}
}

func TestRefusedLoginIsDenied(t *testing.T) {
	p := build(t, invented()).NewProtocol(venue.Options{})
	if got := p.Read([]byte(`{"auth":"bad key"}`)); !p.Open().AwaitReady || len(got) != 1 || got[0].Kind != venue.Denied {
		t.Errorf("got %+v, want a wait for the login and then Denied", got)
	}
}

func TestOnlyEqualSpecsGiveTheSameVenue(t *testing.T) {
	changed := invented()
	changed.Session.Ping = "ping"
	if first, again, other := build(t, invented()), build(t, invented()), build(t, changed); first != again || first == other {
		t.Errorf("got %p, %p and %p; want the first two alike and the third not", first, again, other)
	}
}

func TestDefinitionDecodesAlikeAndHoldsNoMessage(t *testing.T) {
	definition := build(t, invented()).Definition
	if bytes.Contains(definition, []byte("login")) || bytes.Contains(definition, []byte("{symbol}")) {
		t.Errorf("definition = %s, want no message in it", definition)
	}
	restored, err := generic.Restore(definition)
	if err != nil {
		t.Fatal(err)
	}
	speaking := *build(t, invented())
	speaking.NewDecoder, speaking.Spell, speaking.Rules = restored.NewDecoder, restored.Spell, restored.Rules
	c.Run(t, &speaking, samples)
}

func FuzzDefinitions(f *testing.F) {
	f.Add(build(f, invented()).Definition, []byte(samples.Data[0].Frame), "")
	for _, data := range fetchedSamples.Data {
		f.Add(build(f, fetched()).Definition, []byte(data.Frame), data.URL)
	}
	for _, frame := range streamedFrames {
		f.Add(build(f, streamed()).Definition, []byte(frame), "")
	}
	f.Fuzz(func(t *testing.T, definition, frame []byte, url string) {
		v, err := generic.Restore(definition)
		if err != nil {
			return
		}
		var list event.List
		v.NewProtocol(venue.Options{}).Read(frame)
		_ = v.NewDecoder(venue.Options{}).Decode(&list, frame, url) // most frames are bad
		for _, e := range list.Events {
			if e.Symbol == "" {
				t.Errorf("got %+v, want a symbol", e)
			}
		}
	})
}
