package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/venue"
)

const (
	itchFeed = "[[feed]]\nname = 'n'\nvenue = 'itch'\nsymbols = ['aapl']\n"
	twoLines = "url = ['udp://233.252.0.1:26400', 'UDP://233.252.0.2:26400']\n"
)

func TestUDPURLsAreLinesAndNoFallbacks(t *testing.T) {
	c, err := Parse("config.toml", []byte(itchFeed+twoLines+"retransmit_url = 'udp://a:1/'\nsnapshot_url = 'tcp://b:2'\ninterface = 'eth1'"))
	if err != nil {
		t.Fatal(err)
	}
	want := venue.Servers{OtherLines: []string{"udp://233.252.0.2:26400"}, Retransmit: "udp://a:1", Snapshot: "tcp://b:2", Interface: "eth1"}
	if got := c.Feeds[0]; len(got.URLs) != 1 || !reflect.DeepEqual(got.Servers, want) {
		t.Errorf("got %v and %+v, want one URL and %+v", got.URLs, got.Servers, want)
	}
}

func TestITCHMistakesSayWhatWouldWork(t *testing.T) {
	for text, want := range map[string]string{
		itchFeed:                    "itch has no default url",
		itchFeed + "url = 'ws://a'": ":5: url starts with ws://",
		itchFeed + "url = ['udp://a:1', 'tcp://a:2']":                     ":5: url has both",
		itchFeed + "url = ['udp://a:1', 'udp://a:1']":                     ":5: url lists a line twice",
		itchFeed + "url = 'tcp://a:1'\nretransmit_url = 'udp://a:2'":      ":6: retransmit_url is for udp://",
		itchFeed + twoLines + "lines = 2":                                 ":6: lines is above 1",
		itchFeed + twoLines + "snapshot_url = 'udp://a:1'":                ":6: snapshot_url starts with udp://",
		itchFeed + twoLines + "retransmit_url = 'udp://a'":                ":6: retransmit_url has no port",
		itchFeed + twoLines + "secret = 'hunter2hunter2'":                 ":6: secret does not fit the login at itch; it takes up to 10",
		strings.Replace(itchFeed, "itch", "finnhub", 1) + "interface='a'": ":5: finnhub has no interface",
	} {
		_, err := Parse("config.toml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngave %v, want an error with %q", text, err, want)
		}
	}
}
