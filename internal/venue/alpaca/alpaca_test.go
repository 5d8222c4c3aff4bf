package alpaca_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/alpaca"
	c "github.com/tickd/tickd/internal/venue/conformance"
	"github.com/tickd/tickd/market"
)

const stamp = `"t":"2026-01-05T14:30:00.1234567Z"`

var (
	at  = c.Time("2026-01-05T14:30:00.1234567Z")
	ibm = topics(market.Trades, "IBM")
)

var samples = c.Samples{
	Options: venue.Options{Key: "k", Secret: `s"`},
	Symbol:  "BRK.B", Spelled: "BRK.B",
	Data: []c.Data{{
		Name:     "TradeAmongOtherTypes",
		Frame:    `[{"T":"b","S":"IBM","c":180.5},{"T":"t","S":"IBM","i":18446744073709551615,"x":"N","p":180.2512,"s":30,"c":[" ","I"],"z":"A",` + stamp + `}]`,
		Optional: []string{"z"},
		Want: []event.Event{{
			Kind: event.Trade, Channel: market.Trades, Symbol: "IBM", Time: at, ID: "18446744073709551615",
			Exchange: "N", Conditions: []string{" ", "I"}, Price: c.Decimal("180.2512"), Size: c.Decimal("30"),
		}},
	}, {
		Name:  "Cancel",
		Frame: `[{"T":"x","S":"IBM","i":601,"x":"D","p":180.2,"s":40,"a":"C",` + stamp + `}]`,
		Want: []event.Event{{
			Kind: event.Cancel, Channel: market.Trades, Symbol: "IBM", Time: at, ID: "601", Exchange: "D", Price: c.Decimal("180.2"), Size: c.Decimal("40"),
		}},
	}, {
		Name:     "Correction",
		Frame:    `[{"T":"c","S":"IBM","x":"P","oi":602,"op":18.02,"os":5,"oc":["I"],"ci":603,"cp":180.2,"cs":500,"cc":["@"],` + stamp + `}]`,
		Optional: []string{"op", "os", "oc"},
		Want: []event.Event{{
			Kind: event.Correction, Channel: market.Trades, Symbol: "IBM", Time: at, Replaces: "602", ID: "603",
			Exchange: "P", Conditions: []string{"@"}, Price: c.Decimal("180.2"), Size: c.Decimal("500"),
		}},
	}, {
		Name: "QuotesWithAndWithoutABid",
		Frame: `[{"T":"q","S":"IBM","bx":"N","bp":180.1,"bs":70,"ax":"T","ap":180.3,"as":200,"c":["R"],` + stamp + `},` +
			`{"T":"q","S":"F","bx":" ","bp":0,"bs":9,"ax":"V","ap":11.5,"as":300,"c":["N","R"]}]`,
		Want: []event.Event{
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "IBM", Time: at, Bid: c.Level("180.1", "70"), Ask: c.Level("180.3", "200"), Exchange: "N", AskExchange: "T"},
			{Kind: event.Quote, Channel: market.Quotes, Symbol: "F", Ask: c.Level("11.5", "300"), AskExchange: "V", Irregular: true},
		},
	}, {
		Name: "HaltsOnEachTape",
		Frame: `[{"T":"s","S":"IBM","sc":"2","sm":"Trading Halt","rc":"P","rm":"News Pending",` + stamp + `},{"T":"s","S":"IBM","sc":"3"},` +
			`{"T":"s","S":"AMD","sc":"P","sm":"Volatility Pause"},{"T":"s","S":"AMD","sc":"H"},{"T":"s","S":"AMD","sc":"Q"},{"T":"s","S":"AMD","sc":"T"}]`,
		Want: []event.Event{
			{Kind: event.Halt, Symbol: "IBM", Time: at, Reason: "News Pending"}, {Kind: event.Resume, Symbol: "IBM"},
			{Kind: event.Halt, Symbol: "AMD", Reason: "Volatility Pause"}, {Kind: event.Halt, Symbol: "AMD", Reason: "trading is halted"},
			{Kind: event.Resume, Symbol: "AMD"},
		},
	}},
	Control: []c.Control{
		{Name: "Greeting", Frame: `[{"T":"success","msg":"connected"}]`, Want: []venue.Notice{{Kind: venue.Alive}}},
		{Name: "LoggedIn", Frame: `[{"T":"success","msg":"authenticated"}]`, Want: []venue.Notice{{Kind: venue.Ready}}},
		{Name: "Ack", Frame: `[{"T":"subscription","trades":["IBM"],"cancelErrors":["IBM"]}]`, Want: []venue.Notice{{Kind: venue.Accepted}}},
		failure(400, ibm, venue.Refused), failure(401, ibm, venue.Failed), failure(402, nil, venue.Denied),
		failure(403, nil, venue.Ready), failure(404, nil, venue.Failed), failure(405, ibm, venue.Refused),
		failure(406, nil, venue.Busy), failure(407, nil, venue.Failed), failure(408, nil, venue.Denied),
		failure(409, nil, venue.Denied), failure(409, ibm, venue.Refused, "IBM"), failure(410, ibm, venue.Refused, "IBM"),
		failure(411, nil, venue.Denied), failure(500, nil, venue.Failed), failure(412, nil, venue.Denied), failure(412, ibm, venue.Failed),
	},
	Ignored: []string{`[{"T":"l","S":"IBM","u":190,"d":170,"i":"B"}]`, `[{"T":"s","S":"IBM","sc":"E","sm":"Short Sale Restriction"}]`},
}

