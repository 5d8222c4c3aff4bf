package subscriber

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
)

// occupy keeps all of the workers busy until the function that it returns is called.
func (r *rig) occupy(w *workers) (release func()) {
	released, busy := make(chan struct{}), make(chan struct{})
	for range len(w.free) {
		w.submit(job{&session{ctx: r.t.Context()}, func() {
			busy <- struct{}{}
			<-released
		}})
		<-busy
	}
	return func() { close(released) }
}

func subscribeTo(id int, names string) string {
	return fmt.Sprintf(`{"op":"subscribe","id":"%d","streams":[%s]}`, id, names)
}

func TestSmallRequestDoesNotQueueBehindLargeOnes(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	release := r.occupy(r.largeWorkers)
	var waiting []*peer
	for _, names := range []string{`"*:*:*"`, `"x:trades:\u002a"`, strings.Repeat(`"x:book:A",`, smallNames) + `"x:book:A"`, `"x:book:A"` + strings.Repeat(" ", smallBytes)} {
		for range len(r.flushers) + 1 {
			p := r.connect("")
			p.send(subscribeTo(0, names))
			waiting = append(waiting, p)
		}
	}
	testkit.Eventually(t, "they all have their ids", func() bool { return len(r.List()) == len(waiting) })
	r.follow(trades)
	served := 0
	for _, info := range r.List() {
		served += min(info.Streams, 1)
	}
	if served != 1 {
		t.Errorf("%d subscribers have streams, want only the one whose request is small", served)
	}
	release()
	for _, p := range waiting {
		p.expect("subscribed")
	}
}

func TestPingsAndPongsAreReadWhileRequestsWaitInOrder(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		time.AfterFunc(5*time.Minute, r.occupy(r.largeWorkers))
		p, pongs := r.connect(""), 0
		p.SetPongHandler(func(string) error { pongs++; return nil })
		p.send(subscribeTo(1, `"y:*:*"`))
		_ = p.WriteMessage(websocket.BinaryMessage, nil)
		p.send(subscribeTo(2, `"x:book:A"`))
		_ = p.WriteMessage(websocket.PingMessage, nil)
		if _, err := p.read(); err != nil || pongs != 1 {
			t.Errorf("before the first heartbeat: %d pongs and error %v, want 1 and none", pongs, err)
		}
		if first, last := p.expect("subscribed"), p.expect("error", "subscribed"); first.ID != "1" || last.ID != "2" {
			t.Errorf("replies to %v and then %v, want 1 and then 2", first.ID, last.ID)
		}
	})
}

func TestDeadPeerIsDroppedWhileItsRequestWaits(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		defer r.occupy(r.largeWorkers)()
		r.connect("?streams=*:*:*")
		time.Sleep(silenceLimit + stoppedAnswering.linger + time.Second)
		if got := r.children.Active(); got != 0 {
			t.Errorf("subscribers = %d, want 0", got)
		}
	})
}

func TestWaitingRequestsAreBoundedAndTheWaitIsNotHeldAgainstThePeer(t *testing.T) {
	const size, requests = 1 << 20, 8
	onFakeTime(t, func(t *testing.T, r *rig) {
		release := r.occupy(r.largeWorkers)
		p := r.connect("")
		p.SetPingHandler(func(string) error { return nil }) // its pongs would be stuck behind its requests
		var taken atomic.Int32
		go func() {
			for id := range requests {
				_ = p.WriteMessage(websocket.TextMessage, []byte(subscribeTo(id, `"y:*:*"`+strings.Repeat(" ", size))))
				taken.Add(1)
			}
			for range 3 * requestBurst { // fewer than the rate allows in the wait
				_ = p.WriteMessage(websocket.PongMessage, nil)
			}
		}()
		time.AfterFunc(5*time.Minute, func() {
			if got, most := int(taken.Load()), maxPending/size+1; got > most {
				t.Errorf("requests taken in = %d, want at most %d", got, most)
			}
			release()
		})
		for id := range requests {
			if got := p.expect("subscribed"); got.ID != fmt.Sprint(id) {
				t.Errorf("reply to %v, want %d", got.ID, id)
			}
		}
		synctest.Wait()
		if got := r.List()[0].Closing; got != "" {
			t.Errorf("closed: %s", got)
		}
	})
}
