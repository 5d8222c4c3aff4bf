package feed

import (
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
)

func TestAVenueThatFallsSilentIsDroppedAtTheTimeout(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.venue.onCall = func(p *peer, c call) {
			p.accept(c)
			for range 10 {
				time.Sleep(100 * time.Millisecond)
				p.Send("tick")
			}
			<-r.t.Context().Done() // it no longer even reads
		}
		r.start()
		r.pass(18 * time.Second)
		r.want("dropped at", r.when(r.last(frame.Dropped)), 16*time.Second)
		r.want("reason", r.last(frame.Dropped).Reason, "nothing heard from the venue for 15s")
		r.want("dials", r.dials(), 2)
	})
}

func TestAnswersAndHeartbeatsAreNoMarketData(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.RedialAfter = 5 * time.Minute
		r.venue.onOpen = func(p *peer) {
			p.after(4*time.Minute, func() { p.tell(venue.Notice{Kind: venue.Alive}) })
			if p.number > 1 {
				p.stream(time.Minute)
			}
		}
		r.start()
		r.pass(20 * time.Minute)
		r.want("dropped at", r.when(r.last(frame.Dropped)), 5*time.Minute)
		r.want("reason", r.last(frame.Dropped).Reason, "no market data for 5m0s")
		r.want("dials", r.dials(), 2)
	})
}

func TestPongsAloneKeepAStockFeedConnected(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.start()
		r.pass(time.Hour)
		r.want("dials and breaker", []any{r.dials(), r.feed.Status().Breaker}, []any{1, "closed"})
	})
}

func TestTheVenuesPingsAreAnsweredAndCountAsHeard(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		pongs := make(chan string, 10)
		r.venue.onPing = ignorePing
		r.venue.onOpen = func(p *peer) {
			p.Socket().SetPongHandler(func(payload string) error { pongs <- payload; return nil })
		}
		r.start()
		for _, payload := range []string{"a", "b", "c"} {
			r.pass(12 * time.Second)
			_ = r.venue.newest().Socket().WriteControl(websocket.PingMessage, []byte(payload), time.Now().Add(time.Second))
			r.want("pong", <-pongs, payload)
		}
		r.want("dials", r.dials(), 1)
	})
}

func TestTheVenuesOwnPingIsSentInTime(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.protocol, r.settings.Limits.PingEvery = dialect{ping: []byte(`{"Op":"ping"}`)}, 2*time.Second
		r.venue.onCall = func(p *peer, _ call) {
			_ = p.Socket().SetReadDeadline(time.Now().Add(3 * time.Second))
			p.tell(venue.Notice{Kind: venue.Alive})
		}
		r.start()
		r.pass(time.Minute)
		r.want("dials", r.dials(), 1)
	})
}

func TestTimeBlockedOnOurOwnPipeIsNotTheVenuesSilence(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.RedialAfter = 20 * time.Second
		r.venue.onPing = ignorePing
		r.venue.onOpen = func(p *peer) {
			p.stream(time.Second)
		}
		r.start()
		r.pass(5 * time.Second)
		r.fillFor(time.Minute)
		r.pass(2 * time.Minute)
		r.want("drops", len(r.all(frame.Dropped)), 0)
	})
}

func TestLagCountsAFailureUnlessWeCausedIt(t *testing.T) {
	for blocked, breaker := range map[time.Duration]string{0: "open", 3 * time.Second: "closed"} {
		onFakeTime(t, func(r *rig) {
			r.settings.Breaker.Failures = 1
			r.venue.onOpen = func(p *peer) { p.stream(time.Second) }
			r.start()
			r.pass(time.Minute)
			r.fillFor(blocked)
			r.pass(5 * time.Second)
			lagging := frame.Demand{Conn: r.last(frame.Opened).Conn, Redial: "the connection lags"}
			r.demands.Raise(lagging)
			r.pass(time.Second)
			r.wantText("reason", r.last(frame.Dropped).Reason, "the connection lags")
			r.want("breaker", r.feed.Status().Breaker, breaker)

			r.pass(time.Minute)
			r.demands.Raise(lagging) // that connection is gone
			r.pass(time.Minute)
			r.want("dials", r.dials(), 2)
		})
	}
}

func TestARedialOfAllConnectionsIsNoFailureOfTheVenue(t *testing.T) {
	onFakeTime(t, func(r *rig) {
		r.settings.Breaker.Failures, r.settings.Lines = 1, 3
		r.start()
		r.pass(time.Second)
		r.demands.Raise(frame.Demand{Conn: frame.AllConnections, Redial: "tickd is behind"})
		r.pass(time.Second)
		r.want("drops and dials", []int{len(r.all(frame.Dropped)), r.dials()}, []int{3, 6})
		r.want("reason", r.last(frame.Dropped).Reason, "tickd is behind")
	})
}
