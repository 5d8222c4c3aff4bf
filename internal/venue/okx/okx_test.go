package okx_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/okx"
	"github.com/tickd/tickd/market"
)

var (
	instrument = []string{"ETH-EUR"}
	alive      = []venue.Notice{{Kind: venue.Alive}}
)

func frame(channel, rest string) string {
	return `{"arg":{"channel":"` + channel + `","instId":"ETH-EUR"},` + rest + `}`
}

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETH-EUR",
	VenueWide: []market.Channel{market.Liquidations},
	Data: append([]c.Data{{
		Name: "TradesMergedAndNot",
		Frame: frame("trades", `"data":[{"instId":"ETH-EUR","tradeId":"4100","px":"3120.4","sz":"0.075","side":"buy","ts":"1767623400250","count":"3","source":"0","seqId":900},`+
			`{"instId":"ETH-EUR","tradeId":"4101","px":"3120.3","sz":"2","side":"sell"}]`),
		Optional: []string{"source", "seqId"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH-EUR", Time: c.Time("2026-01-05T14:30:00.25Z"),
			ID: "4100", Serial: event.Serial{Last: 4100, Count: 3}, Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Buy,
		}, {
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH-EUR",
			ID: "4101", Serial: event.Serial{Last: 4101, Count: 1}, Price: c.Decimal("3120.3"), Size: c.Decimal("2"), Side: market.Sell,
		}},
	}, {
		Name:  "RetailPriceImprovement",
		Frame: frame("trades", `"data":[{"tradeId":"4102","px":"3120.5","sz":"2","side":"buy","source":"1"}]`),
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH-EUR", Conditions: []string{"RPI"},
			ID: "4102", Serial: event.Serial{Last: 4102, Count: 1}, Price: c.Decimal("3120.5"), Size: c.Decimal("2"), Side: market.Buy,
		}},
	}, {
		Name:  "Quote",
		Frame: frame("bbo-tbt", `"data":[{"asks":[["3120.6","0.3","0","4"]],"bids":[["3120.4","4.5","0","2"]],"ts":"1767623400300","seqId":901}]`),
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: "ETH-EUR", Time: c.Time("2026-01-05T14:30:00.3Z"),
			Sequenced: true, Seq: 901, Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3"),
		}},
	}, {
		Name:  "QuoteWithNoBid",
		Frame: frame("bbo-tbt", `"data":[{"asks":[["3120.6","0.3","0","4"]],"bids":[]}]`),
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "ETH-EUR", Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:     "SnapshotWithAChecksumOfZero",
		Frame:    frame("books", `"action":"snapshot","data":[{"asks":[["3120.6","0.3","0","4"]],"bids":[["3120.4","4.5","0","2"]],"checksum":0,"prevSeqId":-1,"seqId":902}]`),
		Optional: []string{"checksum", "prevSeqId"},
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Snapshot: true, Sequenced: true, Seq: 902,
			Bids: c.Levels("3120.4", "4.5"), Asks: c.Levels("3120.6", "0.3"),
		}},
	}, {
		Name:     "UpdateAfterMaintenance",
		Frame:    frame("books", `"action":"update","data":[{"asks":[["3120.6","0","0","0"]],"bids":[],"ts":"1767623400400","checksum":0,"prevSeqId":902,"seqId":15}]`),
		Optional: []string{"action"},
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Time: c.Time("2026-01-05T14:30:00.4Z"),
			Sequenced: true, Prev: 902, Seq: 15, Asks: c.Levels("3120.6", "0"),
		}},
	}, {
		Name:  "OldUpdateWithASignedChecksum",
		Frame: frame("books-l2-tbt", `"action":"update","data":[{"asks":[],"bids":[["3119","6","0","1"]],"checksum":-2}]`),
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Checksummed: true, Checksum: 1<<32 - 2, Bids: c.Levels("3119", "6")}},
	}, {
		Name:  "FiveLevelsAreASnapshot",
		Frame: frame("books5", `"data":[{"asks":[],"bids":[["3119","6","0","1"]],"instId":"ETH-EUR","seqId":903}]`),
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Snapshot: true, Sequenced: true, Seq: 903, Bids: c.Levels("3119", "6")}},
	}, {
		Name:  "UpdateWithHalfASequence",
		Frame: frame("books", `"action":"update","data":[{"asks":[],"bids":[],"seqId":904}]`),
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETH-EUR", Reason: `"prevSeqId" is missing`}},
	}, {
		Name:  "TradesWithNoList",
		Frame: frame("trades", `"data":{}`),
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Trades, Symbol: "ETH-EUR", Reason: "want an array"}},
	}}, derivatives...),
	Control: []c.Control{
		{Name: "Ack", Frame: frame("books", `"id":"7","event":"subscribe"`), Want: []venue.Notice{{Kind: venue.Accepted, Request: 7, Symbols: instrument}}},
		{Name: "UnsubscribeAck", Frame: frame("books", `"id":"8","event":"unsubscribe"`), Want: []venue.Notice{{Kind: venue.Accepted, Request: 8, Symbols: instrument}}},
		{
			Name: "Refusal", Frame: `{"id":"7","event":"error","code":"60018","msg":"channel:books,instId:ETH-EUR is unknown"}`,
			Want: []venue.Notice{{Kind: venue.Refused, Request: 7, Symbols: instrument, Reason: "channel:books,instId:ETH-EUR is unknown"}},
		},
		{Name: "RefusalOfNoSymbol", Frame: `{"event":"error","code":"60013","msg":"no"}`, Want: []venue.Notice{{Kind: venue.Refused, Reason: "no"}}},
		{Name: "TooFast", Frame: `{"id":"7","event":"error","code":"60014","msg":"slow"}`, Want: []venue.Notice{{Kind: venue.Throttled, Request: 7, Reason: "slow"}}},
		{Name: "InternalError", Frame: `{"id":"7","event":"error","code":"64007"}`, Want: []venue.Notice{{Kind: venue.Throttled, Request: 7}}},
		{Name: "Upgrade", Frame: `{"event":"notice","code":"64008","msg":"closing"}`, Want: []venue.Notice{{Kind: venue.Leaving, Reason: "closing"}}},
		{Name: "OtherNotice", Frame: `{"event":"notice","code":"64010","msg":"old port"}`, Want: alive},
		{Name: "Pong", Frame: "pong", Want: []venue.Notice{{Kind: venue.Pong}}},
	},
	Ignored: []string{frame("tickers", `"data":[{"instId":"ETH-EUR","bidPx":"","askPx":"3120.6"}]`), `{"code":"0","data":[{"instId":"ETH-EUR"}]}`},
}

