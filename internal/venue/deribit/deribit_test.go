package deribit_test

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/deribit"
	"github.com/tickd/tickd/market"
)

const symbol = "ETH-PERPETUAL"

var (
	stamp = c.Time("2026-01-05T14:30:00.25Z")
	alive = []venue.Notice{{Kind: venue.Alive}}
	asked = []venue.Topic{{Channel: market.Trades, Symbol: symbol}, {Channel: market.Trades, Symbol: "NO-PERPETUAL"}}
)

func frame(channel, data string) string {
	return `{"jsonrpc":"2.0","method":"subscription","params":{"channel":"` + channel + `","data":` + data + `}}`
}

func trade(side market.Side, conditions ...string) event.Event {
	return event.Event{
		Kind: event.Trade, Channel: market.Trades, Symbol: symbol, Time: stamp, ID: "ETH-9001", Serial: event.Serial{Last: 410, Count: 1},
		Price: c.Decimal("3120.4"), Size: c.Decimal("250"), Side: side, Conditions: conditions,
	}
}

func tradeFrame(rest string) string {
	return frame("trades.ETH-PERPETUAL.100ms", `[{"trade_seq":410,"trade_id":"ETH-9001","timestamp":1767623400250,"price":3.1204e3,"amount":250.0,"contracts":25,`+rest+`}]`)
}

func forced(side market.Side) event.Event { return c.Liquidation(symbol, stamp, side, "3120.4", "250") }

