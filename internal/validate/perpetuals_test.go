package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func figures(channel market.Channel, all ...event.Figure) event.Event {
	return event.Event{Kind: event.Figures, Channel: channel, Symbol: "X", Figures: all}
}

func figure(text string) event.Figure { return event.Figure{Given: true, Decimal: decimal(text)} }

func mark(price string) event.Event { return figures(market.Marks, figure(price), event.Figure{}) }

func funding(rate string) event.Event {
	return figures(market.Funding, figure(rate), event.Figure{}, event.Figure{})
}

func forced(price string) event.Event {
	return figures(market.Liquidations, event.SideFigure(market.Sell), figure(price), figure("1"))
}

func openInterest(size string) event.Event { return figures(market.OpenInterest, figure(size)) }

// polling returns a rig whose one channel has just been subscribed, and the demand of its poll.
func polling(t *testing.T, channel market.Channel, poll venue.Poll) (*rig, frame.Demand) {
	r := newRig(t, venue.Rules{})
	r.description.Venue.Polls = map[market.Channel]venue.Poll{channel: poll}
	r.redescribe(func(d *frame.Description) { d.Channels, d.HasREST, d.QuietAfter = []market.Channel{channel}, true, 0 })
	r.put(frame.Subscribed, 1, frame.Detail{Topics: r.description.Topics()})
	r.expect("waiting")
	return r, frame.Demand{Conn: 1, Fetch: venue.Fetch{Kind: venue.Polled, Topic: venue.Topic{Channel: channel, Symbol: "X"}}}
}

func TestRateMayBeNegativeOrZeroAndIsSentOnlyWhenItChanges(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Funding)
	r.send(1, funding("-0.0001"), funding("-0.00010"), funding("0"))
	r.expect("f-0.0001 live f0")
}

func TestLiquidationsAreQuietFromTheStartAndHaveAGapForAnyTimeUncovered(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Liquidations)
	r.drop(1)
	r.connect(2)
	r.expect("stale waiting gap(0) quiet")
	r.send(2, forced("100"), forced("0"))
	r.garble(2)
	r.wait(time.Second)
	r.expect("f100 live gap(0) gap(0)")
	r.put(frame.Lost, 0, frame.Detail{Reason: "lost"})
	r.expect("stale gap(0) quiet")

	r.connect(3)
	r.drop(2) // before anything has shown that the two overlapped
	r.expect("gap(0)")
	r.connect(4)
	r.wait(time.Second)
	r.put(frame.Pong, 3, frame.Detail{})
	r.drop(3)
	r.expect("")
}

func TestLiquidationsOfASymbolThatDoesNotTradeAreNotQuiet(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Liquidations)
	remark := func(remark instrument.Remark) {
		r.redescribe(func(d *frame.Description) { d.Remarks = map[string]instrument.Remark{"X": remark} })
		r.wait(time.Second)
	}
	remark(instrument.Remark{Reason: "it is not listed"})
	r.expect("rejected")
	remark(instrument.Remark{})
	r.send(1, forced("100"))
	r.expect("waiting quiet f100 live")

	remark(instrument.Remark{Reason: "it is delisted", Ended: true})
	r.drop(1)
	r.connect(2)
	r.wait(time.Second)
	r.expect("rejected stale rejected gap(0)")
	r.send(2, forced("101"))
	r.wait(time.Second)
	r.expect("f101 live")
}

func TestLinesGiveEachLiquidationOnceAndTwinsBoth(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Liquidations)
	r.connect(2)
	r.send(1, at(0, forced("100")), at(0, forced("100")))
	r.send(2, at(0, forced("100")), at(0, forced("100")), at(0, forced("101")), at(1, forced("100")))
	r.send(1, at(0, forced("101")), at(1, forced("100")))
	r.expect("f100 live f100 f101 f100")
}

func TestOldLiquidationComesUnderStaleWhichEndsByItself(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Marks, market.Liquidations)
	r.send(1, at(0, mark("5")))
	r.send(1, at(-20, forced("100")))
	r.expect("f5 live stale f100")
	r.wait(11 * time.Second)
	r.expect("quiet")
}

