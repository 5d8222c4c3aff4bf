package subscriber

import (
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/testkit"
)

func TestPeerThatIgnoresPingsIsStalledWithNoBacklogAndRememberedOnceClosed(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		deaf, reader := r.follow(trades), r.follow(trades)
		deaf.SetPingHandler(func(string) error { return nil })
		for _, p := range []*peer{deaf, reader} {
			go func() {
				for err := error(nil); err == nil; _, err = p.message() {
				}
			}()
		}
		time.Sleep(pingEvery + stalledAfter)
		if got := r.List(); got[0].Stalled == "" || got[0].Backlog != 0 || time.Since(got[0].StalledSince) != stalledAfter || got[1].Stalled != "" {
			t.Errorf("got %+v, want only the first to be stalled, since the ping", got)
		}
		time.Sleep(silenceLimit)
		if got := r.Closed(); len(got) != 1 || got[0].Code != stoppedAnswering.code || got[0].Closing != stoppedAnswering.text || got[0].ClosedAt.IsZero() {
			t.Errorf("closed = %+v, want the first, for %s", got, stoppedAnswering.text)
		}
	})
}

func TestPeerWithNoRoomIsStalledWhileOurKernelStillTakesData(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what a socket holds")
	}
	t.Parallel()
	r := newRig(t, plain, config.Server{})
	p := r.follow(trades)
	if err := p.NetConn().(*net.TCPConn).SetReadBuffer(64 << 10); err != nil {
		t.Fatal(err)
	}
	r.publishTrades(60) // more than that holds, and less than maxUnsent
	var info Info
	testkit.Eventually(t, "the peer is stalled", func() bool {
		info = r.List()[0]
		return info.Stalled != ""
	})
	if info.Stalled != "it takes no data" || info.Unacknowledged == 0 || info.Backlog != 0 {
		t.Errorf("got %+v, want it to take no data, with bytes in the kernel and no backlog", info)
	}
	p.readUpTo(61)
	testkit.Eventually(t, "it is no longer stalled", func() bool { return r.List()[0].Stalled == "" })
}

func TestOnlyTheNewestClosesAreKept(t *testing.T) {
	var s Server
	for id := range uint64(closesKept + 10) {
		s.closed.add(Info{ID: id})
	}
	if got := s.Closed(); len(got) != closesKept || got[0].ID != closesKept+9 || got[closesKept-1].ID != 10 {
		t.Errorf("got %+v, want the last %d, newest first", got, closesKept)
	}
}
