package subscriber

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/config"
)

func onFakeTime(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, inMemory, config.Server{})) })
}

func TestHeartbeatComesAfterFiveSecondsWithNothingSent(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		p, began := r.follow(trades), time.Now()
		time.AfterFunc(8*time.Second, func() { r.publish(trade()) })
		var got []time.Duration
		for len(got) < 10 { // long past the silence limit, since reading answers pings
			m, err := p.read()
			if err != nil {
				t.Fatal(err)
			}
			if m.Type == "heartbeat" {
				got = append(got, m.Time.Sub(began)/time.Second)
			}
		}
		if want := []time.Duration{5, 13, 18, 23, 28, 33, 38, 43, 48, 53}; !slices.Equal(got, want) {
			t.Errorf("heartbeats at seconds %d, want %d", got, want)
		}
	})
}

func TestPeerThatStopsAnsweringIsDropped(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		deaf, began := r.follow(trades), time.Now()
		deaf.SetPingHandler(func(string) error { return nil })
		r.follow(trades) // and one that reads nothing at all
		deaf.expectClose(stoppedAnswering)
		if got := time.Since(began); got != silenceLimit {
			t.Errorf("dropped after %s, want %s", got, silenceLimit)
		}
		time.Sleep(stoppedAnswering.linger + time.Second)
		if got := r.List(); len(got) > 0 {
			t.Errorf("still connected: %+v, want nobody", got)
		}
	})
}

func TestPeerThatKeepsDrainingItsSocketIsAlive(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		p := r.follow(trades)
		p.SetPingHandler(func(string) error { return nil }) // as if they were stuck behind data
		r.publishTrades(200)
		for p.seq < 201 {
			time.Sleep(time.Second / 2)
			p.next()
		}
		if got := r.List(); len(got) != 1 || got[0].Closing != "" {
			t.Errorf("connected: %+v, want one that is not closing", got)
		}
	})
}

func TestFloodOfRequestsOrPingsIsClosedWith4029(t *testing.T) {
	for _, kind := range []int{websocket.TextMessage, websocket.PingMessage} {
		onFakeTime(t, func(t *testing.T, r *rig) {
			p := r.connect("")
			flood := func(count int) {
				for range count {
					if err := p.WriteMessage(kind, []byte("{}")); err != nil {
						t.Fatal(err)
					}
				}
				synctest.Wait()
			}
			flood(requestBurst)
			time.Sleep(time.Second)
			flood(requestRate)
			if got := r.List()[0].Closing; got != "" {
				t.Fatalf("closed within the limit: %s", got)
			}
			flood(1)
			p.expectClose(tooManyRequests)
		})
	}
}

func TestShutdownDeliversWhatIsQueuedThenCloses(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		reader := r.follow(trades)
		r.follow(trades) // never reads
		r.publishTrades(100)
		took, began := make(chan time.Duration), time.Now()
		go func() {
			r.stopSubscribers()
			took <- time.Since(began)
		}()
		synctest.Wait()
		if reader.expectClose(shuttingDown); reader.seq != 101 {
			t.Errorf("got up to seq %d before the close, want 101", reader.seq)
		}
		if got := <-took; got > shuttingDown.linger {
			t.Errorf("stopping took %s, want at most %s", got, shuttingDown.linger)
		}
	})
}

type panickyWriter struct{ io.WriteCloser }

func TestPanicWhileServingOneSubscriberEndsOnlyThatOne(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		victim := r.follow(trades)
		synctest.Wait()
		for _, c := range r.connected {
			c.writer.fragments = panickyWriter{}
		}
		var others []*peer
		for range r.flushers {
			others = append(others, r.follow(trades))
		}
		r.publish(trade())
		victim.expectClose(internalError)
		for _, other := range others {
			other.readUpTo(2)
		}
	})
}
