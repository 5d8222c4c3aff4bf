package kraken_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/kraken"
	"github.com/tickd/tickd/market"
)

var (
	pair  = []string{"ETH/EUR"}
	alive = []venue.Notice{{Kind: venue.Alive}}
)

var samples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETH/EUR",
	Data: []c.Data{{
		Name: "Trades",
		Frame: `{"channel":"trade","type":"update","data":[` +
			`{"symbol":"ETH/EUR","side":"buy","price":3120.40,"qty":0.07500000,"ord_type":"limit","trade_id":4100,"timestamp":"2026-01-05T14:30:00.250125Z"},` +
			`{"symbol":"ETH/EUR","side":"sell","price":3120.30,"qty":2.00000000,"ord_type":"market","trade_id":4101}]}`,
		Optional: []string{"ord_type"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH/EUR", Time: c.Time("2026-01-05T14:30:00.250125Z"),
			ID: "4100", Serial: event.Serial{Last: 4100, Count: 1}, Price: c.Decimal("3120.4"), Size: c.Decimal("0.075"), Side: market.Buy,
		}, {
			Kind: event.Trade, Channel: market.Trades, Symbol: "ETH/EUR",
			ID: "4101", Serial: event.Serial{Last: 4101, Count: 1}, Price: c.Decimal("3120.3"), Size: c.Decimal("2"), Side: market.Sell,
		}},
	}, {
		Name:  "ReplayedTradesAreNotNew",
		Frame: `{"channel":"trade","type":"snapshot","data":[{"symbol":"ETH/EUR","price":3120.4,"qty":2,"trade_id":4099},{"symbol":"ETH/EUR","price":3120.3,"qty":5,"trade_id":4098}]}`,
		Want:  []event.Event{{Kind: event.LastTrade, Channel: market.Trades, Symbol: "ETH/EUR", Serial: event.Serial{Last: 4099, Count: 1}}},
	}, {
		Name:     "Quote",
		Frame:    `{"channel":"ticker","type":"snapshot","data":[{"symbol":"ETH/EUR","bid":3120.40,"bid_qty":4.50000000,"ask":3120.60,"ask_qty":0.30000000,"last":3120.5,"timestamp":"2026-01-05T14:30:00.3Z"}]}`,
		Optional: []string{"last"},
		Want: []event.Event{{
			Kind: event.Quote, Channel: market.Quotes, Symbol: "ETH/EUR", Time: c.Time("2026-01-05T14:30:00.3Z"),
			Bid: c.Level("3120.4", "4.5"), Ask: c.Level("3120.6", "0.3"),
		}},
	}, {
		Name:  "QuoteWithNoBid",
		Frame: `{"channel":"ticker","type":"update","data":[{"symbol":"ETH/EUR","bid":0.0,"bid_qty":0.0,"ask":"3120.60","ask_qty":"0.3"}]}`,
		Want:  []event.Event{{Kind: event.Quote, Channel: market.Quotes, Symbol: "ETH/EUR", Ask: c.Level("3120.6", "0.3")}},
	}, {
		Name:  "Snapshot",
		Frame: `{"channel":"book","type":"snapshot","data":[{"symbol":"ETH/EUR","bids":[{"price":3120.40,"qty":4.50000000}],"asks":[{"price":3120.60,"qty":0.30000000}],"checksum":4000000001}]}`,
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH/EUR", Snapshot: true, Checksummed: true, Checksum: 4000000001,
			Bids: c.Levels("3120.4", "4.5"), Asks: c.Levels("3120.6", "0.3"),
		}},
	}, {
		Name:     "UpdateThatNamesAPriceTwice",
		Frame:    `{"channel":"book","type":"update","data":[{"symbol":"ETH/EUR","bids":[{"price":3119.00,"qty":6.00000000},{"price":3119.00,"qty":0.00000000}],"asks":[],"checksum":77,"timestamp":"2026-01-05T14:30:00.4Z"}]}`,
		Optional: []string{"asks"},
		Want: []event.Event{{
			Kind: event.Book, Channel: market.Books, Symbol: "ETH/EUR", Time: c.Time("2026-01-05T14:30:00.4Z"),
			Checksummed: true, Checksum: 77, Bids: c.Levels("3119", "6", "3119", "0"),
		}},
	}, {
		Name:  "UpdateWithNoChecksum",
		Frame: `{"channel":"book","type":"update","data":[{"symbol":"ETH/EUR","bids":[],"asks":[]}]}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETH/EUR", Reason: `"checksum" is missing`}},
	}},
	Control: []c.Control{
		{Name: "Ack", Frame: `{"method":"subscribe","result":{"channel":"book","symbol":"ETH/EUR"},"success":true,"req_id":7}`, Want: []venue.Notice{{Kind: venue.Accepted, Request: 7, Symbols: pair}}},
		failure("Refusal", "subscribe", "Currency pair not supported ETH/EUR", venue.Refused),
		failure("TooFast", "subscribe", "Exceeded msg rate", venue.Throttled),
		failure("UnsubscribeTooFast", "unsubscribe", "Exceeded msg rate", venue.Throttled),
		failure("Repeat", "subscribe", "Already subscribed", venue.Accepted),
		failure("RefusedUnsubscribe", "unsubscribe", "Subscription Not Found", venue.Accepted),
		{Name: "Pong", Frame: `{"method":"pong","time_in":"2026-01-05T14:30:00Z"}`, Want: []venue.Notice{{Kind: venue.Pong}}},
		{Name: "Heartbeat", Frame: `{"channel":"heartbeat"}`, Want: alive},
		{Name: "MaintenanceToCome", Frame: `{"channel":"status","type":"update","data":[{"system":"online","connection_id":18000000000000000001,"upcoming_maintenance":[{"phase":"final_warning_30s","affected_services":["spot_ws"]}]}]}`, Want: alive, Events: []event.Event{{Kind: event.Resume, Symbol: market.Any}}},
		halted("cancel_only", []venue.Notice{{Kind: venue.Alive, DialEvery: 5 * time.Second}}),
		halted("post_only", []venue.Notice{{Kind: venue.Alive, DialEvery: 5 * time.Second}}),
		halted("maintenance", []venue.Notice{{Kind: venue.Failed, Reason: "the exchange is down for maintenance", DialEvery: 5 * time.Second}}),
	},
	Ignored: []string{
		`{"channel":"instrument","type":"snapshot","data":{"pairs":[{"symbol":"ETH/EUR","status":"online"}]}}`,
		`{"channel":"trade","type":"snapshot","data":[]}`,
	},
}

func failure(name, method, words string, want venue.NoticeKind) c.Control {
	return c.Control{
		Name: name, Frame: fmt.Sprintf(`{"error":%q,"method":%q,"success":false,"symbol":"ETH/EUR","req_id":7}`, words, method),
		Want: []venue.Notice{{Kind: want, Request: 7, Symbols: pair, Reason: words}},
	}
}

func halted(system string, want []venue.Notice) c.Control {
	return c.Control{
		Name: system, Frame: `{"channel":"status","type":"update","data":[{"system":"` + system + `"}]}`, Want: want,
		Events: []event.Event{{Kind: event.Halt, Symbol: market.Any, Reason: "the exchange has stopped matching orders: " + system, Shut: system == "maintenance"}},
	}
}

func TestConformance(t *testing.T) { c.Run(t, kraken.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, kraken.Venue, samples) }

func BenchmarkCaptures(b *testing.B) { c.Benchmark(b, kraken.Venue, "kraken/*.jsonl.gz") }

func TestRecordedTrafficIsAllReadable(t *testing.T) { c.Recorded(t, kraken.Venue, "kraken/*.jsonl.gz") }

func TestUnsubscribeRepeatsWhatWasSubscribed(t *testing.T) {
	p := kraken.Venue.NewProtocol(venue.Options{Depth: 25})
	for channel, params := range map[market.Channel]string{
		market.Trades: `"trade"`, market.Quotes: `"ticker","event_trigger":"bbo"`, market.Books: `"book","depth":25`,
	} {
		topics := []venue.Topic{{Channel: channel, Symbol: "ETH-EUR"}, {Channel: channel, Symbol: "SOL-BTC"}}
		for method, got := range map[string][]byte{"subscribe": p.Subscribe(3, topics), "unsubscribe": p.Unsubscribe(3, topics)} {
			if want := `{"method":"` + method + `","params":{"channel":` + params + `,"symbol":["ETH/EUR","SOL/BTC"]},"req_id":3}`; string(got) != want {
				t.Errorf("request = %s, want %s", got, want)
			}
		}
	}
}

func TestOldCodesAreRefusedWithWhatToWrite(t *testing.T) {
	for typed, want := range map[string]string{"xbt/usd": "write BTC-USD", "XDG-XBT": "write DOGE-BTC"} {
		if _, err := kraken.Venue.Canonical(typed); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("Canonical(%q) gave error %v, want one that ends %q", typed, err, want)
		}
	}
}

func TestOnlyATokenizedStockKeepsItsCase(t *testing.T) {
	for typed, want := range map[string]string{"AAPLx/usd": "AAPLx-USD", "avax/usd": "AVAX-USD", "Trx-Eur": "TRX-EUR", "XBTC-USD": "XBTC-USD"} {
		if got, err := kraken.Venue.Canonical(typed); got != want || err != nil {
			t.Errorf("Canonical(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestChecksumTakesTenLevelsAsWrittenAndAllocatesNothing(t *testing.T) {
	book := market.NewBook()
	book.Apply(c.Levels("0.05010", "100", "0.00900", "0.00005100"), nil)
	var want string
	for price := 20; price < 32; price++ {
		book.Apply(nil, c.Levels(fmt.Sprint(price, ".0"), "1.500"))
		if price < 30 {
			want += fmt.Sprint(price, "0", "1500")
		}
	}
	want += "5010" + "100" + "900" + "5100"
	sum, text := kraken.Venue.Rules.Checksum(book, nil)
	if string(text) != want || sum != crc32.ChecksumIEEE([]byte(want)) {
		t.Errorf("checksum = %d of %s, want that of %s", sum, text, want)
	}
	changes := c.Levels("0.6", "1", "0.6", "0")
	if got := testing.AllocsPerRun(10, func() {
		for i := range changes {
			book.Apply(changes[i:i+1], nil)
			_, text = kraken.Venue.Rules.Checksum(book, text[:0])
		}
	}); got != 0 {
		t.Errorf("allocations = %v, want 0", got)
	}
}
