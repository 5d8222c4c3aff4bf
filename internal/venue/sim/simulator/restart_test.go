package simulator_test

import (
	"testing"

	"github.com/tickd/tickd/internal/testkit/daemontest"
)

func TestRestartedFeedIsLiveAgainAfterAGapOfUnknownSize(t *testing.T) {
	d := daemontest.Start(t, "[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USD']\n"+
		"channels = ['trades', 'quotes', 'book']\nsim = {rate = 200}\n")
	trades, quotes, book := d.Subscribe("sim:trades:*"), d.Dial("streams=sim:quotes:*"), d.Dial("streams=sim:book:*")
	for range 2 {
		for range 20 { // so that there are ids to repeat
			trades.Next()
		}
		d.Call("POST /v1/tree/stop?path=feeds/sim", nil)
		trades.Until("stale")
		quotes.Until("stale")
		book.Until("stale")

		d.Call("POST /v1/tree/start?path=feeds/sim", nil)
		quotes.Until("live")
		book.Until("live")
		var gaps, missed int
		for _, m := range trades.Until("live") {
			if m.Type == "gap" {
				gaps, missed = gaps+1, missed+int(m.Missed)
			}
		}
		if gaps != 1 || missed != 0 {
			t.Errorf("got %d gaps with %d trades missed, want one with no count", gaps, missed)
		}
	}
}
