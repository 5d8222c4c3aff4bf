package validate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

var (
	countedIDs = venue.Rules{TradeIDs: venue.Consecutive}
	stockTape  = venue.Rules{AmendsTrades: true, OffExchange: "D", SaleConditions: map[string]venue.Counts{
		"Z": venue.InRange, "I": venue.InVolume, "M": venue.InNothing,
	}}
)

// candleWord gives the minute, the prices, volume/trades, and then F if final and C if complete.
func candleWord(c *record.Candle) string {
	text := fmt.Sprintf("%s[%v,%v,%v,%v]%v/%d", time.Unix(0, c.Start).UTC().Format("4"), c.Open, c.High, c.Low, c.Close, c.Volume, c.Trades)
	return text + map[bool]string{true: "F"}[c.Final] + map[bool]string{true: "C"}[c.Complete]
}

// candlesWord gives the minutes that a gap names.
func candlesWord(gap *record.Gap) string {
	text := "gap@" + time.Unix(0, gap.Start).UTC().Format("4")
	if gap.End != 0 {
		text += time.Unix(0, gap.End).UTC().Format("-4")
	}
	return text
}

// A chartRig hears only the candles of one minute. It is subscribed from the start of minute 0.
type chartRig struct {
	*rig
	zero int64
}

func newChartRig(t *testing.T, rules venue.Rules) chartRig {
	r := newRig(t, rules, market.Trades)
	r.hears, r.description.Venue.Stocks = "candles-1m", rules.AmendsTrades
	r.redescribe(func(d *frame.Description) { d.Candles = []*channel.Channel{channel.Named(r.hears)} })
	r.expect("waiting")
	return chartRig{r, r.clock}
}

// until lets time pass, with pongs on every connection.
func (r chartRig) until(second int64) {
	for r.clock < r.zero+second*int64(time.Second) {
		r.wait(frame.TickEvery)
		for id := range r.connections {
			r.put(frame.Pong, id, frame.Detail{})
		}
	}
}

func (r chartRig) print(second int64, id uint64, price string, conditions ...string) {
	r.until(second)
	e := at(second, trade(id, price))
	e.Conditions = conditions
	r.send(r.openConnections()[0].id, e)
}

// begun returns a rig that has had one trade in each of minutes 0 and 1.
func begun(t *testing.T, rules venue.Rules) chartRig {
	r := newChartRig(t, rules)
	r.print(58, 1, "100")
	r.print(61, 2, "101")
	r.until(62)
	r.expect("0[100,100,100,100]1/1 live 0[100,100,100,100]1/1F 1[101,101,101,101]1/1C")
	return r
}

func TestCandleIsSentAtMostEachTickAndIsFinalWithTheNextTrade(t *testing.T) {
	r := begun(t, countedIDs)
	for i, price := range []string{"103", "99.5", "102"} {
		r.print(70, uint64(3+i), price)
	}
	r.expect("")
	r.print(120, 6, "104")
	r.expect("1[101,103,99.5,102]4/4C 1[101,103,99.5,102]4/4FC")
}

func TestOpenCandleIsSentAgainAfterAGapThoughItWasIncomplete(t *testing.T) {
	r := newChartRig(t, countedIDs)
	r.print(58, 1, "100")
	r.expect("0[100,100,100,100]1/1 live")
	r.print(58, 2, "-1")
	r.until(59)
	r.expect("0[100,100,100,100]1/1")
}

func TestClosedCandleIsSentAgainAfterAGapThatReachesBackThoughItWasIncomplete(t *testing.T) {
	r := begun(t, countedIDs)
	r.print(62, 2, "102") // another trade under the same id
	r.until(63)
	r.expect("0[100,100,100,100]1/1F 1[101,101,101,101]1/1")
}

func TestCandleThatTheClockClosedIsSentAgainAfterAGapThatReachesBack(t *testing.T) {
	r := newChartRig(t, countedIDs)
	r.print(58, 1, "100")
	r.print(64, 2, "101")
	r.until(65)
	r.expect("0[100,100,100,100]1/1 live 0[100,100,100,100]1/1F 1[101,101,101,101]1/1C")
	r.print(65, 2, "102") // another trade under the same id
	r.until(66)
	r.expect("0[100,100,100,100]1/1F 1[101,101,101,101]1/1")
}

