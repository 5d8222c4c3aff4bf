package broadcast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

const pair, bestPair = "quotes:BTC-USD", "best:quotes:BTC-USD"

// top reads "bid=size ask=size", where 0=0 is an empty side.
func top(text string) record.Record {
	sides := levels(text)
	return record.Record{Body: &record.Quote{Bid: sides[0], Ask: sides[1]}}
}

// A trio is the feeds x and y, and best, which is made from them.
type trio struct {
	x, y   *source
	wanted Consolidation
}

func newTrio(edit func(*Consolidation)) *trio {
	tr := &trio{x: newSource(), wanted: Consolidation{
		Feed: record.Feed{Name: "best", History: 1 << 20}, Symbols: []string{"BTC-USD"}, Sources: []string{"x", "y"}, MinSources: 1,
	}}
	tr.y = sourceOn(tr.x.hub, "y")
	tr.x.send(pair, waiting)
	tr.y.send(pair, waiting)
	tr.change(edit)
	return tr
}

// liveTrio has its best bid from x, and its best ask from y.
func liveTrio(edit func(*Consolidation)) *trio {
	tr := newTrio(edit)
	tr.x.send(pair, top("10=1 13=1"), live)
	tr.y.send(pair, top("9=1 12=1"), live)
	return tr
}

func (tr *trio) change(edit func(*Consolidation)) {
	if edit != nil {
		edit(&tr.wanted)
	}
	tr.x.hub.Consolidate(tr.wanted)
}

// expectBest writes a consolidated quote as "x10=1 y12=1 /2", and puts the feed before any other feed's object.
func (c client) expectBest(want ...string) {
	c.t.Helper()
	var got []string
	for _, m := range c.messages() {
		text := strings.Fields(sketch(m))[0]
		if feed, _, _ := strings.Cut(m.Stream, ":"); feed != "best" && feed != "" {
			text = feed + ":" + text
		} else if m.Type == "quote" {
			text = fmt.Sprintf("%s%v=%v %s%v=%v /%d%s", m.BidExchange, m.Bid, m.BidSize, m.AskExchange, m.Ask, m.AskSize, m.Sources, strings.Join(m.Flags, ""))
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

func TestConsolidatedQuoteIsTheBestOfItsSourcesAndIsSentWhenItChanges(t *testing.T) {
	tr := newTrio(nil)
	c := subscribe(t, tr.x, all(bestPair))
	tr.x.send(pair, top("10=1 13=1"), live)
	tr.y.send(pair, top("9=1 12=1"), live)
	c.expectBest("subscribed", "waiting", "x10=1 x13=1 /1", "live", "x10=1 y12=1 /2")
	for _, step := range [][]string{
		{"8=1 12=1"},
		{"10.0=1 12=1"},
		{"10=2 13=0.5", "y10=2 x13=1 /2"},
		{"13=1 14=1", "y13=1 x13=1 /2"},
		{"13.5=1 14=1", "y13.5=1 x13=1 /2crossed"},
		{"0=0 11=1", "x10=1 y11=1 /2"},
		{"0=0 0=0", "x10=1 x13=1 /2"},
	} {
		tr.y.send(pair, top(step[0]))
		c.expectBest(step[1:]...)
	}
	tr.x.send(pair, top("0=0 13=1"), status(market.Quiet))
	tr.y.send(pair, status(market.Quiet))
	c.expectBest("0=0 x13=1 /2", "quiet")
}

func TestSourceLeavesBeforeItsStatusSaysSoAndJoinsAfter(t *testing.T) {
	for _, state := range []market.State{market.Stale, market.Waiting, market.Halted, market.Rejected, market.Ended, "unheard-of"} {
		tr := liveTrio(nil)
		c := follow(t, tr.x, all("*:quotes:*"))
		tr.y.send(pair, status(state))
		c.expectBest("x10=1 x13=1 /1", "y:"+string(state))
		tr.y.send(pair, top("9=1 11=1"), live)
		c.expectBest("y:quote", "y:live", "x10=1 y11=1 /2")
	}
}

func TestTooFewSourcesAreStaleAndNamed(t *testing.T) {
	tr := liveTrio(func(c *Consolidation) { c.MinSources = 2 })
	c := follow(t, tr.x, all(bestPair))
	tr.y.send(pair, stale, waiting)
	tr.x.send(pair, top("11=1 13=1"))
	if got := c.messages(); len(got) != 1 || got[0].State != market.Stale || !strings.HasSuffix(got[0].Reason, "min_sources is 2; it lacks y") {
		t.Fatalf("got %+v, want one stale that names y", got)
	}
	subscribe(t, tr.x, all(bestPair)).expectBest("subscribed", "stale")
	tr.y.send(pair, top("9=1 12=1"), live)
	c.expectBest("x11=1 y12=1 /2", "live")
}

func TestSourceThatTheHubSuspendsLeavesWithNoBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := liveTrio(nil)
		tr.y.change(func(f *record.Feed) { f.MaxLag = time.Second })
		tr.y.sendIn(record.Batch{Arrived: time.Now(), Connected: true}, pair)
		c, paused := follow(t, tr.x, all(bestPair)), follow(t, tr.x, all(bestPair))
		tr.x.send(pair, top("11=1 13=1"))
		c.expectBest("x11=1 y12=1 /2")

		time.Sleep(2 * time.Second)
		tr.x.send(pair, top("10=1 13=1")) // before anything has looked at y's deadline
		c.expectBest("x10=1 x13=1 /1")
		paused.expectBest("stale", "reset", "reset", "x10=1 x13=1 /1", "live") // y's price grew late in its queue

		tr.y.restate(pair, top("9=1 12=1"), live)
		tr.x.hub.Suspend("x", "the pipeline is down")
		tr.x.hub.Suspend("best", "it has no pipeline")
		c.expectBest("x10=1 y12=1 /2", "y9=1 y12=1 /1")
	})
}

