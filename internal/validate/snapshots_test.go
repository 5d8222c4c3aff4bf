package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func liveOnSnapshots(t *testing.T) *rig {
	r := newRig(t, venue.Rules{OnlySnapshots: true}, market.Books)
	r.send(1, r.aged(0, snapshot(0, "1x1|2x1")))
	r.expect("snapshot[1x1|2x1] live")
	r.wait(20 * time.Second)
	return r
}

func TestLateSnapshotIsWithheldWhereThereAreNoUpdates(t *testing.T) {
	r := liveOnSnapshots(t)
	late := r.aged(maxLag+1, snapshot(0, "1x2|2x1"))
	r.send(1, late)
	r.send(1, late)
	r.expect("stale")
	r.send(1, r.aged(0, snapshot(0, "1x3|2x1")))
	r.expect("snapshot[1x3|2x1] live")
	r.expectDemands()
}

func TestSnapshotsThatStayLateAreRedialled(t *testing.T) {
	r := liveOnSnapshots(t)
	for range lateRun {
		r.send(1, r.aged(maxLag+1, snapshot(0, "1x2|2x1")))
		r.wait(time.Second)
	}
	r.expectDemands(frame.Demand{Conn: 1, Redial: r.lagReason})
}

func TestSnapshotThatHasStoodForLongIsNotLate(t *testing.T) {
	r := newRig(t, venue.Rules{OnlySnapshots: true}, market.Trades, market.Books)
	standing := r.aged(time.Hour, snapshot(0, "1x1|2x1"))
	r.send(1, r.aged(0, trade(1, "1")), standing)
	r.wait(15 * time.Second)
	r.send(1, standing)
	r.expect("t1 live snapshot[1x1|2x1] live snapshot[1x1|2x1]")
	r.expectDemands()
}

func TestLineWithNewerSnapshotsTakesOverFromOneThatHasStopped(t *testing.T) {
	r := liveOnSnapshots(t)
	r.connect(2)
	r.send(2, r.aged(0, snapshot(0, "1x2|2x1")))
	r.wait(time.Duration(patience) + frame.TickEvery)
	r.expect("snapshot[1x2|2x1]")
}
