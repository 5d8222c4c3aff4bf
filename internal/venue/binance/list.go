package binance

import (
	"strings"

	"github.com/tickd/tickd/internal/instrument"
	"github.com/tickd/tickd/internal/venue"
)

// listed is a row of exchangeInfo.
type listed struct {
	Symbol, Status, BaseAsset, QuoteAsset string
	DeliveryDate                          instrument.Number
	Filters                               []struct {
		FilterType         string
		TickSize, StepSize instrument.Number
	}
}

// listAt returns the Lister of a market whose undated instruments are of that kind.
func listAt(request venue.Request, kind instrument.Kind) venue.Lister {
	return func(_ venue.ListOptions, get venue.Get) ([]instrument.Instrument, error) {
		var reply struct{ Symbols []listed }
		err := get(request, &reply)
		all := make([]instrument.Instrument, len(reply.Symbols))
		for i := range all {
			all[i] = reply.Symbols[i].instrument(kind)
		}
		return all, err
	}
}

func (l *listed) instrument(kind instrument.Kind) instrument.Instrument {
	i := instrument.Instrument{
		Symbol: l.BaseAsset + "-" + l.QuoteAsset, VenueSymbol: l.Symbol, Kind: kind,
		Base: l.BaseAsset, Quote: l.QuoteAsset, SizeUnit: instrument.InBase, Trading: l.Status == "TRADING",
	}
	if _, date, dated := strings.Cut(l.Symbol, "_"); dated {
		i.Symbol, i.Kind, i.Expires = i.Symbol+"-"+date, instrument.Future, l.DeliveryDate.Time()
	}
	for _, filter := range l.Filters {
		switch filter.FilterType {
		case "PRICE_FILTER":
			i.TickSize = filter.TickSize.Decimal
		case "LOT_SIZE":
			i.LotSize = filter.StepSize.Decimal
		}
	}
	return i
}
