package massive_test

import (
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/internal/venue/massive"
	"github.com/tickd/tickd/market"
)

var (
	at     = c.Time("2026-01-05T14:30:00.25Z")
	trades = []venue.Topic{{Channel: market.Trades, Symbol: "IBM"}, {Channel: market.Trades, Symbol: "BRK.B"}}
	quotes = []venue.Topic{{Channel: market.Quotes, Symbol: "IBM"}, {Channel: market.Quotes, Symbol: "BRK.B"}}
)

var samples = c.Samples{
	Options: venue.Options{Key: "k"},
	Symbol:  "BRK.B", Spelled: "BRK.B",
	Data: []c.Data{{
		Name:     "FractionalTradeOffExchange",
		Frame:    `[{"ev":"T","sym":"IBM","i":"00917","x":4,"p":180.2512,"s":6,"ds":"6.25","c":[12,37],"t":1767623400250,"pt":1767623400248,"q":88,"trfi":201}]`,
		Optional: []string{"s", "q", "pt"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "IBM", Time: at, ID: "00917", Scope: "4/201/491006",
			Exchange: "4", Conditions: []string{"12", "37"}, Price: c.Decimal("180.2512"), Size: c.Decimal("6.25"),
		}},
	}, {
		Name:  "SameIDOnAnotherExchangeAndDay",
		Frame: `[{"ev":"T","sym":"IBM","i":"00917","x":10,"p":181,"s":300,"t":1767709800250,"pt":1767709800248}]`,
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "IBM", Time: c.Time("2026-01-06T14:30:00.25Z"), ID: "00917", Scope: "10//491030",
			Exchange: "10", Price: c.Decimal("181"), Size: c.Decimal("300"),
		}},
	}, {
		Name: "QuotesWithEmptySides",
		Frame: `[{"ev":"Q","sym":"IBM","bx":10,"bp":180.1,"bs":70,"ax":12,"ap":180.3,"as":200,"c":1,"i":[604],"t":1767623400250,"q":89},` +
			`{"ev":"Q","sym":"BACpM","bx":11,"bp":21.5,"bs":400,"ax":8},{"ev":"Q","sym":"F"}]`,
		Optional: []string{"c", "i", "q"},
		Want: []event.Event{
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "IBM", Time: at, Bid: c.Level("180.1", "70"), Ask: c.Level("180.3", "200"), Exchange: "10", AskExchange: "12"},
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "BACpM", Bid: c.Level("21.5", "400"), Exchange: "11"},
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "F"},
		},
	}},
	Control: []c.Control{
		{Name: "Greeting", Frame: status("connected", "Hello"), Want: []venue.Notice{{Kind: venue.Alive}}},
		{Name: "LoggedIn", Frame: status("auth_success", "authenticated"), Want: []venue.Notice{{Kind: venue.Ready}}},
		{Name: "WrongKey", Frame: status("auth_failed", "no"), Want: []venue.Notice{{Kind: venue.Denied, Reason: "no"}}},
		{Name: "SecondConnection", Frame: status("max_connections", "no"), Want: []venue.Notice{{Kind: venue.Busy, Reason: "no"}}},
		{Name: "LateLogin", Frame: status("auth_timeout", "no"), Want: []venue.Notice{{Kind: venue.Failed, Reason: "no"}}},
		{Name: "OtherRefusalOfTheKey", Frame: status("auth_revoked", "no"), Want: []venue.Notice{{Kind: venue.Denied, Reason: "no"}}},
		{Name: "ErrorAtLogin", Frame: status("error", "not authorized"), Want: []venue.Notice{{Kind: venue.Refused, Reason: "not authorized"}}},
		{Name: "UnknownStatus", Frame: status("suspended", "no"), Want: []venue.Notice{{Kind: venue.Alive, Reason: "no"}}},
		{Name: "OtherError", Frame: status("error", "no"), Want: []venue.Notice{{Kind: venue.Refused, Reason: "no"}}},
		{
			Name:  "Acks",
			Frame: `[{"ev":"status","status":"success","message":"subscribed to: T.BRK.B"},{"ev":"status","status":"success","message":"unsubscribed to: Q.*"}]`,
			Want:  []venue.Notice{{Kind: venue.Accepted, Symbols: []string{"BRK.B", "*"}}},
		},
		{
			Name: "ChannelOutsideThePlan", Frame: status("error", "not authorized"), Subscribed: quotes,
			Want: []venue.Notice{{Kind: venue.Refused, Symbols: []string{"IBM", "BRK.B"}, Reason: "not authorized"}},
		},
	},
	Ignored: []string{`[{"ev":"LULD","T":"IBM","h":190,"l":170,"i":[16]}]`, `[{"ev":"AM","sym":"IBM","c":180.5}]`},
}

