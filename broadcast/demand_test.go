package broadcast_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/market"
)

func onDemand() *source {
	s := newSource()
	s.feed.Offer = &instrument.Offer{Venue: "sim", Channels: []market.Channel{market.Trades}, OnDemand: 5}
	s.send("trades:BTC-USD", waiting)
	return s
}

func TestSnapshotSaysWhyASymbolOnDemandWaits(t *testing.T) {
	s := onDemand()
	for _, explained := range []bool{true, false} {
		objects, _ := s.hub.Snapshot([]string{"x:trades:ETH-USD"}, nil)
		if got := string(objects[0]); strings.Contains(got, "starts when a subscription names it") != explained {
			t.Errorf("got %s; want the reason only until it is subscribed to", got)
		}
		subscribe(t, s, all("x:trades:ETH-USD"))
	}
}

func TestOnlyListedNamesBecomeDemand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onDemand()
		go func() { _ = s.hub.WatchDemand(t.Context()) }()
		expect := func(when, want string) {
			t.Helper()
			time.Sleep(time.Second)
			if got := fmt.Sprint(s.hub.Lists().Demand("x")); got != want {
				t.Errorf("%s, named and lingering = %s, want %s", when, got, want)
			}
		}
		subscribe(t, s, all("x:trades:ETH-USD", "x:trades:NOPE-USD"))
		expect("with no list", "[] []")
		s.hub.Lists().Post("x", instrument.Posting{List: instrument.NewList("sim", []instrument.Instrument{{Symbol: "ETH-USD", Trading: true}})})
		expect("with one", "[ETH-USD] []")
	})
}
