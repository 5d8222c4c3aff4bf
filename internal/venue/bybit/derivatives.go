package bybit

import (
	"net/url"
	"path"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

const secondsPerHour = 3600

var tickerChannels = [...]market.Channel{market.Marks, market.Funding, market.OpenInterest}

func lacks(address string, channel market.Channel) string {
	parsed, err := url.Parse(address)
	if err != nil || path.Base(parsed.Path) != "spot" || channel == market.Trades || channel == market.Quotes || channel == market.Books {
		return ""
	}
	return `the url is that of its spot market; set url = "wss://stream.bybit.com/v5/public/linear", or …/inverse`
}

// A ticker is a snapshot with the deltas since, in which a field that is absent has not changed.
type ticker struct {
	Mark         event.Figure `json:"mark"`
	Index        event.Figure `json:"index"`
	Rate         event.Figure `json:"rate"`
	Next         event.Figure `json:"next"`
	Interval     event.Figure `json:"interval"`
	OpenInterest event.Figure `json:"open_interest"`
}

func (d *decoder) ticker(dst *event.List, root scan.Value, symbol string) {
	data, held := root.Get("data"), d.Recall(symbol)
	if root.Get("type").String() == "snapshot" {
		if !data.Get("markPrice").Present() { // a spot pair's
			return
		}
		held = d.Hold(symbol)
		*held = ticker{}
	}
	if held == nil {
		for _, channel := range tickerChannels {
			dst.Add(event.Untrusted, channel, symbol).Reason = "a change to the ticker may have been lost, so it is asked for again"
			root.Finish(dst)
		}
		return
	}
	if held.apply(data); data.Fault() != nil {
		d.Forget(symbol)
	}
	held.add(dst, root, symbol)
}

func (t *ticker) apply(data scan.Value) {
	if v := data.Get("markPrice"); v.Present() {
		t.Mark = v.OptionalPrice()
	}
	if v := data.Get("indexPrice"); v.Present() {
		t.Index = v.OptionalPrice()
	}
	if v := data.Get("fundingRate"); v.Present() {
		t.Rate = v.OptionalFigure()
	}
	if v := data.Get("nextFundingTime"); v.Present() {
		t.Next = event.WholeFigure(v.Time())
	}
	if v := data.Get("fundingIntervalHour"); v.Present() {
		t.Interval = v.OptionalCount(secondsPerHour)
	}
	if one, both := data.Get("singleOpenInterest"), data.Get("openInterest"); one.String() != "" {
		t.OpenInterest = one.Figure()
	} else if both.Present() {
		t.OpenInterest = both.OptionalHalf()
	}
}

func (t *ticker) add(dst *event.List, root scan.Value, symbol string) {
	time, fault := root.Get("ts").Time(), root.Fault()
	for i, figures := range [...][]event.Figure{{t.Mark, t.Index}, {t.Rate, t.Next, t.Interval}, {t.OpenInterest}} {
		if figures[0].Given {
			dst.AddFigures(tickerChannels[i], symbol, time, figures...)
		} else {
			dst.AddAbsence(tickerChannels[i], symbol)
		}
		root.FinishWith(dst, fault)
	}
}

// liquidations name the side of the position, which is closed by an order on the other.
func liquidations(dst *event.List, data scan.Value, symbol string) {
	for item := range data.Array().Items() {
		side := item.Get("S").SideFigure("Sell", "Buy")
		dst.AddFigures(market.Liquidations, symbol, item.Get("T").Time(), side, item.Get("p").Figure(), item.Get("v").Figure())
		item.Finish(dst)
	}
}
