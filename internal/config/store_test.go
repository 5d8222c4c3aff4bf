package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickd/tickd/market"
)

func TestEmptyStoreKeepsCandlesAndFundingBesideTheFile(t *testing.T) {
	folder := t.TempDir()
	c, err := Parse(filepath.Join(folder, "config.toml"), []byte("[store]"))
	if err != nil || c.Store.Path != filepath.Join(folder, "data") || c.Store.Keep != 30*day {
		t.Fatalf("the config is %+v (%v), want a store in data for 30 days", c, err)
	}
	for channel, want := range map[market.Channel]bool{"candles-1m": true, market.Funding: true, market.Trades: false} {
		if got := c.Store.Streams.Holds(market.Stream{Feed: "x", Channel: channel, Symbol: "A"}); got != want {
			t.Errorf("it takes %s = %v, want %v", channel, got, want)
		}
	}
}

func TestStoreMistakesNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"keep = 30":                ":2: keep is 30, with no unit",
		"keep = '10GiB'":           ":2: keep is \"10GiB\"; write an age",
		"keep = '0s'":              ":2: keep is",
		"path = ''":                ":2: path is empty",
		"streams = []":             ":2: streams is empty",
		"streams = ['x:Book:*']":   "the store takes no books",
		"streams = ['x:candle:*']": "names no channel",
		"streams = ['trades']":     "is not a stream",
		"retention = '1d'":         "keep",
	} {
		if _, err := Parse("config.toml", []byte("[store]\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", text, err, want)
		}
	}
}
