package validate

import (
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

const maxLag = 10 * time.Second

// sendAfter sends what the connection shows to have waited that long.
func (r *rig) sendAfter(waited time.Duration, conn uint32, events ...event.Event) {
	r.check(frame.Frame{Kind: frame.Data, Conn: conn, Waited: waited}, events, nil)
}

func (r *rig) pong(conn uint32) {
	r.check(frame.Frame{Kind: frame.Pong, Conn: conn}, nil, nil)
	r.wait(frame.TickEvery)
}

// aged stamps an event as made that long ago.
func (r *rig) aged(age time.Duration, e event.Event) event.Event {
	e.Time = r.clock - int64(age)
	return e
}

func liveOnEveryChannel(t *testing.T) *rig {
	r := newRig(t, venue.Rules{TradeIDs: venue.Consecutive}, market.Trades, market.Quotes, market.Books)
	r.send(1, r.aged(0, trade(1, "1")), quote(0, "1", "2"), snapshot(1, "1x1|2x1"))
	r.wait(20 * time.Second)
	r.said = nil
	return r
}

func TestFirstLateValueFollowsStaleOnItsOwnStream(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.send(1, r.aged(maxLag+1, trade(2, "1")), r.aged(0, quote(0, "2", "3")))
	r.send(1, r.aged(maxLag+1, update(1, 2, "1x2|")), r.aged(maxLag+1, quote(0, "3", "4")))
	r.expect("stale t2 q2/3 stale stale")
	r.pong(1) // the connection is prompt, which says nothing for these
	r.expect("")
	r.send(1, r.aged(0, trade(3, "1")), r.aged(0, update(2, 3, "|2x2")), r.aged(0, quote(0, "4", "5")))
	r.expect("t3 live snapshot[1x2|2x2] live q4/5 live")
	r.expectDemands()
}

func TestWaitInTheSocketMakesEveryStreamStaleUntilItHasCaughtUp(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.sendAfter(maxLag+1, 1, quote(0, "2", "3"), update(1, 2, "1x2|"))
	r.expect("stale stale stale")
	r.wait(frame.TickEvery)
	r.sendAfter(maxLag-1, 1, quote(0, "3", "4"), trade(2, "1"))
	r.wait(frame.TickEvery)
	r.expect("t2")
	r.pong(1)
	r.expect("live q3/4 live snapshot[1x2|2x1] live")
	r.expectDemands()
}

func TestPromptTimestampOutweighsAMissingPong(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.sendAfter(time.Hour, 1, r.aged(0, trade(2, "1")), quote(0, "2", "3"))
	r.expect("t2 q2/3")
}

func TestDataWithNoTimeThatStaysLateIsRedialled(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(0, "1", "2"))
	for range 3 {
		r.sendAfter(2*maxLag, 1, quote(0, "2", "3"))
		r.wait(frame.TickEvery)
	}
	r.expect("q1/2 live stale")
	r.expectDemands(frame.Demand{Conn: 1, Redial: "data lags by more than max_lag (10s)"})
	if got := r.Counts().Waited; got != 2*maxLag {
		t.Errorf("the lag is given as %v, want %v", got, 2*maxLag)
	}
}

func TestLagThatSettlesUnderTheLimitIsLiveAgain(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.send(1, r.aged(maxLag+1, trade(2, "1")))
	r.wait(maxLag + time.Second)
	r.send(1, r.aged(maxLag-1, trade(3, "1")))
	r.expect("stale t2 t3 live")
}

func TestLineThatLagsDoesNotSpoilTheOther(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.connect(2)
	r.trades(1, 1)
	r.sendAfter(2*maxLag, 1, trade(1, "100"))
	r.trades(2, 1, 2)
	r.sendAfter(2*maxLag, 1, trade(2, "100"))
	r.expect("t1 live t2")
}

func TestQuoteThatHasStoodForLongIsNotLate(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	standing := r.aged(time.Hour, quote(0, "1", "2"))
	r.send(1, r.aged(0, trade(1, "1")), standing)
	for range 3 {
		r.wait(15 * time.Second)
		r.send(1, standing)
	}
	r.expect("t1 live q1/2 live q1/2 q1/2 q1/2")
	r.expectDemands()
}

func TestStockPrintFromBeforeWhatHasComeIsFlaggedAndNoSignOfLag(t *testing.T) {
	r := tradesRig(t, venue.Unique)
	r.description.Venue.Stocks = true
	r.send(1, r.aged(0, trade(1, "100")))
	for id := range uint64(3) {
		r.wait(time.Second)
		r.send(1, r.aged(time.Hour, trade(2+id, "50")))
	}
	r.send(1, r.aged(0, trade(5, "100")))
	r.expect("t1 live t2+late t3+late t4+late t5")
	r.expectDemands()
}

func TestCatchingUpRestatesOnlyWhatTheConnectionVouchesFor(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.put(frame.CaughtUp, 0, frame.Detail{Reason: "paused"})
	r.wait(time.Second)
	r.expect("stale stale stale")
	r.pong(1)
	r.expect("quiet q1/2 live snapshot[1x1|2x1] live")
	r.wait(time.Second)
	r.put(frame.CaughtUp, 0, frame.Detail{Reason: "a stage was down"})
	r.expect("stale stale stale quiet q1/2 live snapshot[1x1|2x1] live")
}

