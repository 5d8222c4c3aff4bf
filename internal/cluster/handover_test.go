package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// handing starts a node that hands its feeds over.
func (r *rig) handing(name, feed string) *daemontest.Daemon {
	d := daemontest.Start(r.t, strings.Replace(joining(r.server.Address, name), "handover = '0s'", "handover = '30s'", 1)+feed)
	r.t.Cleanup(r.server.Kill) // so that it finds no successor to wait for
	return d
}

func resume(d *daemontest.Daemon, epoch string, seq uint64) *daemontest.Subscriber {
	s := d.Dial("")
	s.Send(fmt.Sprintf(`{"op":"subscribe","streams":[%q],"resume":{%[1]q:{"epoch":%q,"seq":%d}}}`, trades, epoch, seq))
	return s
}

func last(read []market.Message) market.Message { return read[len(read)-1] }

func TestHandoverKeepsEpochsAndCandlesOnEveryNode(t *testing.T) {
	r := newRig(t, "")
	feed := r.feed + "channels = ['trades']\ncandles = ['1d']\n"
	owner := r.handing("a", feed)
	conn := r.accept()
	sell(conn, 1)
	standby, edge := r.handing("b", feed), r.node("e", "")
	var subscribers []*daemontest.Subscriber
	for _, d := range []*daemontest.Daemon{owner, standby, edge} {
		subscribers = append(subscribers, d.Subscribe(trades))
		subscribers[len(subscribers)-1].Until("live")
	}
	candles := edge.Subscribe("x:candles-1d:BTC-USDT")
	greeting := candles.Until("live")
	today := greeting[len(greeting)-2]

	steer(t, owner, "stop", "feeds/x")
	next, id := r.accept(), 1
	for ; roles(standby) != "x owner b true"; time.Sleep(20 * time.Millisecond) {
		id++
		frame := venuetest.BinanceTrade("BTCUSDT", id, "100", "1")
		conn.Send(frame)
		next.Send(frame)
	}
	conn.AwaitClose()
	id++
	sell(next, id)
	for _, s := range subscribers {
		for want := 2; want <= id; want++ {
			if m := s.Next(); daemontest.Word(m) != fmt.Sprint("t", want) || m.Seq != uint64(want) {
				t.Fatalf("got %+v, want trade and seq %d", m, want)
			}
		}
	}
	for m := candles.Next(); m.Volume.String() != fmt.Sprint(id); m = candles.Next() {
		if m.Type != "candle" {
			t.Fatalf("got %+v, want candles up to a volume of %d", m, id)
		} else if !m.Start.Equal(today.Start) {
			break // at midnight
		}
	}
	r.await(owner, "x edge b true")
	if got := status(standby).Feeds[0].Handovers + status(edge).Feeds[0].Syncs; got != 2 {
		t.Errorf("handovers and the edge's syncs = %d, want one of each", got)
	}
}

func TestKeyThatAllowsOneConnectionNeverHasTwoAndTheBreakIsAnnounced(t *testing.T) {
	r := newRig(t, "")
	feed := fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'finnhub'\nkey = 'k'\nsymbols = ['AAPL']\nurl = %q\n", r.venue.URL())
	r.venue.Respond(func(string) []string {
		return []string{fmt.Sprintf(`{"type":"trade","data":[{"s":"AAPL","p":1,"v":1,"t":%d}]}`, time.Now().UnixMilli())}
	})
	owner := r.handing("a", feed)
	conn := r.venue.Accept()
	s := r.handing("b", feed).Subscribe("x:trades:AAPL")
	before := last(s.Until("live"))

	r.must(owner.Stop())
	r.venue.Accept()
	select {
	case <-conn.Closed():
	default:
		t.Error("the venue has two connections")
	}
	read := s.Until("live")
	if got := daemontest.Words(read); !strings.HasPrefix(got, "stale waiting gap") || !strings.Contains(read[0].Reason, "moving") || last(read).Epoch != before.Epoch {
		t.Errorf("got %s, for the reason %q, in epoch %s; want a move, a gap and epoch %s", got, read[0].Reason, last(read).Epoch, before.Epoch)
	}
}

func TestOwnerThatCannotReachItsVenueOffersTheFeed(t *testing.T) {
	r := newRig(t, "")
	feed := r.feed + "channels = ['trades']\n"
	owner := r.handing("a", feed+"backoff = {min = '1h', max = '1h'}\n")
	conn := r.accept()
	sell(conn, 1)
	standby := r.handing("b", feed)
	s := owner.Subscribe(trades)
	before := last(s.Until("live"))

	r.venue.Refuse(http.StatusBadGateway, nil)
	conn.Drop()
	testkit.Eventually(t, "the owner waits an hour", func() bool { return time.Until(status(owner).Feeds[0].NextAttempt) > time.Minute })
	r.venue.Admit()
	r.accept().AwaitClose() // by which the standby shows that it can
	sell(r.accept(), 2)
	r.await(standby, "x owner b true")
	if read := s.Until("live"); daemontest.Words(read[len(read)-2:]) != "t2 live" || strings.Contains(daemontest.Words(read), "gap") || last(read).Epoch != before.Epoch {
		t.Errorf("got %s in epoch %s, want the next trade in %s", daemontest.Words(read), last(read).Epoch, before.Epoch)
	}
	r.await(owner, "x standby b true")
}

func TestResumeIsHonouredFromBeforeAnEdgeJoinedAndFromJustAheadOfIt(t *testing.T) {
	r := newRig(t, "")
	owner := r.node("a", r.feed)
	conn := r.accept()
	sell(conn, 1)
	near := owner.Subscribe(trades)
	at := last(near.Until("live"))
	sell(conn, 2, 3)
	near.Until("t3")
	edge := r.node("e", "")
	resume(edge, at.Epoch, 1).Expect("subscribed t2 t3 live")

	ahead := resume(edge, at.Epoch, 4)
	sell(conn, 4)
	ahead.Expect("subscribed live")
	resume(edge, at.Epoch, 99).Expect("subscribed reset t4 live")
}
