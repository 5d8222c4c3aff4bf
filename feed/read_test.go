package feed

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/transport"
)

func TestAHugeMessageIsDeliveredAndOnePastTheLimitNamesIt(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.start()
		r.pass(time.Second)
		r.venue.newest().Send(strings.Repeat("x", 16<<20))
		r.pass(0)
		r.want("size", len(r.last(frame.Data).Data), 16<<20)

		header := binary.BigEndian.AppendUint64([]byte{0x81, 127}, transport.MessageLimit+1)
		_, _ = r.venue.newest().Socket().NetConn().Write(header)
		r.pass(2 * time.Second)
		r.wantText("reason", r.last(frame.Dropped).Reason, "limit of 64 MiB")
	})
}
