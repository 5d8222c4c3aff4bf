package hyperliquid_test

import (
	"fmt"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/hyperliquid"
	"github.com/tickd/tickd/market"
)

const echo = `{"type":"l2Book","coin":"ETH","nSigFigs":null}`

var (
	stamp    = c.Time("2026-01-05T14:30:00.25Z")
	book     = []venue.Topic{{Channel: market.Books, Symbol: "ETH"}}
	alive    = []venue.Notice{{Kind: venue.Alive}}
	accepted = []venue.Notice{{Kind: venue.Accepted, Request: 7}}
)

func complaint(words string) string { return fmt.Sprintf(`{"channel":"error","data":%q}`, words) }

var samples = c.Samples{
	Symbol: "ETH", Spelled: "ETH",
	Data: []c.Data{{
		Name: "Trades",
		Frame: `{"channel":"trades","data":[{"coin":"ETH","side":"B","px":"3120.4","sz":"0.075","time":1767623400250,"hash":"0x00","tid":512345678901234,"users":["0x1","0x2"]},` +
			`{"coin":"ETH","side":"A","px":"3120.3","sz":"2.0","tid":77}]}`,
		Optional: []string{"hash", "users"},
		Want: []event.Event{
			{Kind: event.Trade, Channel: market.Trades, Symbol: "ETH", Time: stamp, ID: "512345678901234", Scope: "1767623400250", Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Buy},
			{Kind: event.Trade, Channel: market.Trades, Symbol: "ETH", ID: "77", Price: c.Decimal("3120.3"), Size: c.Decimal("2"), Side: market.Sell},
		},
	}, {
		Name:  "QuoteWithNoBid",
		Frame: `{"channel":"bbo","data":{"coin":"ETH","time":1767623400250,"bbo":[null,{"px":"3120.6","sz":"0.3","n":2}]}}`,
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "ETH", Time: stamp, Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:     "Book",
		Frame:    `{"channel":"l2Book","data":{"coin":"xyz:TSLA","time":1767623400250,"fast":true,"levels":[[{"px":"420.1","sz":"4.5","n":2}],[{"px":"420.2","sz":"9","n":1}]]}}`,
		Optional: []string{"fast", "n"},
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "xyz:TSLA", Time: stamp, Snapshot: true, Bids: c.Levels("420.1", "4.5"), Asks: c.Levels("420.2", "9"),
		}},
	}, {
		Name:     "Context",
		Frame:    `{"channel":"activeAssetCtx","data":{"coin":"ETH","ctx":{"funding":"0.0","openInterest":"1200.0100000031","oraclePx":"3121.25","markPx":"3120.1","midPx":"3120.5"}}}`,
		Optional: []string{"midPx"},
		Want:     []event.Event{c.Mark("ETH", 0, "3120.1", "3121.25"), c.Funding("ETH", 0, "0", "", 3600), c.OpenInterest("ETH", 0, "600.00500000155")},
	}, {
		Name:  "SpotContext",
		Frame: `{"channel":"activeSpotAssetCtx","data":{"coin":"@107","ctx":{"markPx":"31.2"}}}`,
		Want:  []event.Event{c.Mark("@107", 0, "31.2", ""), c.Absence(market.Funding, "@107"), c.Absence(market.OpenInterest, "@107")},
	}},
	Control: []c.Control{
		{Name: "Ack", Subscribed: book, Frame: `{"channel":"subscriptionResponse","data":{"method":"subscribe","subscription":` + echo + `}}`, Want: accepted},
		{Name: "AckOfNoRequest", Frame: `{"channel":"subscriptionResponse","data":{"method":"subscribe","subscription":` + echo + `}}`, Want: alive},
		{Name: "Repeat", Subscribed: book, Frame: complaint("Already subscribed: " + echo), Want: accepted},
		{
			Name: "Refusal", Subscribed: book, Frame: complaint("Invalid subscription " + echo),
			Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Reason: "Invalid subscription " + echo}},
		},
		{Name: "RefusalOfNothingNamed", Frame: complaint("Too many subscriptions"), Want: []venue.Notice{{Kind: venue.Refused, Reason: "Too many subscriptions"}}},
		{Name: "AnswerToTheOpeningPing", Frame: `{"channel":"pong"}`, Want: alive},
	},
	Ignored: []string{"Websocket connection established.", `{"channel":"allMids","data":{"mids":{"ETH":"3120.5"}}}`},
}

func TestConformance(t *testing.T) { c.Run(t, hyperliquid.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, hyperliquid.Venue, samples) }

func TestSymbols(t *testing.T) {
	c.Spellings(t, hyperliquid.Venue, map[string]string{
		"Btc": "BTC", "kPEPE": "kPEPE", "KPEPE": "kPEPE", "kNEW": "kNEW", "kaito": "KAITO", "XYZ:tsla": "xyz:TSLA", "@107": "@107", "purr-usdc": "PURR/USDC",
	}, map[string]string{
		"ETH/USDC:USDC": "ETH", "ETH-USD-PERP": "ETH", "ETH-USD": "ETH", "ETH-PERP": "ETH", "KPEPE/USDC:USDC": "kPEPE",
	})
}

func TestShallowBookIsAskedForAsTheFastOne(t *testing.T) {
	for depth, want := range map[int]string{
		5:  `{"method":"subscribe","subscription":{"coin":"ETH","fast":true,"type":"l2Book"}}`,
		20: `{"method":"subscribe","subscription":{"coin":"ETH","type":"l2Book"}}`,
	} {
		if got := string(hyperliquid.Venue.NewProtocol(venue.Options{Depth: depth}).Subscribe(1, book)); got != want {
			t.Errorf("at depth %d, Subscribe = %s, want %s", depth, got, want)
		}
	}
}
