package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var likeBinance = venue.Rules{TradeIDs: venue.Consecutive, SharedSequence: true, RESTSnapshots: true, QuotesInBookSequence: true}

func resubscription(channel market.Channel) frame.Demand {
	return frame.Demand{Conn: 1, Resubscribe: venue.Topic{Channel: channel, Symbol: "X"}}
}

// idle waits on a connection that answers its pings.
func (r *rig) idle(span time.Duration) {
	for ; span > 0; span -= frame.TickEvery {
		r.pong(1)
	}
}

// settled lets a second pass, and forgets what has been said and demanded.
func (r *rig) settled() *rig {
	r.wait(time.Second)
	r.said = nil
	r.demands.Take()
	return r
}

func TestTradeThroughAFrozenTopMakesItStale(t *testing.T) {
	for channel, value := range map[market.Channel]event.Event{market.Quotes: quote(0, "499", "501"), market.Books: snapshot(0, "499x1|501x1")} {
		for _, price := range []string{"501.5", "498"} {
			r := newRig(t, venue.Rules{TradeIDs: venue.Consecutive}, market.Trades, channel)
			r.send(1, value, trade(1, "500"))
			r.settled().send(1, trade(2, price))
			r.wait(2 * time.Second)
			r.expect("t2 stale")
			r.expectDemands(resubscription(channel))

			r.wait(30 * time.Second)
			r.expectDemands(resubscription(channel))
			r.send(1, value)
			if got := r.streams[1].told.State; got != market.Live {
				t.Errorf("the %s stream is %s after a new value, want live", channel, got)
			}
		}
	}
}

func TestTradesThatProveNothingLeaveTheTopAlone(t *testing.T) {
	offBook := trade(2, "510")
	offBook.Conditions = []string{"block"}
	for name, after := range map[string][]event.Event{
		"at the top":           {at(5, trade(2, "501"))},
		"off the book":         {at(5, offBook)},
		"from before the book": {at(1, trade(2, "510"))},
		"the book follows":     {at(5, trade(2, "510")), at(5, update(0, 0, "|501x0,511x1"))},
	} {
		r := newRig(t, venue.Rules{TradeIDs: venue.Consecutive}, market.Trades, market.Books)
		r.send(1, at(0, trade(1, "500")), at(1, snapshot(0, "499x1|501x1")))
		r.settled().send(1, after...)
		r.wait(5 * time.Second)
		if got := r.streams[1].told.State; got != market.Live {
			t.Errorf("%s: the book is %s, want live", name, got)
		}
	}
}

func TestStockQuoteIsDoubtedOnlyByARunOfDistantPrints(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	r.redescribe(func(d *frame.Description) { d.Venue.Stocks = true })
	r.send(1, quote(0, "499", "501"), trade(1, "500"))
	r.settled().send(1, trade(2, "510"), trade(3, "510"), trade(4, "502"), trade(5, "510"), trade(6, "510"))
	r.wait(5 * time.Second)
	r.send(1, trade(7, "510"))
	r.wait(2 * time.Second)
	r.expect("t2 t3 t4 t5 t6 t7 stale")
}

func TestQuoteAndBookCheckEachOther(t *testing.T) {
	start := func() *rig {
		r := newRig(t, venue.Rules{}, market.Quotes, market.Books)
		r.send(1, quote(0, "499", "501"), snapshot(0, "499x1|501x1"))
		return r.settled()
	}
	r := start()
	r.send(1, quote(0, "500", "501"))
	r.wait(2 * time.Second)
	r.expect("q500/501 stale")
	r.expectDemands(resubscription(market.Books))

	r = start()
	r.send(1, update(0, 0, "500x1|"))
	r.wait(2 * time.Second)
	r.expect("update[500x1|] stale")
	r.expectDemands(resubscription(market.Quotes))

	r = start()
	r.send(1, quote(0, "500", "501"), quote(0, "499", "501")) // and back, within one step of the book
	r.wait(5 * time.Second)
	r.expect("q500/501 q499/501")
}

func binanceInSync(t *testing.T, channels ...market.Channel) *rig {
	r := newRig(t, likeBinance, channels...)
	r.redescribe(func(d *frame.Description) { d.Depth, d.HasREST = 100, true })
	r.reply(1, snapshot(10, "499x1|501x1"))
	r.send(1, quote(10, "499", "501"))
	return r.settled()
}

func TestBookThatQuoteIDsHavePassedIsLiveOnlyOnceUpdatesComeAgain(t *testing.T) {
	r := binanceInSync(t, market.Quotes, market.Books)
	r.send(1, quote(12, "499", "501"))
	r.wait(2 * time.Second)
	r.expect("q499/501 stale")
	r.expectDemands(resubscription(market.Books))

	r.reply(1, snapshot(12, "499x1|501x1"))
	r.expect("")
	r.demands.Take()
	r.send(1, update(12, 13, "498x1|"))
	r.expectDemands(r.resync(1))
	r.reply(1, snapshot(13, "499x1,498x1|501x1"))
	r.expect("snapshot[499x1,498x1|501x1] live")
}

func TestLongSilenceIsProbedEverLessOften(t *testing.T) {
	for channel, value := range map[market.Channel]event.Event{market.Quotes: quote(0, "1", "2"), market.Books: snapshot(0, "1x1|2x1")} {
		r := newRig(t, venue.Rules{QuoteOnSubscribing: true}, channel)
		r.send(1, value)
		for _, silence := range []time.Duration{2 * time.Minute, 4 * time.Minute} {
			r.idle(silence - time.Second)
			r.expectDemands()
			r.idle(time.Second)
			r.expectDemands(resubscription(channel))
			r.send(1, value)
		}
		r.said = nil
		r.idle(8*time.Minute + 30*time.Second)
		r.expect("quiet stale")
	}
}

