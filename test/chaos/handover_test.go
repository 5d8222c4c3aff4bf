package chaos

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/natstest"
)

const endOfTerm = "no longer the feed's owner"

// mishaps strike while the owner hands its feeds over: at random, or as it stops publishing.
var mishaps = []blow{
	{"kill -9 of the successor in a handover", midHandover(false, func(_ *fleet, _, successor *member) { successor.kill() })},
	{"kill -9 of the successor as the lease passes", midHandover(true, func(_ *fleet, _, successor *member) { successor.kill() })},
	{"kill -9 of the owner in a handover", midHandover(false, func(_ *fleet, owner, _ *member) { owner.kill() })},
	{"kill -9 of the owner as the lease passes", midHandover(true, func(_ *fleet, owner, _ *member) { owner.kill() })},
	{"SIGSTOP of the successor in a handover", midHandover(false, func(f *fleet, _, successor *member) {
		defer successor.Pause()()
		must(f.t, f.Wait(upTo(f.dice, 4*time.Second)))
	})},
	{"a cut of all to the successor in a handover", midHandover(false, func(f *fleet, _, successor *member) { f.stall(successor, natstest.ToNode) })},
	{"a cut of all from the successor as the lease passes", midHandover(true, func(f *fleet, _, successor *member) { f.stall(successor, natstest.ToServer) })},
	{"a cut of all from the owner in a handover", midHandover(false, func(f *fleet, owner, _ *member) { f.stall(owner, natstest.ToServer) })},
}

// midHandover starts the nodes again as part of the blow, since neither may be left to run the feeds.
func midHandover(atThePass bool, mishap func(f *fleet, owner, successor *member)) func(*fleet) (strike, mend func()) {
	return func(f *fleet) (strike, mend func()) {
		owner, successor := f.owner(), f.standby()
		return func() {
			ended := strings.Count(owner.Log(), endOfTerm)
			must(f.t, owner.Process.Signal(os.Interrupt))
			if atThePass {
				for end := time.Now().Add(patience); strings.Count(owner.Log(), endOfTerm) == ended && time.Now().Before(end); {
					time.Sleep(200 * time.Microsecond)
				}
			} else {
				must(f.t, f.Wait(upTo(f.dice, 1200*time.Millisecond)))
			}
			mishap(f, owner, successor)
			_ = owner.Stop() // it may have been killed
			if f.start(owner); successor.killed {
				f.start(successor)
			}
		}, func() {}
	}
}

func (f *fleet) stall(m *member, way natstest.Way) {
	for _, path := range m.paths {
		defer path.Stall(way)()
	}
	must(f.t, f.Wait(upTo(f.dice, 4*time.Second)))
}

// It runs apart from the storms, which can stall a process for long enough that it must be noticed.
func TestRollingRestartsGoUnnoticed(t *testing.T) {
	f := newFleet(t, sized(1, 3), []string{"a", "b", "c"},
		Feed{Name: "binance", Dialect: Binance, Settings: noBudget},
		Feed{Name: "perps", Dialect: BinanceFutures, Settings: noBudget, Also: []channel{marks, liquidations}},
		Feed{Name: "kraken", Dialect: Kraken, Settings: noBudget + "lines = 2"},
		Feed{Name: "bybit", Dialect: Bybit, Settings: noBudget},
		Feed{Name: "hyperliquid", Dialect: Hyperliquid, Settings: noBudget},
	)
	f.addClients()
	must(t, f.Recover())
	before, rounds := f.Seen(), sized(1, 10)
	var handovers uint64
	var stops []time.Duration
	for range rounds {
		for _, m := range f.nodes {
			handovers += m.handovers()
			began := time.Now()
			must(t, m.Stop())
			stops = append(stops, time.Since(began))
			f.start(m)
			testkit.Eventually(t, "the node is in sync with every feed", m.isInSync)
			must(t, f.Err())
		}
	}
	must(t, f.Recover())
	after := f.Seen()
	for _, m := range f.nodes {
		handovers += m.handovers()
	}
	for _, kind := range []string{staleStatuses, "reset", "gap"} {
		if n := after[kind] - before[kind]; n > 0 {
			t.Errorf("%s = %d, want none; the last was %v", kind, n, f.warning.Load())
		}
	}
	if resumes := after["resumes asked for"] - before["resumes asked for"]; handovers < uint64(rounds*len(f.venues)) || resumes == 0 {
		t.Errorf("handovers = %d and resumes = %d, want each feed to move in each round, and the clients too", handovers, resumes)
	}
	t.Logf("seed %d: %d restarts, %d handovers; a stop took %s\nchecked:\n%s", f.seed, len(stops), handovers, spread(stops), table(after))
}

// handovers counts those to the node's present process.
func (m *member) handovers() (count uint64) {
	for _, feed := range m.feeds() {
		count += feed.Handovers
	}
	return count
}