func failure(code int, asked []venue.Topic, kind venue.NoticeKind, symbols ...string) c.Control {
	return c.Control{
		Name: fmt.Sprint("Error", code), Frame: errorFrame(code), Subscribed: asked,
		Want: []venue.Notice{{Kind: kind, Symbols: symbols, Reason: "no"}},
	}
}

func errorFrame(code int) string { return fmt.Sprintf(`[{"T":"error","code":%d,"msg":"no"}]`, code) }

func topics(channel market.Channel, symbols ...string) (all []venue.Topic) {
	for _, symbol := range symbols {
		all = append(all, venue.Topic{Channel: channel, Symbol: symbol})
	}
	return all
}

func TestConformance(t *testing.T) { c.Run(t, alpaca.Venue, samples) }

func FuzzFrames(f *testing.F) { c.Fuzz(f, alpaca.Venue, samples) }

func TestHaltsStaySubscribedWhileEitherChannelIs(t *testing.T) {
	p := alpaca.Venue.NewProtocol(samples.Options)
	sent := [][]byte{p.Open().Send[0], p.Subscribe(1, topics(market.Trades, "IBM", "F")), p.Subscribe(2, topics(market.Quotes, "IBM"))}
	p.Subscribe(3, topics(market.Quotes, "F"))
	p.Read([]byte(errorFrame(405)))
	sent = append(sent, p.Unsubscribe(4, topics(market.Trades, "IBM", "F")), p.Unsubscribe(5, topics(market.Quotes, "IBM")))
	for i, want := range []string{
		`{"action":"auth","key":"k","secret":"s\""}`,
		`{"action":"subscribe","statuses":["IBM","F"],"trades":["IBM","F"]}`,
		`{"action":"subscribe","quotes":["IBM"],"statuses":["IBM"]}`,
		`{"action":"unsubscribe","statuses":["F"],"trades":["IBM","F"]}`,
		`{"action":"unsubscribe","quotes":["IBM"],"statuses":["IBM"]}`,
	} {
		if string(sent[i]) != want {
			t.Errorf("message %d = %s, want %s", i, sent[i], want)
		}
	}
}

func TestSymbolsPastTheFreeCapAreRefusedAtOnce(t *testing.T) {
	names := make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprint("S", i)
	}
	p := alpaca.Venue.NewProtocol(samples.Options)
	p.Subscribe(1, topics(market.Trades, names[:10]...))
	p.Subscribe(2, topics(market.Quotes, names...))
	if got := p.Read([]byte(errorFrame(405)))[0].Symbols; !slices.Equal(got, names[30:]) {
		t.Errorf("refused %v, want %v", got, names[30:])
	}
}
