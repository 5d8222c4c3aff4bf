package validate

import (
	"errors"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var restRules = venue.Rules{RESTSnapshots: true, SharedSequence: true}

func withDepth(depth int) func(*frame.Description) {
	return func(d *frame.Description) { d.Depth = depth }
}

// liveBook returns a rig whose book is at sequence number 10.
func liveBook(t *testing.T, rules venue.Rules) *rig {
	r := newRig(t, rules, market.Books)
	r.redescribe(withDepth(100))
	if rules.RESTSnapshots {
		r.expectDemands(r.resync(1))
		r.reply(1, snapshot(10, "99x1,100x1|101x1"))
	} else {
		r.send(1, snapshot(10, "99x1,100x1|101x1"))
	}
	r.expect("snapshot[100x1,99x1|101x1] live")
	return r
}

func TestBookThatFailsACheckIsWithheldUntilASnapshot(t *testing.T) {
	badSum := update(10, 11, "100x2|")
	badSum.Checksummed, badSum.Checksum = true, 1
	for name, bad := range map[string]event.Event{
		"skipped":    update(11, 12, "100x2|"),
		"crossed":    update(10, 11, "102x1|"),
		"free":       update(10, 11, "0x1|"),
		"negative":   update(10, 11, "100x-1|"),
		"checksum":   badSum,
		"unreadable": {Kind: event.Invalid, Channel: market.Books, Symbol: "X", Reason: "no price"},
	} {
		t.Run(name, func(t *testing.T) {
			r := liveBook(t, venue.Rules{Checksum: func(_ *market.Book, scratch []byte) (uint32, []byte) { return 7, scratch }})
			r.send(1, bad, update(12, 13, "100x3|"))
			r.expect("stale")
			r.expectDemands(r.resync(1))
			r.send(1, snapshot(20, "98x1|101x1"), update(20, 21, "98.0x2|"))
			r.expect("snapshot[98x1|101x1] live update[98x2|]")
		})
	}
}

func TestCrossedBookIsFlaggedWhereItCanBeReal(t *testing.T) {
	r := liveBook(t, venue.Rules{MayCross: true})
	r.send(1, update(10, 11, "102x1|"))
	r.expect("update[102x1|]+crossed")
}

func TestEmptyUpdatesAndLowerNumbersAreValidInAChain(t *testing.T) {
	r := liveBook(t, venue.Rules{})
	r.send(1, update(10, 10, "|"), update(10, 3, "100x2|"), update(10, 3, "100x2|"), update(3, 4, "100x3|"))
	r.expect("update[100x2|] update[100x3|]")
}

func TestLevelPushedPastTheDepthIsDeleted(t *testing.T) {
	r := liveBook(t, venue.Rules{CutToDepth: true})
	r.redescribe(withDepth(2))
	r.send(1, update(10, 11, "100.5x1|"))
	r.expect("update[100.5x1,99x0|]")
}

func TestUnreadableFrameResyncsOnlyABookWithNoCheck(t *testing.T) {
	r := liveBook(t, venue.Rules{})
	r.garble(1)
	r.expect("")
	r.send(1, snapshot(0, "1x1|2x1"))
	r.junk(1, "hello")
	r.wait(time.Second)
	r.expect("snapshot[1x1|2x1] stale")
}

func TestUnreadableFrameResyncsASequencedBookUnlessAnUpdateFollows(t *testing.T) {
	r := liveBook(t, venue.Rules{})
	r.garble(1)
	r.send(1, update(10, 11, "100x2|"))
	r.wait(3 * time.Second)
	r.expect("update[100x2|]")
	r.garble(1)
	r.wait(3 * time.Second)
	r.expect("stale")
	r.expectDemands(r.resync(1))
}

func TestIdleBookThatMayHaveLostAnUpdateIsNotHandedToAnotherLine(t *testing.T) {
	for name, harm := range map[string]func(*rig){
		"the old line's frame was unreadable": func(r *rig) { r.garble(1); r.connect(2); r.wait(time.Second); r.send(1) },
		"the old line fell silent": func(r *rig) {
			r.connect(2)
			r.wait(time.Second)
			r.send(1)
			r.wait(time.Second)
			r.send(2, update(10, 11, "100x-1|"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, venue.Rules{RESTSnapshots: true, SharedSequence: true}, market.Books)
			r.redescribe(withDepth(100))
			r.reply(1, snapshot(10, "100x1|101x1"))
			harm(r)
			r.drop(1)
			r.expect("snapshot[100x1|101x1] live stale")
		})
	}
}

func TestSnapshotFromABacklogNeverTakesABookBackInTime(t *testing.T) {
	r := liveBook(t, venue.Rules{})
	r.connect(2)
	r.wait(time.Second)
	r.send(1, at(1, update(10, 11, "100x2|")))
	r.drop(1)
	r.send(2, at(0, snapshot(10, "100x1|101x1")), at(1, update(10, 11, "100x2|")))
	r.expect("update[100x2|] stale snapshot[100x2|101x1] live")
}

func TestSnapshotThatNeverComesIsAskedForAgain(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Books)
	r.wait(29 * time.Second)
	r.expectDemands()
	r.wait(time.Second)
	r.expectDemands(r.resync(1))
}

