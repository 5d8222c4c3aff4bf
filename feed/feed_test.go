package feed

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/supervise"
)

func TestARunIsReportedInOrder(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, c call) { p.accept(c); p.Send("tick") }
		r.start()
		r.pass(time.Second)
		r.want("connected", r.feed.Status().Connected, true)
		r.stop()

		r.want("kinds", r.kinds(), []frame.Kind{
			frame.Described, frame.Opened, frame.Subscribed, frame.Data, frame.Data, frame.Stopped,
		})
		r.want("data", string(r.last(frame.Data).Data), "tick")
		r.want("ticks", r.ticks, 4)
		r.want("connected after the stop", r.feed.Status().Connected, false)
		r.want("last error", r.feed.Status().LastError, "")
	})
}

func TestAPanicStopsTheFeedAndItsSupervisorRestartsIt(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.build()
		r.serve(supervise.New(supervise.Options{}, supervise.Child{Name: "feed", Service: r.feed, AwaitReady: true}).Serve)
		r.pass(time.Second)
		r.venue.newest().Send("panic")
		r.pass(time.Second)

		r.want("kinds", r.kinds(frame.Described, frame.Opened, frame.Stopped), []frame.Kind{
			frame.Described, frame.Opened, frame.Stopped, frame.Described, frame.Opened,
		})
		r.want("reason", r.last(frame.Stopped).Reason, "the feed crashed")
		_, most := r.venue.Sockets()
		r.want("most sockets at once", most, 1)
	})
}

// A faultyDialect panics in the writer's goroutine, the first time that it is asked to.
type faultyDialect struct {
	dialect
	panicked *atomic.Bool
}

func (d faultyDialect) Subscribe(id int, topics []venue.Topic) []byte {
	if !d.panicked.Swap(true) {
		panic("a bug in the protocol")
	}
	return d.dialect.Subscribe(id, topics)
}

func TestAPanicInAnyOtherGoroutineRestartsTheFeedToo(t *testing.T) {
	for name, plant := range map[string]func(r *rig, panicked *atomic.Bool){
		"the writer": func(r *rig, panicked *atomic.Bool) { r.protocol = faultyDialect{panicked: panicked} },
		"a fetch":    func(r *rig, panicked *atomic.Bool) { r.serveBooks(nil); r.panicAt(frame.Reply, panicked) },
		"a dial":     func(r *rig, panicked *atomic.Bool) { r.panicAt(frame.Opened, panicked) },
		"a pong":     func(r *rig, panicked *atomic.Bool) { r.settings.MaxLag = time.Second; r.panicAt(frame.Pong, panicked) },
		"a tick":     func(r *rig, panicked *atomic.Bool) { r.panicAt(frame.Tick, panicked) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(r *rig) {
				plant(r, new(atomic.Bool))
				r.build()
				r.serve(supervise.New(supervise.Options{}, supervise.Child{Name: "feed", Service: r.feed, AwaitReady: true}).Serve)
				r.pass(2 * time.Second)
				r.want("kinds", r.kinds(frame.Opened, frame.Stopped), []frame.Kind{frame.Opened, frame.Stopped, frame.Opened})
				r.want("reason", r.last(frame.Stopped).Reason, "the feed crashed")
				_, most := r.venue.Sockets()
				r.wantBetween("most sockets at once", most, 1, 1+min(1, len(r.all(frame.Reply))))
			})
		})
	}
}

// panicAt makes the pipe panic at the first frame of a kind.
func (r *rig) panicAt(kind frame.Kind, panicked *atomic.Bool) {
	next := r.onFrame
	r.onFrame = func(f frame.Frame) {
		if f.Kind == kind && !panicked.Swap(true) {
			panic("a bug in the pipe")
		} else if next != nil {
			next(f)
		}
	}
}

func TestUpdateAsksForTheDifferenceWithNoRedial(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = []string{"A", "B"}
		r.start()
		r.pass(time.Second)
		r.settings.Symbols, r.settings.QuietAfter = []string{"B", "C"}, time.Minute
		r.want("applied", r.feed.Update(r.settings), true)
		r.want("described", r.last(frame.Described).Description.Symbols, []string{"B", "C"})
		r.pass(time.Second)

		r.want("calls", r.calls(), []string{"sub trades A,B", "unsub trades A", "sub trades C"})
		r.want("dials", r.dials(), 1)

		r.settings.Symbols, r.settings.Key = []string{"D"}, "another"
		r.want("applied with a new key", r.feed.Update(r.settings), false)
		r.want("descriptions", len(r.all(frame.Described)), 2)
	})
}

func TestASymbolThatLeavesAndReturnsAtOnceIsSubscribedAfresh(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols = []string{"A", "B"}
		r.start()
		r.pass(time.Second)
		without := r.settings
		without.Symbols = []string{"A"}
		r.feed.Update(without)
		r.feed.Update(r.settings)
		r.pass(time.Second)
		r.want("calls", r.calls(), []string{"sub trades A,B", "unsub trades B", "sub trades B"})
	})
}

