package broadcast_test

import (
	"fmt"
	"testing"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// threeChannels returns live streams T, Q and B, each at seq 1, and a subscriber to them.
func threeChannels(t *testing.T) (*source, client) {
	s := newSource()
	s.start("trades:T", trade(1))
	s.start("quotes:Q", quote("1"))
	s.start("book:B", fullBook("1=1"))
	return s, follow(t, s, all("*:*:*"))
}

func TestStatusIsSentOnEveryChangeAndOnlyThen(t *testing.T) {
	s, c := threeChannels(t)
	lagging := record.Record{Body: &record.Status{State: market.Stale, Reason: "lagging"}}
	s.send("trades:T", live, stale, stale, lagging, trade(2), live)
	c.expect("stale T 1", "stale T 1", "trade T 2", "live T 2")
}

func TestLastValueIsServedOnlyWhileItHolds(t *testing.T) {
	for state, served := range map[market.State]bool{
		market.Quiet: true, market.Halted: true, market.Ended: true,
		market.Stale: false, market.Waiting: false, market.Rejected: false,
	} {
		s, _ := threeChannels(t)
		s.send("quotes:Q", status(state))
		s.send("book:B", status(state))
		for range 2 { // a halt does not bring a dropped value back
			if got := subscribe(t, s, all("*:*:Q", "*:*:B")).messages(); (len(got) == 5) != served {
				t.Errorf("after %s a newcomer got %d objects; want values served: %t", state, len(got), served)
			}
			s.send("quotes:Q", status(market.Halted))
			s.send("book:B", status(market.Halted))
		}
	}
}

func TestCancelledOrCorrectedTradeIsNoLastValue(t *testing.T) {
	s, _ := threeChannels(t)
	s.send("trades:T", trade(2), cancel("1"))
	subscribe(t, s, all("x:trades:T")).expect("subscribed x:trades:T", "trade* T 2", "live T 3")
	s.send("trades:T", cancel("2"))
	subscribe(t, s, all("x:trades:T")).expect("subscribed x:trades:T", "live T 4")
	s.send("trades:T", trade(3), correction("3", "4"))
	subscribe(t, s, latest("x:trades:T")).expect("subscribed x:trades:T", "live T 6")
}

func TestCancelOnAnotherExchangeLeavesTheLastTrade(t *testing.T) {
	on := func(exchange string, r record.Record) record.Record {
		r.Body.(*record.Trade).Exchange = exchange
		return r
	}
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.start("trades:T", on("N", trade(1)))
	w.sync(mirror)
	leader.send("trades:T", on("P", trade(1)), on("N", cancel("1")))
	w.carry()
	for _, node := range w.nodes {
		subscribe(t, node.source, all("x:trades:T")).expect("subscribed x:trades:T", "trade* T 2", "live T 3")
	}
	leader.send("trades:T", on("P", cancel("1")))
	subscribe(t, leader.source, all("x:trades:T")).expect("subscribed x:trades:T", "live T 4")
}

func TestNobodyJoinsBetweenAValueAndItsStatus(t *testing.T) {
	const books = 600
	s := newSource()
	batch := record.Batch{Feed: s.feed}
	for i := range books {
		name := fmt.Sprint("book:B", i)
		s.send(name, waiting)
		batch.Records = append(batch.Records, s.address(name, deepBook(i%40)), s.address(name, live))
	}
	published := make(chan struct{})
	go func() {
		defer close(published)
		s.hub.Publish(&batch)
	}()
	var clients []client
	for range 10 {
		clients = append(clients, subscribe(t, s, all("*:*:*")))
	}
	<-published
	for _, c := range clients {
		held, served := map[string]bool{}, 0
		for _, m := range c.messages() {
			if m.State == market.Live && held[m.Stream] {
				served++
			}
			held[m.Stream] = m.Snapshot
		}
		if served != books {
			t.Errorf("%d books came right before live, want %d", served, books)
		}
	}
}

func TestNewOriginStartsNewEpochs(t *testing.T) {
	s, c := threeChannels(t)
	s.change(func(f *record.Feed) { f.Origin = "elsewhere" })
	s.send("quotes:Q", quote("2"), live)
	c.expect("reset T", "waiting T 0", "reset Q", "waiting Q 0", "reset B", "waiting B 0", "quote Q 1", "live Q 1")
	subscribe(t, s, resuming("x:quotes:Q", "e2", 1)).expect("subscribed x:quotes:Q", "reset Q", "quote* Q 1", "live Q 1")
}

func TestLostBatchIsAnnouncedAndNothingOldIsLive(t *testing.T) {
	s, c := threeChannels(t)
	s.hub.Interrupt("unknown", "crashed")
	s.hub.Interrupt("x", "crashed")
	c.expect("stale T 1", "stale Q 1", "stale B 1", "gap T 2")

	s.send("quotes:Q", live)
	s.send("book:B", update("2=2"), live)
	c.expect()

	s.restate("quotes:Q", quote("2"), live)
	s.send("book:B", fullBook("3=3"), live)
	c.expect("quote Q 2", "live Q 2", "book* B 2 3=3", "live B 2")
}

func TestSlotsThatLostTheirMeaningMisrouteNothing(t *testing.T) {
	s, c := threeChannels(t)
	for _, slot := range []int{-1, 0, 99, 1 << 30} {
		s.slots["trades:NEW"] = slot
		s.send("trades:NEW", trade(1))
	}
	c.expect()
	s.slots["trades:NEW"] = s.slots["trades:T"]
	s.send("trades:NEW", waiting, trade(1))
	c.expect("removed T 1", "waiting NEW 0", "trade NEW 1")
}

func TestHubSurvivesAPanicInPublish(t *testing.T) {
	s, c := threeChannels(t)
	armed := false
	bomb := join(t, s, JoinOptions{Wake: func(Signal) {
		if armed {
			panic("boom")
		}
	}})
	bomb.Subscribe(all("x:trades:T"))
	bomb.messages()
	armed = true
	func() {
		defer func() { armed = recover() == nil }()
		s.send("trades:T", trade(2))
	}()
	s.send("trades:T", trade(3))
	c.expect("trade T 2", "trade T 3")
	if armed {
		t.Error("Publish did not panic")
	}
}
