package validate

import (
	"testing"
	"time"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/market"
)

func TestStreamGoesQuietAndComesBack(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.wait(time.Hour)
	r.trades(1, 1)
	r.wait(59 * time.Second)
	r.expect("t1 live")
	r.wait(time.Second)
	r.trades(1, 2)
	r.expect("quiet t2 live")
}

func TestHaltOutlastsAReconnect(t *testing.T) {
	r := quotesRig(t)
	r.send(1, quote(0, "1", "2"), event.Event{Kind: event.Halt, Symbol: "X", Reason: "news"})
	r.drop(1)
	r.connect(2)
	r.send(2, quote(0, "2", "3"), event.Event{Kind: event.Resume, Symbol: "X"}, quote(0, "3", "4"))
	r.expect("q1/2 live halted stale halted q2/3 waiting q3/4 live")
}

func TestNewTradeEndsAHaltWhoseResumeMayHaveBeenMissed(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.send(1, at(0, event.Event{Kind: event.Halt, Symbol: "X"}), at(600, trade(1, "1")))
	r.drop(1)
	r.connect(2)
	r.send(2, at(1, trade(2, "1")), at(700, trade(3, "1")))
	r.expect("halted t1 stale halted t2 waiting t3 live")
}

func TestRedialDoesNotMakeLagNormal(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.send(1, at(0, trade(1, "1")))
	r.wait(time.Minute)
	for conn, id := uint32(1), uint64(2); conn <= 2; conn++ {
		for range 4 {
			r.send(conn, at(0, trade(id, "1")))
			r.wait(frame.TickEvery)
			id++
		}
		if last := r.streams[0].told.State; last != market.Stale || r.Connected() {
			t.Errorf("on connection %d the stream ends as %q, want stale", conn, last)
		}
		r.connect(conn + 1)
	}
}

func TestRefusalOutlastsADrop(t *testing.T) {
	r := quotesRig(t)
	r.put(frame.Refused, 1, frame.Detail{Topics: r.description.Topics(), Reason: "bad key"})
	r.drop(1)
	r.expect("rejected")
}

func TestChangedSymbolsLeaveTheOthersAlone(t *testing.T) {
	r := tradesRig(t, venue.Consecutive)
	r.trades(1, 1)
	r.redescribe(func(d *frame.Description) { d.Symbols = []string{"Y", "X"} })
	r.trades(1, 1, 2)
	r.redescribe(func(d *frame.Description) { d.Symbols = []string{"Y"} })
	r.trades(1, 3)
	r.put(frame.Removed, 0, frame.Detail{})
	r.expect("t1 live Y:waiting t2 removed Y:removed")
	if len(r.rejects) != 1 || r.rejects[0].Cause != NotAskedFor {
		t.Errorf("rejects = %v, want one for a symbol not asked for", r.rejects)
	}
}

func TestWildcardFeedFindsItsSymbols(t *testing.T) {
	r := newRig(t, venue.Rules{}, market.Trades, market.Quotes)
	r.redescribe(func(d *frame.Description) { d.Symbols = []string{market.Any} })
	r.connect(1)
	other, nameless := trade(1, "1"), trade(1, "1")
	other.Symbol, nameless.Symbol = "Y", "*"
	r.send(1, other, nameless)
	r.drop(1)
	r.expect("*:waiting *:waiting Y:waiting Y:waiting Y:t1 Y:live stale stale *:stale *:stale Y:stale Y:stale")

	r.connect(2)
	r.said, other.Symbol = nil, "Z"
	r.send(2, other)
	r.expect("Z:waiting Z:waiting Z:gap(0) Z:t1 Z:live")
}

func TestLag(t *testing.T) {
	for name, c := range map[string]struct {
		lag   func(i int) time.Duration
		stale bool
	}{
		"falls ever further behind": {func(i int) time.Duration { return time.Duration(i) * 50 * time.Millisecond }, true},
		"is always 15 minutes late": {func(int) time.Duration { return 15 * time.Minute }, false},
		"is always ahead":           {func(int) time.Duration { return -time.Minute }, false},
		"has one stamp ahead":       {func(i int) time.Duration { return -time.Hour * time.Duration(max(0, 1-i%200)) }, false},
		"has some late prints":      {func(i int) time.Duration { return time.Hour * time.Duration(i%3) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := tradesRig(t, venue.Consecutive)
			for i := range 400 {
				e := trade(uint64(i+1), "1")
				e.Time = r.clock - int64(c.lag(i))
				r.send(1, e)
				r.wait(frame.TickEvery)
			}
			stale, demands := r.streams[0].told.State == market.Stale, r.demands.Take()
			if stale != c.stale || (len(demands) == 1) != c.stale {
				t.Errorf("stale = %v with demands %v, want stale and a redial = %v", stale, demands, c.stale)
			}
		})
	}
}
