package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func quotesRig(t *testing.T) *rig { return newRig(t, venue.Rules{}, market.Quotes) }

func TestOldQuotesAreDroppedAndCrossedOnesFlagged(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(10, "1", "2"), quote(10, "1", "2"), quote(5, "8", "9"), quote(11, "3", "2"))
	r.expect("q1/2 live q3/2+crossed")
}

func TestAbsurdSequenceDoesNotFreezeQuotes(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(9e15, "1", "2"), quote(11, "2", "3"), quote(5000, "3", "4"), quote(12, "4", "5"), quote(13, "5", "6"))
	r.wait(2 * time.Second)
	r.send(1, quote(14, "6", "7"))
	r.expect("q1/2 live q2/3 q3/4 q5/6 q6/7")
}

func TestRejectedQuoteMakesTheOneHeldStale(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(10, "1", "2"), quote(11, "-1", "2"), quote(10, "1", "2"), quote(12, "2", "3"))
	r.expect("q1/2 live stale q2/3 live")
}

func TestUnchangedQuoteRevivesAStreamAfterAReconnect(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(10, "1", "2"))
	r.drop(1)
	r.connect(2)
	r.send(2, quote(10, "1", "2"))
	r.expect("q1/2 live stale waiting q1/2 live")
}

func TestFirstCopyOfAQuoteWins(t *testing.T) {
	r := quotesRig(t)
	r.connect(2)
	r.send(1, quote(10, "1", "2"), quote(12, "2", "3"))
	r.send(2, quote(10, "1", "2"))
	r.drop(1)
	r.send(2, quote(12, "2", "3"), quote(13, "3", "4"))
	r.expect("q1/2 live q2/3 q3/4")
}

func TestUnsequencedQuotesSwitchToTheOtherLinesNewest(t *testing.T) {
	r := quotesRig(t)
	r.connect(2)
	r.send(1, quote(0, "1", "2"))
	r.send(2, quote(0, "1", "2"), quote(0, "2", "3"))
	r.drop(1)
	r.expect("q1/2 live q2/3")
}

func TestLineThatIsBehindNeverTakesAQuoteBackInTime(t *testing.T) {
	for _, seq := range []uint64{0, 10} {
		r := quotesRig(t)
		r.connect(2)
		first, second := at(0, quote(seq, "1", "2")), at(5, quote(2*seq, "5", "6"))
		r.send(1, first)
		r.wait(5 * time.Second)
		r.send(1, second)
		r.send(2, first)
		r.wait(5 * time.Second)
		r.drop(1)
		r.wait(3 * time.Second)
		r.send(2, second)
		r.expect("q1/2 live q5/6 stale q5/6 live")
	}
}

func TestMangledFrameMakesAQuoteStaleUnlessAnotherFollows(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(1, "1", "2"))
	r.garble(1)
	r.send(1, quote(2, "2", "3"))
	r.wait(5 * time.Second)
	r.garble(1)
	r.wait(5 * time.Second)
	r.expect("q1/2 live q2/3 stale")
}

func TestQuoteIsStaleIfTheLineLeftMayHaveMissedOne(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(10, "1", "2"))
	r.wait(5 * time.Second)
	r.connect(2)
	r.drop(1)
	r.wait(3 * time.Second)
	r.expect("q1/2 live stale")
}

func TestLineThatMayHaveLostAQuoteDoesNotVouchForTheOldOne(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Quotes)
	r.connect(2)
	r.send(1, quote(5, "1", "2"))
	r.send(2, quote(5, "1", "2"))
	r.garble(2)
	r.drop(1)
	r.wait(3 * time.Second)
	r.expect("q1/2 live stale")
}

func TestBacklogOfALineThatSubscribesLateNeverTakesAQuoteBackInTime(t *testing.T) {
	for _, seq := range []uint64{0, 10} {
		r := quotesRig(t)
		r.put(frame.Opened, 2, frame.Detail{})
		r.wait(time.Second)
		r.send(1, at(1, quote(2*seq, "5", "6")))
		r.drop(1)
		r.send(2, at(0, quote(seq, "1", "2")), at(2, quote(3*seq, "7", "8")))
		r.expect("q5/6 live stale waiting q7/8 live")
	}
}