func TestManyOpenCandlesShareAPaceThatNoWithdrawalWaitsFor(t *testing.T) {
	const symbols = 2001 // so each is sent at every third tick
	r := newChartRig(t, countedIDs)
	r.redescribe(func(d *frame.Description) {
		for i := 1; i < symbols; i++ {
			d.Symbols = append(d.Symbols, fmt.Sprint("S", i))
		}
	})
	r.put(frame.Subscribed, 1, frame.Detail{Topics: r.description.Topics()})
	r.clock += int64(time.Minute)
	var sent []int
	for id := range uint64(8) {
		for _, symbol := range r.description.Symbols {
			e := at(60, trade(id+1, "100"))
			e.Symbol = symbol
			r.send(1, e)
		}
		r.said = nil
		r.wait(frame.TickEvery)
		sent = append(sent, len(r.said))
	}
	if want := []int{0, symbols, 0, 0, symbols, 0, 0, symbols}; !slices.Equal(sent, want) {
		t.Errorf("candles at each tick = %v, want %v", sent, want)
	}
	r.wait(frame.TickEvery)
	r.said = nil
	r.send(1, at(62, trade(20, "100")))
	r.wait(frame.TickEvery)
	r.expect("1[100,100,100,100]9/9")
}

func TestFirstCandleIsCompleteOnlyIfWatchedFromBeforeItsStart(t *testing.T) {
	for name, c := range map[string]struct {
		subscribed, received, stamped int64
		want                          string
	}{
		"subscribed before":            {55, 70, 70, "1[100,100,100,100]1/1C live"},
		"subscribed in mid-interval":   {65, 70, 70, "1[100,100,100,100]1/1 live"},
		"the venue's clock runs ahead": {55, 70, 78, "1[100,100,100,100]1/1 live"},
		"the feed is delayed":          {55, 970, 70, "1[100,100,100,100]1/1 live"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newChartRig(t, countedIDs)
			r.drop(1)
			r.until(c.subscribed)
			r.connect(2)
			r.until(c.received)
			r.send(2, at(c.stamped, trade(1, "100")))
			r.expect("stale waiting " + c.want)
		})
	}
}

func TestSubscriptionThatNothingAcknowledgesIsGivenASecondToBegin(t *testing.T) {
	for subscribed, want := range map[time.Duration]string{58 * time.Second: "C", 59500 * time.Millisecond: ""} {
		r := newChartRig(t, venue.Rules{Unacknowledged: true})
		r.drop(1)
		r.wait(subscribed)
		r.connect(2)
		r.print(70, 1, "100")
		r.expect("stale waiting 1[100,100,100,100]1/1" + want + " live")
	}
}

func TestOpenCandleIsNotCompleteWhileAFrameMayHaveHeldATrade(t *testing.T) {
	r := begun(t, countedIDs)
	r.garble(1)
	r.until(63)
	r.expect("1[101,101,101,101]1/1")
	r.print(63, 3, "102")
	r.until(64)
	r.expect("1[101,102,101,102]2/2C")
}

func TestStampFromTheFutureDoesNotHideTheHoleAfterIt(t *testing.T) {
	r := begun(t, countedIDs)
	r.until(115)
	r.send(1, at(122, trade(3, "102")))
	r.said = nil
	r.print(115, 9, "103")
	r.until(116)
	r.expect("1[101,101,101,101]1/1F 1[101,103,101,103]2/2F 2[102,102,102,102]1/1")
}

func TestWhereIDsCountUpOnlyTheNextOneCompletesACandle(t *testing.T) {
	for next, want := range map[uint64]string{3: "1[101,101,101,101]1/1FC 2[102,102,102,102]1/1C", 4: "2[102,102,102,102]1/1"} {
		r := begun(t, countedIDs)
		r.until(121)
		r.expect("quiet")
		r.until(122)
		r.expect("1[101,101,101,101]1/1F")
		r.print(130, next, "102")
		r.expect(want + " live")
	}
}

func TestVenuesWordOfItsNewestTradeCompletesACandle(t *testing.T) {
	r := begun(t, countedIDs)
	r.until(125)
	r.said = nil
	r.send(1, event.Event{Kind: event.LastTrade, Channel: market.Trades, Symbol: "X", Serial: event.Serial{Last: 2, Count: 1}})
	r.until(126)
	r.expect("1[101,101,101,101]1/1FC")
}

