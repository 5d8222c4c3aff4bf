package feed

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

const maxLag = 2 * time.Second

// A slowVenue sends its send time every 50 ms, and all that it sends waits in one queue.
type slowVenue struct {
	// delay is how long what is sent at a time takes to arrive.
	delay func(sent time.Duration) time.Duration
	// skips says whether a ping, counted from 1, gets no answer.
	skips func(ping int) bool
	pings atomic.Int64
}

func (v *slowVenue) serve(r *rig, ownPing bool) {
	r.settings.MaxLag = maxLag
	if ownPing {
		r.protocol = dialect{ping: []byte(`{"Op":"ping"}`)}
	}
	queue := make(chan func(), 1<<14)
	enqueue := func(write func()) {
		due := time.Now()
		if v.delay != nil {
			due = due.Add(v.delay(time.Since(r.began)))
		}
		queue <- func() { time.Sleep(time.Until(due)); write() }
	}
	answer := func(write func()) {
		if n := int(v.pings.Add(1)); v.skips == nil || !v.skips(n) {
			enqueue(write)
		}
	}
	r.venue.onCall = func(p *peer, c call) {
		if c.Op == "ping" {
			answer(func() { p.tell(venue.Notice{Kind: venue.Pong}) })
		}
	}
	r.venue.onPing = func(p *peer, payload string) { answer(func() { p.Pong(payload) }) }
	r.venue.onOpen = func(p *peer) {
		var tick func()
		tick = func() {
			text := strconv.FormatInt(time.Now().UnixNano(), 10)
			enqueue(func() { p.Send(text) })
			p.after(50*time.Millisecond, tick)
		}
		tick()
		go func() {
			for {
				select {
				case write := <-queue:
					write()
				case <-p.Closed():
					return
				}
			}
		}()
	}
	r.t.Cleanup(func() { time.Sleep(time.Hour) }) // for the queue to end
}

// eachWait passes on every data frame's Waited, with its true time from the venue to its reading.
func (r *rig) eachWait(check func(f frame.Frame, took time.Duration)) {
	for _, f := range r.all(frame.Data) {
		if sent, err := strconv.ParseInt(string(f.Data), 10, 64); err == nil {
			check(f, time.Duration(f.Time-sent))
		}
	}
}

func (r *rig) longestWait(from time.Duration) (longest time.Duration) {
	for _, f := range r.all(frame.Data, frame.Pong) {
		if r.when(f) >= from {
			longest = max(longest, f.Waited)
		}
	}
	return longest
}

func withEachKindOfPing(t *testing.T, test func(r *rig, ownPing bool)) {
	for _, ownPing := range []bool{false, true} {
		t.Run(fmt.Sprint("OwnPing=", ownPing), func(t *testing.T) { onFakeTime(t, func(r *rig) { test(r, ownPing) }) })
	}
}

func TestTheUsualRoundTripIsNoWait(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		(&slowVenue{delay: func(time.Duration) time.Duration { return 300 * time.Millisecond }}).serve(r, ownPing)
		r.start()
		r.pass(20 * time.Second)
		r.want("longest wait", r.longestWait(0), time.Duration(0))
		r.wantBetween("pongs", len(r.all(frame.Pong)), 39, 40)
	})
}

func TestWaitedFollowsAVenueThatDrainsAtHalfSpeed(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		(&slowVenue{delay: func(sent time.Duration) time.Duration { return max(0, sent-5*time.Second) }}).serve(r, ownPing)
		r.settings.Breaker.Failures = 1
		r.start()
		r.pass(25 * time.Second)
		r.eachWait(func(f frame.Frame, took time.Duration) {
			if took > maxLag/2 && f.Waited < took || f.Waited > took+maxLag/4 {
				r.t.Fatalf("Waited = %v for a frame that took %v", f.Waited, took)
			}
		})
		r.want("over 9s at last", r.last(frame.Data).Waited > 9*time.Second, true)

		r.demands.Raise(frame.Demand{Conn: r.last(frame.Opened).Conn, Redial: "the connection lags"})
		r.pass(time.Second)
		r.want("breaker", r.feed.Status().Breaker, "open")
	})
}

