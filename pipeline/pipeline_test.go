package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

// The venue's frames are trade ids. These three crash a stage each.
const (
	crashParser      = "parser"
	crashValidator   = "validator"
	crashBroadcaster = "666"
)

type decoder struct{}

func (decoder) Decode(dst *event.List, frame []byte, _ string) error {
	switch string(frame) {
	case crashParser:
		panic("a bug in the parser")
	case crashValidator:
		e := dst.Add(event.Book, market.Books, "X")
		e.Snapshot, e.Checksummed = true, true
		return nil
	}
	id, err := strconv.ParseUint(string(frame), 10, 64)
	if err == nil {
		e := dst.Add(event.Trade, market.Trades, "X")
		e.ID, e.Serial = string(frame), event.Serial{Last: id, Count: 1}
		e.Price, err = market.ParseDecimal("1")
	}
	return err
}

var testVenue = &venue.Venue{
	Spell:      venue.Unchanged,
	NewDecoder: func(venue.Options) venue.Decoder { return decoder{} },
	Rules: venue.Rules{
		TradeIDs: venue.Consecutive,
		Checksum: func(*market.Book, []byte) (uint32, []byte) { panic("a bug in the validator") },
	},
}

// A hub keeps, per feed, what was said of its trades.
type hub struct {
	mu   sync.Mutex
	said map[string][]string
}

func (h *hub) say(feed, word string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.said[feed] = append(h.said[feed], word)
}

func (h *hub) Publish(b event.Batch) {
	for _, e := range b.Events {
		switch {
		case e.Channel != market.Trades:
		case e.ID == crashBroadcaster:
			panic("a bug in the broadcaster")
		case e.Kind == event.Gap:
			h.say(b.Feed.Name, fmt.Sprintf("gap(%d)", e.Missed))
		default:
			h.say(b.Feed.Name, e.ID+string(e.State))
		}
	}
}

func (h *hub) Interrupt(feed, _ string) { h.say(feed, "interrupted") }
func (h *hub) Suspend(string)           { h.say("", "suspended") }
func (h *hub) Resume(time.Time)         { h.say("", "resumed") }

type rig struct {
	t *testing.T
	*Pipeline
	hub  *hub
	stop func()
}

// run starts a pipeline on fake time, with feeds a and b connected.
func run(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, hub: &hub{said: map[string][]string{}}}
		r.Pipeline = New(r.hub, zerolog.Nop())
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- r.Supervisor().Serve(ctx) }()
		r.stop = sync.OnceFunc(func() {
			cancel()
			if err := <-done; err != nil {
				t.Errorf("the pipeline gave up: %v", err)
			}
		})
		defer r.stop()
		for _, feed := range []string{"a", "b"} {
			r.connect(feed)
			r.expect(feed, "waiting")
		}
		test(r)
	})
}

func (r *rig) put(feed string, frame frame.Frame) {
	frame.Conn, frame.Time = 1, time.Now().UnixNano()
	if _, err := r.Open(feed).Put(r.t.Context(), frame); err != nil {
		r.t.Errorf("Put: %v", err)
	}
}

func (r *rig) connect(feed string) {
	d := &frame.Description{Name: feed, Venue: testVenue, Symbols: []string{"X"}, Channels: []market.Channel{market.Trades, market.Books}}
	r.put(feed, frame.Frame{Kind: frame.Described, Detail: &frame.Detail{Description: d}})
	r.put(feed, frame.Frame{Kind: frame.Opened, Detail: &frame.Detail{}})
	r.put(feed, frame.Frame{Kind: frame.Subscribed, Detail: &frame.Detail{Topics: d.Topics()}})
}

func (r *rig) send(feed string, frames ...string) {
	for _, f := range frames {
		r.put(feed, frame.Frame{Data: []byte(f)})
	}
}

func (r *rig) heard(feed string) []string {
	synctest.Wait()
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	defer delete(r.hub.said, feed)
	return r.hub.said[feed]
}

