package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/nasdaqtest"
	"github.com/tickd/tickd/internal/testkit/natstest"
	"github.com/tickd/tickd/internal/transport"
	"github.com/tickd/tickd/internal/venue/itch/simulator"
)

const (
	nasdaqStreams = 9
	notListedYet  = "the venue has not listed the symbol today"
)

var lossy = simulator.Faults{Loss: [2]float64{0.2, 0.2}, AnswerLoss: 0.1}

// nasdaqFromTheOpen starts a daemon, and returns once it waits for the day's first message.
func nasdaqFromTheOpen(t *testing.T, n *nasdaqtest.Nasdaq, settings ...string) (*daemontest.Daemon, *nasdaqtest.Watcher) {
	d := daemontest.Start(t, nasdaqtest.Feed("n", settings...))
	w := n.Watch(t, d, "n")
	w.Await(notListedYet)
	return d, w
}

func playInBursts(n *nasdaqtest.Nasdaq, bursts int) {
	for range bursts {
		n.Play(20)
	}
}

// playUnheard moves the market while both lines are dead.
func playUnheard(n *nasdaqtest.Nasdaq) {
	n.SetFaults(simulator.Faults{Loss: [2]float64{1, 1}})
	playInBursts(n, 5)
	n.SetFaults(simulator.Faults{})
}

func feedOf(d *daemontest.Daemon) admin.Feed {
	var feeds []admin.Feed
	d.Call("GET /v1/feeds", &feeds)
	return feeds[0]
}

func transportOf(d *daemontest.Daemon) *transport.Report { return feedOf(d).Connections[0].Transport }

func wantEveryTrade(t *testing.T, n *nasdaqtest.Nasdaq, w *nasdaqtest.Watcher) {
	t.Helper()
	w.AwaitTruth(nasdaqStreams)
	if got, want := w.Seen("trade")+w.Seen("cancel"), n.Trades(); got != want || want == 0 || w.Seen("gap") > 0 {
		t.Errorf("got %d trades and %d gaps, want %d and none", got, w.Seen("gap"), want)
	}
}

func TestITCHLosesNothingOnLossyLinesOverTwoDays(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 1)
	d, w := nasdaqFromTheOpen(t, n, n.MoldURL(), n.RetransmitURL())
	n.SetFaults(lossy)
	playInBursts(n, 120)
	n.EndDay()
	wantEveryTrade(t, n, w)
	playInBursts(n, 20)
	wantEveryTrade(t, n, w)
	if got := transportOf(d); got.Requests == 0 || got.Lost != 0 || len(got.Sockets) != 2 || got.Sockets[1].Packets == 0 {
		t.Errorf("the feed reports %+v, want requests, no loss and packets on two lines", got)
	}
	awaitSamples(t, d, `feed_lost_messages_total{feed="n"} 0`, `feed_socket_drops_total{feed="n",url="udp://`+n.Lines[1]+`"} 0`)
}

func TestITCHWithNoRecoveryServerTellsOfALoss(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 2)
	_, w := nasdaqFromTheOpen(t, n, n.MoldURL())
	n.SetFaults(simulator.Faults{Loss: [2]float64{0.5, 0}})
	playInBursts(n, 10)
	wantEveryTrade(t, n, w)

	playUnheard(n)
	playInBursts(n, 5)
	w.Await("gap")
	w.AwaitDistrust(nasdaqStreams)

	n.EndDay()
	w.Await("the day's session has ended")
	playInBursts(n, 5)
	w.AwaitTruth(nasdaqStreams)
}

func TestITCHStartInMidDayIsLiveOnlyAfterGlimpse(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 3)
	playInBursts(n, 10)
	n.SetFaults(simulator.Faults{GlimpseStalled: true})
	d := daemontest.Start(t, nasdaqtest.Feed("n", n.MoldURL(), n.RetransmitURL(), n.SnapshotURL(), `symbols = ["AAPL", "BRK.B"]`))
	w := n.Watch(t, d, "n")
	w.Await("the feed began in mid-day, and waits for a snapshot")
	before := transportOf(d).Sockets[0].Packets
	playInBursts(n, 10)
	testkit.Eventually(t, "the live packets have been read", func() bool { return transportOf(d).Sockets[0].Packets > before+12 })
	if got := w.Seen("live") + w.Seen("trade") + w.Seen("book"); got > 0 {
		t.Fatalf("got %d live objects before the snapshot, want none", got)
	}
	n.SetFaults(lossy)
	playInBursts(n, 10)
	w.AwaitTruth(6)

	d.Save(nasdaqtest.Feed("n", n.MoldURL(), n.RetransmitURL(), n.SnapshotURL()))
	testkit.Eventually(t, "the added symbol has had its snapshot", func() bool {
		n.Play(2)
		return transportOf(d).Snapshots >= 2
	})
	w.AwaitTruth(nasdaqStreams)
	if got := feedOf(d).Reconnects; got > 0 || w.Seen("gap") > 0 {
		t.Errorf("got %d redials and %d gaps, want none", got, w.Seen("gap"))
	}
}

func TestITCHHoleThatNoAnswerFillsIsRepairedByGlimpse(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 4)
	_, w := nasdaqFromTheOpen(t, n, n.MoldURL(), n.SnapshotURL())
	playInBursts(n, 5)
	w.AwaitTruth(nasdaqStreams)
	playUnheard(n)
	w.Await("gap")
	playInBursts(n, 5)
	w.AwaitTruth(nasdaqStreams)
}

