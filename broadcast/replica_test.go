package broadcast_test

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tickd/tickd/broadcast"
	"github.com/tickd/tickd/internal/cluster/replication"
	"github.com/tickd/tickd/internal/record"
	"github.com/tickd/tickd/market"
)

// A node is a hub of a cluster, with feed x.
type node struct {
	*source
	replica Replica
	journal *replication.Journal
	inSync  bool
	upto    string
}

// A wire carries the journal from the first of its nodes to the others.
type wire struct {
	t     *testing.T
	nodes []*node
}

func newWire(t *testing.T, nodes int) *wire {
	w := &wire{t: t}
	for range nodes {
		s := sourceOn(NewHub(Options{}), "x")
		w.nodes = append(w.nodes, &node{source: s, replica: s.hub.Replica("x")})
	}
	w.nodes[0].lead()
	return w
}

func runs(body []byte) iter.Seq2[[]record.Record, error] {
	return (&replication.Reader{Feed: "x"}).Runs(body)
}

func (n *node) follow(body []byte) error {
	return n.replica.Follow((&replication.Reader{Feed: "x", Upto: n.upto}).Runs(body), Timing{Silence: time.Hour})
}

func (n *node) lead() {
	n.journal = replication.NewJournal()
	n.replica.Lead(n.journal)
}

func lines(objects [][]byte) []byte { return bytes.Join(objects, []byte("\n")) }

func (w *wire) carry() { w.deliver(w.nodes[0].journal.Take()) }

func (w *wire) deliver(journal [][]byte, whole bool) {
	w.t.Helper()
	for _, n := range w.nodes[1:] {
		if !n.inSync {
			continue
		}
		if err := n.follow(lines(journal)); err != nil || !whole {
			w.t.Fatalf("import: whole = %v, error = %v", whole, err)
		}
	}
}

func (w *wire) sync(n *node) {
	w.t.Helper()
	w.ask(n, Question{})
}

// ask returns the last stream of the answer, if more follow.
func (w *wire) ask(n *node, q Question) (upto string) {
	w.t.Helper()
	q.Positions = n.replica.Positions()
	journal, whole, state, span := w.nodes[0].journal.Sync(w.nodes[0].replica, q)
	if w.deliver(journal, whole); state == nil {
		return ""
	}
	if err := n.replica.Restore(runs(lines(state)), Timing{Silence: time.Hour}, span); err != nil {
		w.t.Fatal(err)
	}
	n.inSync, n.upto = true, span.Upto
	return span.Upto
}

func (n *node) cut() {
	n.replica.Cut("cut")
	n.inSync = false
}

func (w *wire) handOver(to int) {
	w.nodes[0].replica.Resign("resigned")
	for _, n := range w.nodes {
		n.cut()
	}
	w.nodes[0], w.nodes[to] = w.nodes[to], w.nodes[0]
	w.nodes[0].lead()
}

// begin gives every stream's status in one batch, as a new leader's validator does.
func (s *source) begin(names ...string) {
	batch := record.Batch{Feed: s.feed, Arrived: time.Now()}
	for _, name := range names {
		batch.Records = append(batch.Records, s.address(name, waiting))
	}
	s.hub.Publish(&batch)
}

