package sim

import (
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/sim/pairs"
)

// list makes no request. The simulator trades any pair, so it lists the config's beside its own.
func list(options venue.ListOptions, _ venue.Get) (all []instrument.Instrument, _ error) {
	for _, symbol := range append(pairs.Listed(), options.Symbols...) {
		base, quote, _ := strings.Cut(symbol, "-")
		_, pricePlaces := pairs.Opening(base, quote)
		all = append(all, instrument.Instrument{
			Symbol: symbol, VenueSymbol: symbol, Kind: instrument.Spot, Base: base, Quote: quote,
			TickSize: instrument.Step(&pricePlaces), LotSize: instrument.Step(new(pairs.SizePlaces)), SizeUnit: instrument.InBase, Trading: true,
		})
	}
	return all, nil
}
