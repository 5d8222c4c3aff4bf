package history

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/channel"
	"github.com/tickd/tickd/internal/codec"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A marketRig's venue makes trade n at second n and price n, and fails so many fetches first.
type marketRig struct {
	*rig
	fetching sync.Mutex
	failures int
	fetches  []string
	// trades is the tap beside that of the candles.
	trades   broadcast.Tap
	tradeSeq uint64
}

func withVenue(t *testing.T, channel market.Channel, test func(*marketRig)) {
	onDisk(t, channel, func(r *rig) {
		m := &marketRig{rig: r}
		r.fetch = m.fetch
		m.restartAt(0)
		test(m)
	})
}

func (m *marketRig) fetch(_ context.Context, _ market.Stream, before, after *event.Event) (trades []event.Event, err error) {
	m.fetching.Lock()
	defer m.fetching.Unlock()
	if m.fetches, m.failures = append(m.fetches, before.ID+"-"+after.ID), m.failures-1; m.failures >= 0 {
		return nil, errors.New("down")
	}
	first, _ := strconv.Atoi(before.ID)
	for n := first + 1; strconv.Itoa(n) != after.ID; n++ {
		trades = append(trades, event.Event{Kind: event.Trade, ID: strconv.Itoa(n), Time: second(n), Price: whole(n), Size: whole(2)})
	}
	return trades, nil
}

func (m *marketRig) restartAt(n int) {
	m.rig.restartAt(n)
	if m.trades, m.tradeSeq = m.tap, 0; m.id.Channel != market.Trades {
		m.trades = m.Tap(&m.feed, tradesOf(m.id), fmt.Sprint("e", m.epoch))
	}
}

func (m *marketRig) send(body record.Body, at int64) {
	m.tradeSeq++
	m.trades.Object(new(codec.JSON).Append(nil, codec.NewLabel(tradesOf(m.id).String(), false), m.tradeSeq,
		&record.Record{Body: body, Channel: channel.Named(market.Trades), Time: at, Received: time.Now().UnixNano()}))
}

// sell publishes the trades, each at its time. The epoch's first makes the stream live.
func (m *marketRig) sell(ids ...int) {
	for _, n := range ids {
		sleepUntil(n)
		if m.send(&record.Trade{Kind: event.Trade, ID: strconv.Itoa(n), Price: whole(n), Size: whole(2)}, second(n)); m.tradeSeq == 1 {
			m.trades.Status(record.Status{State: market.Live}, time.Now().UnixNano())
		}
	}
}

func (m *marketRig) expectAt(n int, want string) []market.Message {
	m.t.Helper()
	sleepUntil(n)
	return m.expect(want)
}

func TestTradesMissedInARestartTakeThePlaceOfItsGap(t *testing.T) {
	withVenue(t, market.Trades, func(m *marketRig) {
		m.sell(1, 2)
		m.restartAt(4)
		m.failures = 1
		m.sell(6, 7)
		m.expectAt(9, "t1 t2 gap(2-6) t6 t7")
		if got := m.expectAt(12, "t1 t2 t3 t4 t5 t6 t7")[2]; fmt.Sprint(got.Flags) != "[backfill]" || got.Epoch == "" || got.Epoch[0] == 'e' {
			t.Errorf("a fetched trade = %+v, want the flag backfill and an epoch of its own", got)
		}
		m.expectOf(Query{From: second(4), To: second(6)}, "t4 t5")
	})
}

func TestGapStaysIfTheTradesCannotBeHad(t *testing.T) {
	withVenue(t, market.Trades, func(m *marketRig) {
		m.sell(1)
		m.restartAt(4)
		m.failures = 100
		m.sell(6)
		if m.expectAt(3000, "t1 gap(1-6) t6"); len(m.fetches) != fetchTries {
			t.Errorf("fetches = %v, want %d", m.fetches, fetchTries)
		}
	})
}

func TestFetchLeavesTheGapOfAnOlderTrade(t *testing.T) {
	withVenue(t, market.Trades, func(m *marketRig) {
		m.sell(1, 3)
		sleepUntil(4)
		m.send(&record.Gap{Reason: "trade 2 came too late"}, 0)
		m.restartAt(5)
		m.sell(6)
		m.expectAt(15, "t1 t3 gap(3-4) t4 t5 t6")
	})
}

