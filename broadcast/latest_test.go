package broadcast_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/market"
)

// pass lets fake time go by, and the timers that fall due in it run.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestLatestSendsTheNewestValueOnceAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.start("trades:A", trade(1))
		c := subscribe(t, s, latest("x:trades:A"))
		c.expect("subscribed x:trades:A", "trade* A 1", "live A 1")

		s.send("trades:A", trade(2), trade(3), gap)
		pass(DefaultInterval - 1)
		c.expect()
		pass(1)
		c.expect("trade A 3")

		s.send("trades:A", trade(4))
		pass(time.Minute) // a slow reader
		s.send("trades:A", trade(5))
		c.expect("trade A 6")

		pass(time.Minute)
		c.expect()
		s.send("trades:A", trade(6))
		pass(0)
		c.expect("trade A 7")
	})
}

func TestLatestKeepsItsRateUnderSteadyLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := threeChannels(t)
		c := follow(t, s, Request{Streams: []string{"*:*:*"}, Mode: Latest, Interval: 100 * time.Millisecond})
		counts := map[string]int{}
		for range 1000 {
			s.send("trades:T", trade(1))
			s.send("book:B", update("1=2"))
			pass(time.Millisecond)
			for _, m := range c.messages() {
				counts[m.Type]++
			}
		}
		if got, want := fmt.Sprint(counts), "map[book:10 trade:10]"; got != want {
			t.Errorf("objects in 10 intervals = %s, want %s", got, want)
		}
	})
}

func TestLatestBooksAreTopLevelsEncodedOncePerDepth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.start("book:B", deepBook(30))
		if got := len(subscribe(t, s, latest("x:book:B")).messages()[1].Bids); got != DefaultDepth {
			t.Errorf("levels by default = %d, want %d", got, DefaultDepth)
		}
		r := Request{Streams: []string{"x:book:B"}, Mode: Latest, Depth: 2}
		one, two := follow(t, s, r), follow(t, s, r)
		s.send("book:B", update("30=0 29=1"), update("28=2"))
		pass(DefaultInterval)
		first, second := one.Take(nil, 1000), two.Take(nil, 1000)
		expectSketches(t, decode(t, string(first[0])), "book* B 3 29=1 28=2")
		if &first[0][0] != &second[0][0] {
			t.Error("two subscribers of one depth got separate encodings, want one shared")
		}
	})
}

func TestLatestSendsStatusAtOnceAfterAnyPendingValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := threeChannels(t)
		c := follow(t, s, latest("*:*:*"))
		s.send("quotes:Q", quote("2"), stale, quote("3"), live)
		s.send("book:B", update("1=2"), stale, fullBook("5=5"), live)
		c.expect("quote Q 2", "stale Q 2", "quote Q 3", "live Q 3", "book* B 2 1=2", "stale B 2", "book* B 3 5=5", "live B 3")
		pass(time.Minute)
		c.expect()
	})
}

func TestLatestHearsThatItsTradeWasCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := threeChannels(t)
		c := follow(t, s, latest("x:trades:T"))
		s.send("trades:T", cancel("1"), cancel("0"))
		pass(DefaultInterval)
		c.expect("cancel T 2")
	})
}

func TestLatestReaderThatStallsHoldsBoundedMemoryAndEndsUpRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, other := threeChannels(t)
		other.Close()
		c := join(t, s, JoinOptions{MaxBacklog: 1000})
		c.Subscribe(latest("x:quotes:Q"))
		for range 10_000 {
			s.send("quotes:Q", stale, quote("2"), live)
			pass(time.Second)
		}
		s.send("quotes:Q", removed, waiting, quote("3"), live, status(market.Quiet))
		if got, most := c.Backlog(), BackedUp+1000; got > most {
			t.Errorf("backlog = %d bytes, want at most %d", got, most)
		}
		got := c.messages()
		expectSketches(t, got[len(got)-3:], "reset Q", "quote Q 1", "quiet Q 1")
	})
}

func TestChangeOfModeOrDepthStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const reply = "subscribed x:book:B"
		s := newSource()
		s.start("book:B", fullBook("2=2 1=1"))
		r := Request{Streams: []string{"x:book:B"}, Mode: Latest, Depth: 2}
		c := follow(t, s, r)

		r.Depth = 1
		c.Subscribe(r)
		c.expect(reply, "book* B 1 2=2", "live B 1")

		r.Interval = time.Second
		c.Subscribe(r)
		c.expect(reply, "live B 1")
		s.send("book:B", update("2=3"))
		pass(time.Second - 1)
		c.expect()
		pass(1)
		c.expect("book* B 2 2=3")

		c.Subscribe(all("*:*:*"))
		c.Subscribe(r) // all wins
		s.send("book:B", update("2=4"))
		c.expect(reply, "book* B 2 2=3 1=1", "live B 2", reply, "live B 2", "book B 3 2=4")

		c.Unsubscribe(all("*:*:*"))
		c.expect("book* B 3 2=4", "live B 3", "unsubscribed")
	})
}
