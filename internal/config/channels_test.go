package config

import (
	"strings"
	"testing"

	"github.com/tickd/tickd/market"
)

func TestChannelThatAFeedCouldNotHaveIsRefusedWithAWayOut(t *testing.T) {
	for settings, want := range map[string]string{
		"venue = 'bybit'\nsymbols = ['BTC-USDT']\nchannels = ['funding']":                                      "v5/public/linear",
		"venue = 'deribit'\nsymbols = ['BTC-PERPETUAL']\nchannels = ['liquidations']":                          "hides them for an hour",
		"venue = 'hyperliquid'\nsymbols = ['BTC']\nchannels = ['liquidations']":                                "hyperliquid has no liquidations channel",
		"venue = 'binance-futures'\nsymbols = ['BTC-USDT']\nchannels = ['open_interest']\nurl = 'ws://a.test'": "add one, as in rest_url",
		"venue = 'binance-futures'\nsymbols = ['BTC-USDT']\nurl = 'wss://fstream.binance.com/market/stream'":   "tickd adds the paths",
		"venue = 'binance-futures'\nsymbols = ['BTC/USDT:USDT']\nchannels = ['open_interest', 'liquidations']": "write BTC-USDT",
	} {
		if _, err := parse("c.toml", []byte("[[feed]]\nname = 'a'\n"+settings), builtInVenues); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want an error with %q", settings, err, want)
		}
	}
}

func TestGenericFeedDescribesPerpetuals(t *testing.T) {
	c, err := parse("c.toml", []byte(`
		[[feed]]
		name = "a"
		venue = "generic"
		url = "wss://a.test"
		symbols = ["BTC-USD"]
		[feed.generic]
		mark = {subscribe = '["{symbol}"]', match = ["is = ticker"], symbol = "s", price = "p", index = "i"}
		funding = {with = "mark", match = ["is = ticker"], symbol = "s", rate = "r", next = "n", interval_s = "d"}
		liquidations = {match = ["is = forced"], symbol = "s", time = "t", side = "w", buy = "short", sell = "long", price = "p", size = "q"}`), builtInVenues)
	if err != nil {
		t.Fatal(err)
	}
	if f := c.Feeds[0]; len(f.Channels) != 3 || f.Venue.Carrier(market.Funding) != market.Marks {
		t.Errorf("the feed has %v, with the carriers %v; want three channels, and funding with mark", f.Channels, f.Venue.Carriers)
	}
}
