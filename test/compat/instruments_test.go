package compat

import (
	"testing"

	"github.com/tickd/tickd/internal/testkit/venuetest"
)

func TestOlderEdgeServesWhatAListAndDemandHaveStarted(t *testing.T) {
	lastRelease(t, func(t *testing.T, release version) {
		venue, cluster := venuetest.StartExchange(t, "BTC-USDT", "ETH-EUR"), clusterTable(t)
		today.start(t, cluster+venue.Feed("symbols = ['*-USDT']\non_demand = true\nchannels = ['trades']")).Subscribe("x:trades:BTC-*").Until("live")
		older := release.start(t, cluster)
		older.Subscribe("x:*:BTC-USDT").Until("live")
		waiting := older.Subscribe("x:*:ETH-EUR")
		today.start(t, cluster).Subscribe("x:trades:ETH-EUR").Until("live")
		waiting.Until("live")

		var status struct {
			LastError string `json:"last_error"`
		}
		if older.Call("GET /v1/cluster", &status); status.LastError != "" {
			t.Errorf("the older edge reports %q, want no error", status.LastError)
		}
	})
}
