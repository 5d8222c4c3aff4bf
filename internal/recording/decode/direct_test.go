package decode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/testkit/venuetest"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/databento"
	"github.com/tickd/tickd/internal/venue/iex"
	"github.com/tickd/tickd/market"
)

// A totals is what an .expected.json gives for one symbol.
type totals struct {
	Trades    int         `json:"trades"`
	Volume    string      `json:"volume"`
	BidLevels int         `json:"bid_levels"`
	AskLevels int         `json:"ask_levels"`
	Bids      [][2]string `json:"bids"`
	Asks      [][2]string `json:"asks"`
}

// A tally adds up one symbol's objects.
type tally struct {
	trades, volume int
	book           *market.Book
	quote          market.Message
}

func (t *tally) totals() totals {
	if t.book == nil {
		t.book = market.NewBook()
		t.book.Apply([]market.Level{{Price: t.quote.Bid, Size: t.quote.BidSize}}, []market.Level{{Price: t.quote.Ask, Size: t.quote.AskSize}})
	}
	best := func(side *market.Ladder) [][2]string {
		pairs := [][2]string{}
		for _, level := range side.AppendTop(nil, 10) {
			pairs = append(pairs, [2]string{level.Price.String(), level.Size.String()})
		}
		return pairs
	}
	return totals{t.trades, fmt.Sprint(t.volume), t.book.Bids.Len(), t.book.Asks.Len(), best(t.book.Bids), best(t.book.Asks)}
}

// tallyDirect decodes a file of TICKD_DIRECT. It also counts objects by type, and statuses by state.
func tallyDirect(t *testing.T, v *venue.Venue, name string) (map[string]*tally, map[string]int) {
	var out bytes.Buffer
	warn := func(warning string) {
		if !saysNoData(warning) && !strings.Contains(warning, "definition.dbn.zst: its schema is none") {
			t.Errorf("warning: %s", warning)
		}
	}
	path := filepath.Join(venuetest.DirectFolder(t), v.Name, name)
	if err := Run(t.Context(), &out, Options{Paths: []string{path}, Venue: v, Warn: warn}); err != nil {
		t.Fatal(err)
	}
	tallies, counts := map[string]*tally{}, map[string]int{}
	for line := range bytes.Lines(out.Bytes()) {
		var m market.Message
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		if counts[cmp.Or(string(m.State), m.Type)]++; m.Type == "status" {
			continue
		}
		symbol := strings.SplitN(m.Stream, ":", 3)[2]
		sum := cmp.Or(tallies[symbol], new(tally))
		switch tallies[symbol] = sum; m.Type {
		case "trade":
			sum.trades, sum.volume = sum.trades+1, sum.volume+int(m.Size.Float64())
		case "quote":
			sum.quote = m
		case "book":
			if m.Snapshot {
				sum.book = market.NewBook()
			}
			sum.book.Apply(m.Bids, m.Asks)
		}
	}
	return tallies, counts
}

func TestRecordedTrafficOfDirectFeedsGivesWhatASeparateReaderFound(t *testing.T) {
	for _, c := range []struct {
		venue        *venue.Venue
		stem, suffix string
		counts       map[string]int
	}{
		{databento.Venue, "esm4-2024-05-08.mbo", ".dbn.zst", map[string]int{"stale": 0, "gap": 0}},
		{iex.Venue, "deep-2026-07-13", ".pcap.zst", map[string]int{"stale": 0, "gap": 0, "halted": 3 * (50 + 4)}}, // 4 on IEX alone
		{iex.Venue, "tops-sample", ".pcap.gz", map[string]int{"stale": 0, "gap": 0, "cancel": 3, "book": 0}},
	} {
		t.Run(c.stem, func(t *testing.T) {
			tallies, counts := tallyDirect(t, c.venue, c.stem+c.suffix)
			var expected map[string]totals
			text, err := os.ReadFile(filepath.Join(venuetest.DirectFolder(t), c.venue.Name, c.stem+".expected.json"))
			if err := cmp.Or(err, json.Unmarshal(text, &expected)); err != nil {
				t.Fatal(err)
			}
			for symbol, want := range expected {
				if got := tallies[symbol]; got == nil || !reflect.DeepEqual(got.totals(), want) {
					t.Errorf("%s: got %+v, want %+v", symbol, cmp.Or(got, new(tally)).totals(), want)
				}
				delete(tallies, symbol)
			}
			for symbol, sum := range tallies {
				if got := sum.totals(); got.Trades+got.BidLevels+got.AskLevels > 0 {
					t.Errorf("%s: got %+v, want nothing", symbol, got)
				}
			}
			for word, want := range c.counts {
				if counts[word] != want {
					t.Errorf("count of %s = %d, want %d", word, counts[word], want)
				}
			}
		})
	}
}

func TestRecordedTrafficInEachVersionAndSchemaOfDBNIsRead(t *testing.T) {
	for name, want := range map[string]string{
		"esu4-2024-07-01.mbp-1": "ESU4 120 trades, 1x1 levels, best [5529 24] [5529.25 6]",
		"live-session":          "ESZ4 2 trades, 4x3 levels, best [4727.5 2] [4744.75 2]",
		"version-1.trades":      "ESH1 2 trades",
		"version-2.trades":      "ESH1 2 trades",
		"version-3.trades":      "ESH1 2 trades",
		"version-3.status":      "",
		"xnas-nvda.definition":  "",
		"xnas-nvda.mbo":         "", // it has no snapshot
		"xnas-nvda.mbp-1":       "NVDA 0 trades, 1x1 levels, best [519.75 1] [539 17]",
		"xnas-nvda.mbp-10":      "NVDA 0 trades, 3x1 levels, best [512.01 1] [539 17]",
		"xnas-nvda.trades":      "NVDA 4 trades",
	} {
		t.Run(name, func(t *testing.T) {
			tallies, counts := tallyDirect(t, databento.Venue, name+".dbn.zst")
			var got string
			for symbol, sum := range tallies {
				s := sum.totals()
				if got += fmt.Sprintf("%s %d trades", symbol, s.Trades); s.BidLevels > 0 {
					got += fmt.Sprintf(", %dx%d levels, best %v %v", s.BidLevels, s.AskLevels, s.Bids[0], s.Asks[0])
				}
			}
			if got != want || counts["stale"]+counts["halted"]+counts["gap"] > 0 {
				t.Errorf("got %q and %v, want %q with no stale, halt or gap", got, counts, want)
			}
		})
	}
}