func TestOutageThatIDsBridgeLeavesCandlesComplete(t *testing.T) {
	r := begun(t, countedIDs)
	r.drop(1)
	r.until(125)
	r.connect(2)
	r.expect("1[101,101,101,101]1/1 stale 1[101,101,101,101]1/1F waiting")
	r.print(130, 3, "102")
	r.expect("1[101,101,101,101]1/1FC 2[102,102,102,102]1/1C live")
}

func TestHoleOverAWholeIntervalIsAGap(t *testing.T) {
	r := begun(t, countedIDs)
	r.until(189)
	r.said = nil
	r.print(190, 9, "102")
	r.expect("gap(0) 3[102,102,102,102]1/1 live")
}

func TestWithoutIDsOnlyACurrentConnectionCompletesACandle(t *testing.T) {
	r := begun(t, stockTape)
	r.until(125)
	r.expect("quiet 1[101,101,101,101]1/1F 1[101,101,101,101]1/1FC")

	r = begun(t, stockTape)
	r.until(118)
	r.wait(8 * time.Second) // with no pong
	r.drop(1)
	r.connect(2)
	r.print(170, 3, "102")
	r.print(181, 4, "103")
	r.until(182)
	r.expect("quiet 1[101,101,101,101]1/1F stale waiting 2[102,102,102,102]1/1 live 2[102,102,102,102]1/1F 3[103,103,103,103]1/1C")
}

func TestConditionsDecideWhatAPrintCountsIn(t *testing.T) {
	r := begun(t, stockTape)
	r.print(70, 3, "109", "@", "I")
	r.print(70, 4, "105", "Z")
	r.print(70, 5, "99", "M")
	r.print(120, 6, "98", "I", "Z")
	r.until(121)
	r.expect("1[101,105,101,101]3/3C 1[101,105,101,101]3/3FC 2[0,0,0,0]1/1C")
}

func amendment(kind event.Kind, second int64, id uint64, price string) event.Event {
	e := at(second, trade(id, price))
	if e.Kind = kind; kind == event.Correction {
		e.Replaces, e.ID = e.ID, "new"+e.ID
	}
	return e
}

func TestCancelsCorrectionsAndLatePrintsReviseTheirCandle(t *testing.T) {
	r := begun(t, stockTape)
	r.print(70, 3, "105")
	r.print(80, 4, "102")
	r.print(150, 5, "103")
	r.until(151)
	r.said = nil
	late := at(60, trade(6, "97"))
	late.Exchange = "D"
	for _, step := range []struct {
		event event.Event
		want  string
	}{
		{amendment(event.Cancel, 151, 3, "105"), "1[101,102,101,102]2/2FC"},
		{amendment(event.Correction, 151, 4, "100.5"), "1[101,101,100.5,100.5]2/2FC"},
		{late, "1[97,101,97,100.5]3/3FC"},
		{amendment(event.Cancel, 151, 5, "103"), "2[0,0,0,0]0/0C"},
		{amendment(event.Cancel, 151, 77, "103"), "gap@0-0"}, // of a trade from before the subscription
	} {
		r.send(1, step.event)
		r.wait(frame.TickEvery)
		r.expect(step.want)
	}
}

func TestWhatComesTooLateToReviseIsOwnedUpTo(t *testing.T) {
	r := begun(t, stockTape)
	r.print(1200, 3, "102")
	r.until(1201)
	r.said = nil
	late := at(70, trade(4, "97"))
	late.Exchange = "D"
	want := []string{"gap@1", "gap@0-2"}
	for i, e := range []event.Event{late, amendment(event.Cancel, 1201, 2, "101")} {
		r.send(1, e)
		r.wait(frame.TickEvery)
		r.expect(want[i])
	}
	r.send(1, amendment(event.Cancel, 1201, 1, "100"))
	r.expect("") // each candle is named once
}

// restarted returns a rig that was subscribed in minute 5.
func restarted(t *testing.T, rules venue.Rules) chartRig {
	r := newChartRig(t, rules)
	r.drop(1)
	r.until(310)
	r.connect(2)
	r.said = nil
	return r
}

func TestCandlesOfAnEarlierRunAreDisowned(t *testing.T) {
	for _, hasTraded := range []bool{false, true} {
		r := restarted(t, stockTape)
		if hasTraded {
			r.print(315, 1, "100")
			r.until(316)
			r.said = nil
		}
		late := at(250, trade(2, "97"))
		late.Exchange = "D"
		r.send(2, late, amendment(event.Cancel, 310, 77, "103"))
		r.expect("gap@4 gap@0-5")
	}
}

