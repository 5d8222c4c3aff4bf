package broadcast_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestSubscriberGetsLastValueThenStatusThenLiveData(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	s.send("trades:A", trade(2), gap)
	s.start("book:B", fullBook("1=1 3=3"))
	s.send("book:B", update("2=2 1=0"))
	s.send("quotes:C", waiting)

	c := subscribe(t, s, all("x:*:*"))
	s.send("book:B", update("3=0"))
	s.send("trades:A", trade(3))
	c.expect("subscribed x:trades:A x:book:B x:quotes:C",
		"trade* A 2", "live A 3", "book* B 2 3=3 2=2", "live B 2", "waiting C 0",
		"book B 3 3=0", "trade A 4")
}

func TestRepliesRepeatTheRequestsID(t *testing.T) {
	s := newSource()
	s.send("trades:A", record.Record{Body: waiting.Body, Received: 1767623400e9})
	r := Request{ID: []byte("7"), Streams: []string{"x:trades:A"}}
	c := subscribe(t, s, r)
	c.Unsubscribe(r)
	want := `{"type":"subscribed","id":7,"mode":"all","streams":["x:trades:A"]},` +
		`{"type":"status","stream":"x:trades:A","epoch":"e1","seq":0,"state":"waiting","since":"2026-01-05T14:30:00Z"},` +
		`{"type":"unsubscribed","id":7,"streams":["x:trades:A"]}`
	if got := c.raw(); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestPeoplesSpellingsFindTheCanonicalName(t *testing.T) {
	s := newSource()
	for _, symbol := range []string{"BTC-USDT", "BACpM", "BACPM"} {
		s.send("trades:"+symbol, waiting)
	}
	for typed, want := range map[string]string{
		" X : Trades : btc/usdt ": "BTC-USDT", "x:trades:BTC_USDT": "BTC-USDT", "*:trades:btc_usdt": "BTC-USDT",
		"x:trades:BACpM": "BACpM", "x:trades:BACPM": "BACPM", "x:trades:bacpm": "BACPM",
	} {
		c := subscribe(t, s, all(typed))
		c.Unsubscribe(all(typed))
		c.expect("subscribed x:trades:"+want, "waiting "+want+" 0", "unsubscribed x:trades:"+want)
	}
}

func TestUnknownNamesAreListedAndTheRestGoesThrough(t *testing.T) {
	s := newSource()
	s.send("trades:BTC-USDT", waiting)
	subscribe(t, s, all("x:trades:NOPE", "x:trades:BTC-USDT")).
		expect("unknown_stream x:trades:NOPE", "subscribed x:trades:BTC-USDT", "waiting BTC-USDT 0")

	for typed, want := range map[string]string{
		"x:trade:BTC-USDT":   "no stream x:trade:BTC-USDT; did you mean x:trades:BTC-USDT?",
		"xy:trades:btcusdt":  "no stream xy:trades:btcusdt; did you mean x:trades:BTC-USDT?",
		"*:trade:*":          "no stream *:trade:*; did you mean *:trades:*?",
		"x:book:BTC-USDT":    "no stream x:book:BTC-USDT; x:*:* has the channels trades.",
		"x:trades:DOGE-USDT": "no stream x:trades:DOGE-USDT; x:trades:* has BTC-USDT. Another symbol must first be added to the feed's symbols in the config.",
	} {
		if got := subscribe(t, s, all(typed)).messages(); len(got) != 1 || got[0].Text != want {
			t.Errorf("%s: got %+v, want only the error %q", typed, got, want)
		}
	}
}

func TestTenThousandStreamsCanBeNamedAtOnce(t *testing.T) {
	s := newSource()
	var names []string
	for i := range 10_000 {
		s.send(fmt.Sprint("trades:S", i), waiting)
		names = append(names, fmt.Sprint("x:trades:S", i), fmt.Sprint("x:trades:T", i))
	}
	c := join(t, s, JoinOptions{MaxBacklog: 1024})
	c.Subscribe(all(names...))
	got := c.messages()
	if len(got) != 10_002 || len(got[0].Streams) != 10_000 || strings.Count(got[0].Text, "did you mean") != MaxSuggestions {
		t.Errorf("got %d objects, the first saying %q; want 10,002, and %d suggestions", len(got), got[0].Text, MaxSuggestions)
	}
}

func TestRefusedRequestChangesNothing(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	a := []string{"x:trades:A"}
	for _, test := range []struct {
		want    string
		request Request
	}{
		{BadRequest, Request{}},
		{BadRequest, all("x:trades:A", "A")},
		{BadRequest, all("x:trades:A", "x:trades")},
		{BadRequest, Request{Streams: a, Mode: "some"}},
		{BadRequest, Request{Streams: a, Depth: 5}},
		{BadRequest, Request{Streams: a, Interval: time.Second}},
		{BadRequest, Request{Streams: a, Mode: Latest, Resume: map[string]Position{a[0]: {}}}},
		{BadRequest, resuming("x:trades:*", "e1", 0)},
		{Limit, Request{Streams: a, Mode: Latest, Depth: MaxDepth + 1}},
		{Limit, Request{Streams: a, Mode: Latest, Interval: MaxInterval + 1}},
		{Limit, all("x:trades:A", "x:trades:"+strings.Repeat("A", MaxNameLength))},
		{Limit, all(make([]string, MaxSubscriptions+1)...)},
	} {
		c := subscribe(t, s, test.request)
		s.send("trades:A", trade(2))
		c.expect(test.want)
	}
}

func TestSubscriptionsAreLimitedAcrossRequests(t *testing.T) {
	s := newSource()
	s.send("trades:A", waiting)
	patterns := make([]string, MaxSubscriptions)
	for i := range patterns {
		patterns[i] = fmt.Sprint("*:*:S", i)
	}
	c := follow(t, s, all(patterns...))
	c.Subscribe(all("x:trades:A"))
	c.Subscribe(all(patterns[0]))
	c.Unsubscribe(all(patterns[0]))
	c.Subscribe(all("x:trades:A"))
	c.expect("limit", "subscribed", "unsubscribed", "subscribed x:trades:A", "waiting A 0")
}

func TestPatternTakesInStreamsThatAppearLater(t *testing.T) {
	s := newSource()
	c := subscribe(t, s, all("*:trades:*"))
	s.start("trades:A", trade(1))
	s.start("quotes:B", quote("1"))
	c.expect("subscribed", "waiting A 0", "trade A 1", "live A 1")
}

func TestOverlappingSubscriptionsDeliverOnce(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	s.start("trades:B", trade(1))
	c := follow(t, s, all("x:trades:A"))
	c.Subscribe(all("x:*:*", "*:*:A"))
	s.send("trades:A", trade(2))
	c.expect("subscribed x:trades:A x:trades:B", "live A 1", "trade* B 1", "live B 1", "trade A 2")

	c.Unsubscribe(all("x:trades:B")) // never subscribed to under that name
	c.Unsubscribe(all("x:*:*", "x:trades:A"))
	s.send("trades:A", trade(3))
	s.send("trades:B", trade(2))
	c.Unsubscribe(all("*:*:a"))
	s.send("trades:A", trade(4))
	c.expect("unsubscribed", "unsubscribed x:trades:B", "trade A 3", "unsubscribed x:trades:A")
}

func TestSubscriptionOutlivesItsStreamAndIsResetOnItsReturn(t *testing.T) {
	for _, r := range []Request{all("x:trades:A"), all("x:*:*"), latest("x:trades:A")} {
		s := newSource()
		s.start("trades:A", trade(1))
		c := follow(t, s, r)
		s.send("trades:A", removed)
		subscribe(t, s, all("x:trades:A")).expect("unknown_stream x:trades:A")
		s.start("trades:A", trade(2))
		c.expect("removed A 1", "reset A", "waiting A 0", "trade A 1", "live A 1")
	}
}

func TestWildcardFeedAcceptsAnySymbol(t *testing.T) {
	s := newSource()
	s.change(func(f *record.Feed) { f.Wildcard = []market.Channel{market.Trades} })
	c := subscribe(t, s, all("x:trades:aapl", "x:trades:BACpM", "x:quotes:AAPL"))
	c.expect("unknown_stream x:quotes:AAPL", "subscribed x:trades:AAPL x:trades:BACpM", "waiting AAPL 0", "waiting BACpM 0")
	subscribe(t, s, all("*:*:*")).expect("subscribed")

	s.start("trades:AAPL", trade(1))
	s.change(func(f *record.Feed) { f.Wildcard = nil })
	c.expect("trade AAPL 1", "live AAPL 1", "removed BACpM 0")
}

func TestHubKeepsNothingOfWhatHasGone(t *testing.T) {
	s := newSource()
	s.change(func(f *record.Feed) { f.Wildcard = []market.Channel{market.Trades} })
	s.start("trades:A", trade(1))
	clients := []client{follow(t, s, all("*:*:*", "x:trades:B")), follow(t, s, latest("x:trades:A", "x:trades:C"))}
	s.hub.Snapshot([]string{"x:trades:D"}, nil)
	s.send("trades:A", removed)
	s.change(func(f *record.Feed) { f.Wildcard = nil })
	for _, c := range clients {
		c.Close()
	}
	if got := s.hub.Holdings(); got != [6]int{} {
		t.Errorf("feeds, streams, folded, listed, patterns, wanted = %v, want none", got)
	}
}

func TestFeedIsWantedOnceASubscriptionTakesItIn(t *testing.T) {
	x := newSource()
	y, w := sourceOn(x.hub, "y"), sourceOn(x.hub, "w")
	expect := func(want string) {
		t.Helper()
		got := ""
		for _, feed := range []string{"x", "y", "w"} {
			select {
			case <-x.hub.Wanted(feed):
				got += feed
			default:
			}
		}
		if got != want {
			t.Fatalf("wanted feeds = %q, want %q", got, want)
		}
	}
	x.send("trades:A", waiting)
	w.change(func(f *record.Feed) { f.Wildcard = []market.Channel{market.Trades} })
	follow(t, x, all("y:*:*"))
	expect("")
	y.send("trades:A", waiting)
	expect("y")
	follow(t, x, all("x:trades:A"))
	expect("xy")
	follow(t, x, all("w:trades:*"))
	expect("xyw")
}

func TestQueriesGiveStatusesAndLastValues(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	s.start("book:B", fullBook("1=1"))
	s.send("quotes:C", waiting)
	sketches := func(objects [][]byte, want ...string) {
		t.Helper()
		expectSketches(t, decode(t, string(bytes.Join(objects, []byte(",")))), want...)
	}
	sketches(s.hub.Statuses(nil), "live A 1", "live B 1", "waiting C 0")
	objects, refusals := s.hub.Snapshot([]string{"x:trades:a", "*:book:*", "x:trades:NOPE"}, nil)
	refusal := refusals[0]
	sketches(append(objects, refusal.Encode(nil)), "trade* A 1", "live A 1", "book* B 1 1=1", "live B 1", "unknown_stream x:trades:NOPE")
}
