package broadcast_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/record"
)

// signals records an outbox's wake-ups.
type signals []Signal

func (s *signals) wake(signal Signal) { *s = append(*s, signal) }

func (s *signals) expect(t *testing.T, want ...Signal) {
	t.Helper()
	if !slices.Equal(*s, want) {
		t.Fatalf("signals = %v, want %v", *s, want)
	}
	*s = nil
}

func TestSubscriberTooFarBehindOverflowsAlone(t *testing.T) {
	s := newSource()
	s.start("trades:A", trade(1))
	var got signals
	slow, other := join(t, s, JoinOptions{MaxBacklog: 1000, Wake: got.wake}), follow(t, s, all("*:*:*"))
	slow.Subscribe(all("*:*:*"))
	slow.messages()
	got = nil

	s.sendTrades("trades:A", 5)
	got.expect(t, Prompt)
	s.sendTrades("trades:A", 95)
	got.expect(t, Overflowed)
	slow.expect()
	if got := len(other.messages()); got != 100 {
		t.Errorf("the other subscriber got %d trades, want 100", got)
	}
}

func TestSnapshotsAndResumesDoNotMakeASubscriberSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSource()
		s.start("trades:A", trade(1))
		s.sendTrades("trades:A", 999)
		s.start("book:B", deepBook(10_000))
		var woken signals
		c := join(t, s, JoinOptions{MaxBacklog: 1000, Wake: woken.wake, Go: func(work func()) { go work() }})
		c.Subscribe(all("x:book:B"))
		c.Subscribe(resuming("x:trades:A", "e1", 0))
		s.send("book:B", deepBook(10_000), update("1=2"))

		woken = nil
		if first := c.Take(nil, 1<<30); len(first) != 1 { // the snapshot is being encoded elsewhere
			t.Errorf("the first Take gave %d objects, want only the reply", len(first))
		}
		synctest.Wait()
		woken.expect(t, Unhurried)
		if got := c.messages(); len(got) != 1006 || len(got[0].Bids) != 10_000 {
			t.Errorf("got %d objects, the first with %d bids; want 1006 and 10000", len(got), len(got[0].Bids))
		}
	})
}

func TestTakeFillsAMessageAndNoMore(t *testing.T) {
	const limit = 20_000
	s := newSource()
	s.start("trades:A", trade(1))
	s.start("book:B", fullBook(""))
	s.sendTrades("trades:A", 2000)
	c := subscribe(t, s, resuming("x:trades:A", "e1", 0))
	c.Subscribe(all("x:book:B"))
	s.send("book:B", deepBook(2000))
	s.sendTrades("trades:A", 2000)

	objects := 0
	for parts := c.Take(nil, limit); len(parts) > 0; parts = c.Take(nil, limit) {
		message := bytes.Join(parts, []byte(","))
		count := len(decode(t, string(message)))
		if objects += count; len(message)+2 > limit && count > 1 {
			t.Fatalf("a message of %d objects has %d bytes, want at most %d", count, len(message)+2, limit)
		}
	}
	if want := 4007; objects != want || c.Backlog() != 0 {
		t.Errorf("took %d objects and left %d bytes, want %d and 0", objects, c.Backlog(), want)
	}
}

func TestClosedOutboxKeepsWhatWaitedAndTakesNoMore(t *testing.T) {
	s, c := threeChannels(t)
	s.send("trades:T", trade(2))
	c.Close()
	s.send("trades:T", trade(3))
	c.Subscribe(all("*:*:*"))
	c.expect("trade T 2")
	if got := c.Streams(); got != 0 {
		t.Errorf("streams = %d, want 0", got)
	}
}

// BenchmarkFanOut publishes 100 trades to 500 subscribers of 10 streams each, and takes them.
func BenchmarkFanOut(b *testing.B) {
	const streams, subscribers, picks = 100, 500, 10
	s := newSource()
	batch := record.Batch{Feed: s.feed}
	for i := range streams {
		name, e := fmt.Sprint("trades:S", i), trade(7_000_000_000)
		e.Time, e.Received = 1767623400123e6, 1767623400125300412
		s.start(name, e)
		batch.Records = append(batch.Records, s.address(name, e))
	}
	var clients []client
	for i := range subscribers {
		var names []string
		for pick := range picks {
			names = append(names, fmt.Sprint("x:trades:S", (i+pick*7)%streams))
		}
		clients = append(clients, follow(b, s, all(names...)))
	}
	var parts [][]byte
	b.ReportAllocs()
	for b.Loop() {
		s.hub.Publish(&batch)
		for _, c := range clients {
			parts = c.Take(parts[:0], 64<<10)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*subscribers*picks), "ns/delivery")
}
