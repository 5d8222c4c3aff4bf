package feed

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestPollsAreNotBackedOffAndHideNoMuteSocket(t *testing.T) {
	for connections, channels := range map[int][]market.Channel{1: {market.OpenInterest}, 2: {market.OpenInterest, market.Trades}} {
		onFakeTime(t, func(r *rig) {
			fetches := r.serveBooks(nil)
			r.onFrame, r.settings.Channels, r.settings.RedialAfter = nil, channels, 40*time.Second
			r.settings.Venue.Polls = map[market.Channel]venue.Poll{market.OpenInterest: {}}
			r.start()
			poll := venue.Fetch{Kind: venue.Polled, Topic: venue.Topic{Channel: market.OpenInterest, Symbol: "A"}}
			for range 20 {
				r.pass(3 * time.Second)
				r.demands.Raise(frame.Demand{Conn: r.last(frame.Opened).Conn, Fetch: poll})
			}
			r.pass(0)
			r.want("polls and connections", []int{len(fetches()), len(r.all(frame.Opened))}, []int{20, connections})
		})
	}
}

func TestLiquidationsAreNotTakenAsAcceptedWithoutAnAnswer(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Channels = []market.Channel{market.Liquidations}
		r.venue.onCall = func(p *peer, c call) {
			if c.ID == 3 {
				p.accept(c)
			}
		}
		r.start()
		r.pass(time.Minute)
		r.want("frames", r.kinds(frame.Overdue, frame.Subscribed), []frame.Kind{frame.Overdue, frame.Overdue, frame.Subscribed})
	})
}

func TestSymbolIsRefusedForAnHourOnlyIfTheVenueKeepsHangingUpAtIt(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Venue.HangsUp = true
		r.settings.Symbols, r.settings.Limits.TopicsPerRequest = []string{"A", "B", "NOPE", "C"}, 1
		r.venue.onCall = func(p *peer, c call) {
			if slices.Contains(c.Symbols, "NOPE") || slices.Contains(c.Symbols, "B") && p.number == 1 {
				time.Sleep(time.Millisecond) // so that the answers before it are read
				p.Drop()
			} else {
				p.accept(c)
			}
		}
		r.start()
		r.pass(59 * time.Minute)
		r.want("refused", slices.Compact(r.symbols(frame.Refused)), []string{"NOPE"})
		r.want("the last topic accepted", r.last(frame.Subscribed).Topics[0].Symbol, "C")
		r.want("dials", r.dials(), 4)
		r.pass(30 * time.Minute)
		r.want("dials after its retry", r.dials(), 5)
	})
}

func TestVenueThatHangsUpIsAskedOnlyForWhatItListsOrHasAccepted(t *testing.T) {
	for failures, want := range map[int][]string{0: {"A", "B"}, 1: {"A", "B", "UNLISTED"}} {
		onFakeTime(t, func(r *rig) {
			r.settings.Venue.HangsUp, r.settings.Symbols = true, []string{"A", "UNLISTED", "B"}
			r.listAt(func(n int, w http.ResponseWriter) bool {
				if n <= failures {
					w.WriteHeader(http.StatusBadGateway)
				}
				return n <= failures
			})
			r.start()
			r.pass(time.Second)
			r.want("subscribed", r.symbols(frame.Subscribed), want)
			r.pass(2 * time.Minute)
			r.want("the list's remark", r.feed.description.Remarks["UNLISTED"].Reason != "", true)
			r.want("topics once the list has come", len(r.feed.shards[0].load().topics), len(want))
		})
	}
}
