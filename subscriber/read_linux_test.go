package subscriber

import (
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
)

func (r *rig) awaitParked() {
	r.t.Helper()
	testkit.Eventually(r.t, "the session is parked", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.connected[r.joined].parked.Load()
	})
}

func TestSessionIsParkedAfterEachKindOfFrameAndStillAnswers(t *testing.T) {
	t.Parallel()
	const request = `{"op":"subscribe","streams":["` + trades + `"]}`
	r := newRig(t, plain, config.Server{})
	r.dialer.WriteBufferSize = 16 // so that a request goes in fragments
	p, pongs := r.follow(trades), 0
	p.SetPongHandler(func(string) error { pongs++; return nil })
	control := func(kind int) {
		if err := p.WriteControl(kind, []byte("x"), time.Time{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, kind := range []int{websocket.PongMessage, websocket.PingMessage} {
		r.awaitParked()
		control(kind)
		r.awaitParked()
		p.send(request)
		p.expect("subscribed", "status")
	}

	fragments, err := p.NextWriter(websocket.TextMessage)
	for i := 0; i < len(request) && err == nil; i++ {
		control(websocket.PingMessage)
		_, err = fragments.Write([]byte{request[i]})
	}
	if err != nil || fragments.Close() != nil {
		t.Fatal(err)
	}
	if p.expect("subscribed", "status"); pongs != 1+len(request) {
		t.Errorf("got %d pongs, want %d", pongs, 1+len(request))
	}

	r.awaitParked()
	if got := r.children.Active(); got != 1 {
		t.Errorf("the supervisor has %d children, want the parked one", got)
	}
	p.NetConn().Close()
	testkit.Eventually(t, "it has gone", func() bool { return r.children.Active() == 0 && len(r.List()) == 0 })
}

func TestParkedSessionIsClosedWithItsSupervisor(t *testing.T) {
	t.Parallel()
	r := newRig(t, plain, config.Server{})
	p := r.follow(trades)
	r.awaitParked()
	go r.stopSubscribers()
	p.expectClose(shuttingDown)
	testkit.Eventually(t, "it has gone", func() bool { return len(r.List()) == 0 })
}
