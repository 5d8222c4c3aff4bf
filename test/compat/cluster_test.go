package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/natstest"
)

// clusterTable starts NATS, and returns what a node needs to join it.
func clusterTable(t *testing.T) string {
	return fmt.Sprintf("[cluster]\nnats = 'nats://%s'\ndrain = '200ms'\n", natstest.Start(t, 1, "")[0].Address)
}

// lastRelease runs a test on the only release that a node must work beside.
func lastRelease(t *testing.T, test func(t *testing.T, release version)) {
	eachRelease(t, func(t *testing.T, release version) {
		if release.name == releases[len(releases)-1] {
			test(t, release)
		}
	})
}

func TestEdgeServesWhatAnOwnerOfAnotherVersionDoes(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		for _, pair := range [][2]version{{release, today}, {today, release}} {
			t.Run(pair[0].name+" owns", func(t *testing.T) {
				venue, cluster := startVenue(t), clusterTable(t)
				atOwner := follow(t, venue, pair[0].start(t, cluster+venue.feed()).Public)
				atOwner.catchUp() // so that the edge must be sent a book, and not only its changes
				atEdge := follow(t, venue, pair[1].start(t, cluster).Public)
				atEdge.catchUp()
				atEdge.sitOutAnOutage()
				atOwner.catchUp()

				streams := map[string]bool{}
				for key, got := range atEdge.objects {
					stream, _, _ := strings.Cut(key, " ")
					if streams[stream] = true; got != atOwner.objects[key] {
						t.Fatalf("%s is\n%s at the edge, and\n%s at the owner", key, got, atOwner.objects[key])
					}
				}
				if len(streams) != 3 {
					t.Errorf("compared objects of %v, want all three streams", streams)
				}
			})
		}
	})
}

func TestRollingUpgradeKeepsThePromise(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		venue, cluster := startVenue(t), clusterTable(t)
		owner := release.start(t, cluster+venue.feed())
		follow(t, venue, owner.Public).catchUp()
		standby := release.start(t, cluster+venue.feed())
		addresses := []string{daemontest.FreeAddress(t), daemontest.FreeAddress(t)}
		edgeConfig := func(i int) string { return fmt.Sprintf("[server]\nlisten = %q\n%s", addresses[i], cluster) }
		edges := []*daemontest.Daemon{release.start(t, edgeConfig(0)), release.start(t, edgeConfig(1))}
		f := follow(t, venue, addresses...)
		f.catchUp()

		upgrade := func(node *daemontest.Daemon, config string) {
			t.Helper()
			must(t, node.Stop())
			f.catchUp()
			today.start(t, config)
			f.catchUp()
		}
		f.losses = 0
		upgrade(edges[0], edgeConfig(0))
		upgrade(edges[1], edgeConfig(1))
		upgrade(standby, cluster+venue.feed())
		if f.losses > 0 || venue.Dials() != 1 {
			t.Errorf("before the owner's turn, trades were lost %d times and the venue dialled %d; want 0 and 1", f.losses, venue.Dials())
		}
		upgrade(owner, cluster+venue.feed())
		if got := venue.Dials(); got != 2 {
			t.Errorf("the venue was dialled %d times, want 2, as the feed moves once", got)
		}
	})
}

func TestStandbyOfTheLastReleaseCountsUntilItIsGone(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		venue, cluster := startVenue(t), clusterTable(t)
		owner := today.start(t, cluster+venue.feed())
		owner.AwaitProblems("no_standby")
		standby := release.start(t, cluster+venue.feed())
		owner.AwaitProblems("")
		must(t, standby.Stop())
		owner.AwaitProblems("no_standby")
	})
}

func TestOwnerHandsOverToTheLastReleaseInItsWay(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		venue, cluster := startVenue(t), clusterTable(t)
		owner := today.start(t, cluster+venue.feed())
		follow(t, venue, owner.Public).catchUp()
		f := follow(t, venue, release.start(t, cluster+venue.feed()).Public)
		f.catchUp()
		f.losses = 0
		must(t, owner.Stop())
		if f.catchUp(); f.losses == 0 || venue.Dials() != 2 {
			t.Errorf("the client was told of %d losses, and the venue dialled %d times; want a reset, and 2", f.losses, venue.Dials())
		}
	})
}

func TestEdgeOfTheLastReleaseLosesNoTradeInAHandover(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		venue, cluster := startVenue(t), clusterTable(t)
		owner := today.start(t, cluster+venue.feed())
		follow(t, venue, owner.Public).catchUp()
		today.start(t, cluster+venue.feed())
		f := follow(t, venue, release.start(t, cluster).Public)
		f.catchUp()
		f.losses = 0
		must(t, owner.Stop())
		if f.catchUp(); f.losses != 0 {
			t.Errorf("the client was told of %d losses, want none", f.losses)
		}
	})
}
