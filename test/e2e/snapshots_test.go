package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

// A restBench is a Binance book whose REST requests wait for the test to answer them.
type restBench struct {
	bench
	t     *testing.T
	asked chan chan<- string
}

func newRESTBench(t *testing.T, settings ...string) *restBench {
	t.Parallel()
	b := &restBench{bench: bench{venue: binance(t)}, t: t, asked: make(chan chan<- string, 100)}
	b.venue.HandleREST(func(w http.ResponseWriter, r *http.Request) {
		reply := make(chan string, 1)
		b.asked <- reply
		select {
		case body := <-reply:
			_, _ = io.WriteString(w, body)
		case <-r.Context().Done():
		}
	})
	b.daemon = daemontest.Start(t, feedOn(b.venue, "x", append(settings, `channels = ["book"]`, "depth = 100")...))
	b.conn = accept(b.venue)
	b.Subscriber = b.daemon.Subscribe("x:book:BTC-USDT")
	b.Expect("waiting")
	return b
}

// nextFetch waits for a REST request, and returns where to send the answer.
func (b *restBench) nextFetch() chan<- string {
	b.t.Helper()
	testkit.Eventually(b.t, "a snapshot is asked for", func() bool { return len(b.asked) > 0 })
	return <-b.asked
}

// bidsFrom returns count levels of one size, downwards from a price.
func bidsFrom(best, count int, size string) (levels venuetest.Levels) {
	for n := range count {
		levels = append(levels, [2]string{strconv.Itoa(best - n), size})
	}
	return levels
}

func TestManyBooksOnTwoFeedsRecoverWithinOneBudget(t *testing.T) {
	t.Parallel()
	v := binance(t)
	v.HandleREST(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, venuetest.BinanceSnapshot(1, bidsFrom(100, 1, "1"), nil))
	})
	feed := func(name string, from, to int) string { // 40 snapshots in each span
		return feedOn(v, name, binanceDialect.symbols(from, to), onlyBooks, "depth = 100", `budget = {rest = "200/300ms"}`)
	}
	s := daemontest.Start(t, feed("x", 0, 62)+feed("y", 62, 125)).Subscribe("*:book:*")
	awaitStates(s, market.Live, 125)
	dropped := time.Now()
	v.Accept().Drop()
	v.Accept().Drop()
	awaitStates(s, market.Live, 125)
	atLeast(t, "time to fetch 125 books", time.Since(dropped), 3*300*time.Millisecond)
}

func TestSnapshotThatIsAlwaysTooOldIsNotServedAndFetchedEverLess(t *testing.T) {
	b := newRESTBench(t, `backoff = {min = "20ms", max = "1m"}`, `breaker = {failures = 100, probation = "1h"}`)
	began, id := time.Now(), 1000
	for replies := range 5 {
		reply := b.nextFetch()
		for range 200 {
			id++
			b.conn.Send(venuetest.BinanceDepth("BTCUSDT", id, id, bidsFrom(100, 1, strconv.Itoa(id)), nil))
		}
		frames := uint64(1 + replies + id - 1000) // the first was the ack
		testkit.Eventually(t, "the updates have come", func() bool { return feedStatus(t, b.daemon, "x").Frames >= frames })
		reply <- venuetest.BinanceSnapshot(5, bidsFrom(50, 1, "1"), nil)
	}
	b.nextFetch() <- venuetest.BinanceSnapshot(id-1, bidsFrom(99, 1, "1"), nil)
	atLeast(t, "time for six fetches", time.Since(began), (20+40+80+160+320)*time.Millisecond)
	equal(t, "reason", b.Expect("waiting")[0].Reason, "the venue has been asked several times, and has sent nothing usable")
	equal(t, "bids", bidsAfter(b.Expect("snapshot live")), "100×2000 99×1")
}

func TestSnapshotAskedForOnADroppedConnectionIsNotServedOnTheNext(t *testing.T) {
	b := newRESTBench(t)
	late := b.nextFetch()
	b.conn.Drop()
	accept(b.venue)
	b.Expect("stale waiting")
	late <- venuetest.BinanceSnapshot(5, bidsFrom(50, 1, "1"), nil)
	b.nextFetch() <- venuetest.BinanceSnapshot(9, bidsFrom(99, 1, "1"), nil)
	equal(t, "bids", bidsAfter(b.Expect("snapshot live")), "99×1")
}

func TestPriceThatLeavesTheSnapshotsRangeBringsANewOneOrAFlag(t *testing.T) {
	b := newRESTBench(t)
	b.nextFetch() <- venuetest.BinanceSnapshot(1, bidsFrom(1000, 100, "1"), nil)
	b.Expect("snapshot live")

	b.conn.Send(venuetest.BinanceDepth("BTCUSDT", 2, 2, bidsFrom(1000, 95, "0"), nil))
	equal(t, "flags near the edge", fmt.Sprint(b.Expect("update")[0].Flags), "[]")
	b.nextFetch() <- venuetest.BinanceSnapshot(2, bidsFrom(905, 100, "1"), nil)
	equal(t, "levels of the new snapshot", len(b.Expect("snapshot")[0].Bids), 100)

	b.conn.Send(venuetest.BinanceDepth("BTCUSDT", 3, 3, append(bidsFrom(905, 100, "0"), bidsFrom(700, 1, "1")...), nil))
	equal(t, "flags past the edge", fmt.Sprint(b.Expect("update")[0].Flags), "[partial]")
	b.nextFetch() <- venuetest.BinanceSnapshot(3, bidsFrom(750, 100, "1"), nil)
	equal(t, "flags of the new snapshot", fmt.Sprint(b.Expect("snapshot")[0].Flags), "[]")
}
