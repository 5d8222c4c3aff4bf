package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestCandlesTakeIntervalsAsPeopleWriteThem(t *testing.T) {
	for settings, want := range map[string]string{
		`candles = ["1H", " 60s", "1m", "24h", "90s"]`: "[s:trades:A-B s:quotes:A-B s:candles-1m:A-B s:candles-90s:A-B s:candles-1h:A-B s:candles-1d:A-B]",
		`candles = []`:                            "[s:trades:A-B s:quotes:A-B]",
		`candles = ["7m"]`:                        `"7m" is no candle interval; write one that divides a day`,
		`candles = ["1w"]`:                        `"1w" is no candle interval`,
		`candles = ["0s"]`:                        `"0s" is no candle interval`,
		`candles = ["1M"]`:                        "may mean months",
		`channels = ["candles-1m"]`:               `as in candles = ["1m"]`,
		"channels = ['quotes']\ncandles = ['1m']": `add "trades" to channels`,
	} {
		c, err := Parse("config.toml", []byte("[[feed]]\nname = 's'\nvenue = 'sim'\nsymbols = ['A-B']\n"+settings))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(c.Feeds[0].Streams())
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", settings, got, want)
		}
	}
}
