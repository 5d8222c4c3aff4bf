package bybit_test

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/bybit"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

var stamp = c.Time("2026-01-05T14:30:00Z")

func ticker(kind, fields string) string {
	return `{"topic":"tickers.ETHEUR","type":"` + kind + `","data":{"symbol":"ETHEUR",` + fields + `},"cs":42,"ts":1767623400000}`
}

func figures(mark, rate, openInterest string) []event.Event {
	return []event.Event{
		c.Mark("ETHEUR", stamp, mark, "3121.25"), c.Funding("ETHEUR", stamp, rate, "2026-01-05T16:00:00Z", 4*3600), c.OpenInterest("ETHEUR", stamp, openInterest),
	}
}

var derivatives = []c.Data{{
	Name: "Ticker",
	Frame: ticker("snapshot", `"markPrice":"3120.10","indexPrice":"3121.25","openInterest":"1801.5","singleOpenInterest":"900.75",`+
		`"fundingRate":"-0.000012","nextFundingTime":"1767628800000","fundingIntervalHour":"4"`),
	Want: figures("3120.1", "-0.000012", "900.75"),
}, {
	Name:  "DatedFutureCountsBothSidesAndHasNoFunding",
	Frame: ticker("snapshot", `"markPrice":"3150","openInterest":"4547177","fundingRate":"","nextFundingTime":""`),
	Want:  []event.Event{c.Mark("ETHEUR", stamp, "3150", ""), c.Absence(market.Funding, "ETHEUR"), c.OpenInterest("ETHEUR", stamp, "2273588.5")},
}, {
	Name:  "LiquidationsNameThePositionsSide",
	Frame: `{"topic":"allLiquidation.ETHEUR","data":[{"T":1767623400000,"s":"ETHEUR","S":"Buy","v":"4","p":"3090.5"},{"T":1767623400000,"S":"Sell","v":"7","p":"3190"}]}`,
	Want:  []event.Event{c.Liquidation("ETHEUR", stamp, market.Sell, "3090.5", "4"), c.Liquidation("ETHEUR", stamp, market.Buy, "3190", "7")},
}}

func TestDeltaChangesOnlyItsFieldsAndIsNotTrustedAfterALoss(t *testing.T) {
	var untrusted []event.Event
	for _, channel := range []market.Channel{market.Marks, market.Funding, market.OpenInterest} {
		untrusted = append(untrusted, event.Event{Kind: event.Untrusted, Channel: channel, Symbol: "ETHEUR", Reason: "may have been lost"})
	}
	c.Sequence(t, bybit.Venue, []string{"ETH-EUR"}, []c.Data{
		{Frame: ticker("delta", `"markPrice":"1"`), Want: untrusted},
		derivatives[0],
		{Frame: ticker("delta", `"markPrice":"3120.2","bid1Price":"3120"`), Want: figures("3120.2", "-0.000012", "900.75")},
		{Frame: ticker("delta", `"fundingRate":"0","openInterest":"0.001"`), Want: figures("3120.2", "0", "0.0005")},
		{Frame: `{"topic":"tickers.ETH`},
		{Frame: ticker("delta", `"markPrice":"3120.3"`), Want: untrusted},
		derivatives[0],
	})
}