var samples = c.Samples{
	Symbol: symbol, Spelled: symbol,
	Data: []c.Data{
		{Name: "TakerBuys", Frame: tradeFrame(`"direction":"buy"`), Optional: []string{"contracts"}, Want: []event.Event{trade(market.Buy)}},
		{Name: "BlockTrade", Frame: tradeFrame(`"direction":"sell","block_trade_id":"B-1"`), Want: []event.Event{trade(market.Sell, "block")}},
		{Name: "LongTakerIsLiquidated", Frame: tradeFrame(`"direction":"sell","liquidation":"T"`), Want: []event.Event{trade(market.Sell), forced(market.Sell)}},
		{Name: "LongMakerIsLiquidated", Frame: tradeFrame(`"direction":"buy","liquidation":"M"`), Want: []event.Event{trade(market.Buy), forced(market.Sell)}},
		{Name: "BothAreLiquidated", Frame: tradeFrame(`"direction":"buy","liquidation":"MT"`), Want: []event.Event{trade(market.Buy), forced(market.Buy), forced(market.Sell)}},
		{
			Name:  "QuoteWithNoBid",
			Frame: frame("quote.ETH-PERPETUAL", `{"timestamp":1767623400250,"instrument_name":"ETH-PERPETUAL","best_bid_price":0.0,"best_bid_amount":0.0,"best_ask_price":3120.6,"best_ask_amount":30}`),
			Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: symbol, Time: stamp, Ask: c.Level("3120.6", "30")}}, Optional: []string{"best_bid_price"},
		}, {
			Name:  "Snapshot",
			Frame: frame("book.ETH-PERPETUAL.100ms", `{"type":"snapshot","change_id":70,"bids":[["new",3120.4,45]],"asks":[]}`),
			Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: symbol, Snapshot: true, Sequenced: true, Seq: 70, Bids: c.Levels("3120.4", "45")}},
		}, {
			Name:  "Change",
			Frame: frame("book.ETH-PERPETUAL.100ms", `{"type":"change","timestamp":1767623400250,"prev_change_id":70,"change_id":93,"bids":[["delete",3120.4,0.0]],"asks":[["change",3121,8]]}`),
			Want: []event.Event{{
				Kind: event.Book, Channel: market.Books, Symbol: symbol, Time: stamp, Sequenced: true, Prev: 70, Seq: 93,
				Bids: c.Levels("3120.4", "0"), Asks: c.Levels("3121", "8"),
			}},
		}, {
			Name:  "Ticker",
			Frame: frame("ticker.ETH-PERPETUAL.100ms", `{"timestamp":1767623400250,"mark_price":3120.1,"index_price":3121.25,"open_interest":8.17e7,"current_funding":-8.7e-6,"funding_8h":0.0003}`),
			Want:  []event.Event{c.Mark(symbol, stamp, "3120.1", "3121.25"), c.Funding(symbol, stamp, "-0.0000087", "", 28800), c.OpenInterest(symbol, stamp, "81700000")},
		}, {
			Name:  "TickerOfASpotPair",
			Frame: frame("ticker.ETH_USDC.100ms", `{"mark_price":3120.1}`),
			Want:  []event.Event{c.Mark("ETH_USDC", 0, "3120.1", ""), c.Absence(market.Funding, "ETH_USDC"), c.Absence(market.OpenInterest, "ETH_USDC")},
		},
	},
	Control: []c.Control{
		{
			Name: "Ack", Subscribed: asked[:1], Frame: `{"jsonrpc":"2.0","id":7,"result":["trades.ETH-PERPETUAL.100ms"]}`,
			Want: []venue.Notice{{Kind: venue.Accepted, Request: 7}},
		}, {
			Name: "ChannelLeftOut", Subscribed: asked, Frame: `{"jsonrpc":"2.0","id":7,"result":["trades.ETH-PERPETUAL.100ms"]}`,
			Want: []venue.Notice{
				{Kind: venue.Refused, Request: 7, Symbols: []string{"NO-PERPETUAL"}, Reason: "its answer to the subscription leaves it out"},
				{Kind: venue.Accepted, Request: 7},
			},
		},
		{Name: "Refusal", Frame: `{"id":7,"error":{"code":-32602,"message":"Invalid params"}}`, Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Reason: "Invalid params"}}},
		{Name: "TooFast", Frame: `{"id":7,"error":{"code":10028,"message":"too_many_requests"}}`, Want: []venue.Notice{{Kind: venue.Throttled, Request: 7, Reason: "too_many_requests"}}},
		{Name: "Pong", Frame: `{"jsonrpc":"2.0","id":2000000000,"result":{"version":"1.2.26"}}`, Want: []venue.Notice{{Kind: venue.Pong}}},
		{Name: "AnswerToAHeartbeatIsNoPong", Frame: `{"jsonrpc":"2.0","id":2000000001,"result":{"version":"1.2.26"}}`, Want: alive},
		{Name: "Heartbeat", Frame: `{"jsonrpc":"2.0","method":"heartbeat","params":{"type":"heartbeat"}}`, Want: alive},
		{
			Name: "TestRequest", Frame: `{"jsonrpc":"2.0","method":"heartbeat","params":{"type":"test_request"}}`,
			Want: []venue.Notice{{Kind: venue.Ping, Reply: []byte(`{"id":2000000001,"jsonrpc":"2.0","method":"public/test","params":{}}`)}},
		},
	},
	Ignored: []string{
		frame("book.ETH-PERPETUAL.none.10.100ms", `{"change_id":70,"bids":[[3120.4,45]],"asks":[]}`),
		frame("trades.future.ETH.100ms", `[{"trade_seq":1}]`),
		frame("deribit_price_index.eth_usd", `{"price":3121.25}`),
	},
}

func TestConformance(t *testing.T) { c.Run(t, deribit.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, deribit.Venue, samples) }

func TestSymbols(t *testing.T) {
	c.Spellings(t, deribit.Venue, map[string]string{
		"sol-usdc-perpetual": "SOL_USDC-PERPETUAL", "btc/usdc": "BTC_USDC", "btc-5mar27": "BTC-5MAR27",
		"BTC-26MAR27-90000-C": "BTC-26MAR27-90000-C", "xrp_usdc-26mar27-0D625-p": "XRP_USDC-26MAR27-0d625-P",
	}, map[string]string{
		"BTC/USD:BTC": "BTC-PERPETUAL", "BTC-USD-PERP": "BTC-PERPETUAL", "BTC-PERP": "BTC-PERPETUAL", "BTC": "BTC-PERPETUAL",
		"ETH/USDC:USDC": "ETH_USDC-PERPETUAL", "ETH/USD:ETH-270305-4000-C": "ETH-5MAR27-4000-C",
	})
}