func TestConformance(t *testing.T) { c.Run(t, okx.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, okx.Venue, samples) }

func BenchmarkCaptures(b *testing.B) { c.Benchmark(b, okx.Venue, "okx/*.jsonl.gz") }

func TestRecordedTrafficIsAllReadable(t *testing.T) { c.Recorded(t, okx.Venue, "okx/*.jsonl.gz") }

func TestRequestsHaveTextIDsAndThePingIsBare(t *testing.T) {
	p := okx.Venue.NewProtocol(venue.Options{})
	topics := []venue.Topic{{Channel: market.Quotes, Symbol: "UNI-USD-SWAP"}}
	got := fmt.Sprintf("%s %s %s", p.Subscribe(3, topics), p.Unsubscribe(4, topics), p.Ping())
	const args = `{"args":[{"channel":"bbo-tbt","instId":"UNI-USD-SWAP"}],`
	if want := args + `"id":"3","op":"subscribe"} ` + args + `"id":"4","op":"unsubscribe"} ping`; got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
}

func TestDerivativesKeepTheirIDs(t *testing.T) {
	for _, want := range []string{"UNI-USD-SWAP", "ETH-USD-270326-3000-C", "ETH-USD_UM-SWAP", "ETH-USD_UM_XPERP-310404"} {
		if got, err := okx.Venue.Canonical(strings.ToLower(want)); got != want || err != nil {
			t.Errorf("Canonical of its lower case = %q, %v; want %q", got, err, want)
		}
	}
}

func TestChecksumAlternatesLevelsAsWrittenAndAllocatesNothing(t *testing.T) {
	book := market.NewBook()
	book.Apply(c.Levels("0.50", "100"), c.Levels("2.0", "0.25"))
	want := "0.50:100:2.0:0.25"
	for price := 3; price < 30; price++ {
		book.Apply(nil, c.Levels(fmt.Sprint(price), "7"))
		if price <= 26 {
			want += fmt.Sprintf(":%d:7", price)
		}
	}
	sum, text := okx.Venue.Rules.Checksum(book, nil)
	if sum != crc32.ChecksumIEEE([]byte(want)) {
		t.Errorf("checksum = %d of %s, want that of %s", sum, text, want)
	}
	changes := c.Levels("0.6", "1", "0.6", "0")
	if got := testing.AllocsPerRun(10, func() {
		for i := range changes {
			book.Apply(changes[i:i+1], nil)
			_, text = okx.Venue.Rules.Checksum(book, text[:0])
		}
	}); got != 0 {
		t.Errorf("allocations = %v, want 0", got)
	}
}
