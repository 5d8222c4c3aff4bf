package bybit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

// The marks of a block trade and of a retail price improvement, which are Bybit's keys.
const block, improved = "BT", "RPI"

var offBook = []string{block, improved}

type decoder struct {
	json venue.Decoder
	// depth is what books are cut to.
	depth int
	venue.Memory[ticker]
}

func newDecoder(options venue.Options) venue.Decoder {
	d := &decoder{depth: cmp.Or(options.Depth, defaultDepth)}
	d.json = scan.NewDecoder(d.translate)
	return d
}

func (d *decoder) Decode(dst *event.List, frame []byte, url string) error {
	return d.ForgetAfter(d.json.Decode(dst, frame, url))
}

func (d *decoder) translate(dst *event.List, root scan.Value, _ string) {
	switch name, rest, _ := strings.Cut(root.Get("topic").String(), "."); name {
	case "publicTrade":
		trades(dst, root, rest)
	case "tickers":
		d.ticker(dst, root, rest)
	case "allLiquidation":
		liquidations(dst, root.Get("data"), rest)
	case "orderbook":
		levels, symbol, _ := strings.Cut(rest, ".")
		switch depth, err := strconv.Atoi(levels); {
		case err != nil: // orderbook.full and the like follow other rules
		case depth == 1:
			quote(dst, root, symbol)
		default:
			d.book(dst, root, symbol, depth)
		}
	}
}

func trades(dst *event.List, root scan.Value, symbol string) {
	data := root.Get("data")
	if !data.Array().IsArray() {
		dst.Add(event.Trade, market.Trades, symbol)
		data.Finish(dst)
	}
	for item := range data.Items() {
		e := dst.Add(event.Trade, market.Trades, symbol)
		e.ID = item.Get("i").Text()
		e.Price, e.Size = item.Get("p").Decimal(), item.Get("v").Decimal()
		e.Side = item.Get("S").Side("Buy", "Sell")
		e.Time, e.Conditions = item.Get("T").Time(), conditions(item.Get(block), item.Get(improved))
		// A block trade is agreed elsewhere and reported. A trade on the book that comes late is lag.
		e.Late = slices.Contains(e.Conditions, block) && event.IsLate(e.Time, root.Get("ts").Time())
		item.Finish(dst)
	}
}

// conditions are those of a print that the book never showed.
func conditions(blockMark, rpiMark scan.Value) []string {
	switch isBlock, isRPI := blockMark.String() == "true", rpiMark.String() == "true"; {
	case isBlock && isRPI:
		return offBook
	case isBlock:
		return offBook[:1:1]
	case isRPI:
		return offBook[1:]
	}
	return nil
}

// quote is numbered by u, which stays the same when an unchanged quote is sent again. The
// engine's seq does not: it moves with the rest of the book.
func quote(dst *event.List, root scan.Value, symbol string) {
	e, data := dst.Add(event.Quote, market.Quotes, symbol), root.Get("data")
	if kind := root.Get("type"); kind.String() == "delta" {
		kind.Fail("snapshot, since a delta leaves out a side that has not changed")
	}
	e.Sequenced, e.Seq = true, data.Get("u").Uint()
	e.Bid, e.Ask = best(data.Get("b")), best(data.Get("a"))
	e.Time = root.Get("ts").Time()
	root.Finish(dst)
}

func best(side scan.Value) market.Level {
	if top := side.Array().Index(0); top.Present() {
		return top.Level()
	}
	return market.Level{}
}

func (d *decoder) book(dst *event.List, root scan.Value, symbol string, depth int) {
	e, data := dst.Add(event.Book, market.Books, symbol), root.Get("data")
	if depth > d.depth { // cut shorter, the book would have holes that no check could show
		root.Get("topic").Fail(fmt.Sprintf("a depth of %d, or the feed's depth set to %d", d.depth, depth))
	}
	e.Sequenced, e.Seq = true, data.Get("u").Uint()
	// The count starts again at 1, with the whole book, when Bybit restarts.
	if e.Snapshot = root.Get("type").String() == "snapshot" || e.Seq == 1; !e.Snapshot {
		e.Prev = max(e.Seq, 1) - 1
	}
	e.Bids, e.Asks = data.Get("b").Levels(dst), data.Get("a").Levels(dst)
	e.Time = root.Get("ts").Time()
	root.Finish(dst)
}
