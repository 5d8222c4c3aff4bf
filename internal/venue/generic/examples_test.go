package generic_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/binance"
	"github.com/tickd/tickd/internal/venue/kraken"
	"github.com/tickd/tickd/market"
)

// examples are in the order of docs/generic.md.
var examples = []struct {
	builtIn *venue.Venue
	capture string
}{
	{binance.Venue, "binance/btcusdt-no-snapshot-2026-07-07.jsonl.gz"},
	{kraken.Venue, "kraken/eth-usd-depth10-2026-07-07.jsonl.gz"},
}

// documented returns the feed and the sample frame of the doc's example i.
func documented(t *testing.T, i int) (config.Feed, []byte) {
	t.Helper()
	doc, err := os.ReadFile("../../../docs/generic.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```json\n(.*?)```\\s*```toml\n(.*?)```").FindAllSubmatch(doc, -1)
	if len(blocks) != len(examples) {
		t.Fatalf("the doc has %d examples, want %d", len(blocks), len(examples))
	}
	c, err := config.Parse("example.toml", blocks[i][2])
	if err != nil {
		t.Fatal(err)
	}
	return c.Feeds[0], blocks[i][1]
}

// sameTrades decodes a frame with both decoders, and returns how many trades it held.
func sameTrades(t *testing.T, described, builtIn venue.Decoder, frame []byte) int {
	t.Helper()
	var lists [2]event.List
	for i, decoder := range []venue.Decoder{described, builtIn} {
		if err := decoder.Decode(&lists[i], frame, ""); err != nil {
			t.Fatalf("Decode(%s): %v", frame, err)
		}
		lists[i].Events = slices.DeleteFunc(lists[i].Events, func(e event.Event) bool { return e.Channel != market.Trades && e.Kind != event.Invalid })
	}
	got, want := lists[0].Events, lists[1].Events
	if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		t.Fatalf("Decode(%s)\n got %+v\nwant %+v", frame, got, want)
	}
	return len(got)
}

func TestExamplesReadTheirSamplesAsTheAdaptersDo(t *testing.T) {
	for i, example := range examples {
		feed, frame := documented(t, i)
		if got := sameTrades(t, feed.Venue.NewDecoder(venue.Options{}), example.builtIn.NewDecoder(venue.Options{}), frame); got != 1 {
			t.Errorf("%s gave %d trades, want 1", frame, got)
		}
		got := [...]any{feed.Venue.Spell(feed.Symbols[0]), feed.Venue.Rules.TradeIDs}
		if want := [...]any{example.builtIn.Spell(feed.Symbols[0]), example.builtIn.Rules.TradeIDs}; got != want {
			t.Errorf("%s has the spelling and ids %v, want %v", feed.Name, got, want)
		}
	}
}

func TestBinanceExampleSubscribesAsTheAdapterDoes(t *testing.T) {
	feed, _ := documented(t, 0)
	for _, channel := range feed.Channels {
		topics := []venue.Topic{{Channel: channel, Symbol: "BTC-USDT"}, {Channel: channel, Symbol: "ETH-EUR"}}
		got, want := feed.Venue.NewProtocol(venue.Options{}).Subscribe(1, topics), binance.Venue.NewProtocol(venue.Options{}).Subscribe(1, topics)
		if string(got) != string(want) {
			t.Errorf("Subscribe = %s, want %s", got, want)
		}
	}
}

func TestExamplesGiveTheAdaptersTradesOnRecordedTraffic(t *testing.T) {
	folder := venuetest.CaptureFolder(t)
	for i, example := range examples {
		t.Run(example.builtIn.Name, func(t *testing.T) {
			feed, _ := documented(t, i)
			reader, err := recording.Open(filepath.Join(folder, example.capture), recording.Options{Warn: func(warning string) { t.Error(warning) }})
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			described, builtIn, trades := feed.Venue.NewDecoder(venue.Options{}), example.builtIn.NewDecoder(venue.Options{}), 0
			f, err := reader.Next()
			for ; err == nil; f, err = reader.Next() {
				if f.Kind == frame.Data {
					trades += sameTrades(t, described, builtIn, f.Data)
				}
			}
			if !errors.Is(err, io.EOF) || trades == 0 {
				t.Errorf("got %d trades and then %v, want some and then the end", trades, err)
			}
			t.Logf("%d trades alike", trades)
		})
	}
}
