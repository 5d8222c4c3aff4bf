package broadcast

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/market"
)

func TestObjectsHaveTheDocumentedShape(t *testing.T) {
	at := time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC).UnixNano()
	price, size := decimal("70000.50"), decimal("1.2e-7")
	for name, test := range map[string]struct {
		event event.Event
		want  string
	}{
		"crypto trade": {
			event.Event{Kind: event.Trade, Time: at + 123e6, Received: at + 5300412, ID: "7", Price: price, Size: size, Side: market.Sell},
			`{"type":"trade","stream":"s","seq":4,"time":"2026-01-05T14:30:00.123Z","received":"2026-01-05T14:30:00.005300412Z","id":"7","price":"70000.5","size":"0.00000012","side":"sell"}`,
		},
		"stock trade with flags": {
			event.Event{Kind: event.Trade, Received: at, Flags: event.Jump | event.Crossed, Price: price, Exchange: "N", Conditions: []string{"@", " "}},
			`{"type":"trade","stream":"s","seq":4,"received":"2026-01-05T14:30:00Z","flags":["crossed","jump"],"exchange":"N","price":"70000.5","size":"0","conditions":["@"," "]}`,
		},
		"quote with an empty side": {
			event.Event{Kind: event.Quote, Ask: market.Level{Price: price, Size: size}, Exchange: "N", AskExchange: "P"},
			`{"type":"quote","stream":"s","seq":4,"ask":"70000.5","ask_size":"0.00000012","ask_exchange":"P"}`,
		},
		"book update": {
			event.Event{Kind: event.Book, Flags: event.Partial, Bids: levels("2=0.00 1=3")},
			`{"type":"book","stream":"s","seq":4,"flags":["partial"],"bids":[["2","0"],["1","3"]],"asks":[]}`,
		},
		"counted gap": {
			event.Event{Kind: event.Gap, Reason: "trade ids skipped", Missed: 3},
			`{"type":"gap","stream":"s","seq":4,"reason":"trade ids skipped","missed":3}`,
		},
		"uncounted gap": {event.Event{Kind: event.Gap, Reason: "lost"}, `{"type":"gap","stream":"s","seq":4,"reason":"lost"}`},
		"bare cancel":   {event.Event{Kind: event.Cancel, ID: "5"}, `{"type":"cancel","stream":"s","seq":4,"id":"5"}`},
		"correction": {
			event.Event{Kind: event.Correction, Replaces: "5", ID: "6", Price: price, Size: price},
			`{"type":"correction","stream":"s","seq":4,"replaces":"5","id":"6","price":"70000.5","size":"70000.5"}`,
		},
	} {
		if got := new(encoder).appendEvent(nil, encodeLabel("s", false), 4, &test.event); string(got) != test.want {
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

func TestVenueTextStaysTextThroughAResume(t *testing.T) {
	const hostile = "\",{\"type\":\"trade\\\n\x00é\xff"
	s := newSource()
	e := trade(1)
	e.ID = hostile
	s.send("trades:币:A", waiting, e, e, e)
	raw := subscribe(t, s, resuming("x:trades:币:A", "e1", 2)).raw()
	got := decode(t, raw)
	if want := strings.ToValidUTF8(hostile, "\ufffd"); !utf8.ValidString(raw) || len(got) != 3 || got[1].Seq != 3 || got[1].ID != want {
		t.Errorf("got %s, want only seq 3, with id %q", raw, want)
	}
}

func TestEveryObjectOfASimulatedFeedSaysSo(t *testing.T) {
	s := newSource()
	s.feed.Simulated = true
	s.start("trades:A", trade(1))
	s.start("book:A", fullBook("1=1"))
	for _, m := range subscribe(t, s, all("*:*:*")).messages()[1:] {
		if !m.Simulated {
			t.Errorf("%s is not marked simulated", sketch(m))
		}
	}
}