func TestSnapshotShowsWhetherASilentRESTBookHasMoved(t *testing.T) {
	r := binanceInSync(t, market.Books)
	r.idle(2 * time.Minute)
	r.expectDemands(r.resync(1))
	r.reply(1, snapshot(10, "499x1|501x1"))
	r.expect("quiet snapshot[499x1|501x1] live")

	r.idle(4 * time.Minute)
	r.expectDemands(r.resync(1))
	r.reply(1, snapshot(11, "499x2|501x1"))
	r.expect("quiet stale")
	r.expectDemands(resubscription(market.Books))
}

func TestSnapshotShowsWhetherASilentQuoteHasMoved(t *testing.T) {
	for sides, want := range map[string]string{"499x1,498x1|501x1": "quiet", "500x1|501x1": "quiet stale"} {
		r := binanceInSync(t, market.Quotes)
		r.idle(2 * time.Minute)
		fetch := venue.Fetch{Kind: venue.Snapshot, Topic: venue.Topic{Channel: market.Quotes, Symbol: "X"}}
		r.expectDemands(frame.Demand{Conn: 1, Fetch: fetch})
		r.check(frame.Frame{Kind: frame.Reply, Conn: 1, Detail: &frame.Detail{Fetch: fetch}}, []event.Event{snapshot(20, sides)}, nil)
		r.expect(want)
	}
}

func TestTextThatKeepsComingIsTakenForDataInAnotherForm(t *testing.T) {
	r := quotesRig(t)
	r.redescribe(func(d *frame.Description) { d.RedialAfter = time.Minute })
	r.send(1, quote(0, "1", "2"))
	for range 10 {
		r.junk(1, "heartbeat")
		r.wait(5 * time.Second)
	}
	r.expect("q1/2 live")

	r.junk(1, "eJyrVkrOzytJzStRsqquBQAk")
	r.junk(1, "eJyrVsrJT85OTVGyqq4FACKf")
	r.wait(10 * time.Second)
	r.expect("stale")
	r.expectDemands()
	r.junk(1, "eJyrVipILCkBUkpWSoZKtQA9")
	r.expectDemands(frame.Demand{Conn: 1, Redial: "no market data that could be read for 1m0s"})
}

func TestContradictedBookIsNotHandedToALineThatHoldsTheSame(t *testing.T) {
	r := newRig(t, venue.Rules{TradeIDs: venue.Consecutive}, market.Trades, market.Books)
	r.connect(2)
	r.send(1, snapshot(0, "499x1|501x1"), trade(1, "500"))
	r.send(2, snapshot(0, "499x1|501x1"), trade(1, "500"))
	r.settled().send(1, trade(2, "510"))
	r.wait(3 * time.Second)
	r.expect("t2 stale")
	r.expectDemands(r.resync(2), r.resync(1))
	r.send(2, snapshot(0, "509x1|511x1"))
	r.expect("snapshot[509x1|511x1] live")
}

func TestQuoteThatAnswersAProbeMayHaveStoodForLong(t *testing.T) {
	r := newRig(t, venue.Rules{QuoteOnSubscribing: true}, market.Quotes)
	r.send(1, r.aged(0, quote(1, "1", "2")))
	r.idle(2 * time.Minute)
	r.expectDemands(resubscription(market.Quotes))
	r.put(frame.Subscribed, 1, frame.Detail{Topics: r.description.Topics()})
	r.send(1, r.aged(time.Minute, quote(2, "2", "3")))
	r.expect("q1/2 live quiet q2/3 live")
	r.send(1, r.aged(30*time.Second, quote(3, "3", "4")))
	r.expect("stale")
}

func TestRepeatOfAStandingQuoteSettlesADoubt(t *testing.T) {
	r := quotesRig(t)
	standing := r.aged(0, quote(1, "1", "2"))
	r.send(1, standing)
	r.garble(1)
	r.idle(time.Minute)
	r.send(1, standing)
	r.expect("q1/2 live stale q1/2 live")
}

func TestProbesLeaveRequestsForResyncs(t *testing.T) {
	r := newRig(t, venue.Rules{QuoteOnSubscribing: true}, market.Quotes)
	r.redescribe(func(d *frame.Description) {
		d.QuietAfter, d.Venue.Limits.ConnectionRequests = time.Second, []venue.Rate{{Count: 480, Per: time.Hour}}
	})
	probes := 0
	for n := range uint64(1200) {
		r.send(1, quote(n+1, "1", "2"), quote(n+1, "1", "2"))
		r.idle(3 * time.Second)
		probes += len(r.demands.Take())
	}
	if probes < 120 || probes > 151 {
		t.Errorf("probes in an hour = %d, want from 120 to 151", probes)
	}
}

func TestOffExchangePrintsSayNothingOfAQuote(t *testing.T) {
	r := newRig(t, venue.Rules{OffExchange: "D"}, market.Trades, market.Quotes)
	r.redescribe(func(d *frame.Description) { d.Venue.Stocks = true })
	r.send(1, quote(0, "499", "501"), trade(1, "500"))
	report := trade(2, "510")
	report.Exchange = "D"
	r.settled().send(1, report, report, report)
	r.wait(5 * time.Second)
	r.expect("t2 t2 t2")
}

func TestRESTBookStaysStaleWhileItsUpdatesCannotBeRead(t *testing.T) {
	r := binanceInSync(t, market.Books, market.Quotes)
	for range 4 {
		r.garble(1)
		r.wait(time.Second)
	}
	r.reply(1, snapshot(20, "499x1|501x1"))
	r.expect("stale stale")
	r.wait(2 * time.Second)
	r.reply(1, snapshot(20, "499x1|501x1"))
	r.expect("snapshot[499x1|501x1] live")
}
