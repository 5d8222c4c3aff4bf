package coinbase

import (
	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

var restURL = venue.ByHost(map[string]string{
	"ws-feed.exchange.coinbase.com":                "https://api.exchange.coinbase.com",
	"ws-direct.exchange.coinbase.com":              "https://api.exchange.coinbase.com",
	"ws-feed-public.sandbox.exchange.coinbase.com": "https://api-public.sandbox.exchange.coinbase.com",
})

func list(_ venue.ListOptions, get venue.Get) (all []instrument.Instrument, err error) {
	var products []struct {
		ID, Status string
		Base       string            `json:"base_currency"`
		Quote      string            `json:"quote_currency"`
		Tick       instrument.Number `json:"quote_increment"`
		Lot        instrument.Number `json:"base_increment"`
		Disabled   bool              `json:"trading_disabled"`
	}
	err = get(venue.Request{Path: "/products", Weight: 1}, &products)
	for _, p := range products {
		// A product that takes only some orders, or only cancels, still has a book.
		all = append(all, instrument.Instrument{
			Symbol: p.ID, VenueSymbol: p.ID, Kind: instrument.Spot, Base: p.Base, Quote: p.Quote,
			TickSize: p.Tick.Decimal, LotSize: p.Lot.Decimal, SizeUnit: instrument.InBase, Trading: p.Status == "online" && !p.Disabled,
		})
	}
	return all, err
}
