package binance

import (
	"net/url"
	"strings"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

func newDecoder(venue.Options) venue.Decoder {
	return scan.WithLayouts(scan.NewDecoder(translate), layouts...)
}

func translate(dst *event.List, root scan.Value, asked string) {
	if asked != "" {
		snapshot(dst, root, asked)
		return
	}
	data := payload(root)
	switch data.Get("e").String() {
	case "trade":
		trade(dst, data, "t")
	case "depthUpdate":
		update(dst, data, max(data.Get("U").Uint(), 1)-1)
	case "": // only a quote has no type, so it is known by its fields
		if data.Get("B").Present() || data.Get("A").Present() {
			quote(dst, data, 0)
		}
	}
}

// payload takes off the wrapper that /stream adds and /ws does not.
func payload(root scan.Value) scan.Value {
	if data := root.Get("data"); data.Present() {
		return data
	}
	return root
}

func trade(dst *event.List, data scan.Value, idKey string) {
	e := dst.Add(event.Trade, market.Trades, data.Get("s").Text())
	e.ID, e.Serial = data.Get(idKey).ID()
	e.Price, e.Size = data.Get("p").Decimal(), data.Get("q").Decimal()
	e.Side = data.Get("m").Side("false", "true") // m says that the buyer was the maker
	e.Time = data.Get("T").Time()
	data.Finish(dst)
}

func quote(dst *event.List, data scan.Value, time int64) {
	e := dst.Add(event.Quote, market.Quotes, data.Get("s").Text())
	e.Time, e.Sequenced, e.Seq = time, true, data.Get("u").Uint()
	e.Bid.Price, e.Bid.Size = data.Get("b").Decimal(), data.Get("B").Decimal()
	e.Ask.Price, e.Ask.Size = data.Get("a").Decimal(), data.Get("A").Decimal()
	data.Finish(dst)
}

func update(dst *event.List, data scan.Value, prev uint64) {
	e := dst.Add(event.Book, market.Books, data.Get("s").Text())
	e.Sequenced, e.Prev, e.Seq = true, prev, data.Get("u").Uint()
	e.Bids, e.Asks = data.Get("b").Levels(dst), data.Get("a").Levels(dst)
	e.Time = data.Get("E").Time()
	data.Finish(dst)
}

// snapshot reads a REST reply, which names its symbol only in the request.
func snapshot(dst *event.List, reply scan.Value, asked string) {
	address, err := url.Parse(asked)
	if err != nil || !strings.HasSuffix(address.Path, "/depth") {
		return
	}
	e := dst.Add(event.Book, market.Books, address.Query().Get("symbol"))
	e.Snapshot, e.Sequenced, e.Seq = true, true, reply.Get("lastUpdateId").Uint()
	e.Bids, e.Asks = reply.Get("bids").Levels(dst), reply.Get("asks").Levels(dst)
	reply.Finish(dst)
}
