package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/market"
)

func decodeAll(t *testing.T, args ...string) (messages []market.Message, output, warnings string) {
	t.Helper()
	command := exec.Command(program(t), append([]string{"decode"}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	text, err := command.Output()
	if err != nil {
		t.Fatalf("tickd decode: %v: %s", err, &stderr)
	}
	for line := range bytes.Lines(text) {
		messages = append(messages, market.Message{})
		must(t, json.Unmarshal(line, &messages[len(messages)-1]))
	}
	return messages, string(text), stderr.String()
}

// data returns the objects that have a seq of their own, without it.
func data(messages []market.Message) (objects []string) {
	for _, m := range messages {
		if m.Seq != 0 && m.Type != "status" {
			m.Seq = 0
			text, _ := json.Marshal(m)
			objects = append(objects, string(text))
		}
	}
	return objects
}

func sameData(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%s has %d objects, want %d; they part at\n got: %.300q\nwant: %.300q", what, len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}

func readToTheEnd(s *daemontest.Subscriber) (messages []market.Message) {
	for m, err := s.Read(); err == nil; m, err = s.Read() {
		messages = append(messages, m)
	}
	return messages
}

func TestReplayOfARecordingGivesWhatSubscribersSaw(t *testing.T) {
	t.Parallel()
	folder, a, b := t.TempDir(), binance(t), binance(t)
	record := fmt.Sprintf("record = %q", folder)
	d := daemontest.Start(t, feedOn(a, "a", record, "lines = 2")+feedOn(b, "b", record, `channels = ["quotes"]`))
	first, second, quotes := accept(a), accept(a), accept(b)
	s := d.Subscribe("*:*:*")
	first.Send(append(trades(1, 3), "junk\xff")...)
	second.Send(trades(1, 2, 3)...)
	seen := s.Until("t3")
	quotes.Send(venuetest.BinanceQuote("BTCUSDT", 1, "100", "1", "101", "1"))
	seen = append(seen, s.Until("q100")...)
	a.Refuse(http.StatusBadGateway, nil) // or one line may be back before the other's loss is seen
	first.Drop()
	second.Drop()
	seen = append(seen, s.Until("stale")...)
	a.Admit()
	accept(a).Send(trades(9)...)
	seen = append(seen, s.Until("t9")...)
	go func() { _ = d.Stop() }() // checked when the test ends
	seen = append(seen, readToTheEnd(s)...)
	must(t, d.Stop())

	decoded, output, _ := decodeAll(t, folder)
	sameData(t, "decode", data(decoded), data(seen))
	_, again, _ := decodeAll(t, filepath.Join(folder, "b"), filepath.Join(folder, "a"))
	equal(t, "output with the feeds named in another order", again, output)
	selected, _, _ := decodeAll(t, folder, "--channels", "quotes", "--symbols", "btc/usdt")
	equal(t, "selected objects", len(data(selected)), 1)

	replay := daemontest.Start(t, fmt.Sprintf("[[feed]]\nname = 'a'\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nchannels = ['trades']\nspeed = 100\nreplay = %q\n", filepath.Join(folder, "a")))
	ofA := slices.DeleteFunc(seen, func(m market.Message) bool { return !strings.HasPrefix(m.Stream, "a:") })
	sameData(t, "replay", data(replay.Subscribe("a:*:*").Until("ended")), data(ofA))
}

// Starting the recording by a reload makes a file that begins in the middle of each capture.
func TestEachFileMadeFromRecordedTrafficReplaysOnItsOwn(t *testing.T) {
	eachRecording(t, func(t *testing.T, r capturedFeed) {
		v, symbols, frames := venuetest.Start(t), strings.Split(r.Symbols, ","), framesOf(t, r.Path)
		frames = frames[:min(len(frames), 1000)]
		release := serveReplies(v, symbols)
		feed, folder := r.feedOn(v), t.TempDir()
		d := daemontest.Exec(t, program(t), feed)
		conn, s := accept(v), d.Subscribe("x:*:*")
		play := func(frames []frame.Frame) []market.Message {
			sent := feedStatus(t, d, "x").Frames
			for _, f := range frames {
				if f.Kind == frame.Reply {
					release(f)
				} else if conn.Send(string(f.Data)) {
					sent++
				}
			}
			testkit.Eventually(t, "every frame has been checked", func() bool { return feedStatus(t, d, "x").Frames >= sent })
			return caughtUp(s)
		}
		seen := play(frames[:len(frames)/2])
		d.Save(feed + fmt.Sprintf("record = %q\n", folder))
		d.Call("POST /v1/reload", nil)
		seen = append(seen, play(frames[len(frames)/2:])...)
		go func() { _ = d.Stop() }() // checked below
		seen = append(seen, readToTheEnd(s)...)
		must(t, d.Stop())

		replayed, _, _ := decodeAll(t, folder)
		live, again := newHoldings(), newHoldings()
		for _, m := range seen {
			live.take(m)
		}
		for _, m := range replayed {
			again.take(m)
		}
		for _, symbol := range symbols {
			whole := func(h *holdings) string {
				return fmt.Sprint(slices.Collect(h.of(symbol).book.Bids.All()), slices.Collect(h.of(symbol).book.Asks.All()))
			}
			equal(t, "the replayed book of "+symbol+" is the live one", whole(again) == whole(live), true)
		}
		files, err := recording.List(filepath.Join(folder, "x"))
		must(t, err)
		header, err := recording.HeaderOf(files[0])
		must(t, err)
		// Books and quotes start with the checkpoint's value, which is older.
		isOlder := func(m market.Message) bool { return !m.Received.IsZero() && m.Received.UnixNano() < header.Time }
		want := data(slices.DeleteFunc(seen, isOlder))
		sameData(t, "the replay", data(slices.DeleteFunc(replayed, isOlder)), want)
		equal(t, "there is data to compare", len(want) > 0, true)
	})
}

func TestRecordingSurvivesAKill(t *testing.T) {
	t.Parallel()
	folder, v := t.TempDir(), binance(t)
	config := feedOn(v, "x", fmt.Sprintf("record = %q", folder))
	d := daemontest.Exec(t, program(t), config)
	accept(v).Send(trades(1, 2)...)
	testkit.Eventually(t, "the trades are on disk", func() bool {
		output, _ := exec.Command(program(t), "decode", folder).Output()
		return bytes.Contains(output, []byte(`"id":"2"`))
	})
	must(t, d.Process.Kill())

	d = daemontest.Exec(t, program(t), config)
	conn, s := accept(v), d.Subscribe("x:*:*")
	conn.Send(trades(5)...)
	s.Until("t5")
	s.Socket.Close()
	must(t, d.Stop())
	must(t, os.WriteFile(filepath.Join(folder, "x", "2999-01-01T00-00-00.000000000Z.jsonl.gz"), nil, 0o600))

	messages, _, warnings := decodeAll(t, folder)
	messages = slices.DeleteFunc(messages, func(m market.Message) bool { return m.State == market.Waiting })
	equal(t, "decoded", daemontest.Words(messages), "t1 live t2 stale gap(2) t5 live stale ended")
	equal(t, "warnings of a file cut short", strings.Count(warnings, "cut short"), 2)
}

func TestReplayRemovesAStreamThatLeftTheRecordingAndCanStartOver(t *testing.T) {
	t.Parallel()
	folder, v := t.TempDir(), binance(t)
	feed := func(rest string) string {
		return "[[feed]]\nname = 'x'\nvenue = 'binance'\nchannels = ['trades']\n" + rest
	}
	live := fmt.Sprintf("url = %q\nrest_url = %q\nrecord = %q\n", v.URL(), v.RESTURL(), folder)
	d := daemontest.Start(t, feed("symbols = ['BTC-USDT', 'ETH-USDT']\n"+live))
	conn, s := accept(v), d.Subscribe("x:trades:BTC-USDT")
	conn.Send(trades(1, 2)...)
	s.Until("t2")
	d.Save(feed("symbols = ['ETH-USDT']\n" + live))
	s.Until("removed")
	s.Socket.Close()
	must(t, d.Stop())

	replayAt := func(speed int) string {
		return feed(fmt.Sprintf("symbols = ['BTC-USDT', 'ETH-USDT']\nspeed = %d\nreplay = %q\n", speed, filepath.Join(folder, "x")))
	}
	replay := daemontest.Start(t, replayAt(100))
	s = replay.Subscribe("x:trades:*")
	play := func() string {
		s.Until("t1")
		return daemontest.Words(slices.DeleteFunc(s.Until("ended"), func(m market.Message) bool { return m.Stream != "x:trades:BTC-USDT" }))
	}
	equal(t, "the replay", play(), "live t2 removed")
	replay.Save(replayAt(200))
	equal(t, "the second play", play(), "live t2 removed")
}

func TestNoCredentialIsRecorded(t *testing.T) {
	t.Parallel()
	folder, v := t.TempDir(), binance(t)
	d := daemontest.Start(t, fmt.Sprintf("[[feed]]\nname = 'x'\nvenue = 'binance'\nsymbols = ['BTC-USDT']\nurl = %q\nrest_url = %q\nrecord = %q\n",
		v.URL()+"?key=hunter2&token=hunter3", v.RESTURL(), folder))
	conn, s := accept(v), d.Subscribe("x:trades:*")
	conn.Send(append([]string{`{"note":"hunter2"}`, "bad token hunter3"}, trades(1)...)...)
	s.Until("t1")
	s.Socket.Close()
	must(t, d.Stop())

	files, err := recording.List(filepath.Join(folder, "x"))
	must(t, err)
	zipped, err := os.ReadFile(files[0])
	must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	text, err := io.ReadAll(plain)
	must(t, err)
	equal(t, "secrets in the file", bytes.Count(text, []byte("hunter")), 0)
	equal(t, "hidden ones", bytes.Count(text, []byte("[hidden]")), 2)
}
