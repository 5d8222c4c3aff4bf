package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/market"
)

func TestStageDownForASecondMakesStreamsStaleAndTheyComeBackByThemselves(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.must(r.Supervisor().Crash("validator"))
		r.pass(time.Minute)
		r.expect("a:trades", "")

		r.must(r.Supervisor().Terminate("validator"))
		r.send("a", "101", "bid 99")
		r.pass(time.Second + frame.TickEvery)
		r.expect("a:trades", "stale")
		r.must(r.Supervisor().Restart("validator"))
		r.pass(frame.TickEvery)
		r.expect("a:trades", "101 quiet")
		r.expect("a:quotes", "stale q100 live")
		r.expect("a:book", "stale book[100,99] live")
	})
}

// Fake time that passes with no tick is what a pause of the process looks like from inside.
func TestAfterAPauseNothingIsLiveUntilTheSocketHasBeenRead(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		read := time.Now()
		time.Sleep(12 * time.Second)
		for _, text := range []string{"101", "quote 50", "bid 50"} {
			_, err := r.Open("a").Put(r.t.Context(), frame.Frame{Conn: 1, Time: read.UnixNano(), Data: []byte(text)})
			r.must(err)
		}
		r.report("a", frame.Tick, frame.Detail{})
		time.Sleep(time.Second)
		r.expect("a:trades", "stale 101")
		r.expect("a:quotes", "stale")

		r.pass(frame.TickEvery)
		r.expect("a:trades", "quiet")
		r.expect("a:quotes", "q50 live")
		r.expect("a:book", "stale book[100,50] live")
	})
}

func TestTimeInTheSocketAndInTheQueuesAddsUp(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.must(r.Supervisor().Terminate("broadcaster"))
		_, err := r.Open("a").Put(r.t.Context(), frame.Frame{Conn: 1, Time: time.Now().UnixNano(), Waited: maxLag * 3 / 4, Data: []byte("101")})
		r.must(err)
		r.pass(maxLag * 3 / 8)
		r.must(r.Supervisor().Restart("broadcaster"))
		r.expect("a:trades", "stale 101")
		if delays := r.Open("a").Stats().Delays; delays.Sum != (maxLag * 3 / 8).Seconds() {
			r.t.Errorf("the delays from reading to publishing add up to %v s, want %v", delays.Sum, maxLag*3/8)
		}
	})
}

func TestCalmFeedDoesNotWaitForTheBacklogsOfOthers(t *testing.T) {
	run(t, func(r *rig) {
		const busy = 50
		for i := range busy {
			r.add(fmt.Sprint("busy", i))
		}
		all := r.hub.Join(broadcast.JoinOptions{})
		all.Subscribe(broadcast.Request{Streams: []string{"*:trades:*"}})
		take(r.t, all)
		for _, s := range r.stages {
			r.must(r.Supervisor().Terminate(s.name))
		}
		for _, feed := range r.feeds[2:] {
			for id := range 3 * batchFrames {
				r.send(feed, strconv.Itoa(1000+id))
			}
		}
		for len(r.stages[parsing].calm) > 0 { // a first round shows who has a backlog
			for _, s := range r.stages {
				s.poll().takeTurn(s)
			}
		}
		take(r.t, all)
		r.send("a", "1")
		r.Drain()
		before := slices.IndexFunc(take(r.t, all), func(m market.Message) bool { return m.Stream == "a:trades:X" })
		if before < 0 || before > stages*batchFrames {
			r.t.Errorf("the calm feed's trade came after %d others, want at most a batch for each stage", before)
		}
	})
}

func TestBookIsLiveAgainWhenAHaltEnds(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.send("a", "halt", "bid 99", "resume", "bid 98")
		r.expect("a:book", "halted bid[99] waiting book[100,99] live bid[98]")
		r.expect("a:quotes", "halted waiting")
	})
}
