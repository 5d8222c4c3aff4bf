package market_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/tickd/tickd/market"
)

// A subscriber keeps a book by starting afresh at each snapshot and applying every book message.
func ExampleBook() {
	var messages []market.Message
	if err := json.Unmarshal([]byte(`[
		{"type":"book","snapshot":true,"bids":[["100","2"],["99.5","7"]],"asks":[["101","1"]]},
		{"type":"book","bids":[["100","0"]],"asks":[["100.5","3"]]}
	]`), &messages); err != nil {
		log.Fatal(err)
	}

	book := market.NewBook()
	for _, m := range messages {
		if m.Snapshot {
			book = market.NewBook()
		}
		book.Apply(m.Bids, m.Asks)
	}
	bid, _ := book.Bids.Best()
	ask, _ := book.Asks.Best()
	fmt.Println(bid.Price, ask.Price)
	// Output: 99.5 100.5
}