func TestSoupBinTCPResumesWithNoGapAndRepeatsNothingAfterARestart(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 5)
	d, w := nasdaqFromTheOpen(t, n, n.SoupURL())
	playInBursts(n, 10)
	wantEveryTrade(t, n, w)
	n.SetFaults(simulator.Faults{SoupDown: true})
	w.Await("stale")
	playInBursts(n, 10)
	n.SetFaults(simulator.Faults{})
	wantEveryTrade(t, n, w)
	n.EndDay()
	testkit.Eventually(t, "the feed knows of the day's end", func() bool { return strings.Contains(feedOf(d).LastError, "session has ended") })
	playInBursts(n, 10)
	wantEveryTrade(t, n, w)

	d.Call("POST /v1/tree/crash?path=feeds/n", nil)
	w.Await("gap")
	playInBursts(n, 5)
	w.AwaitTruth(nasdaqStreams)
}

func TestITCHSymbolThatIsAddedDuringAnOutageGetsItsSnapshot(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 10)
	d, w := nasdaqFromTheOpen(t, n, n.SoupURL(), n.SnapshotURL(), `symbols = ["AAPL", "BRK.B"]`)
	playInBursts(n, 5)
	w.AwaitTruth(6)
	n.SetFaults(simulator.Faults{SoupDown: true})
	w.Await("stale")
	d.Save(nasdaqtest.Feed("n", n.SoupURL(), n.SnapshotURL()))
	d.Call("POST /v1/reload", nil)
	n.SetFaults(simulator.Faults{})
	testkit.Eventually(t, "the added symbol has had its snapshot", func() bool {
		n.Play(2)
		return transportOf(d).Snapshots > 0
	})
	w.AwaitTruth(nasdaqStreams)
}

func TestITCHLoginThatIsRefusedIsRejectedAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 6)
	n.Play(1)
	const wrong = `secret = "hunter2"`
	d := daemontest.Start(t, nasdaqtest.Feed("soup", n.SoupURL(), wrong)+nasdaqtest.Feed("late", n.MoldURL(), n.SnapshotURL(), wrong))
	n.Watch(t, d, "soup").Await("rejected")
	n.Watch(t, d, "late").Await("rejected")
	if strings.Contains(d.Log(), "hunter2") {
		t.Error("the log holds the password")
	}
}

func TestITCHRecordingFromMidDayDecodesToWhatWasServed(t *testing.T) {
	t.Parallel()
	n, folder := nasdaqtest.Start(t, 7), t.TempDir()
	settings := []string{n.MoldURL(), n.RetransmitURL(), `symbols = ["*"]`}
	d := daemontest.Start(t, nasdaqtest.Feed("n", settings...))
	w := n.Watch(t, d, "n")
	testkit.Eventually(t, "a line has been heard", func() bool {
		got := transportOf(d)
		return got != nil && len(got.Sockets) > 0 && got.Sockets[0].Packets > 0
	})
	playInBursts(n, 10)
	wantEveryTrade(t, n, w)

	d.Save(nasdaqtest.Feed("n", append(settings, "record = '"+folder+"'")...))
	testkit.Eventually(t, "the recording has begun", func() bool {
		files, _ := filepath.Glob(filepath.Join(folder, "n", "*"))
		return len(files) > 0
	})
	n.SetFaults(lossy)
	playInBursts(n, 20)
	wantEveryTrade(t, n, w)
	if err := d.Stop(); err != nil {
		t.Fatal(err)
	}
	replay := daemontest.Start(t, nasdaqtest.Feed("n", "replay = '"+filepath.Join(folder, "n")+"'", "speed = 1000.0"))
	again := n.Watch(t, replay, "n")
	if again.Await("ended"); again.Seen("book") < 300 || again.Seen("trade") == 0 {
		t.Errorf("the replay gave %d books and %d trades, want over 300 and some", again.Seen("book"), again.Seen("trade"))
	}
}

func TestITCHReachesAnEdgeOfTheClusterAndOutlivesItsOwner(t *testing.T) {
	t.Parallel()
	n, nats := nasdaqtest.Start(t, 9), natstest.Start(t, 1, "")[0].Address
	node := func(name string) string {
		// Two nodes of one machine cannot listen on the same ports at once.
		return "[cluster]\ndrain = '0s'\nhandover = '0s'\nnode = '" + name + "'\nnats = 'nats://" + nats + "'\n"
	}
	feed := nasdaqtest.Feed("n", n.MoldURL(), n.RetransmitURL(), n.SnapshotURL())
	owner := daemontest.Start(t, node("a")+feed)
	n.Watch(t, owner, "n").Await(notListedYet)
	w := n.Watch(t, daemontest.Start(t, node("b")+feed), "n")
	playInBursts(n, 10)
	w.AwaitTruth(nasdaqStreams)
	must(t, owner.Stop())
	w.Await("reset")
	playInBursts(n, 10)
	w.AwaitTruth(nasdaqStreams)
}

func TestITCHIsHandedOverWithNoBreak(t *testing.T) {
	t.Parallel()
	n := nasdaqtest.Start(t, 11)
	node := "[cluster]\ndrain = '0s'\nnats = 'nats://" + natstest.Start(t, 1, "")[0].Address + "'\n" + nasdaqtest.Feed("n", n.SoupURL(), n.SnapshotURL())
	owner := daemontest.Start(t, node)
	n.Watch(t, owner, "n").Await(notListedYet)
	w := n.Watch(t, daemontest.Start(t, node), "n")
	playInBursts(n, 10)
	w.AwaitTruth(nasdaqStreams)
	warnings := func() int { return w.Seen("stale") + w.Seen("reset") + w.Seen("gap") }
	before, stopped := warnings(), make(chan error, 1)
	go func() { stopped <- owner.Stop() }()
	testkit.Eventually(t, "the owner has stopped", func() bool {
		n.Play(2)
		return len(stopped) > 0
	})
	playInBursts(n, 10)
	w.AwaitTruth(nasdaqStreams)
	equal(t, "stale, reset and gap", warnings(), before)
}
