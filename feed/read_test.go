package feed

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tickd/tickd/internal/upstream"
)

func TestAHugeMessageIsDeliveredAndOnePastTheLimitNamesIt(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.start()
		r.pass(time.Second)
		r.venue.newest().send(strings.Repeat("x", 16<<20))
		r.pass(0)
		r.want("size", len(r.last(upstream.Data).Data), 16<<20)

		header := binary.BigEndian.AppendUint64([]byte{0x81, 127}, messageLimit+1)
		_, _ = r.venue.newest().socket.NetConn().Write(header)
		r.pass(2 * time.Second)
		r.wantText("reason", r.last(upstream.Dropped).Reason, "limit of 64 MiB")
	})
}

func TestLaterMessagesNeverOverwriteEarlierOnes(t *testing.T) {
	memory := arena{progress: func() {}}
	var got, want [][]byte
	for i, size := range []int{0, 1, arenaSize - 1, 0, 100, arenaSize, 7, arenaSize / 2, arenaSize/2 - 1, 3 * arenaSize, 40000, 40000, 5} {
		want = append(want, bytes.Repeat([]byte{byte(i)}, size))
		message, err := memory.readAll(iotest.HalfReader(bytes.NewReader(want[i])))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, message)
	}
	for i := range want {
		if !bytes.Equal(got[i], want[i]) || cap(got[i]) != len(want[i]) {
			t.Errorf("message %d has changed or has room to grow: got %d bytes in %d, want %d", i, len(got[i]), cap(got[i]), len(want[i]))
		}
	}
}

func TestSmallMessagesShareTheirMemory(t *testing.T) {
	memory, text, reader := arena{}, make([]byte, 200), new(bytes.Reader)
	got := testing.AllocsPerRun(1000, func() {
		reader.Reset(text)
		_, _ = memory.readAll(reader)
	})
	if got != 0 {
		t.Errorf("allocations for each message = %v, want 0", got)
	}
}
