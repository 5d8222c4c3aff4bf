package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// tickingVenue is a Binance that sends a first value on each stream, and one every 20 ms while
// moving is set. Each has as its size the Unix millisecond in which it was made.
func tickingVenue(t *testing.T, moving *atomic.Bool) *venuetest.Venue {
	v := venuetest.Start(t)
	var ids atomic.Int64
	v.Drive(func(conn *venuetest.Conn) {
		tick := func(withTrades bool) {
			id, made := int(ids.Add(1)), fmt.Sprint(time.Now().UnixMilli())
			if conn.Send(venuetest.BinanceQuote("BTCUSDT", id, "100", made, "101", "1")); withTrades {
				conn.Send(venuetest.BinanceTrade("BTCUSDT", id, "100", made))
			}
		}
		var once sync.Once
		conn.Listen(func(request string) {
			conn.Send(venuetest.BinanceAcks(request)...)
			once.Do(func() { go tickUntilClosed(conn, moving, func() { tick(strings.Contains(request, "@trade")) }) })
		}, func(ping string) { conn.Pong(ping) })
	})
	return v
}

func tickUntilClosed(conn *venuetest.Conn, moving *atomic.Bool, tick func()) {
	for tick(); ; {
		select {
		case <-conn.Closed():
			return
		case <-time.After(20 * time.Millisecond):
		}
		if moving.Load() {
			tick()
		}
	}
}

func TestPauseGivesStaleBeforeAnyOldValueAndLiveAfter(t *testing.T) {
	t.Parallel()
	const maxLag, pause = 2 * time.Second, 5 * time.Second
	// The second feed has only quotes, so nothing on its connection has a time.
	streams := []string{"timed:trades:BTC-USDT", "timed:quotes:BTC-USDT", "untimed:quotes:BTC-USDT"}
	var moving atomic.Bool
	d := daemontest.Exec(t, program(t),
		feedOn(tickingVenue(t, &moving), "timed", `max_lag = "2s"`, `channels = ["trades", "quotes"]`)+
			feedOn(tickingVenue(t, &moving), "untimed", `max_lag = "2s"`, `channels = ["quotes"]`))
	early, asking := d.Subscribe(streams...), d.Dial("")
	states := awaitStates(early, market.Live, len(streams))

	// The market has stood still, so no message is half written as the process stops.
	resume := d.Pause()
	moving.Store(true)
	asking.Send(`{"op":"subscribe","streams":["*:*:*"]}`)
	resumeAt := time.Now().Add(pause)
	time.AfterFunc(pause, resume)
	dialling := d.Subscribe(streams...) // the system takes the connection, and tickd answers on waking

	for name, s := range map[string]struct {
		*daemontest.Subscriber
		states map[string]market.State
	}{"subscribed before": {early, states}, "asked during": {asking, map[string]market.State{}}, "dialled during": {dialling, map[string]market.State{}}} {
		made, back := map[string]time.Time{}, map[string]bool{}
		var lastTrade int
		for deadline := time.Now().Add(daemontest.Patience); len(back) < len(streams); {
			m := s.Next()
			switch m.Type {
			case "status":
				s.states[m.Stream] = m.State
			case "quote":
				made[m.Stream] = madeAt(t, m.BidSize)
			case "trade":
				made[m.Stream] = madeAt(t, m.Size)
				id, _ := strconv.Atoi(m.ID)
				if lastTrade != 0 && id != lastTrade+1 {
					t.Fatalf("the client that %s the pause got trade %d after %d, with no gap", name, id, lastTrade)
				}
				lastTrade = id
			default:
				lastTrade = 0 // a gap or a reset
				continue
			}
			// A trades stream is quiet, and holds no price to act on, once it has caught up.
			state := s.states[m.Stream]
			isOffered := state == market.Live || state == market.Quiet && (m.Type != "status" || m.Stream != streams[0])
			if m.Stream == streams[0] && made[m.Stream].IsZero() {
				continue // it joined while the stream was stale, and after the trade that made it live
			}
			if age := resumeAt.Sub(made[m.Stream]); isOffered && age > maxLag {
				t.Fatalf("the client that %s the pause has %s as %s with a value that was %v old on waking: %+v", name, m.Stream, state, age, m)
			}
			if state == market.Live && made[m.Stream].After(resumeAt) {
				back[m.Stream] = true
			}
			if time.Now().After(deadline) {
				t.Fatalf("the client that %s the pause has %v, want all live with new values", name, s.states)
			}
		}
	}
}

func madeAt(t *testing.T, size market.Decimal) time.Time {
	millis, err := strconv.ParseInt(size.String(), 10, 64)
	must(t, err)
	return time.UnixMilli(millis)
}
