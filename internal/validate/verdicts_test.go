package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func builderRig(t *testing.T, channels ...market.Channel) *rig {
	return newRig(t, venue.Rules{BuildsBooks: true, QuotesFromBook: true}, channels...)
}

func verdict(kind event.Kind, channel market.Channel, symbol string) event.Event {
	return event.Event{Kind: kind, Channel: channel, Symbol: symbol, Reason: "the decoder says so"}
}

func TestBookThatItsDecoderDistrustsIsStaleUntilASnapshot(t *testing.T) {
	r := builderRig(t, market.Books)
	r.send(1, snapshot(0, "1x1|2x1"), verdict(event.Untrusted, market.Books, "X"), update(0, 0, "1x2|"))
	r.expect("snapshot[1x1|2x1] live stale")
	r.expectDemands(r.resync(1))

	repairing := verdict(event.Untrusted, market.Books, market.Any)
	repairing.Repairing = true
	r.send(1, snapshot(0, "1x3|"), repairing)
	r.wait(time.Minute)
	r.expect("snapshot[1x3|] live stale")
	r.expectDemands()
}

func TestBookWithOnlyATopGivesQuotesAndIsNotServed(t *testing.T) {
	r := builderRig(t, market.Quotes, market.Books)
	top := snapshot(0, "1x1|2x1")
	top.TopOnly = true
	r.send(1, top, update(0, 0, "|2x0,3x1"))
	r.expect("waiting q1/2 live q1/3")
}

func TestTradesThatGoOnWhereTheLastConnectionEndedGetNoGap(t *testing.T) {
	missed := trade(2, "1")
	missed.Backfill = true
	for name, c := range map[string]struct {
		before func(*rig)
		want   string
	}{
		"after a drop":               {func(*rig) {}, "stale waiting t2+backfill quiet t3 live"},
		"unless a frame was garbled": {func(r *rig) { r.garble(1) }, "stale waiting gap(0) t2+backfill quiet t3 live"},
	} {
		t.Run(name, func(t *testing.T) {
			r := builderRig(t, market.Trades)
			r.send(1, trade(1, "1"))
			r.expect("t1 live")
			c.before(r)
			r.drop(1)
			r.put(frame.Opened, 2, frame.Detail{})
			r.send(2, verdict(event.Continued, market.Trades, market.Any))
			r.connect(2)
			r.wait(time.Second)
			r.send(2, missed, verdict(event.CaughtUp, market.Trades, market.Any), trade(3, "1"))
			r.expect(c.want)
		})
	}
}

func TestDecodersWordOfLostTradesIsAGap(t *testing.T) {
	r := builderRig(t, market.Trades)
	r.send(1, trade(1, "1"), verdict(event.TradesLost, market.Trades, market.Any), trade(2, "1"))
	r.expect("t1 live gap(0) t2")
}

func TestLossInsideTickdRedialsAVenueWhoseDecoderBuildsBooks(t *testing.T) {
	r := builderRig(t, market.Trades)
	r.put(frame.Lost, 0, frame.Detail{Reason: "lost"})
	r.expectDemands(frame.Demand{Conn: 1, Redial: "lost", Afresh: true})
}

func TestConnectionThatBeginsInThePastRepeatsNoTrade(t *testing.T) {
	r := builderRig(t, market.Trades)
	var day []event.Event
	for i, stamp := range []int64{1, 2, 3, 3} {
		day = append(day, trade(uint64(i+1), "1"))
		day[i].Time, day[i].MayRepeat, day[i].Backfill = stamp, true, true
	}
	r.send(1, day[:2]...)
	r.drop(1)
	r.connect(2)
	r.send(2, day...)
	r.expect("t1+backfill t2+backfill stale waiting gap(0) t3+backfill t4+backfill")
}

func TestDecoderThatHasCaughtUpWithAnOldSocketLeavesTradesStale(t *testing.T) {
	r := builderRig(t, market.Trades)
	r.send(1, r.aged(0, trade(1, "1")), verdict(event.Untrusted, market.Trades, "X"))
	r.wait(2 * maxLag)
	r.sendAfter(2*maxLag, 1, verdict(event.CaughtUp, market.Trades, "X"))
	r.expect("t1 live stale stale")
	r.pong(1)
	r.expect("quiet")
}
