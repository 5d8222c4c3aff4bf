package clients

import (
	"fmt"
	"testing"
	"time"

	"github.com/tickd/tickd/client"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

const (
	maxLagMS = 1000
	// tooLong is how long a slow caller works. It is time itself that these tests wait for.
	tooLong = (maxLagMS + 100) * time.Millisecond

	heartbeat   = `"type":"heartbeat"`
	olderAnswer = `"type":"error","code":"bad_request","message":"op is ping"`
)

var fallingBehind = []conversation{
	{"data that waits for the caller is not actionable, whatever status it brings", func(t *testing.T, s *stage) {
		s.start(options{MaxLagMS: maxLagMS})
		c := s.accept()
		c.answerPings("")
		c.send(subscribed(book, trades), snapshot(book, 1, "9"), status(book, "live", 1), status(trades, "live", 5))
		s.expect("subscribed book1* live+ live+")
		c.send(update(book, 2, "10"), status(trades, "quiet", 5), trade(6))
		time.Sleep(tooLong)
		equal(t, "actionable before the client could say a word", s.look(book).Actionable, false)
		s.expect("stale/behind book1*/behind stale/behind book2 stale/behind trade6")
		c.answerPings(heartbeat)
		equal(t, "the seq of the book's status", s.expect("live/caught_up+").Seq, 2)
		s.expect("quiet/caught_up+")
	}},
	{"data that is held up on the way is not actionable, also from an older daemon", func(_ *testing.T, s *stage) {
		c := s.following(options{MaxLagMS: maxLagMS, Mode: client.Latest})
		c.answerPings("")
		s.expect("stale/behind")
		c.send(trade(6))
		s.expect("trade6")
		c.answerPings(olderAnswer)
		s.expect("live/caught_up+")
	}},
	{"a caller who works on each status that returns gets them all back", func(t *testing.T, s *stage) {
		const streams, work = 8, maxLagMS / 5 * time.Millisecond
		c := s.following(options{MaxLagMS: maxLagMS})
		for i := 1; i < streams; i++ {
			c.send(status(fmt.Sprint("x:quotes:Q", i), "live", 0))
		}
		c.answerPings("")
		for range streams {
			s.until("stale/behind")
		}
		c.answerPings(heartbeat)
		back := map[string]bool{}
		for told := 0; len(back) < streams; {
			switch m := s.next(); {
			case told == 4*streams, m.Type == "heartbeat":
				t.Fatalf("after %d statuses only %d streams are back, want %d", told, len(back), streams)
			case m.Code == client.Behind:
				delete(back, m.Stream)
			case m.Code == client.CaughtUp:
				back[m.Stream], told = true, told+1
				c.send(trade(5 + told))
				time.Sleep(work)
			}
		}
	}},
	{"a lost connection ends it", func(_ *testing.T, s *stage) {
		c := s.following(options{MaxLagMS: maxLagMS})
		c.answerPings("")
		s.expect("stale/behind")
		c.hangUp(4008)
		s.expect(lost)
		s.accept().send(subscribed(trades), status(trades, "live", 5))
		s.expect("subscribed live+")
	}},
}

var noFalseAlarm = []conversation{
	{"no alarm comes of the daemon's clock", func(_ *testing.T, s *stage) {
		s.start(options{MaxLagMS: 60_000})
		at := func(year string) string { return `"received":"` + year + `-01-01T00:00:00Z"` }
		s.accept().send(subscribed(trades), with(trade(5), at("2001")+`,"snapshot":true`), status(trades, "live", 5),
			with(trade(6), at("2002")), with(trade(7), at("2200")), with(trade(8), at("2001")))
		s.expect("subscribed trade5* live+ trade6+ trade7+ trade8+")
	}},
	{"no alarm comes on a quiet stream, even after long work", func(_ *testing.T, s *stage) {
		c := s.following(options{MaxLagMS: maxLagMS})
		time.Sleep(tooLong)
		s.proceed()
		time.Sleep(tooLong)
		c.send(trade(6))
		s.expect("trade6+")
	}},
	{"no alarm comes on a replay that waits for its reader", func(_ *testing.T, s *stage) {
		s.start(options{MaxLagMS: maxLagMS})
		c := s.accept()
		c.answerPings("")
		c.send(subscribed(trades), with(status(trades, "live", 5), `"paced":true`), trade(6))
		s.expect("subscribed live+")
		time.Sleep(tooLong)
		s.expect("trade6+")
	}},
	{"no alarm comes after a wait for a stream that the next node lacked", func(_ *testing.T, s *stage) {
		s.following(options{MaxLagMS: maxLagMS, Streams: []string{trades}}).hangUp(1001)
		s.expect(lost)
		c := s.accept()
		c.send(refusal("unknown_stream", trades))
		s.expect("error/unknown_stream")
		c.request()
		c.send(subscribed(trades), status(trades, "live", 5))
		s.expect("subscribed live+")
	}},
	{"no alarm comes after a long outage", func(_ *testing.T, s *stage) {
		s.following(options{MaxLagMS: maxLagMS}).hangUp(1001)
		s.expect(lost)
		s.proceed()
		time.Sleep(tooLong)
		s.accept().send(subscribed(trades), trade(6), status(trades, "live", 6))
		s.expect("subscribed trade6 live+")
	}},
}

// A caller needs three times as long for each update as the market takes to make one: at five times the speed
// of 0.3 s on each of 10 a second. Its clock is the daemon's here, so the test knows each one's true age.
func TestSlowReaderActsOnNothingOld(t *testing.T) {
	t.Parallel()
	const (
		work, limitMS = 60 * time.Millisecond, 600
		// old allows for the time from receipt to the subscriber's queue, on a busy machine.
		old = 1500 * time.Millisecond
	)
	d := daemontest.Start(t, "[[feed]]\nname = 'x'\nvenue = 'sim'\nsymbols = ['A-B']\nchannels = ['book']\nsim.rate = 50")
	eachClient(t, func(t *testing.T, slow *driver) {
		for _, o := range []options{{}, {Mode: client.Latest, IntervalMS: 10, Depth: 2}} {
			o.URLs, o.Streams, o.MaxLagMS = []string{d.Public}, []string{book}, limitMS
			slow.start(o)
			slow.untilActionable(book)
			var told market.State
			for age, deadline := time.Duration(0), time.Now().Add(daemontest.Patience); age < old; time.Sleep(work) {
				m := slow.next()
				if m.Type == "status" {
					told = m.State
				} else if m.Type == "book" && m.Code == "" {
					age = time.Since(m.Received)
				}
				if time.Now().After(deadline) {
					t.Fatalf("mode %q: the reader is only %v behind", o.Mode, age)
				}
			}
			if slow.look(book).Actionable || told != market.Stale {
				t.Fatalf("mode %q: a book that is %v old is actionable, or its last status is %q; want stale", o.Mode, old, told)
			}
			slow.untilActionable(book) // with no work, it catches up
			slow.stop()
		}
	})
}

func TestHeartbeatsStillComeThoughTheDaemonIsBusyWithPings(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, simulator)
	eachClient(t, func(t *testing.T, c *driver) {
		c.start(options{URLs: []string{d.Public}, Streams: []string{"none:*:*"}, MaxLagMS: 2000})
		c.expect("subscribed")
		began := time.Now()
		if m := c.next(); m.Type != "heartbeat" || m.Time.Sub(began) < time.Second {
			t.Errorf("got %q after %v, want a heartbeat after 5 s, and no answer to a ping", m.Type, m.Time.Sub(began))
		}
	})
}
