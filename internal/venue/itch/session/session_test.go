package session

import (
	"encoding/binary"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/transport/udp"
	"github.com/tickd/tickd/internal/venue/itch/sequence"
	"github.com/tickd/tickd/internal/venue/itch/wire"
)

func TestBacklogEndsOnlyWhenStampsOrAHeartbeatShowIt(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, wire.NewYork)
	const heartbeat = -1
	for name, c := range map[string]struct {
		memory *Memory
		// lags are of packets that are read a second apart, of which only the last is current.
		lags []time.Duration
	}{
		"it reaches our clock":            {new(Memory), []time.Duration{time.Hour, time.Minute, 2 * time.Second, time.Millisecond}},
		"it stalls, and then ends":        {new(Memory), []time.Duration{time.Minute, 61 * time.Second, 62 * time.Second, heartbeat}},
		"our clock is a minute ahead":     {new(Memory), []time.Duration{time.Hour, time.Minute, time.Minute, time.Minute}},
		"it is level, but above the past": {&Memory{knowsLag: true, usualLag: time.Minute}, []time.Duration{time.Hour, time.Hour, time.Hour, time.Minute}},
	} {
		old := backlog{memory: c.memory}
		for i, lag := range c.lags {
			since := time.Duration(i) * time.Second
			p := wire.Packet{Count: 1, Messages: wire.AppendMessage(nil, binary.BigEndian.AppendUint64([]byte("D.."), uint64(12*time.Hour+since-lag)))}
			if lag == heartbeat {
				p = wire.Packet{}
			}
			if got, want := old.isOver(p, noon.Add(since)), i == len(c.lags)-1; got != want {
				t.Errorf("%s: over at packet %d = %t, want %t", name, i, got, want)
			}
		}
	}
}

type unobserved struct{ transport.Observer }

func (unobserved) Empty(time.Time) {}

func TestSnapshotThatIsAlwaysReadyTakesTurnsWithLiveMessages(t *testing.T) {
	c := newConn(t.Context(), Transport{Memory: new(Memory)}, unobserved{})
	defer c.Close()
	c.sequencer = sequence.Open(sequence.Options{Lines: 1, CanSnapshot: true, Counts: new(sequence.Counts)}, sequence.Position{Next: 1})
	receive := func(frames int) (kinds string) {
		for range frames {
			data, err := c.Receive()
			if err != nil {
				t.Fatal(err)
			}
			kinds += string(data[:1])
		}
		return kinds
	}
	large := wire.AppendMessage(nil, make([]byte, batchSize)) // so that each is a frame
	for first := range uint64(5) {
		c.sequencer.Take(sequence.Arrival{Packet: wire.Packet{First: first + 1, Count: 1, Messages: large}})
	}
	receive(3)
	c.sequencer.Repair()
	c.sequencer.BeginSnapshot()
	receive(1)
	c.glimpse = &glimpse{parts: make(chan part, 5)}
	for range cap(c.glimpse.parts) {
		c.glimpse.parts <- part{messages: large}
	}
	if got, want := receive(4), "SMSM"; got != want {
		t.Errorf("got frames of the kinds %s, want %s", got, want)
	}
}

func TestDropsOfAFullSocketAreReportedAndOutliveIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts a socket's drops")
	}
	socket, err := udp.Listen(t.Context(), "127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	var lines lineReports
	lines.open(0, "udp://127.0.0.1:1", socket)
	before := lines.report()[0]
	sender, err := net.Dial("udp", socket.LocalAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	datagram := make([]byte, 60_000)
	for range before.Buffer/len(datagram) + 10 {
		if _, err := sender.Write(datagram); err != nil {
			t.Fatal(err)
		}
	}
	lines.close()
	if after := lines.report()[0]; before.Drops != 0 || before.Buffer == 0 || after.Drops == 0 || after.DroppedAt.IsZero() {
		t.Errorf("got %+v and then %+v, want a buffer with no drops, and then some", before, after)
	}
}
