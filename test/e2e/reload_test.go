package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestEveryKindOfSaveIsAppliedAndABrokenOneIgnored(t *testing.T) {
	b := newBench(t)
	d := b.daemon
	b.conn.Send(trades(1)...)
	epoch := b.Expect("t1 live")[1].Epoch
	all := d.Subscribe("x:*:*")
	all.Expect("t1 live")
	with := func(symbols string) string { return feedOn(b.venue, "x", `symbols = ["BTC-USDT", `+symbols+`]`) }
	expect := func(word, stream string) {
		t.Helper()
		equal(t, "the stream that is "+word, all.Expect(word)[0].Stream, stream)
	}

	d.Save(with(`"eth/usdt"`))
	expect("waiting", "x:trades:ETH-USDT")
	d.Save(with(`"ETH-USDT", "SOL-USDT"`))
	expect("waiting", "x:trades:SOL-USDT")
	b.conn.AwaitBinanceStreams("ethusdt@trade", "solusdt@trade")

	target := t.TempDir() + "/real.toml"
	must(t, os.WriteFile(target, []byte(daemontest.OnLoopback(with(`"SOL-USDT"`))), 0o600))
	must(t, os.Symlink(target, d.Path+".link"))
	must(t, os.Rename(d.Path+".link", d.Path))
	expect("removed", "x:trades:ETH-USDT")

	for i, broken := range []string{with(`"SOL-USDT"`)[:30], "", "[server]\n"} {
		must(t, os.WriteFile(target, []byte(broken), 0o600))
		testkit.Eventually(t, "the save is reported", func() bool { return strings.Count(d.Log(), "config not applied") > i })
	}
	b.conn.Send(trades(2)...)
	b.Expect("t2")
	equal(t, "epoch", d.Subscribe("x:trades:BTC-USDT").Expect("t2 live")[1].Epoch, epoch)
	equal(t, "dials", b.venue.Dials(), 1)

	var changes admin.Changes
	equal(t, "status of a reload with no feed", d.Call("POST /v1/reload", &changes), http.StatusOK)
	equal(t, "removed", strings.Join(changes.Removed, ","), "x")
	equal(t, "needs a restart", strings.Join(changes.NeedsRestart, ","), "server.listen,admin.listen")
	b.Until("removed")
	must(t, os.Remove(target))
	equal(t, "status of a reload with no file", d.Call("POST /v1/reload", nil), http.StatusBadRequest)
}

func TestFeedMovedToAnotherVenueStartsANewEpoch(t *testing.T) {
	b := newBench(t)
	b.conn.Send(trades(900)...)
	before := b.Expect("t900 live")[1].Epoch
	other := binance(t)
	b.daemon.Save(feedOn(other, "x"))
	accept(other).Send(trades(7)...)
	b.Until("reset")
	read := b.Until("live")
	trade, status := read[len(read)-2], read[len(read)-1]
	if trade.ID != "7" || trade.Seq != 1 || status.Epoch == before {
		t.Errorf("after the reset: %+v, then %+v; want trade 7 as seq 1 of a new epoch", trade, status)
	}
}

func TestFeedsRestartFromTheCurrentConfig(t *testing.T) {
	b := newBench(t)
	other := binance(t)
	b.daemon.Save(feedOn(other, "y"))
	accept(other)
	b.daemon.Call("POST /v1/tree/crash?path=feeds", nil)
	accept(other)
	equal(t, "dials of the removed feed", b.venue.Dials(), 1)
}
