package generic_test

import (
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

// perpetual has a ticker that brings three channels, and liquidations that name the position's side.
func perpetual() generic.Spec {
	ticker := func(with string, fields map[string]string) generic.Layout {
		fields["symbol"], fields["time"] = "s", "t"
		return generic.Layout{Match: []string{"is = ticker"}, With: with, Fields: fields}
	}
	requests := generic.Requests{Subscribe: `{"add":"{symbol}"}`, Unsubscribe: `{"drop":"{symbol}"}`}
	return generic.Spec{
		Session: generic.Session{Requests: map[market.Channel]generic.Requests{market.Marks: requests, market.Liquidations: requests}},
		Format: generic.Format{Heartbeats: []string{"is = pong"}, Layouts: map[market.Channel]generic.Layout{
			market.Marks:        ticker("", map[string]string{"price": "mark"}),
			market.Funding:      ticker("mark", map[string]string{"rate": "f.rate", "next": "f.due", "interval_s": "f.span"}),
			market.OpenInterest: ticker("mark", map[string]string{"size": "oi"}),
			market.Liquidations: {
				Items: "closed", Match: []string{"$.is = forced"}, Buy: "short", Sell: "long",
				Fields: map[string]string{"symbol": "$.s", "time": "$.t", "side": "0", "price": "1", "size": "2"},
			},
		}},
	}
}

func TestConformanceOfAPerpetual(t *testing.T) {
	stamp := c.Time("2026-01-05T14:30:00Z")
	c.Run(t, build(t, perpetual()), c.Samples{
		Symbol: "ETH-EUR", Spelled: "ETH-EUR",
		Data: []c.Data{{
			Name:  "Ticker",
			Frame: `{"is":"ticker","s":"ETH-EUR","t":1767623400,"mark":"3120.1","oi":900.5,"f":{"rate":-1.2e-5,"due":"2026-01-05T16:00:00Z","span":28800}}`,
			Want: []event.Event{
				c.Mark("ETH-EUR", stamp, "3120.1", ""), c.Funding("ETH-EUR", stamp, "-0.000012", "2026-01-05T16:00:00Z", 28800), c.OpenInterest("ETH-EUR", stamp, "900.5"),
			},
		}, {
			Name:  "Liquidations",
			Frame: `{"is":"forced","s":"ETH-EUR","t":1767623400,"closed":[["LONG","3090.5","4"],["short","3190","7"]]}`,
			Want:  []event.Event{c.Liquidation("ETH-EUR", stamp, market.Sell, "3090.5", "4"), c.Liquidation("ETH-EUR", stamp, market.Buy, "3190", "7")},
		}},
		Control: []c.Control{{Name: "Pong", Frame: `{"is":"pong"}`, Want: []venue.Notice{{Kind: venue.Alive}}}},
		Ignored: []string{`{"is":"news"}`},
	})
}

func TestFiguresThatCouldNotWorkAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(generic.Spec){
		"rate is missing":            func(s generic.Spec) { delete(s.Format.Layouts[market.Funding].Fields, "rate") },
		"time is missing":            func(s generic.Spec) { delete(s.Format.Layouts[market.Liquidations].Fields, "time") },
		"has a table and a subscrip": func(s generic.Spec) { delete(s.Format.Layouts, market.Marks) },
		"would never be sent":        func(s generic.Spec) { s.Session.Requests[market.Funding] = s.Session.Requests[market.Marks] },
	} {
		spec := perpetual()
		spoil(spec)
		if _, err := generic.New(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New gave %v, want an error with %q", err, want)
		}
	}
}
