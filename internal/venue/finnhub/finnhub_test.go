package finnhub_test

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/finnhub"
	"github.com/tickd/tickd/market"
)

var samples = c.Samples{
	Symbol: "BRK.B", Spelled: "BRK.B",
	Data: []c.Data{{
		Name: "TradesAroundAPriceUpdate",
		Frame: `{"data":[{"c":["1","12"],"p":180.2512,"s":"IBM","t":1767623400250,"v":7},{"p":1.08,"s":"IC MARKETS:1","v":0},` +
			`{"c":null,"p":70000.5,"s":"BINANCE:BTCUSDT","t":1767623400100,"v":0.004}],"type":"trade"}`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "IBM", Time: c.Time("2026-01-05T14:30:00.25Z"),
			Conditions: []string{"1", "12"}, Price: c.Decimal("180.2512"), Size: c.Decimal("7"),
		}, {
			Kind: event.Trade, Channel: market.Trades, Symbol: "BINANCE:BTCUSDT", Time: c.Time("2026-01-05T14:30:00.1Z"),
			Price: c.Decimal("70000.5"), Size: c.Decimal("0.004"),
		}},
	}, {
		Name:  "TradeWithNoVolume",
		Frame: `{"type":"trade","data":[{"p":180.2,"s":"IBM"}]}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Trades, Symbol: "IBM", Reason: `"v" is missing`}},
	}},
	Control: []c.Control{
		{Name: "Ping", Frame: `{"type":"ping"}`, Want: []venue.Notice{{Kind: venue.Alive}}},
		failure("Subscribing to too many symbols", venue.Refused),
		failure("Invalid symbol OANDA:NONE", venue.Refused, "OANDA:NONE"),
		failure("Invalid symbol", venue.Alive),
		failure("Something new", venue.Failed),
	},
	Ignored: []string{`{"type":"news","data":[{"headline":"error","s":"IBM"}]}`, `{"type":"trade","data":[{"p":1.08,"s":"IBM","v":0.0}]}`},
}

func failure(words string, kind venue.NoticeKind, symbols ...string) c.Control {
	return c.Control{Name: words, Frame: `{"type":"error","msg":"` + words + `"}`, Want: []venue.Notice{{Kind: kind, Symbols: symbols, Reason: words}}}
}

func TestConformance(t *testing.T) { c.Run(t, finnhub.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, finnhub.Venue, samples) }

func TestKeyTravelsEscapedInTheURL(t *testing.T) {
	got := finnhub.Venue.NewProtocol(venue.Options{URL: "wss://feed.test/?a=b&token=old", Key: "k&y"}).Open().URL
	if want := "wss://feed.test/?a=b&token=k%26y"; got != want {
		t.Errorf("URL = %s, want %s", got, want)
	}
}
