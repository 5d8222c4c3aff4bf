package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/supervise"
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

func TestStoppedFeedStaysStoppedThroughEditsAndStartsWithThem(t *testing.T) {
	b := newBench(t)
	d, other := b.daemon, binance(t)
	d.Call("POST /v1/tree/stop?path=feeds/x", nil)
	b.Until("stale")
	for _, edit := range []string{
		feedOn(b.venue, "x", "breaker.failures = 9"),
		feedOn(b.venue, "x", "breaker.failures = 9", `quiet_after = "1h"`),
		feedOn(b.venue, "x", "breaker.failures = 9", `record = "captures"`, `channels = ["trades"]`),
		fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nreplay = %q\n", t.TempDir()),
		feedOn(other, "x", `symbols = ["ETH-USDT"]`),
	} {
		d.Save(edit)
		equal(t, "the reload's status", d.Call("POST /v1/reload", nil), http.StatusOK)
		equal(t, "the feed's state", d.Child("feeds/x").State, supervise.StateStopped)
	}
	b.Until("removed")
	added := d.Subscribe("x:trades:ETH-USDT")
	equal(t, "the new stream's reason", added.Expect("stale")[0].Reason, "the feed is stopped")
	equal(t, "dials while stopped", b.venue.Dials()+other.Dials(), 1)

	d.Call("POST /v1/tree/start?path=feeds/x", nil)
	accept(other).Send(venuetest.BinanceTrade("ETHUSDT", 1, "100", "1"))
	added.Until("live")
	d.Save(feedOn(b.venue, "x"))
	accept(b.venue)

	d.Call("POST /v1/tree/stop?path=feeds/x", nil)
	d.Save(twoPairs)
	d.Call("POST /v1/reload", nil)
	d.Save(feedOn(b.venue, "x"))
	accept(b.venue)
}

func TestSaveCutShortOfItsTokensIsHeldBackUntilItIsAskedFor(t *testing.T) {
	t.Parallel()
	whole := twoPairs + tokenTable("eth", "*:*:ETH-USD")
	d := daemontest.Start(t, whole)
	streams := func(token string) answer { return ask(t, "GET", "http://"+d.Public+"/v1/streams?token="+token) }
	for _, cut := range [][2]string{{"[[token]]", "no [[token]]"}, {"streams =", "no streams"}} {
		d.Save(whole[:strings.Index(whole, cut[0])])
		testkit.Eventually(t, "the save is reported", func() bool { return strings.Contains(d.Log(), cut[1]) })
		equal(t, "the status with no token", streams("").status, http.StatusUnauthorized)
		equal(t, "the token sees more", strings.Contains(streams("hunter2-eth").body, "BTC-USD"), false)
	}
	equal(t, "the failure is in the metrics", strings.Contains(ask(t, "GET", "http://"+d.Admin+"/metrics").body, "last_reload_successful 0"), true)
	equal(t, "the reload's status", d.Call("POST /v1/reload", nil), http.StatusOK)
	equal(t, "the token sees more", strings.Contains(streams("hunter2-eth").body, "BTC-USD"), true)

	d.Save(strings.Replace(whole[:strings.Index(whole, "streams =")], "hunter2-eth", "hunter2-next", 1))
	testkit.Eventually(t, "a later save is applied", func() bool { return streams("hunter2-next").status == http.StatusOK })
}

func TestReloadRotatesSecretsThatAreInFiles(t *testing.T) {
	t.Parallel()
	v, file := venuetest.Start(t), filepath.Join(t.TempDir(), "secret")
	keys := make(chan string, 100)
	v.Screen(func(_ http.ResponseWriter, r *http.Request) bool {
		keys <- r.URL.Query().Get("token")
		return false
	})
	put(t, file, []byte("hunter2-old\n"))
	d := daemontest.Start(t, fmt.Sprintf("[[token]]\nname = 'a'\nsecret = '${file:%s}'\n", file)+
		feedOn(v, "x", `venue = "finnhub"`, `symbols = ["IBM"]`, "key = '${file:"+file+"}'"))
	v.Accept()
	equal(t, "the venue's key", <-keys, "hunter2-old")
	holder := d.Dial("token=hunter2-old")

	put(t, file, nil)
	equal(t, "the status of a reload with an empty file", d.Call("POST /v1/reload", nil), http.StatusBadRequest)
	put(t, file, []byte("hunter2-new\n"))
	equal(t, "the reload's status", d.Call("POST /v1/reload", nil), http.StatusOK)
	expectRevoked(t, "the old token", holder)
	d.Dial("token=hunter2-new")
	v.Accept()
	equal(t, "the venue's key", <-keys, "hunter2-new")
	equal(t, "a secret is in the log", strings.Contains(d.Log(), "hunter2"), false)
}
