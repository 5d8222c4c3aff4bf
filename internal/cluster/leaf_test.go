package cluster_test

import (
	"fmt"
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestLoneLeafNodeKeepsTheLeasesInOneReplica(t *testing.T) {
	r := newRig(t, fmt.Sprintf("leafnodes {remotes: [{url: 'nats://%s'}]}", daemontest.FreeAddress(t)))
	if r.peer().ConnectedClusterName() == "" {
		t.Fatal("the leaf node gives no cluster's name")
	}
	r.await(daemontest.StartUnready(t, joining(r.server.Address, "a")+r.feed), "x owner a true")
}