func TestRESTSnapshotIsJoinedToTheUpdatesAroundIt(t *testing.T) {
	r := newRig(t, restRules, market.Books)
	r.redescribe(withDepth(100))
	r.send(1, update(4, 7, "1x1|"), update(7, 12, "100x2|"), update(12, 13, "|101x2"))
	r.reply(1, snapshot(3, "50x1|200x1"))
	r.expect("")
	r.reply(1, snapshot(10, "100x1|101x1"))
	r.send(1, update(13, 15, "99x1|"))
	r.expect("snapshot[100x2|101x2] live update[99x1|]")
}

func TestUnreadableReplyIsAskedForAgainAtOnce(t *testing.T) {
	r := newRig(t, restRules, market.Books)
	r.redescribe(withDepth(1))
	errorPage := func() {
		r.check(frame.Frame{Kind: frame.Reply, Conn: 1, Data: []byte("<html>")}, nil, errors.New("not JSON"))
	}
	r.expectDemands(r.resync(1))
	errorPage()
	r.expectDemands(r.resync(1))

	r.reply(1, snapshot(10, "100x1|101x1"))
	errorPage() // that of another book
	r.expectDemands()

	r.send(1, update(10, 11, "100x0,99x1|")) // which calls for a refresh
	r.expectDemands(r.resync(1))
	errorPage()
	r.expectDemands(r.resync(1))
	r.expect("snapshot[100x1|101x1] live update[100x0,99x1|]+partial")
}

func TestUpdatesWaitingForASnapshotAreBounded(t *testing.T) {
	r := newRig(t, restRules, market.Books)
	for seq := range uint64(50_000) {
		r.send(1, update(seq, seq+1, "100x2|"))
	}
	if got := len(r.streams[0].sources[0].replica.queue.updates); got > queueLevels/10 {
		t.Errorf("queued updates = %d, want at most %d", got, queueLevels/10)
	}
}

func TestAbsurdUpdateIDDoesNotFreezeABook(t *testing.T) {
	r := liveBook(t, restRules)
	r.send(1, update(10, 9e15, "100x2|"), update(11, 12, "100x3|"))
	r.expect("update[100x2|] stale")
}

func TestBookIsRefreshedBeforeItsKnownLevelsRunOut(t *testing.T) {
	r := newRig(t, restRules, market.Books)
	r.redescribe(withDepth(20))
	r.demands.Take()
	r.reply(1, snapshot(10, "20x1,19x1,18x1,17x1,16x1,15x1,14x1,13x1,12x1,11x1,10x1,9x1,8x1,7x1,6x1,5x1,4x1,3x1,2x1,1x1|30x1"))
	r.send(1, update(10, 11, "20x0,19x0,18x0,17x0,16x0,15x0,14x0,13x0,12x0,11x0,10x0,9x0,8x0,7x0,6x0,5x0,4x0,3x0,2x0,0.5x1|"))
	r.wait(time.Second)
	r.expectDemands(r.resync(1))
	r.said = nil
	r.send(1, update(11, 12, "1x0|"))
	r.reply(1, snapshot(11, "1x1,0.7x1,0.5x1|30x1"))
	r.expect("update[1x0|]+partial snapshot[0.7x1,0.5x1|30x1]")
}