func TestFetchLeavesTheGapOfCandlesThatCouldNotBeWritten(t *testing.T) {
	withVenue(t, "candles-10s", func(m *marketRig) {
		m.sell(11)
		m.candle("@10:11/11/11/11:1C")
		m.restartAt(20)
		m.seq, m.tradeSeq = 50, 50 // the node joins an epoch under way
		m.trades.Status(record.Status{State: market.Live}, time.Now().UnixNano())
		sleepUntil(22)
		time.Sleep(writeEvery / 2) // so that no write falls at the same instant
		m.disk.fail(errors.New("full"))
		m.sell(22)
		m.candle("@20:22/22/22/22:1FC")
		sleepUntil(23)
		m.disk.fail(nil)
		m.sell(32)
		m.candle("@30:32/32/32/32:1C")
		m.expectAt(40, "@10:11/19/11/19:9FC gap(10-32) @30:32/32/32/32:1C")
	})
}

func TestCandlesOverARestartAreMadeWhole(t *testing.T) {
	withVenue(t, "candles-10s", func(m *marketRig) {
		m.sell(11)
		m.candle("@10:11/11/11/11:1C")
		m.sell(12, 13) // which no candle has counted yet
		m.restartAt(30)
		m.sell(33)
		m.candle("@30:33/33/33/33:1")
		const closed = "@10:11/19/11/19:9FC @20:20/29/20/29:10FC "
		m.expectAt(35, closed+"@30:30/33/30/33:4C")
		m.status(market.Stale)
		m.expect(closed + "@30:30/33/30/33:4 gap(33-)")
		m.status(market.Live)

		// A second restart in the same interval goes on from the mended candle.
		m.restartAt(36)
		m.sell(37)
		m.candle("@30:37/37/37/37:1")
		m.sell(38, 39, 40)
		m.candle("@30:37/39/37/39:3F")
		m.expect(closed + "@30:30/39/30/39:10F")
		m.candle("@40:40/40/40/40:1C")
		m.expect(closed + "@30:30/39/30/39:10FC @40:40/40/40/40:1C")
	})
}

func TestMendedCandleClaimsNoMoreThanItsParts(t *testing.T) {
	for name, want := range map[string]string{"incomplete before": "@10:11/15/11/15:5", "gap after": "@10:11/15/11/15:5", "sound": "@10:11/15/11/15:5C"} {
		withVenue(t, "candles-10s", func(m *marketRig) {
			m.sell(11)
			m.candle("@10:11/11/11/11:1" + map[bool]string{false: "C"}[name == "incomplete before"])
			m.restartAt(13)
			if m.sell(14); name == "gap after" {
				m.send(&record.Gap{}, 0)
			}
			m.sell(15)
			m.candle("@10:14/15/14/15:2")
			m.expectAt(18, want)
		})
	}
}

func TestMendedCandleLosesItsClaimToAGapThatReachesBack(t *testing.T) {
	withVenue(t, "candles-10s", func(m *marketRig) {
		m.sell(11)
		m.candle("@10:11/11/11/11:1C")
		m.restartAt(13)
		m.sell(14)
		m.candle("@10:14/14/14/14:1")
		m.sell(20)
		m.candle("@10:14/14/14/14:1F")
		m.candle("@20:20/20/20/20:1C")
		m.expectAt(21, "@10:11/14/11/14:4FC @20:20/20/20/20:1C")
		m.send(&record.Gap{}, 0)
		m.candle("@10:14/14/14/14:1F")
		m.candle("@20:20/20/20/20:1")
		m.expect("@10:11/14/11/14:4F @20:20/20/20/20:1")
	})
}

func TestCandleSentInMidFrameIsMarkedWithItsOwnLastTrade(t *testing.T) {
	withVenue(t, "candles-10s", func(m *marketRig) {
		m.sell(11)
		m.send(&record.Trade{Kind: event.Trade, ID: "12", Price: whole(11), Size: whole(2)}, second(11))
		m.candle("@10:11/11/11/11:1C")
		m.restartAt(13)
		m.sell(14)
		m.candle("@10:14/14/14/14:1")
		if m.expectAt(17, "@10:11/14/11/14:4C"); fmt.Sprint(m.fetches) != "[11-14]" {
			t.Errorf("fetches = %v, want one from 11 to 14", m.fetches)
		}
	})
}
