package subscriber

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/config"
)

func TestFramesOfEachLengthOfHeaderAreRead(t *testing.T) {
	t.Parallel()
	const around = len(`[{"type":"warning","message":""}]`)
	r := newRig(t, plain, config.Server{})
	p := r.follow(trades)
	r.mu.Lock()
	outbox := r.connected[r.joined].outbox
	r.mu.Unlock()
	for _, length := range []int{125, 126, maxMessage - 1, maxMessage, maxMessage + 1} {
		outbox.Warn(strings.Repeat("a", length-around))
		if got := len(p.expect("warning").Text) + around; got != length {
			t.Errorf("a message of %d bytes came as %d", length, got)
		}
	}
}

func TestNoDataFollowsACloseFrameThatGorillaSends(t *testing.T) {
	t.Parallel()
	r := newRig(t, plain, config.Server{})
	p := r.follow(trades)
	r.mu.Lock()
	c := r.connected[r.joined]
	r.mu.Unlock()
	// gorilla does this on a malformed frame, a moment before the session learns of it.
	payload := websocket.FormatCloseMessage(websocket.CloseProtocolError, "bad MASK")
	if err := c.ws.WriteControl(websocket.CloseMessage, payload, time.Time{}); err != nil {
		t.Fatal(err)
	}
	r.publish(trade())
	_ = p.NetConn().SetReadDeadline(time.Now().Add(20 * time.Second))
	if got, err := io.ReadAll(p.NetConn()); err != nil || !bytes.HasSuffix(got, payload) {
		t.Errorf("got %.300q and %v, want the close frame last and then the end", got, err)
	}
}
