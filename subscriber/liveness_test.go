package subscriber

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
)

// only returns the one session, at rest.
func (r *rig) only() (only *session) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, only = range r.connected {
	}
	return only
}

// pause lets time pass with the session's timer held, as it is in a stopped process.
func (c *session) pause(length time.Duration) {
	c.timer.Stop()
	time.Sleep(length)
}

func TestPeerHasItsFullTimeToAnswerAfterAPause(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		deaf, pings := r.follow(trades), 0
		deaf.SetPingHandler(func(string) error { pings++; return nil })
		c := r.only()
		c.pause(time.Minute)
		woke := time.Now()
		c.timer.Reset(0)
		deaf.expectClose(stoppedAnswering)
		if got := time.Since(woke); got != silenceLimit || pings != 3 {
			t.Errorf("dropped %s and %d pings after the pause, want %s and 3", got, pings, silenceLimit)
		}
	})
}

func TestFramesThatPiledUpInAPauseAreWithinTheRate(t *testing.T) {
	for _, tickFirst := range []bool{false, true} {
		onFakeTime(t, func(t *testing.T, r *rig) {
			p, c := r.follow(trades), r.only()
			if c.pause(time.Minute); tickFirst {
				c.timer.Reset(0)
				synctest.Wait()
			}
			for range 60*requestRate + requestBurst {
				_ = p.WriteMessage(websocket.PongMessage, nil)
			}
			synctest.Wait()
			if got := r.List()[0].Closing; got != "" {
				t.Fatalf("closed within the limit: %s", got)
			}
			_ = p.WriteMessage(websocket.PongMessage, nil)
			p.expectClose(tooManyRequests)
		})
	}
}
