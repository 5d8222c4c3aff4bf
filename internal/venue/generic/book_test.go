package generic_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/generic"
	"github.com/tickd/tickd/market"
)

// fetched has a book whose levels are objects, and which starts from a REST snapshot.
func fetched() generic.Spec {
	requests := generic.Requests{Subscribe: `{"add":"{symbol}"}`, Unsubscribe: `{"drop":"{symbol}"}`}
	return generic.Spec{
		Session: generic.Session{Pong: `{"pong":"{$.ping.0}"}`, Requests: map[market.Channel]generic.Requests{market.Books: requests}},
		Format: generic.Format{
			Pinged: []string{"ping = *", "Ping"},
			Layouts: map[market.Channel]generic.Layout{market.Books: {
				SymbolIn: "book.{symbol}.2", Sends: "updates", Price: "p", Size: "q", Depth: 2,
				Fields: map[string]string{"symbol": "ch", "bids": "b", "asks": "a", "sequence": "n", "previous_sequence": "after"},
				REST:   &generic.REST{Get: "/book/{symbol}?n=2", Bids: "bids", Asks: "asks", Sequence: "id"},
			}},
		},
	}
}

var fetchedSamples = c.Samples{
	Symbol: "ETH-EUR", Spelled: "ETH-EUR",
	Data: []c.Data{{
		Name:  "UpdateOfOneSide",
		Frame: `{"ch":"book.ETH-EUR.2","after":70,"n":75,"a":[{"p":"3120.6","q":0},{"p":3121,"q":"4.5"}]}`,
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: "ETH-EUR", Sequenced: true, Prev: 70, Seq: 75, Asks: c.Levels("3120.6", "0", "3121", "4.5")}},
	}, {
		Name:  "UpdateWithNeitherSide",
		Frame: `{"ch":"book.ETH-EUR.2","after":70,"n":75,"bids":[]}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETH-EUR", Reason: `"b" is missing`}},
	}, {
		Name: "Snapshot", URL: "https://g.test/book/A%2FB?n=2",
		Frame: `{"id":70,"bids":[{"p":"3120.4","q":"0.5"}],"asks":[]}`,
		Want:  []event.Event{{Kind: event.Book, Channel: market.Books, Symbol: "A/B", Snapshot: true, Sequenced: true, Seq: 70, Bids: c.Levels("3120.4", "0.5")}},
	}, {
		Name: "ErrorInPlaceOfASnapshot", URL: "https://g.test/book/ETH-EUR?n=2",
		Frame: `{"code":429}`,
		Want:  []event.Event{{Kind: event.Invalid, Channel: market.Books, Symbol: "ETH-EUR", Reason: `"id" is missing`}},
	}},
	Control: []c.Control{
		{Name: "Ping", Frame: `{"ping":[17]}`, Want: []venue.Notice{{Kind: venue.Ping, Reply: []byte(`{"pong":17}`)}}},
		{Name: "TextPing", Frame: "Ping", Want: []venue.Notice{{Kind: venue.Ping, Reply: []byte(`{"pong":null}`)}}},
	},
	Ignored: []string{`{"ch":"book.ETH-EUR.20","n":1,"b":[]}`, `{"ch":"book..2"}`, `{"ch":"book.2"}`},
}

func TestConformanceOfAFetchedBook(t *testing.T) { c.Run(t, build(t, fetched()), fetchedSamples) }

func FuzzBookFrames(f *testing.F) { c.Fuzz(f, build(f, fetched()), fetchedSamples) }

// streamed has signed trades with codes, and a book whose snapshots come among its updates.
func streamed() generic.Spec {
	requests := generic.Requests{Subscribe: `{"add":"{symbol}"}`}
	return generic.Spec{
		Session: generic.Session{Requests: map[market.Channel]generic.Requests{market.Books: requests}},
		Format: generic.Format{Layouts: map[market.Channel]generic.Layout{
			market.Trades: {
				Items: "deals", Match: []string{"p = *"}, NegativeSize: "buy", IDs: "rising", Codes: []string{"block if big = true", "dark if $.pool = *"},
				Fields: map[string]string{"symbol": "$.s", "price": "p", "size": "q", "id": "n", "conditions": "c"},
			},
			market.Books: {
				Items: "book", Match: []string{"n = *"}, Sends: "updates", Snapshot: []string{"$.full = true", "n = 1"}, Depth: 1,
				Fields: map[string]string{"symbol": "$.s", "bids": "b", "asks": "a", "sequence": "n"},
			},
		}},
	}
}

var streamedFrames = []string{
	`{"s":"A-B","pool":"x","deals":[{"n":10,"p":5,"q":-2.5e-1,"big":true,"c":["odd"]},{"n":9,"p":5,"q":3,"c":["odd"]}]}`,
	`{"s":"A-B","full":true,"book":{"n":7,"b":[[4,1]],"a":[]}}`,
	`{"s":"A-B","book":{"n":8}}`,
	`{"s":"A-B","book":{"n":1,"b":[[4,1]]}}`,
	`{"s":"A-B","book":{"n":1,"b":[],"a":[[5,1],[6,1]]}}`,
}

func TestSignsCodesAndSnapshotsAmongUpdates(t *testing.T) {
	var list event.List
	decoder := build(t, streamed()).NewDecoder(venue.Options{})
	for _, frame := range streamedFrames {
		if err := decoder.Decode(&list, []byte(frame), ""); err != nil {
			t.Fatalf("Decode(%s): %v", frame, err)
		}
	}
	var got []string
	for _, e := range list.Events {
		switch e.Kind {
		case event.Trade:
			got = append(got, fmt.Sprintf("%s %s %s %s", e.ID, e.Side, e.Size, e.Conditions))
		case event.Book:
			got = append(got, fmt.Sprint(e.Snapshot, e.Prev, e.Seq, e.Bids))
		default:
			got = append(got, e.Reason)
		}
	}
	want := []string{
		"9 sell 3 [odd dark]", "10 buy 0.25 [odd block dark]", "true 0 7 [{4 1}]", "false 7 8 []",
		`field "a" is missing; want an array`, `field "a" is an array; want at most 1 levels; set depth to the feed's own`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestPongEchoesValuesAsTheyCame(t *testing.T) {
	spec := fetched()
	spec.Session.Pong = `{"at":"{time}","echo":"{$.ping}","text":"re {$.ping}"}`
	p := build(t, spec).NewProtocol(venue.Options{Secret: "hunter2", Now: func() time.Time { return time.Unix(99, 0) }})
	for ping, want := range map[string]string{
		`{"ping":1.50}`:         `{"at":99,"echo":1.50,"text":"re 1.50"}`,
		`{"ping":"17"}`:         `{"at":99,"echo":"17","text":"re 17"}`,
		`{"ping":"\"{secret}"}`: `{"at":99,"echo":"\"{secret}","text":"re \"{secret}"}`,
		`{"ping":["{secret}"]}`: `{"at":99,"echo":["{secret}"],"text":"re [\"{secret}\"]"}`,
	} {
		if got := p.Read([]byte(ping)); len(got) != 1 || string(got[0].Reply) != want {
			t.Errorf("Read(%s) = %+v, want the reply %s", ping, got, want)
		}
	}
}
