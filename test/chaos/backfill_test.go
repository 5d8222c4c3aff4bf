package chaos

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestDropsLoseNoTradeWhereRESTWorks(t *testing.T) {
	t.Parallel()
	var feeds []Feed
	for _, dialect := range []*Dialect{Binance, BinanceFutures, Kraken, Deribit, Bybit} {
		// The wait is long, so that a busy machine is no cause of a gap.
		feed := Feed{Name: dialect.name, Dialect: dialect, Linear: dialect == Bybit, Settings: quickRedial + "backfill = '20s'\n"}
		feeds = append(feeds, feed)
		feed.Name, feed.Settings = feed.Name+"-lines", feed.Settings+"lines = 2"
		feeds = append(feeds, feed)
	}
	seed := seed()
	w, dice, config := New(t, seed, feeds...), rand.New(rand.NewPCG(seed, 1)), ""
	for _, v := range w.venues {
		config += v.Config()
	}
	w.AddClient(All, daemontest.Start(t, config).Public)
	must(t, w.Recover())
	before := w.Seen()

	for end := time.Now().Add(max(*longRun/10, 1500*time.Millisecond)); time.Now().Before(end) || w.Seen()[fetchedTrades] == 0; {
		v := pick(dice, w.venues)
		v.locked(func() { v.dropSome(dice) })
		if must(t, w.Wait(faultEvery)); time.Since(end) > patience {
			t.Fatalf("seed %d: no trade was fetched after %d faults", seed, total(w.Faults()))
		}
	}
	must(t, w.Recover())
	seen := w.Seen()
	if seen["gap"] > before["gap"] || seen["reset"] > 0 {
		t.Errorf("seed %d: want no gap and no reset, got\n%s", seed, table(seen))
	}
	t.Logf("seed %d: no gap\nfaults applied:\n%schecked:\n%s", seed, table(w.Faults()), table(seen))
}

// dropSome ends one line or all, and may keep them from coming back for a while. It needs the venue's lock.
func (v *Venue) dropSome(dice *rand.Rand) {
	switch open := v.openLines(); {
	case len(open) == 0:
	case dice.IntN(2) == 0:
		v.dropLine(pick(dice, open))
	default:
		v.takeDown(open[0].server, upTo(dice, 300*time.Millisecond))
	}
}