func (r *rig) expect(feed, want string) {
	r.t.Helper()
	if got := strings.Join(r.heard(feed), " "); got != want {
		r.t.Errorf("feed %q gave %q, want %q", feed, got, want)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func TestCrashRestartsTheLaterStagesAndIsAnnouncedOnItsFeedAlone(t *testing.T) {
	for _, c := range []struct {
		frame, want string
		starts      []int
	}{
		{crashParser, "stale gap(0) gap(1) 667 live", []int{2, 2, 2}},
		{crashValidator, "stale gap(0) gap(1) 667 live", []int{1, 2, 2}},
		{crashBroadcaster, "interrupted stale gap(0) 667 live", []int{1, 1, 2}},
	} {
		run(t, func(r *rig) {
			r.send("a", "665")
			r.expect("a", "665 live")
			r.send("b", "1")
			r.send("a", c.frame)
			r.send("b", "2")
			r.expect("b", "1 live 2")
			r.send("a", "667")
			r.expect("a", c.want)
			var starts []int
			for _, child := range r.Supervisor().Children() {
				starts = append(starts, child.Starts)
			}
			if !slices.Equal(starts, c.starts) {
				r.t.Errorf("after frame %q, starts = %v, want %v", c.frame, starts, c.starts)
			}
		})
	}
}

func TestFeedThatKeepsCrashingAStageIsQuarantinedUntilRestarted(t *testing.T) {
	run(t, func(r *rig) {
		r.send("a", slices.Repeat([]string{crashParser}, 500)...)
		r.send("b", "1")
		r.expect("b", "1 live")
		r.send("a", "1")
		r.expect("a", "waiting gap(0) waiting gap(0) stale")
		if !r.Open("a").Stats().Quarantined {
			r.t.Error("Quarantined = false, want true")
		}

		r.put("a", frame.Frame{Kind: frame.Stopped, Detail: &frame.Detail{}})
		r.connect("a")
		r.send("a", "2")
		r.expect("a", "stale waiting gap(0) 2 live")
	})
}

func TestStageDownForASecondSuspendsEveryStream(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Crash("validator"))
		time.Sleep(time.Minute)
		r.expect("", "")

		r.must(r.Supervisor().Terminate("validator"))
		r.send("a", "1")
		time.Sleep(time.Second)
		r.expect("", "suspended")
		r.must(r.Supervisor().Restart("validator"))
		r.expect("", "resumed")
		r.expect("a", "1 live")
	})
}

func TestFullInboxHoldsUpItsOwnFeedAndLosesNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Terminate("broadcaster"))
		const trades = 3 * inboxFrames
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for id := range trades {
				r.send("a", strconv.Itoa(1000+id))
			}
		}()
		synctest.Wait()
		select {
		case <-sent:
			r.t.Error("every frame was queued, want the feed held up")
		default:
		}
		r.send("b", "1")
		r.must(r.Supervisor().Restart("broadcaster"))
		<-sent
		r.expect("b", "1 live")
		if got := len(r.heard("a")); got != trades+1 {
			r.t.Errorf("events = %d, want %d trades and live", got, trades)
		}
	})
}

func TestShutdownDeliversWhatIsQueued(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Supervisor().Terminate("broadcaster"))
		r.send("a", "1", "2")
		r.stop()
		r.expect("a", "1 live 2")
	})
}

func TestRejectsAreKeptNewestFirst(t *testing.T) {
	run(t, func(r *rig) {
		for i := range rejectsKept + 5 {
			r.send("a", "junk "+strconv.Itoa(i))
		}
		r.must(r.Open("a").Flush(r.t.Context()))
		rejects := r.Rejects()
		if len(rejects) != rejectsKept || rejects[0].Frame != "junk 104" || rejects[rejectsKept-1].Frame != "junk 5" {
			r.t.Errorf("%d rejects from %+v, want junk 104 down to junk 5", len(rejects), rejects[0])
		}
		if got := r.Open("a").Stats().Rejects["unreadable"]; got != rejectsKept+5 {
			r.t.Errorf("unreadable = %d, want %d", got, rejectsKept+5)
		}
	})
}
