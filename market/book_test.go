package market_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/tickd/tickd/market"
)

func apply(t *testing.T, book *market.Book, object string) *market.Book {
	t.Helper()
	var m market.Message
	if err := json.Unmarshal([]byte(object), &m); err != nil {
		t.Fatal(err)
	}
	book.Apply(m.Bids, m.Asks)
	return book
}

func show(book *market.Book) string {
	return fmt.Sprint(slices.Collect(book.Bids.All()), slices.Collect(book.Asks.All()))
}

func TestBookKeepsOneLevelPerPriceBestFirst(t *testing.T) {
	book := apply(t, market.NewBook(), `{"bids":[["9","1"],["12.5","1"],["10","1"]],"asks":[["100","1"],["13","1"]]}`)
	apply(t, book, `{"bids":[["12.50","2"],["10.0","0.00"],["7","0"]],"asks":[["14","0"],["14","3"],["14","4"]]}`)
	if got, want := show(book), "[{12.5 2} {9 1}] [{13 1} {14 4} {100 1}]"; got != want {
		t.Errorf("book = %s, want %s", got, want)
	}
	worst, _ := book.Asks.Worst()
	top := book.Bids.AppendTop(book.Asks.AppendTop(book.Asks.AppendTop(nil, 0), 1), 5)
	if got, want := fmt.Sprint(worst, top), "{100 1} [{13 1} {12.5 2} {9 1}]"; got != want {
		t.Errorf("worst ask and tops = %s, want %s", got, want)
	}
}

func TestCloneAndOriginalGoTheirOwnWays(t *testing.T) {
	book := apply(t, market.NewBook(), `{"bids":[["1","1"]]}`)
	clone := apply(t, book.Clone(), `{"bids":[["2","1"]]}`)
	apply(t, book, `{"bids":[["1","5"]]}`)
	if got, want := show(book)+show(clone), "[{1 5}] [][{2 1} {1 1}] []"; got != want {
		t.Errorf("book and clone = %s, want %s", got, want)
	}
}

func TestBidAtOrAboveTheAskIsCrossed(t *testing.T) {
	for object, want := range map[string]bool{
		`{"bids":[["2","1"]]}`:                      false,
		`{"bids":[["2","1"]],"asks":[["2.0","1"]]}`: true,
		`{"bids":[["2","1"]],"asks":[["2.1","1"]]}`: false,
		`{"bids":[["2","1"]],"asks":[["1.9","1"]]}`: true,
	} {
		if got := apply(t, market.NewBook(), object).Crossed(); got != want {
			t.Errorf("Crossed of %s = %t, want %t", object, got, want)
		}
	}
}

func TestLevelWithNoSizeIsAnErrorAndNoDelete(t *testing.T) {
	for _, text := range []string{`[]`, `["1.5"]`, `["1.5",null]`, `[null,"2"]`} {
		var level market.Level
		if err := json.Unmarshal([]byte(text), &level); err == nil {
			t.Errorf("%s was read as %v, want an error", text, level)
		}
	}
}

func TestMessageSurvivesJSON(t *testing.T) {
	const want = `{"type":"book","seq":9,"time":"2026-01-05T14:30:00.123Z","price":"0.00000025","bids":[["1.5","0"]],"asks":[]}`
	var m market.Message
	if err := json.Unmarshal([]byte(want), &m); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(m); string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
