package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nodetest"
	"github.com/tickd/tickd/market"
)

func storeIn(folder string) string {
	return fmt.Sprintf("[store]\npath = %q\nstreams = ['*:*:*']\n", folder)
}

func numberedTrade(id int) string { return trades(id)[0] }

func storeMetric(t *testing.T, d *daemontest.Daemon, name string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(strings.Join(captured(`\ntickd_store_`+name+` (.*)`, adminText(t, d, "/metrics")), ""), 64)
	must(t, err)
	return value
}

func expectTradesFromTheFirst(t *testing.T, objects []market.Message) {
	t.Helper()
	for i, m := range objects {
		if got, want := daemontest.Word(m), fmt.Sprint("t", i+1); got != want {
			t.Fatalf("object %d of %d is %s, want %s", i+1, len(objects), got, want)
		}
	}
}

func TestKillLosesAtMostTheLastSecondAndTheDowntimeIsAGap(t *testing.T) {
	t.Parallel()
	v := binance(t)
	config := storeIn(t.TempDir()) + feedOn(v, "x")
	d := daemontest.Exec(t, program(t), config)
	s := d.Subscribe(storedTrades)
	go accept(v).Flood(1000, numberedTrade)
	sent := s.Until("t1500")

	// No history is asked for before the kill, since that would hurry the writing.
	var healthy time.Time
	testkit.Eventually(t, "the disk keeps up", func() bool {
		healthy = time.Now()
		return storeMetric(t, d, "behind_seconds") < 1
	})
	must(t, d.Process.Kill())
	_ = d.Stop() // it was killed
	killed := time.Now()
	for m, err := s.Read(); err == nil; m, err = s.Read() {
		sent = append(sent, m)
	}
	sent = slices.DeleteFunc(sent, func(m market.Message) bool { return m.Type != "trade" })

	d = daemontest.Exec(t, program(t), config)
	s = d.Subscribe(storedTrades)
	accept(v).Send(trades(1_000_000)...)
	s.Until("live")
	all := wholeHistory(t, d, storedTrades)
	kept, gap := all[:len(all)-2], all[len(all)-2]
	equal(t, "the end of history", daemontest.Words(all[len(kept):]), "gap(0) t1000000")
	expectTradesFromTheFirst(t, kept)
	if gap.From.After(kept[len(kept)-1].Received) || gap.To.Before(killed) {
		t.Errorf("the gap is from %v to %v, want it from the last trade until after %v", gap.From, gap.To, killed)
	}
	if len(kept) < len(sent) {
		lost := sent[len(kept)].Received
		t.Logf("lost %d trades, of the last %v", len(sent)-len(kept), killed.Sub(lost))
		equal(t, "a trade from over a second before is lost", healthy.Sub(lost) > time.Second, false)
	}
}

func TestStoreOutlastsItsFeedAndServesOneDaemon(t *testing.T) {
	t.Parallel()
	v, folder := binance(t), t.TempDir()
	d := daemontest.Exec(t, program(t), storeIn(folder)+feedOn(v, "x"))
	s := d.Subscribe(storedTrades)
	accept(v).Send(trades(1, 2, 5)...)
	s.Until("t5")

	ctx, cancel := context.WithTimeout(t.Context(), daemontest.Patience)
	defer cancel()
	second := exec.CommandContext(ctx, program(t), "run", "--config", d.Path)
	if said, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), "is in use by another tickd") {
		t.Errorf("a second daemon ended with %v and said %s, want status 1 and that the store is in use", second.ProcessState, said)
	}
	must(t, d.Stop())

	d = daemontest.Exec(t, program(t), storeIn(folder)+tokenTable("x", "x:*:*")+tokenTable("y", "y:*:*")+tokenTable("screen", "*:*:*")+
		"latest_only = true\n"+feedOn(v, "y"))
	all := slices.Concat(historyPages(t, d, "token=hunter2-x&limit=2&from=2000-01-01T00:00:00Z&stream="+storedTrades)...)
	equal(t, "history", daemontest.Words(all), "t1 t2 gap(2) t5 gap(0)")
	equal(t, "the last gap lasts", all[len(all)-1].To.IsZero(), true)
	route := "http://" + d.Public + "/v1/history?stream=" + storedTrades + "&token=hunter2-"
	must(t, conforms(loadSpecification(t).history, ask(t, "GET", route+"x").body))
	for _, token := range []string{"y", "screen"} {
		equal(t, "the status with the token "+token, ask(t, "GET", route+token).status, 403)
	}
}

func TestStoreForgetsWhatIsOlderThanKeep(t *testing.T) {
	t.Parallel()
	v, folder := binance(t), t.TempDir()
	d := daemontest.Exec(t, program(t), storeIn(folder)+"keep = '1s'\n"+feedOn(v, "x"))
	accept(v).Send(trades(1)...)
	awaitSamples(t, d, "store_written_objects_total 1")
	testkit.Eventually(t, "history is empty", func() bool { return len(wholeHistory(t, d, storedTrades)) == 0 })
}

func TestDocumentedRecipeJoinsHistoryToTheLiveStream(t *testing.T) {
	t.Parallel()
	nodetest.Require(t)
	v := binance(t)
	d := daemontest.Exec(t, program(t), storeIn(t.TempDir())+feedOn(v, "x", `candles = ["1s"]`))
	s := d.Subscribe(storedTrades)
	go accept(v).Flood(4000, numberedTrade)
	s.Until("t2500") // which makes three pages
	must(t, s.Socket.Close())

	recipe := captured("(?s)```js\n(.*?)```", repositoryFile(t, "docs/history.md"))[0]
	ctx, cancel := context.WithTimeout(t.Context(), daemontest.Patience)
	defer cancel()
	printed, err := exec.CommandContext(ctx, "node", "--input-type=module", "-e", `import WebSocket from "ws";`+recipe+`
		const collect = (stream, wanted) => new Promise((resolve, reject) => {
			const taken = [];
			follow(process.argv[1], stream, "2000-01-01T00:00:00Z", (object) => {
				if (object.type === "trade" || object.type === "candle" || object.type === "gap") taken.push(object);
				if (object.seq && !object.epoch && --wanted === 0) resolve([...taken]);
			}).catch(reject);
		});
		const [trades, candles] = await Promise.all([collect(process.argv[2], 500), collect(process.argv[3], 3)]);
		process.stdout.write(JSON.stringify({ trades, candles }), () => process.exit());`,
		"http://"+d.Public, storedTrades, storedCandles).CombinedOutput()
	var got struct{ Trades, Candles []market.Message }
	if err != nil || json.Unmarshal(printed, &got) != nil {
		t.Fatalf("node: %v\n%.2000s", err, printed)
	}
	expectTradesFromTheFirst(t, got.Trades)
	equal(t, "there are trades of both kinds", len(got.Trades) >= 3000, true)

	// Up to the newest, which may be open, the candles are those of a later look at history.
	joined := map[time.Time]uint64{}
	for _, c := range got.Candles {
		joined[c.Start] = c.Trades
	}
	newest := slices.MaxFunc(got.Candles, func(a, b market.Message) int { return a.Start.Compare(b.Start) })
	for _, c := range wholeHistory(t, d, storedCandles) {
		if c.Start.Before(newest.Start) {
			equal(t, fmt.Sprint("the trades of the candle of ", c.Start), joined[c.Start], c.Trades)
		}
	}
}
