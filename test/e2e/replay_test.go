package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/market"
)

var recordedAt = time.Date(2026, 1, 5, 14, 30, 0, 0, time.UTC)

// writeRecording writes one of tickd's own into folder/name: BTC-USDT at Binance, with a message each step
// from start on. It returns the config of a feed that replays it.
func writeRecording(t *testing.T, folder, name string, start time.Time, step time.Duration, messages []string) (config string) {
	t.Helper()
	folder = filepath.Join(folder, name)
	must(t, os.MkdirAll(folder, 0o700))
	file, err := os.Create(filepath.Join(folder, "1.jsonl"))
	must(t, err)
	defer file.Close()
	v, _ := catalog.Lookup("binance")
	feed := &frame.Description{Name: name, Venue: v, Symbols: []string{"BTC-USDT"}, Channels: []market.Channel{market.Trades, market.Quotes, market.Books}}
	w, at := recording.NewWriter(file), start.UnixNano()
	must(t, w.Header(&recording.Header{Time: at, Run: name, Part: 1, Description: feed}))
	must(t, w.Frame(&frame.Frame{Kind: frame.Opened, Conn: 1, Time: at}))
	must(t, w.Frame(&frame.Frame{Kind: frame.Subscribed, Conn: 1, Time: at, Detail: &frame.Detail{Topics: feed.Topics()}}))
	for i, message := range messages {
		f := frame.Frame{Conn: 1, Time: at + int64(i)*int64(step), Data: []byte(message)}
		if strings.Contains(message, "lastUpdateId") {
			f.Detail = &frame.Detail{URL: "https://example.com/api/v3/depth?symbol=BTCUSDT&limit=5000"}
		}
		must(t, w.Frame(&f))
	}
	must(t, w.Flush())
	return fmt.Sprintf("[[feed]]\nname = %q\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nchannels = ['trades', 'quotes', 'book']\nreplay = %q\n", name, folder)
}

// busyMarket returns a book's snapshot, and then trades, quotes and updates in turn.
func busyMarket(rounds int) []string {
	messages := []string{venuetest.BinanceSnapshot(1, venuetest.Levels{{"100", "1"}, {"99", "2"}}, venuetest.Levels{{"101", "1"}})}
	for i := 1; i <= rounds; i++ {
		size := fmt.Sprint(i)
		messages = append(messages, venuetest.BinanceDepth("BTCUSDT", i+1, i+1, venuetest.Levels{{"100", size}}, nil),
			venuetest.BinanceQuote("BTCUSDT", i+1, "100", size, "101", "1"), venuetest.BinanceTradeAt(recordedAt, "BTCUSDT", i, "101", "0.5"))
	}
	return messages
}

func untilAllEnd(s *daemontest.Subscriber, streams int) (messages []market.Message) {
	for range streams {
		messages = append(messages, s.Until("ended")...)
	}
	return messages
}

func TestReplaysOnOneClockComeInTheOrderOfDecode(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	feeds := []string{
		writeRecording(t, folder, "b", recordedAt, 10*time.Millisecond, busyMarket(100)),
		writeRecording(t, folder, "a", recordedAt.Add(500*time.Millisecond), 5*time.Millisecond, busyMarket(100)),
	}
	for settings, flags := range map[string][]string{
		"speed = 1000\n": nil,
		"speed = 'max'\nreplay_from = '2026-01-05 14:30:01'\nreplay_to = 2026-01-05T15:30:02.5+01:00\n": {"--from", "2026-01-05 14:30:01", "--to", "2026-01-05 14:30:02.5"},
	} {
		d := daemontest.Start(t, feeds[0]+settings+feeds[1]+settings)
		got := data(untilAllEnd(d.Subscribe("*:*:*"), 6))
		decoded, _, _ := decodeAll(t, append(flags, folder)...)
		want := data(decoded)
		if flags != nil { // the opening values come stream by stream
			slices.Sort(got[:6])
			slices.Sort(want[:6])
			equal(t, "last values at the opening", strings.Count(strings.Join(got[:6], ""), `"snapshot":true`), 6)
		}
		equal(t, "over 300 objects", len(want) > 300, true)
		sameData(t, "the replay with "+settings, got, want)
	}
}

func TestReplayAtMaxSpeedWaitsForItsSlowestSubscriber(t *testing.T) {
	t.Parallel()
	const count = 60_000 // more than a socket holds
	capture, symbol := filepath.Join(t.TempDir(), "x.jsonl"), "IBM"
	var text strings.Builder
	for frame := range count / 100 {
		items := make([]string, 100)
		for i := range items {
			items[i] = fmt.Sprintf(`{"T":"t","S":%q,"i":%d,"x":"V","p":1,"s":1,"t":"2026-01-05T14:30:00Z"}`, symbol, frame*100+i+1)
		}
		fmt.Fprintf(&text, `{"time":%q,"data":%q}`+"\n", recordedAt.Add(time.Duration(frame)*time.Hour).Format(time.RFC3339), "["+strings.Join(items, ",")+"]")
	}
	must(t, os.WriteFile(capture, []byte(text.String()), 0o600))
	d := daemontest.Exec(t, program(t), fmt.Sprintf("[server]\nmax_backlog = '64KiB'\n[[feed]]\nname = 'x'\nvenue = 'alpaca'\nsymbols = [%q]\nchannels = ['trades']\nspeed = 'max'\nreplay = %q\n", symbol, capture))

	s := d.Subscribe("x:*:*")
	testkit.Eventually(t, "the subscriber is far past max_backlog", func() bool {
		var list []struct{ Backlog int }
		d.Call("GET /v1/subscribers", &list)
		return len(list) == 1 && list[0].Backlog > 1<<20
	})
	equal(t, "playing while the subscriber reads nothing", feedStatus(t, d, "x").Connected, true)
	must(t, s.Socket.SetReadDeadline(time.Now().Add(daemontest.Patience)))
	for got := 0; got < count; {
		_, message, err := s.Socket.ReadMessage()
		must(t, err)
		got += strings.Count(string(message), `"type":"trade"`)
	}
}
