package broadcast_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

func TestPingIsAnsweredInItsPlaceAmongTheData(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	c := follow(t, s, all("x:trades:A"))
	s.send("trades:A", trade(2))
	c.Ping([]byte(`"p"`))
	s.send("trades:A", trade(3))
	if got := c.messages(); len(got) != 3 || got[1].Type != "heartbeat" || got[1].ID != "p" {
		t.Errorf("got %+v, want a heartbeat with the id p between two trades", got)
	}
}

func TestPingDoesNotOvertakeWhatModeLatestOwes(t *testing.T) {
	const streams = 3000 // their statuses are more than may be queued
	for title, event := range map[string]record.Record{"values": quote("2"), "statuses": status(market.Stale)} {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSource()
				for i := range streams {
					s.start(fmt.Sprint("quotes:Q", i), quote("1"))
				}
				c := follow(t, s, latest("x:quotes:*"))
				for i := range streams {
					s.send(fmt.Sprint("quotes:Q", i), event)
				}
				pass(time.Second)
				for range MaxHeldPings + 1 {
					c.Ping(nil)
				}
				var got []market.Message
				for more := c.messages(); len(more) > 0; more = c.messages() {
					got = append(got, more...)
				}
				first := slices.IndexFunc(got, func(m market.Message) bool { return m.Type == "heartbeat" })
				refused := slices.ContainsFunc(got, func(m market.Message) bool { return m.Code == "limit" })
				if first != streams+1 || len(got) != first+MaxHeldPings || !refused {
					t.Errorf("the first heartbeat is object %d of %d; want %d objects and a refusal before %d heartbeats", first, len(got), streams, MaxHeldPings)
				}
			})
		})
	}
}
