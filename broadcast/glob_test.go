package broadcast_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestStarInsideAPartTakesInStreamsNowAndLater(t *testing.T) {
	s := newSource()
	for _, name := range []string{"trades:BTC-USD", "trades:WBTC-USD", "quotes:BTC-EUR", "book:BTC-EUR"} {
		s.send(name, waiting)
	}
	c := subscribe(t, s, all("x*:*es:btc/*"))
	c.expect("subscribed x:trades:BTC-USD x:quotes:BTC-EUR", "waiting BTC-USD 0", "waiting BTC-EUR 0")
	s.send("trades:BTC-JPY", waiting)
	s.send("trades:ETH-BTC", waiting)
	c.expect("waiting BTC-JPY 0")
	c.Unsubscribe(all("X*:*ES:BTC-*"))
	c.expect("unsubscribed x:quotes:BTC-EUR x:trades:BTC-JPY x:trades:BTC-USD")
}

func TestPatternWithAStarInsideIsToldWhatIsNear(t *testing.T) {
	s := newSource()
	s.send("trades:BTC-USD", waiting)
	for pattern, want := range map[string]string{"y:tr*:btc/*": "did you mean x:tr*:BTC-*?", "x:trades:ETH-*": "x:trades:* has BTC-USD"} {
		if got := subscribe(t, s, all(pattern)).raw(); !strings.Contains(got, want) {
			t.Errorf("%s got %s, want %q in it", pattern, got, want)
		}
	}
}

func TestWidePatternGetsOnlyWhatTheTokensPatternSays(t *testing.T) {
	s := newSource()
	for _, symbol := range []string{"BTC-USD", "BTC-USDT", "ETH-USD"} {
		s.send("trades:"+symbol, waiting)
	}
	c := subscribe(t, s, all("y:*:*"))
	c.raw()
	c.allow("x:*:*-USD")
	c.Subscribe(all("x:*:BTC*", "x:trades:BTC-USDT"))
	if got := c.raw(); strings.Count(got, "BTC-USDT") != 2 || !strings.Contains(got, `"forbidden"`) || !strings.Contains(got, `"streams":["x:trades:BTC-USD"]`) {
		t.Errorf("got %s, want BTC-USD served, and BTC-USDT only in a refusal", got)
	}
}

func TestShapesOfPatternAreLimited(t *testing.T) {
	s := newSource()
	shapes := func(from, to int) (patterns []string) {
		for i := from; i < to; i++ {
			patterns = append(patterns, fmt.Sprintf("x:*:*%d*", i))
		}
		return patterns
	}
	expect := func(c client, what, want string) {
		t.Helper()
		if got := c.raw(); !strings.Contains(got, want) {
			t.Fatalf("%s: got %s, want %q in it", what, got, want)
		}
	}
	c := subscribe(t, s, all(shapes(0, 257)...))
	expect(c, "too many in a request", "257 shapes")
	c.Subscribe(all(shapes(0, 256)...))
	expect(c, "as many as allowed", `"subscribed"`)
	c.Subscribe(all("x:*:A*"))
	expect(c, "one more on the connection", "257 shapes")
	for from := 256; from < 1024; from += 256 {
		expect(subscribe(t, s, all(shapes(from, from+256)...)), "another connection", `"subscribed"`)
	}
	expect(subscribe(t, s, all("x:*:A*")), "one more on the hub", "all subscribers together")
	c.Subscribe(all("x:*:*"))
	expect(c, "a whole part", `"subscribed"`)
}
