package okx_test

import (
	"fmt"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/okx"
	"github.com/tickd/tickd/market"
)

var stamp = c.Time("2026-01-05T14:30:00Z")

var derivatives = []c.Data{{
	Name:  "Mark",
	Frame: frame("mark-price", `"data":[{"instId":"ETH-EUR","markPx":"3120.1","ts":"1767623400000"}]`),
	Want:  []event.Event{c.Mark("ETH-EUR", stamp, "3120.1", "")},
}, {
	Name: "FundingIsDueAtFundingTime",
	Frame: frame("funding-rate", `"data":[{"instId":"ETH-EUR","fundingRate":"-0.0000120000000001","fundingTime":"1767628800000",`+
		`"nextFundingRate":"","nextFundingTime":"1767643200000","settFundingRate":"0.0003","ts":"1767623400000"}]`),
	Want: []event.Event{c.Funding("ETH-EUR", stamp, "-0.0000120000000001", "2026-01-05T16:00:00Z", 4*3600)},
}, {
	Name:  "FundingWithNoRate",
	Frame: frame("funding-rate", `"data":[{"instId":"ETH-EUR","fundingRate":"","fundingTime":"1767628800000"}]`),
	Want:  []event.Event{c.Absence(market.Funding, "ETH-EUR")},
}, {
	Name:  "OpenInterestInContracts",
	Frame: frame("open-interest", `"data":[{"instId":"ETH-EUR","oi":"1200.01000000309","oiCcy":"120.001","ts":"1767623400000"}]`),
	Want:  []event.Event{c.OpenInterest("ETH-EUR", stamp, "1200.01000000309")},
}, {
	Name: "LiquidationsOfOtherSymbolsArePassedOver",
	Frame: `{"arg":{"channel":"liquidation-orders","instType":"SWAP"},"data":[{"instId":"A-USD-SWAP","details":[{"side":"buy","bkPx":"7","sz":"8"}]},` +
		`{"instId":"ETH-EUR","details":[{"side":"sell","posSide":"net","bkPx":"3090.5","sz":"39","ts":"1767623400000"}]}]}`,
	Want: []event.Event{c.Liquidation("ETH-EUR", stamp, market.Sell, "3090.5", "39")},
}}

func TestMarkHasTheNewestIndexWhileBothAreCurrent(t *testing.T) {
	const swap, future = "ETH-USD-SWAP", "ETH-USD-270326"
	at := func(second int64) int64 { return stamp + second*1e9 }
	price := func(channel, symbol, field string, second int64) string {
		return fmt.Sprintf(`{"arg":{"channel":%q},"data":[{"instId":%q,%s,"ts":"%d"}]}`, channel, symbol, field, at(second)/1e6)
	}
	c.Sequence(t, okx.Venue, []string{swap, future}, []c.Data{
		{Frame: price("index-tickers", "ETH-USD", `"idxPx":"100"`, 0)},
		{Frame: price("mark-price", swap, `"markPx":"101"`, 1), Want: []event.Event{c.Mark(swap, at(1), "101", "100")}},
		{Frame: price("mark-price", future, `"markPx":"110"`, 20), Want: []event.Event{c.Mark(future, at(20), "110", "100")}},
		{Frame: price("index-tickers", "ETH-USD", `"idxPx":"99"`, 21), Want: []event.Event{c.Mark(future, at(21), "110", "99"), c.Mark(swap, at(21), "101", "99")}},
		{Frame: price("index-tickers", "ETH-USD", `"idxPx":"98"`, 40), Want: []event.Event{c.Mark(future, at(40), "110", "98")}},
		{Frame: price("mark-price", swap, `"markPx":"102"`, 300), Want: []event.Event{c.Mark(swap, at(300), "102", "")}},
	})
}

func TestSharedSubscriptionEndsWithTheLastSymbolThatNeedsIt(t *testing.T) {
	p := okx.Venue.NewProtocol(venue.Options{})
	topics := func(channel market.Channel, symbols ...string) (all []venue.Topic) {
		for _, symbol := range symbols {
			all = append(all, venue.Topic{Channel: channel, Symbol: symbol})
		}
		return all
	}
	const swaps, index = `{"channel":"liquidation-orders","instType":"SWAP"}`, `{"channel":"index-tickers","instId":"A-USD"}`
	const swapMark, futureMark = `{"channel":"mark-price","instId":"A-USD-SWAP"}`, `{"channel":"mark-price","instId":"A-USD_UM-270326"}`
	for i, step := range []struct {
		got      []byte
		op, args string
	}{
		{p.Subscribe(1, topics(market.Liquidations, "A-USD-SWAP", "B-USD-SWAP")), "subscribe", swaps},
		{p.Unsubscribe(1, topics(market.Liquidations, "A-USD-SWAP")), "", ""},
		{p.Unsubscribe(1, topics(market.Liquidations, "B-USD-SWAP")), "unsubscribe", swaps},
		{p.Subscribe(1, topics(market.Marks, "A-USD-SWAP", "A-USD_UM-270326")), "subscribe", index + "," + swapMark + "," + futureMark},
		{p.Unsubscribe(1, topics(market.Marks, "A-USD-SWAP")), "unsubscribe", swapMark},
		{p.Unsubscribe(1, topics(market.Marks, "A-USD_UM-270326")), "unsubscribe", index + "," + futureMark},
	} {
		want := fmt.Sprintf(`{"args":[%s],"id":"1","op":%q}`, step.args, step.op)
		if step.op == "" {
			want = ""
		}
		if string(step.got) != want {
			t.Errorf("request %d = %s, want %s", i+1, step.got, want)
		}
	}
}
