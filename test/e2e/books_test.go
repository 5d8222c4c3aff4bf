package e2e

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/market"
)

const onlyBooks = `channels = ["book"]`

// bidsAfter returns the bids that a client holds after applying the messages, as price×size.
func bidsAfter(messages []market.Message) string {
	book := market.NewBook()
	for _, m := range messages {
		if m.Type == "book" && m.Snapshot {
			book = market.NewBook()
		}
		book.Apply(m.Bids, m.Asks)
	}
	var bids []string
	for level := range book.Bids.All() {
		bids = append(bids, level.Price.String()+"×"+level.Size.String())
	}
	return strings.Join(bids, " ")
}

func coinbaseSnapshot(bids string) string {
	return `{"type":"snapshot","product_id":"S0-USD","bids":[` + bids + `],"asks":[["9000000","1"]]}`
}

// krakenBook changes the bids of a book with no asks, and has the checksum of one that holds a
// size of 1 at each of the prices.
func krakenBook(symbol int, kind string, changes [][2]int, prices ...int) string {
	var bids []string
	for _, level := range changes {
		bids = append(bids, fmt.Sprintf(`{"price":%d.0,"qty":%d.00}`, level[0], level[1]))
	}
	var digits []byte
	for _, price := range prices {
		digits = fmt.Appendf(digits, "%d0100", price)
	}
	return fmt.Sprintf(`{"channel":"book","type":%q,"data":[{"symbol":"S%d/USD","bids":[%s],"asks":[],"checksum":%d}]}`,
		kind, symbol, strings.Join(bids, ","), crc32.ChecksumIEEE(digits))
}

// numberedBook is OKX's or Bybit's message with one bid. It is a snapshot if prev is -1.
func numberedBook(d dialect, prev, seq, bid int) string {
	if d.name == "okx" {
		return fmt.Sprintf(`{"arg":{"channel":"books","instId":"S0-USD"},"action":%q,"data":[{"asks":[],"bids":[["%d","1","0","1"]],"checksum":0,"prevSeqId":%d,"seqId":%d}]}`,
			map[bool]string{true: "snapshot", false: "update"}[prev < 0], bid, prev, seq)
	}
	return fmt.Sprintf(`{"topic":"orderbook.200.S0USD","type":%q,"data":{"s":"S0USD","b":[["%d","1"]],"a":[],"u":%d}}`,
		map[bool]string{true: "snapshot", false: "delta"}[prev < 0], bid, seq)
}

func TestLevelsFromBeforeAReconnectAreGone(t *testing.T) {
	t.Parallel()
	b := coinbase.open(t, "book")
	b.conn.Send(coinbaseSnapshot(`["100","1"],["99","1"]`))
	read := b.Expect("snapshot live")
	b.conn.Drop()
	subscribed(b.venue).Send(coinbaseSnapshot(`["98","1"]`))
	equal(t, "the old client's bids", bidsAfter(append(read, b.Expect("stale waiting snapshot live")...)), "98×1")
	equal(t, "a new client's bids", bidsAfter(b.daemon.Subscribe("x:book:S0-USD").Expect("snapshot live")), "98×1")
}

func TestPricesThatDifferOnlyInZerosAreOneLevel(t *testing.T) {
	t.Parallel()
	b := coinbase.open(t, "book")
	b.conn.Send(coinbaseSnapshot(`["12.5","1"],["12.40","1"]`),
		`{"type":"l2update","product_id":"S0-USD","changes":[["buy","12.50","2"],["buy","12.4","0.00000000"]]}`)
	equal(t, "the old client's bids", bidsAfter(b.Expect("snapshot live update")), "12.5×2")
	equal(t, "a new client's bids", bidsAfter(b.daemon.Subscribe("x:book:S0-USD").Expect("snapshot live")), "12.5×2")
}

func TestLevelPushedPastTheDepthIsDeletedForGood(t *testing.T) {
	t.Parallel()
	b := kraken.open(t, "book")
	prices := []int{19, 18, 17, 16, 15, 14, 13, 12, 11, 10}
	var levels [][2]int
	for _, price := range prices {
		levels = append(levels, [2]int{price, 1})
	}
	b.conn.Send(krakenBook(0, "snapshot", levels, prices...),
		krakenBook(0, "update", [][2]int{{20, 1}}, slices.Concat([]int{20}, prices[:9])...),
		krakenBook(0, "update", [][2]int{{20, 0}}, prices[:9]...))
	const want = "19×1 18×1 17×1 16×1 15×1 14×1 13×1 12×1 11×1"
	equal(t, "the old client's bids", bidsAfter(b.Expect("snapshot live update update")), want)
	equal(t, "a new client's bids", bidsAfter(b.daemon.Subscribe("x:book:S0-USD").Expect("snapshot live")), want)
}