func TestBlockTradeOfAnEarlierRunDisownsItsCandle(t *testing.T) {
	r := restarted(t, venue.Rules{TradeIDs: venue.Unique})
	block := at(250, trade(1, "100"))
	block.Late, block.Conditions = true, []string{"block"}
	r.send(2, block)
	r.expect("gap@4")
}

func TestTradeThatAVenueRepeatsToANewSubscriptionDisownsNothing(t *testing.T) {
	r := restarted(t, countedIDs)
	r.send(2, at(250, trade(1, "100")))
	r.expect("4[100,100,100,100]1/1 live")
}

func TestLoneStampFromTheFutureDoesNotCloseTheOpenCandle(t *testing.T) {
	r := begun(t, countedIDs)
	r.send(1, at(600, trade(3, "500")))
	r.print(63, 4, "102")
	r.until(64)
	r.expect("10[500,500,500,500]1/1C 1[101,102,101,102]2/2C")
}

func TestCancelOfAPrintThatLeftTheJournalMakesItsCandleIncomplete(t *testing.T) {
	r := begun(t, stockTape)
	for id := range uint64(9000) {
		r.print(70, 10+id, "102")
	}
	r.send(1, amendment(event.Cancel, 70, 9000, "102"))
	r.until(71)
	r.expect("1[101,102,101,102]9000/9000C")
	r.send(1, amendment(event.Cancel, 71, 2, "101"))
	r.until(72)
	r.expect("gap@0-0 1[101,102,101,102]9000/9000") // it could be of an earlier run, too
}

func TestTradeFromFarInTheFutureMakesNoCandle(t *testing.T) {
	r := begun(t, countedIDs)
	r.send(1, at(86400, trade(3, "500")))
	r.print(63, 4, "102")
	r.until(64)
	r.expect("1[101,101,101,101]1/1 1[101,102,101,102]2/2")
}

func TestEndOfAReplayMakesTheCandleFinalButNotComplete(t *testing.T) {
	r := begun(t, countedIDs)
	r.put(frame.Ended, 0, frame.Detail{})
	r.expect("1[101,101,101,101]1/1F ended")
}

func TestIntervalAddedByAReloadStartsIncomplete(t *testing.T) {
	r := begun(t, countedIDs)
	r.hears = "candles-2m"
	r.redescribe(func(d *frame.Description) { d.Candles = append(d.Candles, channel.Named(r.hears)) })
	r.print(70, 3, "102")
	r.print(120, 4, "103")
	r.until(121)
	r.redescribe(func(d *frame.Description) { d.Candles = nil })
	r.expect("quiet 0[102,102,102,102]1/1 live 0[102,102,102,102]1/1F 2[103,103,103,103]1/1C removed")
}

func TestCandlesGoOnFromACheckpointAsIfThereWereNone(t *testing.T) {
	finals := func(r chartRig) map[string]string {
		byStart := map[string]string{}
		for _, said := range r.said {
			if start, _, isCandle := strings.Cut(said, "["); isCandle && strings.Contains(said, "F") {
				byStart[start] = said
			}
		}
		return byStart
	}
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		rigs := []chartRig{begun(t, []venue.Rules{countedIDs, stockTape}[seed%2])}
		for id, second := uint64(3), int64(62); id < 60; id++ {
			second += random.Int64N(20)
			price, roll := fmt.Sprint(100+random.IntN(5)), random.IntN(12)
			if id == 30 {
				twin := chartRig{rigs[0].fork(), rigs[0].zero}
				rigs[0].said, twin.said = nil, nil
				rigs = append(rigs, twin)
			}
			for _, r := range rigs {
				switch {
				case roll == 0: // a lost trade
				case roll == 1 && seed%2 == 1:
					r.send(1, amendment(event.Correction, second, id-2, price))
				default:
					r.print(second, id, price)
				}
			}
		}
		want, got := finals(rigs[0]), finals(rigs[1])
		if fmt.Sprint(got) != fmt.Sprint(want) || !slices.ContainsFunc(rigs[1].said, func(s string) bool { return strings.HasSuffix(s, "FC") }) {
			t.Errorf("seed %d: from the checkpoint\n got: %v\nwant: %v, with some complete", seed, got, want)
		}
	}
}
