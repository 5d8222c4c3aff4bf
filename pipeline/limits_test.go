package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/frame"
)

func TestFullInboxHoldsUpItsOwnFeedAndLosesNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Terminate("broadcaster"))
		const trades = 2 * mostRoom / frameCost
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for id := range trades {
				r.send("a", strconv.Itoa(1000+id))
			}
		}()
		synctest.Wait()
		select {
		case <-sent:
			r.t.Error("every frame was queued, want the feed held up")
		default:
		}
		r.send("b", "1")
		r.must(r.Supervisor().Restart("broadcaster"))
		<-sent
		r.expect("b:trades", "1 live")
		if got := len(r.heard("a:trades")); got != trades+1 {
			r.t.Errorf("objects = %d, want %d trades and live", got, trades)
		}
	})
}

func TestFloodedFeedsShareOneBoundOnMemory(t *testing.T) {
	run(t, func(r *rig) {
		for i := range 198 {
			r.add(fmt.Sprint("f", i))
		}
		r.must(r.Supervisor().Terminate("broadcaster"))
		before, text := heapBytes(), "1 "+strings.Repeat("x", 2000)
		for _, feed := range r.feeds {
			for r.Open(feed).HasRoom() {
				r.send(feed, text)
			}
		}
		synctest.Wait()
		if grown := heapBytes() - before; grown > sharedRoom*1.5 {
			r.t.Errorf("200 full feeds take %.0f MiB, want about %d", grown/(1<<20), sharedRoom>>20)
		}
	})
}

func TestReportsThatCannotWaitAreBoundedAndTheirLossIsTold(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.must(r.Supervisor().Terminate("parser"))
		before := heapBytes()
		for range 4 * reserve >> 20 {
			r.report("a", frame.Refused, frame.Detail{Reason: strings.Repeat("x", 1<<20)})
		}
		if grown := heapBytes() - before; grown > reserve*1.5 {
			r.t.Errorf("the reports take %.0f MiB, want at most about %d", grown/(1<<20), reserve>>20)
		}
		r.must(r.Supervisor().Restart("parser"))
		r.expect("a:trades", "stale gap(0)")
		if got, want := r.Open("a").Demands().Take(), (frame.Demand{Conn: frame.AllConnections, Redial: overflowReason}); !slices.Contains(got, want) {
			r.t.Errorf("demands = %v, want %v", got, want)
		}
	})
}

func TestRemovedFeedLeavesNoEngineOnceItsLastWordIsOut(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Terminate("broadcaster"))
		r.report("a", frame.Removed, frame.Detail{})
		r.KeepOnly(func(feed string) bool { return feed == "b" })
		time.Sleep(2 * watchEvery)
		r.must(r.Supervisor().Restart("broadcaster"))
		time.Sleep(2 * watchEvery)
		if r.expect("a:trades", "removed"); len(r.all()) != 1 {
			r.t.Errorf("engines = %d, want 1", len(r.all()))
		}
	})
}

func TestOutageOfManyStreamsDoesNotMakeAPromptSubscriberSlow(t *testing.T) {
	run(t, func(r *rig) {
		const count = 2000
		var symbols []string
		for i := range count {
			symbols = append(symbols, fmt.Sprint("S", i))
		}
		topics := r.describe("a", symbols...).Topics()
		r.report("a", frame.Subscribed, frame.Detail{Topics: topics})
		synctest.Wait()
		o := r.hub.Join(broadcast.JoinOptions{MaxBacklog: 64 << 10})
		o.Subscribe(broadcast.Request{Streams: []string{"a:*:*"}})
		take(r.t, o)
		r.report("a", frame.Dropped, frame.Detail{Reason: "connection lost"})
		r.report("a", frame.Lost, frame.Detail{Reason: "lost"})
		if got, want := len(take(r.t, o)), len(topics)+count; got != want {
			r.t.Errorf("objects = %d, want %d: each stream's status, and a gap for each symbol", got, want)
		}
	})
}

func TestPatternSubscriberLetsGoOfRemovedStreams(t *testing.T) {
	run(t, func(r *rig) {
		o := r.hub.Join(broadcast.JoinOptions{})
		o.Subscribe(broadcast.Request{Streams: []string{"a:trades:*"}})
		for reload := range 20 {
			r.describe("a", fmt.Sprint("A", reload), fmt.Sprint("B", reload))
		}
		if take(r.t, o); o.Streams() != 2 {
			r.t.Errorf("the subscriber holds %d streams, want 2", o.Streams())
		}
		r.describe("a", "A0")
		if got := take(r.t, o); len(got) != 4 || got[2].Type != "reset" || got[2].Stream != "a:trades:A0" {
			r.t.Errorf("a stream that came back gave %+v, want a reset between the removals and its status", got)
		}
	})
}
