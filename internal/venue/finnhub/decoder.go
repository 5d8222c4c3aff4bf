package finnhub

import (
	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
	"github.com/tickd/tickd/market"
)

func newDecoder(venue.Options) venue.Decoder { return scan.NewDecoder(translate) }

func translate(dst *event.List, root scan.Value, _ string) {
	if root.Get("type").String() != "trade" {
		return
	}
	for item := range root.Get("data").Array().Items() {
		if isPriceUpdate(item) {
			continue
		}
		e := dst.Add(event.Trade, market.Trades, item.Get("s").Text())
		e.Price, e.Size = item.Get("p").Decimal(), item.Get("v").Decimal()
		e.Conditions, e.Time = item.Get("c").Codes(), item.Get("t").Time()
		item.Finish(dst)
	}
}

// isPriceUpdate reports whether the volume is 0, which means that nothing traded.
func isPriceUpdate(item scan.Value) bool {
	volume, err := market.ParseDecimal(item.Get("v").String())
	return err == nil && volume.IsZero()
}
