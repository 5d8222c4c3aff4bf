package subscriber

import (
	"strings"
	"testing"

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
