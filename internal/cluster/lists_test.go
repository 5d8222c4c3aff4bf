package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func TestListAndDemandReachEdgesAndOutlastAFailover(t *testing.T) {
	r := newRig(t, "")
	pairs := []string{"BTC-USDT", "ETH-EUR", "SOL-EUR"}
	for i := range 600 { // so that the list takes several messages
		pairs = append(pairs, fmt.Sprintf("C%d-BTC", i))
	}
	venue := venuetest.StartExchange(t, pairs...)
	feed := venue.Feed("symbols = ['*-USDT']\non_demand = true\nchannels = ['trades']")
	owner := r.node("a", feed)
	r.await(owner, "x owner a true")
	standby, edge := r.node("b", feed), r.node("e", "")
	for _, d := range []*daemontest.Daemon{standby, edge} {
		var listed []instrument.Entry
		testkit.Eventually(t, "the node has the list", func() bool { return d.Call("GET /market/v1/instruments?feed=x", nil) == http.StatusOK })
		if d.Call("GET /market/v1/instruments?feed=x", &listed); len(listed) != len(pairs) || listed[0].TickSize.String() != "0.01" {
			t.Fatalf("the node lists %d instruments, the first %+v; want %d, with a tick of 0.01", len(listed), listed[0], len(pairs))
		}
	}
	if lists, _ := venue.Requests(); lists != 1 {
		t.Errorf("the list was fetched %d times, want once, by the owner", lists)
	}
	if got := edge.Subscribe("x:trades:ETH-EUT").Expect("rejected")[0].Reason; !strings.HasSuffix(got, "did you mean ETH-EUR?") {
		t.Errorf("a typo is rejected with %q, want ETH-EUR suggested", got)
	}
	if got := edge.Subscribe("x:trades:etheur").Expect("rejected")[0].Reason; !strings.HasSuffix(got, "did you mean ETH-EUR?") {
		t.Errorf("the venue's own spelling is rejected with %q, want ETH-EUR suggested", got)
	}
	matched, demanded := edge.Subscribe("x:trades:BTC-*"), edge.Subscribe("x:trades:eth/eur")
	matched.Until("live")
	demanded.Until("live")

	venue.AnswerList(http.StatusInternalServerError, "")
	r.must(owner.Stop())
	for _, s := range []*daemontest.Subscriber{matched, demanded} {
		if got := daemontest.Words(s.Until("live")); strings.Contains(got, "removed") || strings.Contains(got, "rejected") {
			t.Errorf("across the failover a subscriber got %s, want its stream kept", got)
		}
	}
	edge.Subscribe("x:trades:SOL-EUR").Until("live")
}

func TestFeedWithNoSymbolYetCanBeAskedFromAnEdge(t *testing.T) {
	r := newRig(t, "")
	r.await(r.node("a", "[[feed]]\nname = 'x'\nvenue = 'sim'\non_demand = true\n"), "x owner a true")
	edge := r.node("e", "")
	r.await(edge, "x edge a true")
	edge.Subscribe("x:quotes:DOGE-EUR").Until("live")
}
