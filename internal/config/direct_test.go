package config

import (
	"strings"
	"testing"
)

const directFeed = "[[feed]]\nname = 'd'\nsymbols = ['IBM']\nkey = 'k'\n"

func TestDatasetDecidesTheGateway(t *testing.T) {
	c, err := Parse("c.toml", []byte(directFeed+"venue = 'databento'\ndataset = ' xnys.pillar'"))
	must(t, err)
	equal(t, "dataset", c.Feeds[0].Dataset, "XNYS.PILLAR")
	equal(t, "url", c.Feeds[0].URLs[0], "tcp://xnys-pillar.lsg.databento.com:13000")
}

func TestMistakeInADirectFeedGetsAWayOut(t *testing.T) {
	const nasdaq = "venue = 'databento'\ndataset = 'XNAS.ITCH'\n"
	for keys, want := range map[string]string{
		"venue = 'databento'":                       "c.toml:1: databento needs a dataset",
		"venue = 'databento'\ndataset = 'XNAS|x=1'": "two words with a dot",
		"venue = 'finnhub'\ndataset = 'XNAS.ITCH'":  "c.toml:6: finnhub has no datasets",
		nasdaq + "url = 'wss://s.test'":             "write tcp://",
		nasdaq + "url = 'tcp://s.test'":             "c.toml:7: url has no port",
		"venue = 'iex'":                             "no live feed; name one, as in replay",
	} {
		if _, err := Parse("c.toml", []byte(directFeed+keys)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", keys, err, want)
		}
	}
}