func TestModeLatestDoesNotHoldThePriceOfASourceThatLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := liveTrio(nil)
		c := follow(t, tr.x, latest(bestPair))
		tr.y.send(pair, top("9=1 11=1"))
		c.expectBest()
		tr.y.send(pair, stale)
		c.expectBest("x10=1 x13=1 /1", "live")
		tr.x.send(pair, top("11=1 13=1"))
		tr.x.hub.Suspend("x", "late")
		time.Sleep(time.Second)
		c.expectBest("stale")
	})
}

func TestSameJoinsPairsAndCountsAFeedOnce(t *testing.T) {
	tr := liveTrio(func(c *Consolidation) { c.Same = []string{"USDT", "USD"} })
	c := follow(t, tr.x, all(bestPair))
	tr.y.start("quotes:BTC-EUR", top("11=1 11.5=1"))
	tr.y.start("quotes:BTC-USDT", top("10.5=1 14=1"))
	c.expectBest("y10.5=1 y12=1 /2")
}

func TestConsolidatedFeedFollowsReloadsInOneEpoch(t *testing.T) {
	tr := liveTrio(nil)
	c := follow(t, tr.x, all("best:*:*"))
	tr.change(nil)
	c.expectBest()
	tr.y.send(pair, removed)
	tr.y.start(pair, top("9=1 11=1"))
	tr.y.change(func(f *record.Feed) { f.Origin = "elsewhere" })
	c.expectBest("x10=1 x13=1 /1", "x10=1 y11=1 /2", "x10=1 x13=1 /1")

	sourceOn(tr.x.hub, "z").start(pair, top("11=1 14=2"))
	tr.change(func(c *Consolidation) { c.Sources = []string{"z"} })
	tr.x.send(pair, top("12=1 13=1"))
	tr.change(func(c *Consolidation) { c.Stopped = "stopped" })
	tr.change(func(c *Consolidation) { c.Stopped = "" })
	c.expectBest("z11=1 z14=2 /1", "stale", "z11=1 z14=2 /1", "live")

	tr.change(func(c *Consolidation) { c.Symbols = []string{"ETH-USD"} })
	tr.change(func(c *Consolidation) { c.Symbols = nil })
	c.expectBest("waiting", "waiting", "removed", "removed")
	sourceOn(tr.x.hub, "best").start(pair, top("1=1 2=1"))
	c.expectBest("reset", "waiting", "1=1 2=1 /0", "live")
}

func TestConsolidatedStreamResumesWithinItsHistory(t *testing.T) {
	tr := liveTrio(func(c *Consolidation) { c.Feed.History = 4 << 10 })
	at := subscribe(t, tr.x, all(bestPair)).messages()[2]
	tr.y.send(pair, stale)
	subscribe(t, tr.x, resuming(bestPair, at.Epoch, at.Seq)).expectBest("subscribed", "x10=1 x13=1 /1", "live")
	for size := range 100 {
		tr.x.send(pair, top(fmt.Sprintf("10=%d 13=1", size+1)))
	}
	subscribe(t, tr.x, resuming(bestPair, at.Epoch, at.Seq)).expectBest("subscribed", "reset", "x10=100 x13=1 /1", "live")
}

func TestSubscriberStartsTheReplaysBehindAConsolidatedFeedAndSeesThemEnd(t *testing.T) {
	tr := liveTrio(nil)
	c := follow(t, tr.x, all(bestPair))
	select {
	case <-tr.x.hub.Wanted("y"):
	default:
		t.Error("y is not wanted")
	}
	tr.x.send(pair, status(market.Ended))
	tr.y.send(pair, status(market.Ended))
	c.expectBest("y9=1 y12=1 /1", "ended")
}

func TestConsolidatedSourceIsNeverDrawnOn(t *testing.T) {
	tr := liveTrio(nil)
	c := follow(t, tr.x, all(bestPair))
	nested := top("11=1 12=1")
	nested.Body.(*record.Quote).Sources = 2
	tr.y.send(pair, nested)
	c.expectBest("x10=1 x13=1 /1")
}
