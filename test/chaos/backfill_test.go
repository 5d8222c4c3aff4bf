package chaos

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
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
	// A line that had trades from before the other's first would rightly bring a gap.
	w.setStill(true)
	w.AddClient(All, daemontest.Start(t, config).Public)
	for i, v := range w.venues {
		testkit.Eventually(t, "every line of "+v.Name+" is subscribed", func() bool { return v.countTopics() == (1+i%2)*len(standing)*len(channels) })
	}
	must(t, w.Recover())
	w.lossless.Store(true)

	for end := time.Now().Add(max(*longRun/2, 1500*time.Millisecond)); time.Now().Before(end) || w.Seen()[fetchedTrades] == 0; {
		v := pick(dice, w.venues)
		v.locked(func() { v.dropSome(dice) })
		if must(t, w.Wait(faultEvery)); time.Since(end) > patience {
			t.Fatalf("seed %d: no trade was fetched after %d faults", seed, total(w.Faults()))
		}
	}
	must(t, w.Recover())
	t.Logf("seed %d: no gap\nfaults applied:\n%schecked:\n%s", seed, table(w.Faults()), table(w.Seen()))
}

func (v *Venue) countTopics() (n int) {
	v.locked(func() {
		for _, l := range v.openLines() {
			n += len(l.topics)
		}
	})
	return n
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