func TestQuotesFromALateBookAreLateToo(t *testing.T) {
	r := newRig(t, venue.Rules{QuotesFromBook: true}, market.Quotes)
	r.send(1, snapshot(1, "1x1|2x1"))
	r.sendAfter(maxLag+1, 1, update(1, 2, "1.5x1|"))
	r.pong(1)
	r.expect("q1/2 live stale q1.5/2 live")
}

func TestRecordingThatStartsWhileLateStaysSo(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.sendAfter(maxLag+1, 1, quote(0, "2", "3"))
	twin := r.fork()
	twin.wait(time.Second)
	twin.expect("waiting waiting waiting stale stale stale")
	twin.pong(1)
	twin.expect("waiting q2/3 live snapshot[1x1|2x1] live")
}

func TestManyBooksComeBackAFewAtATime(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Books)
	r.redescribe(func(d *frame.Description) { d.Symbols = []string{"A", "B", "C"} })
	deep := snapshot(1, "|")
	for price := range restatedPerFrame / 2 {
		deep.Bids = append(deep.Bids, market.Level{Price: decimal(strconv.Itoa(restatedPerFrame - price)), Size: decimal("1")})
	}
	for _, deep.Symbol = range r.description.Symbols {
		r.send(1, deep)
	}
	live := func() (count int) {
		for _, s := range r.streams {
			if s.told.State == market.Live {
				count++
			}
		}
		return count
	}
	r.put(frame.CaughtUp, 0, frame.Detail{Reason: "behind"})
	first := live()
	if r.wait(frame.TickEvery); first != 2 || live() != 3 {
		t.Errorf("%d books came back at once and %d by the next tick, want 2 and 3", first, live())
	}
}

func TestLastTradeThatAnswersASubscriptionIsNoSignOfLag(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	r.send(1, r.aged(0, quote(0, "1", "2")), r.aged(time.Hour, trade(1, "1")), r.aged(0, trade(2, "1")))
	r.expect("q1/2 live t1+late t2 live")

	first := tradesRig(t, venue.Consecutive)
	first.send(1, first.aged(time.Hour, trade(1, "1")), first.aged(0, trade(2, "1")), first.aged(maxLag+1, trade(3, "1")))
	first.expect("t1 live t2 stale t3")
}

func TestLagThatHasNotBeenBorneOutDoesNotOutweighThePongs(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.wait(time.Minute)
	r.send(1, r.aged(time.Hour, trade(1, "1")))
	r.sendAfter(2*maxLag, 1, r.aged(2*maxLag, trade(2, "1")))
	r.expect("t1 live stale t2")
}

func TestClockThatIsSetBackHidesNoWait(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.clock -= int64(time.Hour)
	r.sendAfter(maxLag+1, 1, quote(0, "2", "3"))
	r.expect("stale stale stale")
}

func TestConnectionWhosePongsStopIsStaleAtMaxLag(t *testing.T) {
	r := liveOnEveryChannel(t)
	r.pong(1)
	r.wait(maxLag - frame.TickEvery)
	r.expect("")
	r.wait(frame.TickEvery)
	r.expect("stale stale stale")
}

func TestTurningMaxLagOffEndsLateness(t *testing.T) {
	r := quotesRig(t)
	r.sendAfter(maxLag+1, 1, quote(0, "1", "2"))
	r.redescribe(func(d *frame.Description) { d.MaxLag = 0 })
	r.wait(frame.TickEvery)
	r.send(1, r.aged(0, quote(0, "2", "3")))
	r.expect("stale q2/3 live")
}

func TestQuoteFromBeforeAHaltDoesNotComeBackAfterADelay(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(0, "1", "2"), event.Event{Kind: event.Halt, Symbol: "X"})
	r.sendAfter(maxLag+1, 1, event.Event{Kind: event.Resume, Symbol: "X"})
	r.pong(1)
	r.expect("q1/2 live halted stale waiting")
}

func TestStandingQuoteThatIsRepeatedAfterAPauseIsNotLate(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	standing := r.aged(time.Hour, quote(0, "1", "2"))
	r.send(1, r.aged(0, trade(1, "1")), standing)
	r.wait(time.Minute)
	r.put(frame.CaughtUp, 0, frame.Detail{Reason: "paused"})
	r.said = nil
	r.send(1, standing)
	r.expect("q1/2 live")
}

func TestValueThatMayHaveBeenLostIsStaleWithinAShortMaxLag(t *testing.T) {
	for channel, value := range map[market.Channel]event.Event{market.Quotes: quote(1, "100", "101"), market.Books: snapshot(1, "100x1|101x1")} {
		r := newRig(t, venue.Rules{}, channel)
		r.redescribe(func(d *frame.Description) { d.MaxLag = time.Second })
		r.send(1, value)
		r.said = nil
		r.garble(1)
		r.wait(time.Second + frame.TickEvery)
		r.expect("stale")
	}
}

func TestSilenceOfALostLineCountsTowardMaxLag(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Quotes)
	r.send(1, quote(1, "100", "101"))
	r.wait(9 * time.Second)
	r.connect(2)
	r.drop(1)
	r.wait(time.Second)
	r.expect("q100/101 live stale")
}