func TestLostPongsLeaveNoLastingWait(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		(&slowVenue{skips: func(ping int) bool { return ping == 3 || ping == 5 || ping == 6 }}).serve(r, ownPing)
		r.start()
		r.pass(20 * time.Second)
		r.want("longest wait after 8s", r.longestWait(8*time.Second), time.Duration(0))
	})
}

func TestAVenueThatNeverAnswersPingsIsNotLate(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		(&slowVenue{skips: func(int) bool { return true }}).serve(r, ownPing)
		r.start()
		r.pass(20 * time.Second)
		r.want("longest wait", r.longestWait(0), time.Duration(0))
	})
}

func TestTimeOnOurFullQueueIsWaitedUntilAFreshPong(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		new(slowVenue).serve(r, ownPing)
		r.start()
		r.pass(3 * time.Second)
		r.fillFor(5 * time.Second)
		r.pass(10 * time.Second)
		r.eachWait(func(f frame.Frame, took time.Duration) {
			if took > maxLag/2 && f.Waited < took || f.Waited > took+maxLag/4 {
				r.t.Fatalf("Waited = %v for a frame that took %v", f.Waited, took)
			}
		})
		r.want("over 4.5s at worst", r.longestWait(0) > 4500*time.Millisecond, true)
		r.want("longest wait after 9s", r.longestWait(9*time.Second), time.Duration(0))
	})
}

func TestPingsFollowAReloadOfMaxLagWithNoFalseWait(t *testing.T) {
	withEachKindOfPing(t, func(r *rig, ownPing bool) {
		v := new(slowVenue)
		v.serve(r, ownPing)
		r.settings.MaxLag = 0
		r.start()
		r.pass(9 * time.Second)
		r.want("pings and pong frames with max_lag off", []int{int(v.pings.Load()), len(r.all(frame.Pong))}, []int{1, 0})
		for _, r.settings.MaxLag = range []time.Duration{16 * time.Second, time.Second} {
			r.want("applied", r.feed.Update(r.settings), true)
			r.pass(3900 * time.Millisecond)
		}
		r.want("pings", int(v.pings.Load()), 1+1+16)
		r.want("longest wait", r.longestWait(0), time.Duration(0))
	})
}

func TestPingsAndRequestsShareTheVenuesLimitWithNoFalseWait(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		var times []time.Time
		rate := venue.Rate{Count: 4, Per: 1200 * time.Millisecond}
		r.settings.MaxLag, r.settings.Symbols = 400*time.Millisecond, numbered(10)
		r.settings.Limits = venue.Limits{Messages: rate, TopicsPerRequest: 1}
		r.protocol = dialect{ping: []byte(`{"Op":"ping"}`)}
		r.venue.onOpen = func(p *peer) { p.stream(30 * time.Millisecond) }
		r.venue.onCall = func(p *peer, c call) {
			if c.Op == "ping" {
				p.tell(venue.Notice{Kind: venue.Pong})
			} else {
				p.accept(c)
			}
		}
		r.start()
		r.pass(10 * time.Second)
		for _, c := range r.venue.allCalls() {
			times = append(times, c.at)
		}
		r.wantWithin("messages", times, rate)
		r.want("subscribed", r.symbols(frame.Subscribed), numbered(10))
		r.want("under a quarter of max_lag", r.longestWait(0) <= 100*time.Millisecond, true)
	})
}

func TestAPauseOfTheProcessIsNotSilence(t *testing.T) {
	const s = time.Second
	var quiet silence
	got := []time.Duration{quiet.measure(2*s, s, 0), quiet.measure(64*s, s, 60*s), quiet.measure(66*s, s, 0),
		quiet.measure(130*s, 130*s, 60*s), quiet.measure(135*s, 130*s, 0)}
	if want := []time.Duration{s, 3 * s, 5 * s, 0, 5 * s}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("silences = %v, want %v", got, want)
	}
}
