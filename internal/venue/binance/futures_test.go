package binance_test

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/binance"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

const future = "ETHUSDC"

var stamp = c.Time("2026-01-05T14:30:00.25Z")

var futuresSamples = c.Samples{
	Symbol: "ETH-USDC", Spelled: future,
	Data: []c.Data{{
		Name:     "AggregateTrade",
		Frame:    `{"stream":"ethusdc@aggTrade","data":{"e":"aggTrade","s":"ETHUSDC","a":410,"p":"3120.40","q":"0.075","nq":"0.05","f":900,"l":903,"T":1767623400250,"m":true,"st":1}}`,
		Optional: []string{"nq", "f", "l", "st"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: future, Time: stamp,
			ID: "410", Serial: event.Serial{Last: 410, Count: 1}, Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Sell,
		}},
	}, {
		Name:     "SingleFill",
		Frame:    `{"e":"trade","s":"ETHUSDC","t":904,"p":"3120.5","q":"2","X":"MARKET","m":false}`,
		Optional: []string{"X"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: future,
			ID: "904", Serial: event.Serial{Last: 904, Count: 1}, Price: c.Decimal("3120.5"), Size: c.Decimal("2"), Side: market.Buy,
		}},
	}, {
		Name:  "PrintOffTheBook",
		Frame: `{"e":"trade","s":"ETHUSDC","t":905,"p":"0","q":"0","X":"NA","m":false}`,
		Want:  []event.Event{{Kind: event.Trade, Channel: market.Trades, Symbol: future, ID: "905", Serial: event.Serial{Last: 905, Count: 1}, Withheld: true}},
	}, {
		Name:  "Quote",
		Frame: `{"e":"bookTicker","u":77,"s":"ETHUSDC","b":"3120.40","B":"4.5","a":"3120.60","A":"0.3","T":1767623400249,"E":1767623400250}`,
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: future, Time: stamp, Sequenced: true, Seq: 77,
			Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3"),
		}},
	}, {
		Name:  "UpdateFollowsPuAndNotItsFirstID",
		Frame: `{"e":"depthUpdate","E":1767623400250,"s":"ETHUSDC","U":560,"u":577,"pu":501,"b":[["3119","6"]],"a":[]}`,
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: future, Time: stamp, Sequenced: true, Prev: 501, Seq: 577, Bids: c.Levels("3119", "6")}},
	}, {
		Name:  "UpdateWithNoPu",
		Frame: `{"e":"depthUpdate","s":"ETHUSDC","U":560,"u":577,"b":[],"a":[]}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: future, Reason: `"pu" is missing`}},
	}, {
		Name: "Snapshot", URL: "https://example.test/fapi/v1/depth?symbol=ETHUSDC&limit=1000",
		Frame: `{"lastUpdateId":503,"bids":[["3120.4","4.5"]],"asks":[]}`,
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: future, Snapshot: true, Sequenced: true, Seq: 503, Bids: c.Levels("3120.4", "4.5")}},
	}, {
		Name:     "MarkAndNegativeRate",
		Frame:    `{"e":"markPriceUpdate","E":1767623400250,"s":"ETHUSDC","p":"3120.10000000","ap":"3120.2","P":"3122.5","i":"3121.25","r":"-0.00001200","T":1767628800000}`,
		Optional: []string{"ap", "P"},
		Want:     []event.Event{c.Mark(future, stamp, "3120.1", "3121.25"), c.Funding(future, stamp, "-0.000012", "2026-01-05T16:00:00Z", 0)},
	}, {
		Name:  "DatedFutureHasNoFunding",
		Frame: `{"e":"markPriceUpdate","E":1767623400250,"s":"ETHUSDT_270326","p":"3150","r":"0.00000000","T":0}`,
		Want:  []event.Event{c.Mark("ETHUSDT_270326", stamp, "3150", ""), c.Absence(market.Funding, "ETHUSDT_270326")},
	}, {
		Name:  "LongIsLiquidated",
		Frame: `{"e":"forceOrder","E":1767623400999,"o":{"s":"ETHUSDC","S":"SELL","q":"5","p":"3090","ap":"3101.5","X":"PARTIALLY_FILLED","l":"1","z":"4","T":1767623400250}}`,
		Want:  []event.Event{c.Liquidation(future, stamp, market.Sell, "3101.5", "4")},
	}, {
		Name:  "ShortsOrderHasNoFillYet",
		Frame: `{"e":"forceOrder","o":{"s":"ETHUSDC","S":"BUY","q":"5","p":"3190","ap":"0","z":"0","T":1767623400250}}`,
		Want:  []event.Event{c.Liquidation(future, stamp, market.Buy, "3190", "5")},
	}, {
		Name: "OpenInterest", URL: "https://example.test/fapi/v1/openInterest?symbol=ETHUSDC",
		Frame: `{"openInterest":"81234.500","symbol":"ETHUSDC","time":1767623400250}`,
		Want:  []event.Event{c.OpenInterest(future, stamp, "81234.5")},
	}, {
		Name: "AdjustedInterval", URL: "https://example.test/fapi/v1/fundingInfo",
		Frame: `[{"symbol":"AUSDT","fundingIntervalHours":1},{"symbol":"ETHUSDC","adjustedFundingRateCap":"0.02","fundingIntervalHours":4}]`,
		Want:  []event.Event{c.Funding(future, 0, "", "", 4*3600)},
	}, {
		Name: "UsualInterval", URL: "https://example.test/fapi/v1/fundingInfo",
		Frame: `[{"symbol":"AUSDT","fundingIntervalHours":1}]`,
		Want:  []event.Event{c.Funding(future, 0, "", "", 8*3600)},
	}},
	Control: samples.Control,
	Ignored: []string{`{"stream":"ethusdc@kline_1m","data":{"e":"kline","s":"ETHUSDC","k":{"o":"3120.4"}}}`},
}

func TestFuturesConformance(t *testing.T) { c.Run(t, binance.Futures, futuresSamples) }

func FuzzFuturesFrames(f *testing.F) { c.Fuzz(f, binance.Futures, futuresSamples) }

func TestFuturesSymbols(t *testing.T) {
	c.Spellings(t, binance.Futures, map[string]string{
		"1000pepe/usdt": "1000PEPE-USDT", "btc_usdt_270326": "BTC-USDT-270326",
	}, map[string]string{
		"BTCUSDT": "BTC-USDT", "BTC/USDT:USDT": "BTC-USDT", "BTC-USDT-PERP": "BTC-USDT", "BTC-USDT-SWAP": "BTC-USDT", "BTC-PERPETUAL": "BTC-USDT",
		"BTCUSDT_270326": "BTC-USDT-270326", "BTC/USDT:USDT-270326": "BTC-USDT-270326",
	})
}

func TestFuturesRequestsNameTheDocumentedStreams(t *testing.T) {
	p := binance.Futures.NewProtocol(venue.Options{})
	for channel, want := range map[market.Channel]string{
		market.Trades:       `{"id":3,"method":"SUBSCRIBE","params":["btcusdt_270326@aggTrade"]}`,
		market.Marks:        `{"id":3,"method":"SUBSCRIBE","params":["btcusdt_270326@markPrice@1s"]}`,
		market.Liquidations: `{"id":3,"method":"SUBSCRIBE","params":["btcusdt_270326@forceOrder"]}`,
		market.OpenInterest: "",
	} {
		if got := string(p.Subscribe(3, []venue.Topic{{Channel: channel, Symbol: "BTC-USDT-270326"}})); got != want {
			t.Errorf("Subscribe to %s = %s, want %s", channel, got, want)
		}
	}
}