func TestFirstCopyOfABookUpdateWins(t *testing.T) {
	r := liveBook(t, venue.Rules{SharedSequence: true})
	r.connect(2)
	r.send(2, snapshot(10, "99x1,100x1|101x1"), update(10, 11, "100x2|"))
	r.send(1, update(10, 11, "100x2|"), update(11, 12, "100x3|"))
	r.drop(1)
	r.send(2, update(11, 12, "100x3|"), update(12, 13, "100x4|"))
	r.expect("update[100x2|] update[100x3|] update[100x4|]")
}

func TestOtherLineCoversASkippedUpdate(t *testing.T) {
	r := liveBook(t, restRules)
	r.connect(2)
	r.send(2, update(10, 11, "100x2|"))
	r.send(1, update(10, 11, "100x2|"), update(12, 13, "100x4|"))
	r.send(2, update(11, 12, "100x3|"), update(12, 13, "100x4|"))
	r.send(1, update(13, 14, "100x5|"))
	r.drop(2)
	r.expect("update[100x2|] update[100x3|] update[100x4|] snapshot[100x5,99x1|101x1]")
	r.expectDemands()
}

func TestBookWithNothingToMergeBySwitchesWithASnapshot(t *testing.T) {
	r := liveBook(t, venue.Rules{})
	r.connect(2)
	r.send(2, snapshot(0, "100x1|101x1"), update(0, 0, "100x2|"))
	r.expect("")
	r.drop(1)
	r.expect("snapshot[100x2|101x1]")
}

func TestLineThatIsBehindNeverTakesABookBackInTime(t *testing.T) {
	for _, shared := range []bool{false, true} {
		r := liveBook(t, venue.Rules{SharedSequence: shared})
		r.connect(2)
		r.send(2, snapshot(10, "99x1,100x1|101x1"))
		r.send(1, at(1, update(10, 11, "100x2|")), at(2, update(11, 12, "100x3|")))
		r.wait(4 * time.Second)
		r.send(2, at(1, update(10, 11, "100x2|")))
		r.wait(4 * time.Second)
		r.drop(1)
		r.wait(3 * time.Second)
		r.send(2, at(2, update(11, 12, "100x3|")))
		r.expect("update[100x2|] update[100x3|] stale snapshot[100x3,99x1|101x1] live")
	}
}

func TestSnapshotOlderThanTheBookThatFailedIsRefused(t *testing.T) {
	r := liveBook(t, restRules)
	r.send(1, update(10, 20, "100x0|"), event.Event{Kind: event.Invalid, Channel: market.Books, Symbol: "X"})
	r.reply(1, snapshot(10, "100x1|101x1"))
	r.expect("update[100x0|] stale")
}

func TestQuotesCanBeTheTopOfTheBook(t *testing.T) {
	r := newRig(t, venue.Rules{QuotesFromBook: true}, market.Quotes)
	r.send(1, snapshot(0, "100x1|101x1"), update(0, 0, "99x1|"), update(0, 0, "100x0|"))
	r.expect("q100/101 live q99/101")
	r.redescribe(func(d *frame.Description) { d.Channels = []market.Channel{market.Quotes, market.Books} })
	r.expect("waiting snapshot[99x1|101x1] live")
	r.send(1, update(0, 0, "102x1|"))
	r.expect("stale stale")
}

func TestSnapshotThatWasAskedForOnAConnectionThatEndsIsAskedForAgain(t *testing.T) {
	r := newRig(t, venue.Rules{RESTSnapshots: true, SharedSequence: true}, market.Books)
	r.reply(1, snapshot(10, "1x1|2x1"))
	r.expectDemands(r.resync(1))
	r.connect(2)
	r.send(1, update(11, 12, "1x2|"))
	r.expect("snapshot[1x1|2x1] live stale")
	r.expectDemands(r.resync(1))
	r.drop(1)
	r.expectDemands(r.resync(2))
	r.reply(2, snapshot(12, "1x2|2x1"))
	r.expect("snapshot[1x2|2x1] live")
}
