package broadcast_test

import (
	"fmt"
	"testing"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
)

func (s *source) sendTrades(name string, count int) {
	for id := range count {
		s.send(name, trade(id))
	}
}

func TestResumeGivesExactlyWhatWasMissed(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	s.sendTrades("trades:A", 99)
	for seq := range 101 {
		want := []string{"subscribed x:trades:A"}
		for missed := seq + 1; missed <= 100; missed++ {
			want = append(want, fmt.Sprint("trade A ", missed))
		}
		subscribe(t, s, resuming("X:trades:a", "e1", uint64(seq))).expect(append(want, "live A 100")...)
	}
}

func TestResumeThatCannotBeHonouredIsReset(t *testing.T) {
	s := newSource()
	s.feed.History = 4096
	s.start("trades:A", trade(1))
	s.sendTrades("trades:A", 499)
	for at, want := range map[Position]string{
		{"e0", 500}: "the stream is in another epoch",
		{"e1", 501}: "the stream has not reached seq 501",
		{"e1", 41}:  "history no longer holds seq 42",
	} {
		got := subscribe(t, s, resuming("x:trades:A", at.Epoch, at.Seq)).messages()
		expectSketches(t, got, "subscribed x:trades:A", "reset A", "trade* A 500", "live A 500")
		if got[1].Reason != want {
			t.Errorf("reason for %v = %q, want %q", at, got[1].Reason, want)
		}
	}
}

func TestResumeOfAStreamThatDoesNotExistYetIsReset(t *testing.T) {
	s := newSource()
	c := subscribe(t, s, Request{Streams: []string{"x:*:*"}, Resume: map[string]Position{"x:trades:A": {"e0", 9}, "y:trades:B": {"e0", 9}}})
	s.send("trades:A", waiting)
	c.expect("subscribed", "reset A", "waiting A 0")
}

func TestResumeOfAStreamBeingDeliveredRepeatsNothing(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	c := follow(t, s, all("x:*:*"))
	s.send("trades:A", trade(2))
	c.Subscribe(resuming("x:trades:A", "e1", 1))
	c.expect("trade A 2", "subscribed x:trades:A", "live A 2")
	c.Subscribe(resuming("x:trades:A", "e1", 0))
	c.expect("subscribed x:trades:A", "reset A", "trade* A 2", "live A 2")
}

func TestHistoryKeepsTheNewestWithinItsBudget(t *testing.T) {
	s := newSource()
	s.feed.History = 256 << 10
	s.start("trades:IDLE", trade(1))
	for i := range 200 {
		s.send(fmt.Sprint("trades:S", i), waiting)
	}
	for round := range 100 {
		for i := range 200 {
			s.send(fmt.Sprint("trades:S", i), trade(round))
		}
	}
	if got := s.hub.HistoryBytes(); got > s.feed.History {
		t.Errorf("history holds %d bytes, want at most %d", got, s.feed.History)
	}
	for i := range 200 {
		if got := subscribe(t, s, resuming(fmt.Sprint("x:trades:S", i), fmt.Sprint("e", i+2), 96)).messages(); len(got) != 6 {
			t.Fatalf("resuming 4 trades of stream %d gave %d objects, want 6", i, len(got))
		}
	}
	s.change(func(f *record.Feed) { f.History = 0 })
	subscribe(t, s, resuming("x:trades:IDLE", "e1", 0)).expect("subscribed x:trades:IDLE", "reset IDLE", "trade* IDLE 1", "live IDLE 1")
}

func TestHugeSnapshotLeavesOtherStreamsTheirHistory(t *testing.T) {
	s := newSource()
	s.feed.History = 64 << 10
	s.start("trades:A", trade(1))
	s.start("book:B", deepBook(10_000))
	subscribe(t, s, resuming("x:trades:A", "e1", 0)).expect("subscribed x:trades:A", "trade A 1", "live A 1")
}
