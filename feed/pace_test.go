package feed

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestDialsKeepThePaceThatAVenueAsksForUntilOneLasts(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		var mu sync.Mutex
		var dials []time.Time
		r.settings.Lines, r.settings.Breaker.Failures = 2, 100
		r.settings.Backoff.Max = r.settings.Backoff.Min
		r.venue.onOpen = func(p *peer) {
			mu.Lock()
			defer mu.Unlock()
			if dials = append(dials, time.Now()); p.number <= 2 {
				p.after(time.Second, func() { p.tell(venue.Notice{Kind: venue.Alive, DialEvery: 5 * time.Second}) })
				p.after(20*time.Second, p.Drop)
			} else if p.number <= 6 {
				p.Drop()
			}
		}
		r.start()
		r.pass(2 * time.Minute)
		r.want("dials", r.dials(), 8)
		mu.Lock()
		r.wantWithin("dials", dials[1:], venue.Rate{Count: 1, Per: 5 * time.Second})
		mu.Unlock()
		for range 2 {
			r.venue.newest().Drop()
			r.pass(time.Second)
		}
		r.want("dials once it is over", r.dials(), 10)
	})
}

func TestEveryPingAndPongCountsAgainstTheVenuesLimit(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		var mu sync.Mutex
		var times []time.Time
		var lastPong string
		note := func() {
			mu.Lock()
			defer mu.Unlock()
			times = append(times, time.Now())
		}
		r.settings.MaxLag, r.settings.Symbols = time.Second, numbered(20)
		r.settings.Limits = venue.Limits{Messages: venue.Rate{Count: 4, Per: 1200 * time.Millisecond}, TopicsPerRequest: 1}
		r.venue.onCall = func(p *peer, c call) { note(); p.accept(c) }
		r.venue.onPing = func(p *peer, payload string) { note(); p.Pong(payload) }
		r.venue.onOpen = func(p *peer) {
			p.Socket().SetPongHandler(func(payload string) error {
				note()
				lastPong = payload
				return nil
			})
		}
		r.start()
		for _, payload := range numbered(50) {
			r.pass(100 * time.Millisecond)
			_ = r.venue.newest().Socket().WriteControl(websocket.PingMessage, []byte(payload), time.Time{})
			r.settings.MaxLag += time.Millisecond // each reload wants a ping at once
			r.feed.Update(r.settings)
		}
		r.pass(20 * time.Second)
		r.stop()
		r.pass(0)
		r.wantWithin("messages", times, venue.Rate{Count: 5, Per: 1200 * time.Millisecond})
		r.want("last ping answered", lastPong, "S049")
		r.want("subscribed", r.symbols(frame.Subscribed), numbered(20))
	})
}

func TestSymbolsAreSpreadEvenlyAndStayWhereTheyAre(t *testing.T) {
	r := newRig(t)
	r.settings.Limits.Spread, r.settings.Channels = 3, []market.Channel{market.Trades, market.Books}
	spread := func() (all [][]string) {
		for _, s := range r.feed.shards {
			all = append(all, slices.Compact(venue.Symbols(s.load().topics)))
		}
		return all
	}
	r.settings.Symbols = []string{"A", "B"}
	r.build()
	r.want("two symbols", spread(), [][]string{{"A"}, {"B"}})
	r.settings.Symbols = []string{"B", "C", "D", "E", "F"}
	r.feed.Update(r.settings)
	r.want("five symbols", spread(), [][]string{{"C", "E"}, {"B", "F"}, {"D"}})
}
