package codec

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func decimal(text string) market.Decimal {
	d, err := market.ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return d
}

func TestObjectsHaveTheDocumentedShape(t *testing.T) {
	at := time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).UnixNano()
	price, size := decimal("70000.50"), decimal("1.2e-7")
	trades, quotes, books := channel.Named(market.Trades), channel.Named(market.Quotes), channel.Named(market.Books)
	figures := &channel.Channel{Type: "sample", Fields: []channel.Field{
		{Name: "rate", Form: channel.Rate}, {Name: "absent"}, {Name: "next", Form: channel.Time}, {Name: "count", Form: channel.Count},
	}}
	for name, test := range map[string]struct {
		record record.Record
		want   string
	}{
		"crypto trade": {
			record.Record{Channel: trades, Time: at + 123e6, Received: at + 5300412, Body: &record.Trade{ID: "7", Price: price, Size: size, Side: market.Sell}},
			`{"type":"trade","stream":"s","seq":4,"time":"2026-01-05T14:30:00.123Z","received":"2026-01-05T14:30:00.005300412Z","id":"7","price":"70000.5","size":"0.00000012","side":"sell"}`,
		},
		"stock trade with flags": {
			record.Record{Channel: trades, Received: at, Flags: record.Jump | record.Crossed | record.Late, Body: &record.Trade{Price: price, Exchange: "N", Conditions: []string{"@", " "}}},
			`{"type":"trade","stream":"s","seq":4,"received":"2026-01-05T14:30:00Z","flags":["crossed","jump","late"],"exchange":"N","price":"70000.5","size":"0","conditions":["@"," "]}`,
		},
		"quote with an empty side": {
			record.Record{Channel: quotes, Body: &record.Quote{Ask: market.Level{Price: price, Size: size}, BidExchange: "N", AskExchange: "P"}},
			`{"type":"quote","stream":"s","seq":4,"ask":"70000.5","ask_size":"0.00000012","ask_exchange":"P"}`,
		},
		"book update": {
			record.Record{Channel: books, Flags: record.Partial, Body: &record.Update{
				Bids: []market.Level{{Price: decimal("2"), Size: decimal("0.00")}, {Price: decimal("1"), Size: decimal("3")}},
			}},
			`{"type":"book","stream":"s","seq":4,"flags":["partial"],"bids":[["2","0"],["1","3"]],"asks":[]}`,
		},
		"figures": {
			record.Record{Channel: figures, Body: record.Figures{{Given: true, Decimal: decimal("-0.10")}, {}, {Given: true, Whole: at}, {Given: true}}},
			`{"type":"sample","stream":"s","seq":4,"rate":"-0.1","next":"2026-01-05T14:30:00Z","count":0}`,
		},
		"counted gap": {
			record.Record{Channel: trades, Received: at, Body: &record.Gap{Reason: "trade ids skipped", Missed: 3}},
			`{"type":"gap","stream":"s","seq":4,"received":"2026-01-05T14:30:00Z","reason":"trade ids skipped","missed":3}`,
		},
		"uncounted gap": {record.Record{Channel: trades, Body: &record.Gap{Reason: "lost"}}, `{"type":"gap","stream":"s","seq":4,"reason":"lost"}`},
		"bare cancel":   {record.Record{Channel: trades, Body: &record.Trade{Kind: event.Cancel, ID: "5"}}, `{"type":"cancel","stream":"s","seq":4,"id":"5"}`},
		"correction": {
			record.Record{Channel: trades, Body: &record.Trade{Kind: event.Correction, Replaces: "5", ID: "6", Price: price, Size: price}},
			`{"type":"correction","stream":"s","seq":4,"replaces":"5","id":"6","price":"70000.5","size":"70000.5"}`,
		},
	} {
		if got := new(JSON).Append(nil, NewLabel("s", false), 4, &test.record); string(got) != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestTimesAgreeWithTheStandardLibrary(t *testing.T) {
	random, c, at := rand.New(rand.NewPCG(1, 1)), new(clock), int64(-3e9)
	for range 5000 {
		unit := []int64{1, 1e3, 1e6, 1e9}[random.IntN(4)]
		at += 1 + random.Int64N(7e8)
		nanos := at/unit*unit - unit*3
		if got, want := string(c.append(nil, "", nanos)), time.Unix(0, nanos).UTC().Format(time.RFC3339Nano)+`"`; nanos != 0 && got != want {
			t.Fatalf("time %d = %s, want %s", nanos, got, want)
		}
	}
}
