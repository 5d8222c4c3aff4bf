package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/frame"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/market"
)

// An outcome is the state of one symbol after a capture, as its .expected.json gives it.
type outcome struct {
	Trades *struct {
		Count       int
		Size        string
		TakerBuys   int `json:"taker_buys"`
		First, Last *struct {
			ID, Price, Size string
			Side            string `json:"taker_side"`
			Time            time.Time
		}
	}
	Top *struct {
		Count int
		Last  *struct {
			Bid     string `json:"bid_price"`
			BidSize string `json:"bid_size"`
			Ask     string `json:"ask_price"`
			AskSize string `json:"ask_size"`
		}
	} `json:"top_of_book"`
	Book *struct {
		Snapshots  int
		BidLevels  int `json:"bid_levels"`
		AskLevels  int `json:"ask_levels"`
		Bids, Asks [][2]string
	}
}

func outcomesOf(t *testing.T, path string) map[string]outcome {
	text, err := os.ReadFile(strings.TrimSuffix(path, ".jsonl.gz") + ".expected.json")
	must(t, err)
	var file struct{ Symbols map[string]outcome }
	must(t, json.Unmarshal(text, &file))
	return file.Symbols
}

var framesRead = struct {
	sync.Mutex
	byPath map[string][]frame.Frame
}{byPath: map[string][]frame.Frame{}}

// framesOf returns a capture's messages and REST replies, which all tests share.
func framesOf(t *testing.T, path string) []frame.Frame {
	framesRead.Lock()
	defer framesRead.Unlock()
	if framesRead.byPath[path] == nil {
		framesRead.byPath[path] = readFrames(t, path)
	}
	return slices.Clip(framesRead.byPath[path])
}

func readFrames(t *testing.T, path string) (frames []frame.Frame) {
	reader, err := recording.Open(path, recording.Options{Conn: 1, Warn: func(warning string) { t.Error(warning) }})
	must(t, err)
	defer reader.Close()
	for {
		f, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return frames
		}
		must(t, err)
		if f.Kind == frame.Data || f.Kind == frame.Reply {
			frames = append(frames, f)
		}
	}
}

// A holding is what a subscriber has made of one symbol.
type holding struct {
	trades, takerBuys, quotes int
	size                      big.Rat
	first, last, quote        market.Message
	book                      *market.Book
}

// holdings follow a subscriber's messages, by symbol.
type holdings struct {
	symbols map[string]*holding
	seq     map[string]uint64
	// troubles are the gaps, stale states and breaks in seq.
	troubles []string
}

func newHoldings() *holdings {
	return &holdings{symbols: map[string]*holding{}, seq: map[string]uint64{}}
}

func (all *holdings) of(symbol string) *holding {
	if all.symbols[symbol] == nil {
		all.symbols[symbol] = &holding{book: market.NewBook()}
	}
	return all.symbols[symbol]
}

func (all *holdings) take(m market.Message) {
	stream, err := market.ParseStream(m.Stream)
	if err != nil {
		return
	}
	if m.Type != "status" {
		all.seq[m.Stream]++
	}
	if m.Seq != all.seq[m.Stream] || m.Type == "gap" || m.State == market.Stale {
		all.troubles = append(all.troubles, fmt.Sprintf("%s %s%s at seq %d: %s", m.Stream, m.Type, m.State, m.Seq, m.Reason))
	}
	switch h := all.of(stream.Symbol); m.Type {
	case "trade":
		if h.trades++; h.trades == 1 {
			h.first = m
		}
		if h.last = m; m.Side == market.Buy {
			h.takerBuys++
		}
		size, _ := new(big.Rat).SetString(m.Size.String())
		h.size.Add(&h.size, size)
	case "quote":
		h.quotes++
		h.quote = m
	case "book":
		if m.Snapshot {
			h.book = market.NewBook()
		}
		h.book.Apply(m.Bids, m.Asks)
	}
}

// A comparison lists how a holding differs from an outcome.
type comparison []string

func (c *comparison) add(what string, got, want any) {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		*c = append(*c, fmt.Sprintf("%s = %s, want %s", what, g, w))
	}
}

func (c *comparison) trades(h *holding, o outcome) {
	if o.Trades == nil || o.Trades.Count == 0 {
		c.add("trades", h.trades, 0)
		return
	}
	want := o.Trades
	size, _ := new(big.Rat).SetString(want.Size)
	c.add("trades, taker buys and total size", []any{h.trades, h.takerBuys, &h.size}, []any{want.Count, want.TakerBuys, size})
	c.add("first trade", []any{h.first.ID, h.first.Price, h.first.Size, h.first.Side, h.first.Time},
		[]any{want.First.ID, want.First.Price, want.First.Size, want.First.Side, want.First.Time})
	c.add("last trade", []any{h.last.ID, h.last.Price, h.last.Size, h.last.Side, h.last.Time},
		[]any{want.Last.ID, want.Last.Price, want.Last.Size, want.Last.Side, want.Last.Time})
}

func (c *comparison) quotes(h *holding, o outcome, repeats int) {
	if o.Top == nil || o.Top.Count == 0 {
		c.add("quotes", h.quotes, 0)
		return
	}
	q, want := h.quote, o.Top.Last
	c.add("quotes", h.quotes, o.Top.Count-repeats)
	c.add("last quote", []any{q.Bid, q.BidSize, q.Ask, q.AskSize}, []any{want.Bid, want.BidSize, want.Ask, want.AskSize})
}

func (c *comparison) book(h *holding, o outcome) {
	if o.Book == nil {
		c.add("levels", h.book.Bids.Len()+h.book.Asks.Len(), 0)
		return
	}
	top := func(side *market.Ladder) (levels [][2]string) {
		for _, level := range side.AppendTop(nil, 10) {
			levels = append(levels, [2]string{level.Price.String(), level.Size.String()})
		}
		return levels
	}
	c.add("levels", []int{h.book.Bids.Len(), h.book.Asks.Len()}, []int{o.Book.BidLevels, o.Book.AskLevels})
	c.add("bids", top(h.book.Bids), o.Book.Bids)
	c.add("asks", top(h.book.Asks), o.Book.Asks)
}