func TestPollThatIsNoLongerAnsweredDoesNotStayLive(t *testing.T) {
	r, poll := polling(t, market.OpenInterest, venue.Poll{Every: 3 * time.Second})
	r.expectDemands(poll)
	r.reply(1, at(0, openInterest("7")))
	r.wait(2 * time.Second)
	r.expectDemands()
	r.wait(time.Second)
	r.expectDemands(poll)
	r.reply(1, at(3, openInterest("7")))
	r.wait(13 * time.Second)
	r.expect("f7 live")
	r.wait(time.Second)
	r.expect("stale")

	r.reply(1, at(6, openInterest("8"))) // asked for at 6 s, and it is now 17 s
	r.expect("")
	r.wait(3 * time.Second)
	r.reply(1, at(20, openInterest("7")))
	r.reply(1, at(19, openInterest("9")))
	r.expect("f7 live")

	r.demands.Take()
	r.connect(2)
	r.drop(1)
	poll.Conn = 2
	r.expectDemands(poll)
	r.put(frame.FetchFailed, 2, frame.Detail{Fetch: poll.Fetch, Topics: []venue.Topic{poll.Fetch.Topic}, Reason: "no such symbol"})
	r.expect("rejected")
}

func TestManySymbolsArePolledWithinHalfOfTheBudget(t *testing.T) {
	v := venue.Venue{Polls: map[market.Channel]venue.Poll{market.OpenInterest: {Every: 3 * time.Second}}}
	v.Limits.REST = venue.Rate{Count: 2400, Per: time.Minute}
	for symbols, want := range map[int]time.Duration{1: 3 * time.Second, 60: 3 * time.Second, 500: 25 * time.Second} {
		if got := v.PollEvery(market.OpenInterest, symbols); got != want {
			t.Errorf("the pause for %d symbols = %v, want %v", symbols, got, want)
		}
	}
}

func TestSupplementIsAddedOnlyWhileItIsCurrent(t *testing.T) {
	r, poll := polling(t, market.Funding, venue.Poll{Every: time.Minute, Supplement: true})
	r.send(1, funding("1"))
	r.wait(time.Second)
	r.expectDemands(poll)
	r.reply(1, figures(market.Funding, event.Figure{}, event.Figure{}, event.WholeFigure(3600)))
	r.send(1, funding("1"))
	r.expect("f1 live f1/3600")
	r.wait(71 * time.Second)
	r.send(1, funding("1"))
	r.expect("f1")
}

func TestChannelThatMissesItsCadenceIsStaleAndAskedForAgain(t *testing.T) {
	r := newRig(t, venue.Rules{Cadence: map[market.Channel]time.Duration{market.Marks: time.Second}}, market.Marks)
	for range 3 {
		r.send(1, mark("5"))
		r.wait(10 * time.Second)
	}
	r.expect("f5 live")
	r.wait(2 * time.Second)
	r.expect("stale")
	r.expectDemands(frame.Demand{Conn: 1, Resubscribe: venue.Topic{Channel: market.Marks, Symbol: "X"}})
	r.send(1, mark("5"))
	r.expect("f5 live")
}

func TestSilentFiguresAreProbedAndSteadyOnesAreNot(t *testing.T) {
	r := newRig(t, venue.Rules{FiguresOnSubscribing: true}, market.Funding, market.Liquidations)
	r.send(1, forced("100"))
	for range 3 {
		r.send(1, funding("1"))
		r.idle(2*time.Minute - time.Second)
	}
	r.expect("f100 live f1 live quiet quiet")
	r.expectDemands()
	r.idle(time.Second)
	r.expectDemands(resubscription(market.Funding))
	r.idle(30 * time.Second)
	r.expect("stale")
	r.send(1, funding("1"))
	r.expect("f1 live")
}

func TestBookThatComesAtIntervalsIsNotContradictedByQuotes(t *testing.T) {
	r := newRig(t, venue.Rules{Cadence: map[market.Channel]time.Duration{market.Books: 5 * time.Second}}, market.Quotes, market.Books)
	r.send(1, at(0, snapshot(0, "100x1|101x1")))
	r.wait(time.Second)
	r.send(1, at(1, quote(0, "105", "106")))
	r.wait(4 * time.Second)
	r.expect("snapshot[100x1|101x1] live q105/106 live")
}

func TestWithheldPrintIsCountedAndNotSent(t *testing.T) {
	r := newRig(t, venue.Rules{TradeIDs: venue.Consecutive}, market.Trades)
	offBook := trade(2, "0")
	offBook.Withheld = true
	r.send(1, trade(1, "100"), offBook, trade(3, "100"))
	r.expect("t1 live t3")
}