func status(status, message string) string {
	return `[{"ev":"status","status":"` + status + `","message":"` + message + `"}]`
}

func TestConformance(t *testing.T) { c.Run(t, massive.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, massive.Venue, samples) }

func TestRequestsListEntriesInOneString(t *testing.T) {
	p := massive.Venue.NewProtocol(samples.Options)
	for want, got := range map[string][]byte{
		`{"action":"auth","params":"k"}`:                    p.Open().Send[0],
		`{"action":"subscribe","params":"T.IBM,T.BRK.B"}`:   p.Subscribe(1, trades),
		`{"action":"unsubscribe","params":"Q.IBM,Q.BRK.B"}`: p.Unsubscribe(2, quotes),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRepeatedRefusalOfQuotesSparesTrades(t *testing.T) {
	p, refusal := massive.Venue.NewProtocol(samples.Options), []byte(status("error", "not authorized"))
	p.Subscribe(1, trades[:1])
	p.Read([]byte(status("success", "subscribed to: T.IBM")))
	p.Subscribe(2, quotes)
	first, second := p.Read(refusal), p.Read(refusal)
	p.Subscribe(3, trades[1:])
	got := [...]venue.NoticeKind{first[0].Kind, second[0].Kind, p.Read(refusal)[0].Kind}
	if want := [...]venue.NoticeKind{venue.Refused, venue.Alive, venue.Alive}; got != want {
		t.Errorf("three refusals gave the kinds %v, want %v", got, want)
	}
}

func TestAPauseInTheQuotesIsAHaltUntilARegularQuote(t *testing.T) {
	var list event.List
	decoder := massive.Venue.NewDecoder(venue.Options{})
	for _, condition := range []string{"1", "43", "20", "1", "1"} {
		if err := decoder.Decode(&list, []byte(`[{"ev":"Q","sym":"IBM","c":`+condition+`}]`), ""); err != nil {
			t.Fatal(err)
		}
	}
	var got []event.Kind
	for _, e := range list.Events {
		got = append(got, e.Kind)
	}
	if !list.Events[3].Irregular || list.Events[5].Irregular {
		t.Error("want the quote that is not firm marked irregular, and not the next")
	}
	const q = event.Quote
	if want := []event.Kind{q, event.Halt, q, q, event.Resume, q, q}; !slices.Equal(got, want) {
		t.Errorf("kinds = %v, want %v", got, want)
	}
}

func TestAPrintIsLateIfItWasMadeOverTenSecondsBeforeItWasReported(t *testing.T) {
	for made, want := range map[string]bool{"1767622680250": true, "1767623390249": true, "1767623390250": false, "1767623400251": false, "null": false} {
		var list event.List
		frame := `[{"ev":"T","sym":"IBM","i":"1","x":4,"p":181,"s":300,"t":1767623400250,"pt":` + made + `}]`
		if err := massive.Venue.NewDecoder(venue.Options{}).Decode(&list, []byte(frame), ""); err != nil {
			t.Fatal(err)
		}
		if got := list.Events[0].Late; got != want {
			t.Errorf("late with pt %s = %v, want %v", made, got, want)
		}
	}
}
