package hyperliquid

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const (
	fundingSeconds = 3600
	// greeting is the one frame that is not JSON.
	greeting = "Websocket connection established."
)

type decoder struct{ json venue.Decoder }

func newDecoder(venue.Options) venue.Decoder { return decoder{scan.NewDecoder(translate)} }

func (d decoder) Decode(dst *event.List, frame []byte, url string) error {
	if string(frame) == greeting {
		return nil
	}
	return d.json.Decode(dst, frame, url)
}

func translate(dst *event.List, root scan.Value, _ string) {
	switch data := root.Get("data"); root.Get("channel").String() {
	case "trades":
		for item := range data.Array().Items() {
			trade(dst, item)
		}
	case "bbo":
		e, sides := dst.Add(event.Quote, market.Quotes, data.Get("coin").Text()), data.Get("bbo").Array()
		e.Bid, e.Ask, e.Time = best(sides.Index(0)), best(sides.Index(1)), data.Get("time").Time()
		data.Finish(dst)
	case "l2Book":
		e, sides := dst.Add(event.Book, market.Books, data.Get("coin").Text()), data.Get("levels")
		e.Bids, e.Asks = sides.Index(0).LevelsBy(dst, level), sides.Index(1).LevelsBy(dst, level)
		e.Snapshot, e.Time = true, data.Get("time").Time()
		data.Finish(dst)
	case "activeAssetCtx":
		perpetualContext(dst, data.Get("ctx"), data.Get("coin").Text())
	case "activeSpotAssetCtx":
		spotContext(dst, data.Get("ctx"), data.Get("coin").Text())
	}
}

// trade has a hash for its id, which is unique only with its time.
func trade(dst *event.List, item scan.Value) {
	e, time := dst.Add(event.Trade, market.Trades, item.Get("coin").Text()), item.Get("time")
	e.ID = item.Get("tid").Text()
	e.Price, e.Size, e.Side = item.Get("px").Decimal(), item.Get("sz").Decimal(), item.Get("side").Side("B", "A")
	if e.Time = time.Time(); e.Time != 0 {
		e.Scope = time.String()
	}
	item.Finish(dst)
}

func level(item scan.Value) market.Level {
	return market.Level{Price: item.Get("px").Decimal(), Size: item.Get("sz").Decimal()}
}

func best(side scan.Value) market.Level {
	if !side.Present() {
		return market.Level{}
	}
	return level(side)
}

// perpetualContext has no time, and none for the next funding. Its open interest adds longs and shorts.
func perpetualContext(dst *event.List, figures scan.Value, coin string) {
	dst.AddFigures(market.Marks, coin, 0, figures.Get("markPx").Figure(), figures.Get("oraclePx").OptionalPrice())
	figures.Finish(dst)
	dst.AddFigures(market.Funding, coin, 0, figures.Get("funding").Figure(), event.Figure{}, event.WholeFigure(fundingSeconds))
	figures.Finish(dst)
	dst.AddFigures(market.OpenInterest, coin, 0, figures.Get("openInterest").Half())
	figures.Finish(dst)
}

// spotContext is what the same subscription brings for a spot pair.
func spotContext(dst *event.List, figures scan.Value, coin string) {
	dst.AddFigures(market.Marks, coin, 0, figures.Get("markPx").Figure(), event.Figure{})
	figures.Finish(dst)
	dst.AddAbsence(market.Funding, coin)
	figures.Finish(dst)
	dst.AddAbsence(market.OpenInterest, coin)
	figures.Finish(dst)
}
