package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
)

// nodeSilence is how long a node waits for an owner, whatever the feed's max_lag.
const nodeSilence = 2 * time.Second

// A fleet is NATS servers, nodes that name every feed, and some edges, each a process.
type fleet struct {
	*World
	t       *testing.T
	program string
	servers []*natstest.Server
	// nodes begin with the feedNodes.
	nodes, feedNodes []*member
}

// A member keeps its public address when it is started again.
type member struct {
	*daemontest.Daemon
	config string
	killed bool
	// paths lead to each of the servers.
	paths []*natstest.Relay
}

var twoAndTwo = []string{"a", "b", "edge-1", "edge-2"}

func newFleet(t *testing.T, servers int, names []string, feeds ...Feed) *fleet {
	f := &fleet{t: t, program: subject().program(t), servers: natstest.Start(t, servers, ""), World: New(t, seed(), feeds...)}
	f.CompareClients()
	for _, name := range names {
		m := new(member)
		var urls []string
		for _, server := range f.servers {
			path := server.Relay(t)
			m.paths, urls = append(m.paths, path), append(urls, "nats://"+path.Address)
		}
		m.config = fmt.Sprintf("[server]\nlisten = %q\n[cluster]\nnode = %q\nnats = %q\ndrain = '300ms'\n", daemontest.FreeAddress(t), name, strings.Join(urls, ","))
		if !strings.HasPrefix(name, "edge") {
			for _, v := range f.venues {
				m.config += v.Config()
			}
			f.feedNodes = append(f.feedNodes, m)
		}
		f.start(m)
		f.nodes = append(f.nodes, m)
	}
	return f
}

// addClients starts one in mode all at each node, which moves on to the others.
func (f *fleet) addClients() (addresses []string) {
	for _, m := range f.nodes {
		addresses = append(addresses, m.Public)
	}
	for i := range addresses {
		f.AddClient(All, slices.Concat(addresses[i:], addresses[:i])...)
	}
	return addresses
}

func (f *fleet) start(m *member) {
	m.Daemon, m.killed = daemontest.Exec(f.t, f.program, m.config), false
	f.t.Cleanup(m.kill) // so that it does not wait to hand over
}

func (m *member) kill() {
	_ = m.Process.Kill() // it may have ended
	m.killed = true
}

// owner returns the node that runs the first feed.
func (f *fleet) owner() (found *member) {
	testkit.Eventually(f.t, "a node owns the feed", func() bool {
		for _, found = range f.feedNodes {
			if found.firstFeed().Role == cluster.Owner {
				return true
			}
		}
		return false
	})
	return found
}

func (f *fleet) standby() *member { return f.nodes[1-slices.Index(f.nodes, f.owner())] }

// leaseServer returns the server that leads the bucket of leases, or one that does not.
func (f *fleet) leaseServer(leads bool) *natstest.Server {
	leader := -1
	testkit.Eventually(f.t, "the leases have a leader", func() bool {
		leader = slices.IndexFunc(f.servers, (*natstest.Server).LeadsAStream)
		return leader >= 0
	})
	if leads {
		return f.servers[leader]
	}
	return f.servers[(leader+1)%len(f.servers)]
}

// A blow is aimed first, so that it can be timed. The cluster must recover before it is mended.
type blow struct {
	name string
	aim  func(*fleet) (strike, mend func())
}

var blows = []blow{
	{"kill -9 of the owner", func(f *fleet) (strike, mend func()) { return f.killing(f.owner()) }},
	{"kill -9 of an edge", func(f *fleet) (strike, mend func()) { return f.killing(f.nodes[2]) }},
	{"SIGINT to the owner", func(f *fleet) (strike, mend func()) {
		m := f.owner()
		return func() { must(f.t, m.Stop()) }, func() { f.start(m) }
	}},
	{"kill -9 of the NATS server that leads the leases", func(f *fleet) (strike, mend func()) {
		return killingServer(f.leaseServer(true))
	}},
	{"kill -9 and restart of all of NATS", func(f *fleet) (strike, mend func()) {
		toAll := func(do func(*natstest.Server)) {
			for _, server := range f.servers {
				do(server)
			}
		}
		return func() {
			toAll((*natstest.Server).Kill)
			toAll((*natstest.Server).Restart)
		}, func() { toAll((*natstest.Server).AwaitHealth) }
	}},
}