func TestStreamsAddedToAFeedThatIsDownAreToldWhy(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.Failures = 1
		r.venue.SetUnreachable("one.invalid:80", true)
		r.start()
		r.pass(time.Second)
		r.settings.Symbols = []string{"A", "B"}
		r.feed.Update(r.settings)
		r.pass(0)
		r.want("dropped", r.symbols(frame.Dropped), []string{"A", "A", "B"})
		r.wantText("reason", r.last(frame.Dropped).Reason, "breaker open")

		r.stop()
		r.settings.Symbols = []string{"C"}
		r.feed.Update(r.settings)
		kinds := r.kinds()
		r.want("last kinds", kinds[len(kinds)-2:], []frame.Kind{frame.Described, frame.Stopped})
	})
}

func TestTopicsAreShardedAndStayWhereTheyAre(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Symbols, r.settings.Channels = []string{"A", "B", "C"}, []market.Channel{market.Trades, market.Quotes}
		r.settings.Limits.TopicsPerConnection, r.settings.Lines = 5, 2
		loads := func() (topics []int) {
			r.pass(time.Second)
			for _, c := range r.feed.Status().Connections {
				topics = append(topics, c.Topics)
			}
			return topics
		}
		r.start()
		r.want("topics by connection", loads(), []int{4, 4, 2, 2})

		r.settings.Symbols = []string{"D", "E", "C", "B", "A"}
		r.feed.Update(r.settings)
		r.want("topics after adding two symbols", loads(), []int{4, 4, 4, 4, 2, 2})

		r.settings.Symbols = []string{"C", "E"}
		r.feed.Update(r.settings)
		r.want("topics after removing three", loads(), []int{2, 2, 2, 2})
		open, _ := r.venue.Sockets()
		r.want("sockets", open, 4)
		r.want("dials", r.dials(), 6)
		r.want("subscriptions, once for each line and channel", len(r.symbols(frame.Subscribed)), 5*2*2)
	})
}

func TestNoSecretIsShown(t *testing.T) {
	secrets := []string{"k3y/+&", "k3y%2F%2B%26", `k3y/+\u0026`, "s3cret", "t0ken"}
	echo := strings.Join(secrets, " ") + "\x1b[2J\n" + strings.Repeat("x", 1000)
	onFakeTime(t, func(r *rig) {
		r.settings.Key, r.settings.Secret = "k3y/+&", "s3cret"
		r.settings.URLs = []string{"ws://one.invalid/ws?token=t0ken"}
		r.settings.RESTURL = "http://rest.invalid"
		r.venue.SetUnreachable("rest.invalid:80", true)
		r.protocol, r.settings.Channels = restDialect{}, []market.Channel{market.Books}
		r.onFrame = r.demandSnapshots(frame.Opened)
		r.venue.Screen(func(_ http.ResponseWriter, request *http.Request) bool {
			r.want("credentials at the venue", request.URL.RawQuery, "token=t0ken")
			return false
		})
		r.venue.onCall = func(p *peer, c call) {
			p.tell(venue.Notice{Kind: venue.Refused, Request: c.ID, Reason: echo})
			p.after(time.Second, func() { p.tell(venue.Notice{Kind: venue.Denied, Reason: echo}) })
		}
		r.start()
		r.pass(time.Minute)

		status, _ := json.Marshal(r.feed.Status())
		shown := r.log() + string(status)
		for _, f := range r.all(frame.Opened, frame.Refused, frame.Dropped) {
			shown += f.URL + f.Reason
			r.wantBetween("length of a reason", len(f.Reason), 0, 400)
			r.want("control characters in a reason", strings.ContainsAny(f.Reason, "\x1b\n"), false)
		}
		for _, f := range r.all(frame.Data) {
			shown += r.all(frame.Described)[0].Description.Secrets.Replace(string(f.Data)) // as the pipeline does
		}
		r.wantText("what is shown", shown, "[hidden]")
		r.wantText("what is shown", shown, "cannot fetch the book of A")
		r.want("secrets shown", slices.DeleteFunc(secrets, func(s string) bool { return !strings.Contains(shown, s) }), []string{})
	})
}

func TestAFeedDescribesItselfAtOnceButDialsOnlyWhenItMay(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		open := make(chan struct{})
		r.build()
		r.serve(r.feed.DialAfter(open).Serve)
		r.pass(time.Minute)
		r.want("kinds while held", r.kinds(frame.Described, frame.Opened), []frame.Kind{frame.Described})
		close(open)
		r.pass(time.Second)
		r.want("kinds", r.kinds(frame.Described, frame.Opened), []frame.Kind{frame.Described, frame.Opened})
	})
}
