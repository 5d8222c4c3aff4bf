package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
)

// manyFeeds returns the tables of feeds f0 to f199, on a venue that is down.
// Feeds start one after another, so a test of this many must not share its process with a busy one.
func manyFeeds(t *testing.T) string {
	v := venuetest.Start(t)
	v.Down()
	var text strings.Builder
	for i := range 200 {
		text.WriteString(feedOn(v, fmt.Sprint("f", i), `backoff = {min = "1m", max = "1m"}`))
	}
	return text.String()
}

func TestClientThatConnectsAsThePortOpensFindsEveryStream(t *testing.T) {
	d := daemontest.StartUnready(t, manyFeeds(t))
	d.Subscribe("f199:trades:BTC-USDT", "f0:trades:BTC-USDT")
	before, _, _ := strings.Cut(d.Log(), `"feed":`)
	equal(t, "listeners open before any feed has logged", strings.Count(before, `"listener":`), 2)
}

func TestReloadReturnsOnceTheNewStreamsExist(t *testing.T) {
	d := daemontest.Start(t, "[server]\nwatch_config = false\n"+feedOn(binance(t), "x"))
	d.Save(manyFeeds(t))
	equal(t, "reload", d.Call("POST /v1/reload", nil), http.StatusOK)
	d.Subscribe("f199:trades:BTC-USDT", "f0:trades:BTC-USDT")
}

// If each feed waited a second for the pipeline, the call would outlast the test's patience.
func TestFeedsStartWithoutWaitingForThePipeline(t *testing.T) {
	d := daemontest.Start(t, "[server]\nwatch_config = false\n"+feedOn(binance(t), "x"))
	equal(t, "stop", d.Call("POST /v1/tree/stop?path=pipeline", nil), http.StatusOK)
	d.Save(manyFeeds(t))
	var changes admin.Changes
	d.Call("POST /v1/reload", &changes)
	equal(t, "feeds added", len(changes.Added), 200)
}
