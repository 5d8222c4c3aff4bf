package chaos

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nasdaqtest"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
)

// A nasdaqFault lasts for a span, while the market moves.
type nasdaqFault struct {
	name   string
	faults simulator.Faults
	span   time.Duration
	// crash is a child of the daemon's tree.
	crash   string
	endsDay bool
}

var nasdaqFaults = []nasdaqFault{
	{name: "both lines lossy", faults: simulator.Faults{Loss: [2]float64{0.2, 0.2}, AnswerLoss: 0.1}, span: 500 * time.Millisecond},
	{name: "line A dead", faults: simulator.Faults{Loss: [2]float64{1, 0.1}}, span: 500 * time.Millisecond},
	{name: "both lines dead", faults: simulator.Faults{Loss: [2]float64{1, 1}}, span: 1500 * time.Millisecond},
	{name: "packets repeated, late and cut", faults: simulator.Faults{Garble: 0.5}, span: 500 * time.Millisecond},
	{name: "no answers", faults: simulator.Faults{Loss: [2]float64{0.3, 0.3}, AnswerLoss: 1}, span: 4 * time.Second},
	{name: "no answers and no GLIMPSE", faults: simulator.Faults{Loss: [2]float64{0.3, 0.3}, AnswerLoss: 1, GlimpseDown: true}, span: 4 * time.Second},
	{name: "GLIMPSE stalled", faults: simulator.Faults{GlimpseStalled: true}, crash: "feeds/mold", span: time.Second},
	{name: "SoupBinTCP down", faults: simulator.Faults{SoupDown: true}, span: 500 * time.Millisecond},
	{name: "feed crashed", crash: "feeds/soup", span: 300 * time.Millisecond},
	{name: "parser crashed", crash: "pipeline/parser", span: 300 * time.Millisecond},
	{name: "day ended", endsDay: true, span: 300 * time.Millisecond},
	{name: "day ended unheard", faults: simulator.Faults{Loss: [2]float64{1, 1}}, endsDay: true, span: 300 * time.Millisecond},
}

func TestPromiseHoldsOnNasdaqThroughItsFaults(t *testing.T) {
	longOnly(t)
	t.Parallel()
	seed := seed()
	t.Logf("seed %d", seed)
	dice, n := rand.New(rand.NewPCG(seed, 0)), nasdaqtest.Start(t, seed)
	d := daemontest.Start(t, nasdaqtest.Feed("mold", n.MoldURL(), n.RetransmitURL(), n.SnapshotURL(), `timeout = "1s"`)+
		nasdaqtest.Feed("soup", n.SoupURL())+nasdaqtest.Feed("pair", n.SoupURL(), n.SnapshotURL(), `symbols = ["*"]`, "lines = 2"))
	watchers := []*nasdaqtest.Watcher{n.Watch(t, d, "mold"), n.Watch(t, d, "soup"), n.Watch(t, d, "pair")}
	play := func(span time.Duration) {
		for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			n.Play(1 + dice.IntN(20))
		}
	}

	applied := map[string]int{}
	var crashed time.Time
	for end := time.Now().Add(min(*longRun, 2*time.Minute)); time.Now().Before(end); {
		dayEnded := false
		for range 3 {
			fault := pick(dice, nasdaqFaults)
			if fault.crash != "" && time.Since(crashed) < 7*time.Second { // more would use up the supervisors' restarts
				continue
			}
			if fault.endsDay && dayEnded { // nothing shows that a day of some milliseconds has passed unheard
				continue
			}
			t.Log(time.Now().UTC().Format(clock), fault.name)
			if n.SetFaults(fault.faults); fault.crash != "" {
				crashed = time.Now()
				d.Call("POST /v1/tree/crash?path="+fault.crash, nil)
			}
			if fault.endsDay {
				dayEnded = true
				n.EndDay()
			}
			play(fault.span)
			applied[fault.name]++
		}
		n.SetFaults(simulator.Faults{})
		play(100 * time.Millisecond)
		for _, w := range watchers {
			w.AwaitTruth(9)
		}
	}
	checked := map[string]int{}
	for i, w := range watchers {
		for _, word := range []string{"trade", "backfill", "cancel", "gap", "book", "quote", "stale", "halted"} {
			checked[fmt.Sprint([]string{"mold", "soup", "pair"}[i], " ", word)] = w.Seen(word)
		}
	}
	survived.Add(int64(total(applied)))
	t.Logf("faults applied:\n%schecked:\n%s", table(applied), table(checked))
}
