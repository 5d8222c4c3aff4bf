package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/recording/decode"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/itch"
	"github.com/tickd/tickd/market"
)

func decodeITCH(t *testing.T, path string) (objects []market.Message) {
	t.Helper()
	var out bytes.Buffer
	if err := decode.Run(t.Context(), &out, decode.Options{Paths: []string{path}, Venue: itch.Venue, Warn: func(string) {}}); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var m market.Message
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, m)
	}
	return objects
}

func TestRecordedTrafficOfAnITCHFileWithUnknownOrders(t *testing.T) {
	path := filepath.Join(venuetest.DirectFolder(t), "itch", "simulated-2010-12-24.itch.gz")
	d := daemontest.Start(t, "[[feed]]\nname = 'itch'\nvenue = 'itch'\nsymbols = ['ALC', 'BOB', 'CHAR']\nchannels = ['trades', 'book']\nspeed = 1e6\nreplay = '"+path+"'")
	for how, objects := range map[string][]market.Message{"decode": decodeITCH(t, path), "replay": d.Subscribe("itch:*:*").Until("ended")} {
		got := map[string]any{}
		for _, m := range objects {
			if count, _ := got[m.Stream].(int); m.Type == "trade" {
				got[m.Stream] = count + 1
			} else if strings.HasPrefix(m.Stream, "itch:book:") && m.Type == "status" && m.State != market.Ended {
				got[m.Stream] = m.State
			}
		}
		want := map[string]any{
			"itch:trades:ALC": 1911, "itch:trades:BOB": 1794, "itch:trades:CHAR": 1475,
			"itch:book:ALC": market.Stale, "itch:book:BOB": market.Stale, "itch:book:CHAR": market.Stale,
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s gave %v, want %v", how, got, want)
		}
	}
}

func TestRecordedTrafficOfNasdaqsOwnPackets(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(venuetest.DirectFolder(t), "itch", "packets", "*.pcap"))
	var said []string
	for _, path := range paths {
		for _, m := range decodeITCH(t, path) {
			switch {
			case m.Type == "book", m.Type == "quote":
				t.Errorf("%s gave %+v, want no book from a start in mid-day", path, m)
			case m.Type == "trade":
				said = append(said, fmt.Sprint(m.Stream, " ", m.Size, "@", m.Price, m.Conditions, " ", m.Time.Format(time.RFC3339Nano)))
			case m.State == market.Halted:
				said = append(said, m.Stream+" "+m.Reason)
			}
		}
	}
	all := strings.Join(said, "\n")
	for _, want := range []string{
		"itch:trades:GOOGL 100@128.46 [] 2023-08-22T13:30:00.000684713Z", "itch:trades:IBTG 5379@22.48 [O] 2023-08-22T13:30:00.001163323Z", "itch:book:ZXZZT trading is paused: LUDP",
	} {
		if !strings.Contains(all, want) || strings.Contains(all, "BAC-Q") {
			t.Errorf("got\n%s\nwant %q, and no trade for BAC-Q's auction of no shares", all, want)
		}
	}
}
