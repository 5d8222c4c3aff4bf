package broadcast_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestUnseenNamesAreLimitedAcrossSubscribers(t *testing.T) {
	s := newSource()
	s.change(func(f *record.Feed) { f.Wildcard = []market.Channel{market.Trades} })
	var clients []client
	for i := range MaxAbsent / MaxSubscriptions {
		names := make([]string, MaxSubscriptions)
		for j := range names {
			names[j] = fmt.Sprintf("x:trades:S%d.%d", i, j)
		}
		clients = append(clients, subscribe(t, s, all(names...)))
	}
	subscribe(t, s, all("x:trades:NEW")).expect("limit")
	subscribe(t, s, all("x:trades:S0.0")).expect("subscribed x:trades:S0.0", "waiting S0.0 0")
	clients[0].Close()
	subscribe(t, s, all("x:trades:NEW")).expect("subscribed x:trades:NEW", "waiting NEW 0")
}

func TestManyFeedsShareOneBoundOnHistory(t *testing.T) {
	hub, large := NewHub(Options{}), trade(1)
	large.Body.(*record.Trade).ID = strings.Repeat("7", 1<<20)
	large.Object = []byte(`{"id":"` + large.Body.(*record.Trade).ID + `"}`) // which spares the encoding
	for i := range 40 {
		s := sourceOn(hub, fmt.Sprint("f", i))
		s.feed.History = 16 << 20
		s.send("trades:A", append([]record.Record{waiting}, slices.Repeat([]record.Record{large}, 15)...)...)
	}
	if got := hub.HistoryBytes(); got < SharedHistory || got > 2*SharedHistory {
		t.Errorf("40 busy feeds keep %d MiB, want %d to twice that", got>>20, SharedHistory>>20)
	}
}

func TestWorkAsideIsRunByTheSubscribersSupervisor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.start("book:B", deepBook(10_000))
		s.start("quotes:Q", quote("1"))
		aside := make(chan func(), 2)
		c := join(t, s, JoinOptions{Go: func(work func()) { aside <- work }})
		c.Subscribe(latest("x:quotes:Q"))
		c.Subscribe(all("x:book:B"))
		c.messages()
		s.send("quotes:Q", quote("2"))
		if pass(DefaultInterval); len(aside) != 1 {
			t.Fatalf("%d jobs were handed over, want the snapshot's encoding", len(aside))
		}
		(<-aside)()
		if got := c.messages(); len(got) != 3 || len(got[0].Bids) != 10_000 || got[2].Type != "quote" {
			t.Errorf("got %d objects, want the book, its status and the quote", len(got))
		}
	})
}

func TestPanicOfAnIntervalsTimerGoesToTheSubscribersSupervisor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.start("quotes:Q", quote("1"))
		aside := make(chan func(), 1)
		var broken atomic.Bool
		o := s.hub.Join(JoinOptions{Go: func(work func()) { aside <- work }, Wake: func(Signal) {
			if broken.Load() {
				panic("in the timer")
			}
		}})
		defer o.Close()
		o.Subscribe(latest("x:quotes:Q"))
		o.Take(nil, 1<<20)
		broken.Store(true)
		s.send("quotes:Q", quote("2"))
		defer func() {
			if cause, _ := recover().(string); !strings.HasPrefix(cause, "in the timer") {
				t.Errorf("the work handed over panicked with %q, want the timer's panic", cause)
			}
		}()
		(<-aside)()
	})
}
