package broadcast_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const maxLag = 2 * time.Second

// onTheClock runs a test with the streams of threeChannels, on a feed that is connected and has a max_lag.
func onTheClock(t *testing.T, test func(*source, client)) {
	synctest.Test(t, func(t *testing.T) {
		s, c := threeChannels(t)
		s.change(func(f *record.Feed) { f.MaxLag = maxLag })
		s.tick()
		test(s, c)
	})
}

func (s *source) tick() { s.sendIn(record.Batch{Arrived: time.Now(), Connected: true}, "") }

// run lets time pass while the feed keeps ticking.
func (s *source) run(span time.Duration) {
	for range span / time.Second {
		time.Sleep(time.Second)
		s.tick()
	}
}

func TestSuspendedFeedDeliversOnlyTradesUntilItIsRestated(t *testing.T) {
	s, c := threeChannels(t)
	s.hub.Suspend("x", "pipeline down")
	c.expect("stale T 1", "stale Q 1", "stale B 1")
	subscribe(t, s, all("x:book:B")).expect("subscribed x:book:B", "stale B 1")

	s.send("trades:T", trade(2), status(market.Quiet), live)
	s.send("quotes:Q", quote("2"), status(market.Halted))
	s.send("book:B", update("2=2"), fullBook("2=2"), live)
	s.send("trades:NEW", waiting, trade(1), live)
	c.expect("trade T 2", "waiting NEW 0", "trade NEW 1", "stale NEW 1")

	s.restate("book:B", fullBook("3=3"), live, update("3=0"))
	c.expect("book* B 2 3=3", "live B 2", "book B 3 3=0")
}

func TestBatchThatWaitedTooLongFollowsStale(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		s.sendIn(record.Batch{Arrived: time.Now().Add(-maxLag - 1)}, "trades:T", trade(2))
		c.expect("stale T 1", "trade T 2", "stale Q 1", "stale B 1")
	})
}

func TestWhoeverAsksFirstAfterAPauseIsToldStale(t *testing.T) {
	for _, ask := range []func(*source, client){
		func(_ *source, c client) { c.expect("stale T 1", "stale Q 1", "stale B 1") },
		func(s *source, c client) {
			subscribe(c.t, s, all("x:quotes:Q")).expect("subscribed x:quotes:Q", "stale Q 1")
		},
		func(s *source, c client) {
			objects, _ := s.hub.Snapshot([]string{"x:quotes:Q"}, nil)
			expectSketches(c.t, decode(c.t, string(bytes.Join(objects, []byte(",")))), "stale Q 1")
		},
		func(s *source, c client) {
			expectSketches(c.t, decode(c.t, string(s.hub.Statuses(nil)[0])), "stale T 1")
		},
	} {
		onTheClock(t, func(s *source, c client) {
			time.Sleep(maxLag + 1)
			ask(s, c)
		})
	}
}

func TestValueThatWaitsForItsIntervalIsNotSentAfterAPause(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		browser := follow(c.t, s, latest("x:quotes:Q"))
		s.send("quotes:Q", quote("2"))
		s.tick()
		pass(maxLag + 1)
		browser.expect("stale Q 2")
	})
}

func TestObjectsThatGrewLateInAQueueFollowStale(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		prompt := follow(c.t, s, all("x:trades:T"))
		s.send("trades:T", trade(2), trade(3), trade(4), status(market.Quiet))
		s.send("quotes:Q", quote("2"))
		s.send("book:B", update("2=2"))
		prompt.messages()
		s.run(maxLag + time.Second)
		c.expect("stale T 1", "trade T 2", "trade T 3", "trade T 4", "stale T 4", "stale Q 1", "reset Q", "stale B 1", "reset B",
			"quiet T 4", "reset Q", "quote* Q 2", "live Q 2", "reset B", "book* B 2 2=2 1=1", "live B 2")
		prompt.expect()
	})
}

func TestTradeThatGrewLateInAQueueIsNotRepeatedInModeLatest(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		browser := subscribe(c.t, s, latest("x:trades:T"))
		s.run(maxLag + time.Second)
		browser.expect("subscribed x:trades:T", "trade* T 1", "stale T 1", "live T 1")
	})
}

func TestValueThatWasQueuedWithAStatusGrowsLateInModeLatest(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		browser := follow(c.t, s, latest("x:quotes:Q"))
		s.sendIn(record.Batch{Arrived: time.Now(), Connected: true}, "quotes:Q", quote("2"), status(market.Quiet))
		s.run(maxLag + time.Second)
		browser.expect("stale Q 1", "reset Q", "quote* Q 2", "quiet Q 2")
	})
}

func TestSlowReaderIsStillOwedEveryObject(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		s.send("book:B", update("2=2"))
		s.run(maxLag + time.Second)
		c.NoteFullSocket()
		c.expect("book B 2 2=2")
	})
}

func TestLargeUpdateIsAppliedLikeAnyOther(t *testing.T) {
	s, c := threeChannels(t)
	s.send("book:B", update("0.5=1"), record.Record{Body: &record.Update{Bids: deepLevels(5000)}}, update("1=0"))
	if got := c.messages(); len(got) != 3 || got[1].Seq != 3 || len(got[1].Bids) != 5000 {
		t.Errorf("got %d objects, want the large update between the two others", len(got))
	}
	if got := subscribe(t, s, all("x:book:B")).messages()[1]; got.Seq != 4 || len(got.Bids) != 5000 {
		t.Errorf("a newcomer gets %d levels at seq %d, want 5000 at 4", len(got.Bids), got.Seq)
	}
}

func TestLastTradeOutlastsADelayButNotALoss(t *testing.T) {
	s, _ := threeChannels(t)
	s.hub.Suspend("x", "behind")
	s.send("trades:T", trade(2))
	s.restate("trades:T", stale, status(market.Quiet))
	subscribe(t, s, latest("x:trades:T")).expect("subscribed x:trades:T", "trade* T 2", "quiet T 2")
	s.hub.Interrupt("x", "lost")
	s.restate("trades:T", stale, status(market.Quiet))
	subscribe(t, s, latest("x:trades:T")).expect("subscribed x:trades:T", "quiet T 3")
}

func TestStreamThatLeavesAQueueWhichGrewLateEndsInItsPlace(t *testing.T) {
	onTheClock(t, func(s *source, c client) {
		s.send("book:B", update("2=2"), removed)
		s.run(maxLag + time.Second)
		s.start("book:B", fullBook("3=3"))
		s.tick()
		c.expect("stale B 1", "reset B", "reset B", "removed B 2", "reset B", "waiting B 0", "book* B 1 3=3", "live B 1")
	})
}
