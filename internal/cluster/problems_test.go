package cluster_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestEveryNodeKnowsOfAMissingStandbyAndOfTheOwnersOutage(t *testing.T) {
	r := newRig(t, "")
	r.feed += "channels = ['trades']\ntimeout = '5m'\nbreaker = {failures = 1, open_for = '1h', probation = '1h'}\n"
	owner := r.node("a", r.feed)
	conn := r.accept()
	sell(conn, 1)
	edge := r.node("e", "")
	owner.AwaitProblems("no_standby")
	edge.AwaitProblems("no_standby")
	standby := r.node("b", r.feed)
	for _, node := range []*daemontest.Daemon{owner, edge, standby} {
		node.AwaitProblems("")
	}

	steer(t, standby, "stop", "cluster/follower") // without which it takes no lease
	owner.AwaitProblems("no_standby")
	steer(t, standby, "start", "cluster/follower")
	owner.AwaitProblems("")

	r.venue.Refuse(http.StatusServiceUnavailable, nil)
	conn.Drop()
	owner.AwaitProblems("feed_down")
	testkit.Eventually(t, "the standby knows when its owner dials next", func() bool {
		p := standby.AwaitProblems("owner_feed_down")[0]
		return strings.Contains(p.Message, "its owner, a,") && time.Until(p.NextAttempt) > 50*time.Minute
	})
	r.must(standby.Stop())
	edge.AwaitProblems("owner_feed_down no_standby")
}

func TestEdgeSaysThatItKnowsNoFeedOrHasLostNATS(t *testing.T) {
	r := newRig(t, "")
	edge := daemontest.StartUnready(t, joining(r.server.Address, "e"))
	picky := daemontest.StartUnready(t, joining(r.server.Address, "p")+"follow = ['y']\n")
	edge.AwaitProblems("no_feeds")
	picky.AwaitProblems("feed_unheard")
	r.server.Kill()
	testkit.Eventually(t, "the edge says when it dials NATS next", func() bool { return !edge.AwaitProblems("nats_down")[0].NextAttempt.IsZero() })
}