func TestBookWhoseChecksumIsAlwaysBadStaysStaleAlone(t *testing.T) {
	t.Parallel()
	v := kraken.start(t, kraken.accepts)
	d := daemontest.Start(t, kraken.feed(v, 2, onlyBooks, `budget = {requests = "1000/s"}`,
		`breaker = {failures = 2, open_for = "100ms", probation = "1h"}`))
	conn, bad, good := subscribed(v), d.Subscribe("x:book:S0-USD"), d.Subscribe("x:book:S1-USD")
	conn.Send(krakenBook(1, "snapshot", [][2]int{{10, 1}}, 10))
	good.Expect("waiting snapshot live")
	began := time.Now()
	for price := 11; price <= 16; price++ {
		conn.Send(krakenBook(0, "snapshot", [][2]int{{10, 1}}, 99), krakenBook(1, "update", [][2]int{{price - 1, 0}, {price, 1}}, price))
		equal(t, "resubscribed", fmt.Sprint(awaitCall(conn, "unsubscribe").symbols, awaitCall(conn, "subscribe").symbols), "[0] [0]")
		good.Expect("update")
	}
	atLeast(t, "time for six resyncs, of which four wait for the breaker", time.Since(began), (100+100+200+400)*time.Millisecond)
	conn.Send(krakenBook(0, "snapshot", [][2]int{{10, 1}}, 10))
	bad.Expect("waiting stale snapshot live")
	equal(t, "dials", v.Dials(), 1)
}

func TestSkippedUpdateLeavesEveryClientWithNoBookUntilTheSnapshot(t *testing.T) {
	atEach(t, []dialect{okx, bybit}, func(t *testing.T, d dialect) {
		b := d.open(t, "book")
		b.conn.Send(numberedBook(d, -1, 10, 100), numberedBook(d, 11, 12, 99), numberedBook(d, 12, 13, 98))
		b.Expect("snapshot live stale")
		awaitCall(b.conn, "unsubscribe")
		awaitCall(b.conn, "subscribe")
		joining := b.daemon.Subscribe("x:book:S0-USD")
		joining.Expect("stale")
		b.conn.Send(numberedBook(d, -1, 20, 97))
		equal(t, "the old client's bids", bidsAfter(b.Expect("snapshot live")), "97×1")
		equal(t, "the new client's bids", bidsAfter(joining.Expect("snapshot live")), "97×1")
	})
}

func TestZeroChecksumWithAnUnbrokenSequenceNeedsNoResync(t *testing.T) {
	t.Parallel()
	b := okx.open(t, "book")
	// The ids jump, and after maintenance they fall.
	b.conn.Send(numberedBook(okx, -1, 10, 100), numberedBook(okx, 10, 25, 99), numberedBook(okx, 25, 3, 98), numberedBook(okx, 3, 5, 97))
	equal(t, "bids", bidsAfter(b.Expect("snapshot live update update update")), "100×1 99×1 98×1 97×1")
	equal(t, "resyncs", feedStatus(t, b.daemon, "x").Resyncs, 0)
}

func TestOKXGetsFewerThanThirtyBooksOnAConnection(t *testing.T) {
	t.Parallel()
	v := okx.start(t, okx.accepts)
	daemontest.Start(t, okx.feed(v, 30, onlyBooks))
	first, second := awaitCall(v.Accept(), "subscribe").symbols, awaitCall(v.Accept(), "subscribe").symbols
	equal(t, "books on each", fmt.Sprint(max(len(first), len(second)), min(len(first), len(second))), "29 1")
}

func TestHugeSnapshotIsDeliveredAndOnePastTheLimitIsNamed(t *testing.T) {
	t.Parallel()
	v := coinbase.start(t, coinbase.accepts)
	d := daemontest.Exec(t, program(t), coinbase.feed(v, 1, onlyBooks))
	conn, s := subscribed(v), d.Subscribe("x:book:S0-USD")
	const levels = 400_000
	var bids []byte
	for n := range levels {
		bids = fmt.Appendf(bids, `,["%d.123456789","123456789.12345678"]`, 1_000_000+n)
	}
	s.Expect("waiting")
	conn.Send(coinbaseSnapshot(string(bids[1:])), `{"type":"l2update","product_id":"S0-USD","changes":[["buy","1","1"]]}`)
	var text []byte // decoding so much would take most of the test's time
	for len(text) == 0 || strings.HasPrefix(string(text), `[{"type":"heartbeat"`) {
		var err error
		_, text, err = s.Socket.ReadMessage()
		must(t, err)
	}
	equal(t, "levels", strings.Count(string(text), `"123456789.12345678"`), levels)
	s.Expect("live update")

	conn.Send(strings.Repeat(" ", 64<<20+1))
	if reason := s.Expect("stale")[0].Reason; !strings.Contains(reason, "64 MiB") {
		t.Errorf("reason = %q, want it to name the limit of 64 MiB", reason)
	}
}