// pauses are left to the long run. The owner's outlasts its lease.
var pauses = []blow{
	{"SIGSTOP of the owner for 8 s", func(f *fleet) (strike, mend func()) { return f.pausing(f.owner(), 8*time.Second) }},
	{"SIGSTOP of the owner for 4 s", func(f *fleet) (strike, mend func()) { return f.pausing(f.owner(), 4*time.Second) }},
	{"SIGSTOP of an edge for 4 s", func(f *fleet) (strike, mend func()) { return f.pausing(f.nodes[2], 4*time.Second) }},
}

// cuts are left to the long run too. Each takes one node off the network, in one direction or both.
func cuts() (all []blow) {
	nodes := map[string]func(*fleet) *member{"the owner": (*fleet).owner, "the standby": (*fleet).standby, "an edge": func(f *fleet) *member { return f.nodes[2] }}
	directions := map[string][]natstest.Way{"to and from": nil, "from": {natstest.ToServer}, "to": {natstest.ToNode}}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		for _, direction := range slices.Sorted(maps.Keys(directions)) {
			all = append(all, blow{"a cut of all " + direction + " " + node, func(f *fleet) (strike, mend func()) {
				m := nodes[node](f)
				return func() {
					for _, path := range m.paths {
						defer path.Stall(directions[direction]...)()
					}
					f.watchOwners(time.Duration(1000+f.dice.IntN(6000)) * time.Millisecond)
				}, func() {}
			}})
		}
	}
	return all
}

// watchOwners fails if the first feed has two owners. The nodes are asked in turn, so one must say so on
// both sides of the other.
func (f *fleet) watchOwners(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); must(f.t, f.Wait(20*time.Millisecond)) {
		before, other, after := f.nodes[0].firstFeed(), f.nodes[1].firstFeed(), f.nodes[0].firstFeed()
		if before.Role == cluster.Owner && other.Role == cluster.Owner && after.Role == cluster.Owner && before.Terms == after.Terms {
			f.t.Fatalf("the feed has two owners: %+v and %+v", before, other)
		}
	}
}

func (m *member) feeds() []cluster.FeedStatus {
	var status cluster.Status
	m.Call("GET /v1/cluster", &status)
	return status.Feeds
}

func (m *member) firstFeed() cluster.FeedStatus { return m.feeds()[0] }

func (m *member) isInSync() bool {
	return !slices.ContainsFunc(m.feeds(), func(feed cluster.FeedStatus) bool { return !feed.InSync })
}

func (f *fleet) pausing(m *member, span time.Duration) (strike, mend func()) {
	return func() {
		defer m.Pause()()
		must(f.t, f.Wait(span))
	}, func() {}
}

func (f *fleet) killing(m *member) (strike, mend func()) {
	return m.kill, func() { f.start(m) }
}

func killingServer(server *natstest.Server) (strike, mend func()) {
	return server.Kill, func() {
		server.Restart()
		server.AwaitHealth()
	}
}

func (f *fleet) disturbFor(span time.Duration) {
	for range span / faultEvery {
		must(f.t, f.Wait(faultEvery))
		f.Disturb()
	}
}

func TestPromiseHoldsWhileAClusterLosesItsProcesses(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3, twoAndTwo,
		Feed{Name: "binance", Dialect: Binance, Candles: true, MaxLag: nodeSilence, Settings: Brisk},
		Feed{Name: "perps", Dialect: BinanceFutures, MaxLag: nodeSilence, Settings: Brisk, Also: []channel{marks, liquidations}},
		Feed{Name: "kraken", Dialect: Kraken, MaxLag: nodeSilence, Settings: Brisk + "lines = 2"},
	)
	addresses := f.addClients()
	f.AddClient(Latest, addresses[2], addresses[1], addresses[0])
	must(t, f.Recover())

	for end := time.Now().Add(*longRun / 2); ; {
		for _, b := range sized(slices.Concat(blows, mishaps[:1]), slices.Concat(blows, mishaps, pauses, cuts())) {
			strike, mend := b.aim(f)
			f.disturbFor(400 * time.Millisecond)
			strike()
			f.Count(b.name)
			f.disturbFor(time.Second)
			if err := f.StandStill(); err != nil || f.Recover() != nil {
				t.Fatalf("after %s: %v", b.name, f.Err())
			}
			mend()
		}
		if time.Now().After(end) {
			break
		}
	}
	must(t, f.Recover())
	if seen := f.Seen(); seen["reset"] == 0 || seen["resumes asked for"] == 0 || total(seen) < 1000 {
		t.Errorf("the clients saw only:\n%s", table(seen))
	}
	t.Logf("seed %d: no breach\nfaults applied:\n%schecked:\n%s", f.seed, table(f.Faults()), table(f.Seen()))
}