func TestMirrorSendsTheLeadersBytes(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.feed.Simulated = true
	odd := `trades:é"\` + "\n:"
	leader.begin(odd, "quotes:A", "book:A")
	leader.send(odd, trade(1), live)
	leader.send("quotes:A", quote("5"), live)
	flagged := fullBook("1=1 2=2")
	flagged.Time, flagged.Received, flagged.Flags = 1e18+1, 1e18+20, record.Crossed|record.Partial
	leader.send("book:A", flagged, live)
	w.sync(mirror)

	near, far := subscribe(t, leader.source, all("*:*:*")), subscribe(t, mirror.source, all("*:*:*"))
	leader.send(odd, trade(2), record.Record{Body: &record.Gap{Reason: "lost", Missed: 2}}, trade(5), cancel("5"))
	leader.send("book:A", update("2=0 3=1"), stale, fullBook("4=4"), live, update("5=5"))
	leader.send("quotes:A", removed)
	leader.start("quotes:B", quote("6"))
	w.carry()
	for _, pair := range [][2]client{{near, far}, {subscribe(t, leader.source, all("*:*:*")), subscribe(t, mirror.source, all("*:*:*"))}} {
		if want, got := pair[0].raw(), pair[1].raw(); got != want {
			t.Errorf("the mirror sent\n%s\nwant\n%s", got, want)
		}
	}
}

func TestSyncFillsAHoleInTradesOrResets(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.start("trades:A", trade(1))
	w.sync(mirror)
	c := follow(t, mirror.source, all("x:trades:A"))

	mirror.cut()
	leader.send("trades:A", trade(2), trade(3))
	w.sync(mirror)
	c.expect("stale A 1", "trade A 2", "trade A 3", "live A 3")

	mirror.cut()
	leader.change(func(f *record.Feed) { f.History = 0 })
	leader.send("trades:A", trade(4), trade(5))
	w.sync(mirror)
	c.expect("stale A 3", "reset A", "trade* A 5", "live A 5")
}

func TestNewLeaderStartsEpochsAndEndsStreamsThatItLacks(t *testing.T) {
	w := newWire(t, 3)
	w.nodes[0].begin("trades:A", "trades:B")
	w.nodes[0].send("trades:A", trade(1), live)
	w.sync(w.nodes[1])
	w.sync(w.nodes[2])
	var clients []client
	for _, n := range w.nodes {
		clients = append(clients, follow(t, n.source, all("x:trades:A")), follow(t, n.source, all("x:trades:B")))
	}

	w.handOver(1)
	w.nodes[1].send("trades:A", trade(2)) // the old leader's pipeline, late
	w.nodes[0].begin("trades:A")
	w.nodes[0].send("trades:A", trade(9), live)
	w.sync(w.nodes[1])
	w.sync(w.nodes[2])
	for i := 0; i < len(clients); i += 2 {
		var got []string
		for _, m := range slices.Concat(clients[i].messages(), clients[i+1].messages()) {
			if text := strings.Replace(sketch(m), "*", "", 1); m.State != market.Waiting && text != "reset B" {
				got = append(got, text)
			}
		}
		if want := []string{"stale A 1", "reset A", "trade A 1", "live A 1", "stale B 0", "removed B 0"}; !slices.Equal(slices.Compact(got), want) {
			t.Errorf("node %d sent %q, want %q", i/2, got, want)
		}
	}
}

func TestMirrorTakesAnySymbolOfAWildcardFeed(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.feed.Wildcard = []market.Channel{market.Trades}
	leader.begin("trades:*")
	w.sync(mirror)
	c := subscribe(t, mirror.source, all("x:trades:IBM"))
	c.expect("subscribed x:trades:IBM", "waiting IBM 0")

	leader.send("trades:*", stale)
	leader.start("trades:IBM", trade(1))
	w.carry()
	c.expect("stale IBM 0", "reset IBM", "waiting IBM 0", "trade IBM 1", "live IBM 1")
}

func TestImportRefusesWhatDoesNotFollowOn(t *testing.T) {
	for journal, want := range map[string]string{
		`{"type":"trade","stream":"x:trades:A","seq":3}`:                  "is at seq 1",
		`{"type":"trade","stream":"x:trades:A","seq":1}`:                  "is at seq 1",
		`{"type":"trade","stream":"x:trades:Z","seq":1}`:                  "has had no status",
		`{"type":"trade","stream":"y:trades:A","seq":2}`:                  "not of this feed",
		`{"type":"book","stream":"x:book:A","seq":1,"bids":[],"asks":[]}`: "before a snapshot",
		`{"type":"trade","stream":"x:trades:A","se`:                       `"{\"type\"`,
	} {
		w := newWire(t, 2)
		w.nodes[0].begin("trades:A", "book:A")
		w.nodes[0].send("trades:A", trade(1), live)
		w.sync(w.nodes[1])
		if err := w.nodes[1].follow([]byte(journal)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("importing %s gave %v, want an error with %q", journal, err, want)
		}
	}
}

func TestJournalThatNobodyTakesIsBounded(t *testing.T) {
	leader := newWire(t, 1).nodes[0]
	leader.begin("trades:A")
	large := record.Record{Body: &record.Gap{Reason: strings.Repeat("x", 8<<20)}}
	leader.send("trades:A", slices.Repeat([]record.Record{large}, 9)...)
	if journal, whole := leader.journal.Take(); whole || len(journal) > 0 {
		t.Errorf("got %d objects and whole = %v, want none and false", len(journal), whole)
	}
	leader.send("trades:A", trade(1))
	if journal, whole := leader.journal.Take(); !whole || len(journal) != 1 {
		t.Errorf("then got %d objects and whole = %v, want 1 and true", len(journal), whole)
	}
}

func TestWhoeverMovesBetweenNodesHoldsTheTrueBook(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { runClusterModel(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func runClusterModel(t *testing.T, random *rand.Rand) {
	w, truth := newWire(t, 3), market.NewBook()
	send := func(events ...record.Record) { w.nodes[0].send("book:B", events...) }
	send(waiting)
	var followers []*follower
	for _, mode := range []Mode{All, All, All, Latest} {
		f := &follower{client: join(t, w.nodes[0].source, JoinOptions{}), mode: mode}
		f.reconnect(w.nodes[0].source, false)
		followers = append(followers, f)
	}

	checks := 0
	for range 800 {
		f, other := followers[random.IntN(len(followers))], 1+random.IntN(2)
		switch roll := random.IntN(100); {
		case roll < 30:
			change := update(fmt.Sprintf("%d=%d", 1+random.IntN(15), random.IntN(3)))
			truth.Apply(change.Body.(*record.Update).Bids, nil)
			send(change)
		case roll < 38:
			send(bookOf(slices.Collect(truth.Bids.All())), live)
		case roll < 40:
			send(stale)
		case roll < 41:
			w.nodes[0].hub.Interrupt("x", "lost")
		case roll < 43:
			w.nodes[random.IntN(3)].hub.Suspend("x", "down")
		case roll < 49:
			w.nodes[0].restate("book:B", bookOf(slices.Collect(truth.Bids.All())), live)
		case roll < 50:
			send(removed, waiting)
		case roll < 51:
			w.handOver(other)
			send(waiting)
		case roll < 54:
			w.nodes[other].cut()
		case roll < 64:
			if !w.nodes[other].inSync {
				w.sync(w.nodes[other])
			}
		case roll < 76:
			f.reconnect(w.nodes[random.IntN(3)].source, roll > 66)
		default:
			w.carry()
			pass(2 * DefaultInterval)
			if f.check(truth) {
				checks++
			}
		}
	}
	if checks == 0 {
		t.Error("no follower was ever live")
	}
}

func TestJournalIsRefusedAfterATurnAsLeader(t *testing.T) {
	w := newWire(t, 2)
	w.nodes[0].start("trades:A", trade(1))
	w.sync(w.nodes[1])
	w.nodes[1].lead()
	w.nodes[1].replica.Resign("resigned")
	if err := w.nodes[1].follow(nil); err == nil {
		t.Error("the journal was taken, though the streams are stale and it would not say live again")
	}
}

func TestMirrorKeepsTheProfileWhileItsFeedHasNoStream(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.start("trades:A", trade(1))
	w.sync(mirror)
	leader.send("trades:A", removed)
	leader.start("trades:B", trade(1))
	journal, whole := leader.journal.Take()
	for object := range slices.Chunk(journal, 1) {
		w.deliver(object, whole)
	}
	epoch := subscribe(t, mirror.source, all("x:trades:B")).messages()[2].Epoch
	subscribe(t, mirror.source, resuming("x:trades:B", epoch, 0)).expect("subscribed x:trades:B", "trade B 1", "live B 1")
}

func TestCancelThatAMirrorMissedReachesWhoeverHoldsTheTrade(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.start("trades:A", trade(1))
	w.sync(mirror)
	c := follow(t, mirror.source, Request{Streams: []string{"x:trades:A"}, Mode: Latest})

	mirror.cut()
	leader.send("trades:A", cancel("1"))
	w.sync(mirror)
	c.expect("stale A 1", "cancel A 2", "live A 2")
	subscribe(t, mirror.source, all("x:trades:A")).expect("subscribed x:trades:A", "live A 2")
}

func TestMirrorIsStaleBeforeRecordsThatTookOverMaxLag(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.feed.MaxLag = time.Minute
	leader.start("trades:A", trade(1))
	w.sync(mirror)
	c := follow(t, mirror.source, all("x:trades:A"))
	leader.send("trades:A", trade(2))
	journal, _ := leader.journal.Take()
	if mirror.replica.Follow(runs(lines(journal)), Timing{Delay: time.Minute + 1, Silence: time.Hour}) == nil {
		t.Error("the records were taken, want an error")
	}
	c.expect("stale A 1")
}

func TestNewMirrorHonoursAResumeFromBeforeItJoined(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.begin("trades:A", "book:A")
	leader.send("trades:A", trade(1), live, trade(2), trade(3))
	leader.send("book:A", fullBook("1=1"), live, update("2=2"), update("3=3"))
	w.ask(mirror, Question{Past: true})
	leader.send("trades:A", trade(4))
	w.carry()
	for _, name := range []string{"x:trades:A", "x:book:A"} {
		epoch := subscribe(t, leader.source, all(name)).messages()[2].Epoch
		want, got := subscribe(t, leader.source, resuming(name, epoch, 1)).raw(), subscribe(t, mirror.source, resuming(name, epoch, 1)).raw()
		if got != want || strings.Contains(got, "reset") {
			t.Errorf("the mirror sent\n%s\nwant, with no reset\n%s", got, want)
		}
	}
}

func TestStateInPagesBringsEachStreamBackInItsTurn(t *testing.T) {
	w := newWire(t, 2)
	leader, mirror := w.nodes[0], w.nodes[1]
	leader.begin("trades:A", "trades:B", "trades:C")
	leader.send("trades:A", trade(1), live)
	leader.send("trades:C", trade(1), live)
	w.sync(mirror)
	c := follow(t, mirror.source, all("x:trades:*"))
	mirror.cut()
	c.messages()

	upto := w.ask(mirror, Question{Page: 1})
	leader.send("trades:A", trade(2))
	leader.send("trades:B", removed)
	leader.send("trades:C", trade(2))
	w.carry()
	c.expect("live A 1", "trade A 2")
	for upto != "" {
		upto = w.ask(mirror, Question{Page: 1, After: upto})
	}
	c.expect("trade C 2", "live C 2", "removed B 0")
}
