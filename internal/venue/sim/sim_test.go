package sim_test

import (
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/sim"
	"github.com/tickd/tickd/market"
)

var noon = c.Time("2026-01-05T12:00:00.000001Z")

func trade(side market.Side) c.Data {
	return c.Data{
		Name:  "Taker" + string(side) + "s",
		Frame: `{"type":"trade","symbol":"SOL-USD","time":1767614400000001,"id":31,"price":"150.250","size":"4.0000","side":"` + string(side) + `"}`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "SOL-USD", Time: noon, Side: side,
			ID: "31", Serial: event.Serial{Last: 31, Count: 1}, Price: c.Decimal("150.25"), Size: c.Decimal("4"),
		}},
	}
}

var samples = c.Samples{
	Symbol: "SOL-USD", Spelled: "SOL-USD",
	Data: []c.Data{trade(market.Buy), trade(market.Sell), {
		Name:  "Quote",
		Frame: `{"type":"quote","symbol":"SOL-USD","time":1767614400000001,"seq":32,"bid":["150.249","2"],"ask":["150.251","3"]}`,
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: "SOL-USD", Time: noon,
			Sequenced: true, Seq: 32, Bid: c.Level("150.249", "2"), Ask: c.Level("150.251", "3"),
		}},
	}, {
		Name:  "Snapshot",
		Frame: `{"type":"snapshot","symbol":"SOL-USD","seq":32,"bids":[["150.249","2"]],"asks":[["150.251","3"]]}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "SOL-USD", Snapshot: true,
			Sequenced: true, Seq: 32, Bids: c.Levels("150.249", "2"), Asks: c.Levels("150.251", "3"),
		}},
	}, {
		Name:  "Update",
		Frame: `{"type":"update","symbol":"SOL-USD","seq":33,"bids":[],"asks":[["150.251","0.0000"]]}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "SOL-USD", Sequenced: true, Prev: 32, Seq: 33, Asks: c.Levels("150.251", "0"),
		}},
	}, {
		Name:  "Mark",
		Frame: `{"type":"mark","symbol":"SOL-USD","time":1767614400000001,"price":"150.250","index":"150.244"}`,
		Want:  []event.Event{c.Mark("SOL-USD", noon, "150.25", "150.244")},
	}, {
		Name:  "Funding",
		Frame: `{"type":"funding","symbol":"SOL-USD","time":1767614400000001,"rate":"-0.000012","next":1767618000,"interval_s":3600}`,
		Want:  []event.Event{c.Funding("SOL-USD", noon, "-0.000012", "2026-01-05T13:00:00Z", 3600)},
	}, {
		Name:  "OpenInterest",
		Frame: `{"type":"open_interest","symbol":"SOL-USD","time":1767614400000001,"size":"9100.5000"}`,
		Want:  []event.Event{c.OpenInterest("SOL-USD", noon, "9100.5")},
	}, {
		Name:  "Liquidation",
		Frame: `{"type":"liquidation","symbol":"SOL-USD","time":1767614400000001,"side":"sell","price":"150.249","size":"2.0000"}`,
		Want:  []event.Event{c.Liquidation("SOL-USD", noon, market.Sell, "150.249", "2")},
	}},
	Control: []c.Control{
		{Name: "Ack", Frame: `{"type":"ack","id":7}`, Want: []venue.Notice{{Kind: venue.Accepted, Request: 7}}},
		{Name: "Refusal", Frame: `{"type":"error","id":7,"message":"no"}`, Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Reason: "no"}}},
	},
	Ignored: []string{`{"type":"candle","symbol":"SOL-USD"}`},
}

func TestConformance(t *testing.T) { c.Run(t, sim.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, sim.Venue, samples) }
